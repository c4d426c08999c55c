"""FBX: the glTF export, converted by Blender in a process of its own."""

import struct
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine_bridge.blender.calls import call
from engine_bridge.exports import gltf
from skeletal.errors import InputError
from skeletal.motion import Motion

MAX_FRAMES = 100_000
_WORKER = Path(__file__).with_name("fbx_worker.py")
_TAKE = "fourA"
SIGNATURE = 2 * (b"S" + struct.pack("<I", len(_TAKE)) + _TAKE.encode())
"""The document's two names. Unlike a custom property, they do not pass into a user's own export."""


def encode(motion: Motion, name: str, seed: int) -> bytes:
    """The file for this motion, at its own frame rate. Any gaps are filled by SLERP, as in BVH."""
    fps = motion.fps
    if (frames := round(motion.duration * fps) + 1) > MAX_FRAMES:
        raise InputError(f"{frames:,} frames are more than the limit of {MAX_FRAMES:,} for FBX")
    motion = motion.resampled(fps)
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "motion.glb")
        # At one frame a second every key falls exactly on a frame; Blender is told the true rate afterwards.
        source.write_bytes(gltf.encode(replace(motion, times=np.arange(float(len(motion)))), name, seed))
        return call(_WORKER, "convert", source, _TAKE, len(motion), float(fps))
