"""Filming with Cycles, in a Blender process that lives as long as this one."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine_bridge.blender.lens import pinhole
from engine_bridge.blender.messages import RenderRequest
from engine_bridge.blender.process import ask
from engine_bridge.options import RenderOptions
from engine_bridge.scene import Image, Scene
from engine_bridge.sensor import develop
from engine_bridge.video import TAG, write_video
from skeletal.errors import naming
from skeletal.files import atomic_write


def frames(scene: Scene, samples: int = 16, blend: Path | None = None) -> Iterator[Image]:
    """The scene's pictures in RGB. It is saved at `blend` first, if that is given."""
    return develop(scene, _composited(scene, samples, blend))


def _composited(scene: Scene, samples: int, blend: Path | None) -> Iterator[Image]:
    camera, through_lens = pinhole(scene.camera)
    plate = scene.stage.plate
    # Blender only needs to know that there is a plate, to leave its place transparent.
    stage = replace(scene.stage, plate=None if plate is None else plate[:0])
    request = RenderRequest(replace(scene, camera=camera, stage=stage), samples, blend)
    for frame, rgba in enumerate(ask(request)):
        rgba = through_lens(rgba)
        if plate is None:
            yield rgba[..., :3].copy()
        else:
            cover = rgba[..., 3:] / np.float32(255)
            yield (rgba[..., :3] * cover + scene.stage.plate_at(frame) * (1 - cover) + 0.5).astype(np.uint8)


def is_our_blend(path: Path) -> bool:
    """Whether this file is as `shoot` saved it. The mark at its end is gone once a user has saved it."""
    return path.read_bytes().endswith(TAG.encode())


def shoot(scene: Scene, path: Path, options: RenderOptions) -> list[Path]:
    """Write the video, and the .blend file if asked."""
    blend = path.with_suffix(".blend")
    saving = atomic_write(blend, is_our_blend)
    with naming(path), saving if options.save_blend else nullcontext() as partial:
        write_video(path, frames(scene, options.blender_samples, partial), scene.camera.size, scene.fps)
        if partial:
            partial.write_bytes(partial.read_bytes() + TAG.encode())
    return [path, blend] if options.save_blend else [path]
