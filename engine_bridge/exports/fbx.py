"""FBX: the glTF export, converted by Blender in a process of its own."""

import struct
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine_bridge.exports import gltf
from skeletal.errors import InputError
from skeletal.motion import Motion

MAX_FRAMES = 100_000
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
        source, result = Path(scratch, "motion.glb"), Path(scratch, "motion.fbx")
        # At one frame a second every key falls exactly on a frame; Blender is told the true rate afterwards.
        source.write_bytes(gltf.encode(replace(motion, times=np.arange(float(len(motion)))), name, seed))
        words = [source, result, _TAKE, len(motion), fps]
        blender = subprocess.run(
            [sys.executable, "-P", "-m", "engine_bridge.exports.fbx_worker", *map(str, words)],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            check=False,
        )
        if blender.returncode or not result.exists():
            cause = blender.stderr.decode(errors="replace").strip().splitlines()[-1:]
            raise InputError(
                ": ".join([f"Blender wrote no FBX, and ended with status {blender.returncode}", *cause])
            )
        return result.read_bytes()
