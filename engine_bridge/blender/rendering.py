"""Running Cycles. Before a fixed camera the stage is rendered once, and then only the people and their shadows."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import bpy
import numpy as np
from jaxtyping import Float
from PIL import Image

from engine_bridge.blender import world
from engine_bridge.blender.lens import Rgba
from engine_bridge.blender.process import RenderRequest
from engine_bridge.scene import Scene
from engine_bridge.staging.framing import outline
from skeletal import rotations as rot

Region = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""

_REACH = 0.22
"""Metres beyond the outline of a person or their shadow in which the picture may change."""
_FEATHER = 4


@cache
def _has_gpu() -> bool:
    """Enable the GPUs of the best kind there is."""
    preferences = bpy.context.preferences.addons["cycles"].preferences
    offered = [kind for kind, *_ in preferences.get_device_types(bpy.context)]
    for kind in ("OPTIX", "CUDA", "HIP", "METAL", "ONEAPI"):
        if kind in offered and any(device.type == kind for device in preferences.get_devices_for_type(kind)):
            preferences.compute_device_type = kind
            for device in preferences.devices:
                device.use = device.type == kind
            return True
    return False


def configure(scene: Scene, samples: int) -> None:
    """Set Cycles up for whole frames of this scene."""
    render, cycles = bpy.context.scene.render, bpy.context.scene.cycles
    render.engine, render.use_persistent_data, render.use_border = "CYCLES", True, False
    cycles.device, cycles.denoising_use_gpu = "GPU" if _has_gpu() else "CPU", _has_gpu()
    cycles.samples, cycles.use_denoising, cycles.max_bounces, cycles.use_light_tree = samples, True, 3, False
    # A pool's worker is told to keep to one thread.
    threads = os.environ.get("OMP_NUM_THREADS", "")
    render.threads_mode, render.threads = ("FIXED", int(threads)) if threads.isdigit() else ("AUTO", 1)
    render.use_motion_blur, render.motion_blur_shutter = scene.sensor.shutter > 0, scene.sensor.shutter
    render.film_transparent, render.dither_intensity = scene.stage.plate is not None, 0
    render.use_compositing = render.use_sequencer = False
    output = render.image_settings
    output.file_format, output.color_mode, output.compression = "PNG", "RGBA", 0
    bpy.context.scene.view_settings.view_transform = "Standard"


def snapshot(scratch: Path, region: Region | None = None) -> Rgba:
    """The current frame. Outside `region` it is blank."""
    render, file = bpy.context.scene.render, scratch / "frame.png"
    render.use_border = region is not None
    if region:
        # Blender rounds these fractions down, and counts rows from the bottom.
        left, top, right, bottom = region
        width, height = render.resolution_x, render.resolution_y
        render.border_min_x, render.border_max_x = (left + 0.25) / width, (right + 0.25) / width
        render.border_min_y, render.border_max_y = (
            (height - bottom + 0.25) / height,
            (height - top + 0.25) / height,
        )
    render.filepath = str(file)
    file.unlink(missing_ok=True)
    bpy.ops.render.render(write_still=True)
    if not file.exists():
        raise RuntimeError("the render wrote no picture")
    with Image.open(file) as picture:
        return np.array(picture.convert("RGBA"))


def render(request: RenderRequest, scratch: Path) -> Iterator[Rgba]:
    """Each frame's picture."""
    scene = request.scene
    people = world.build(scene)
    configure(scene, request.samples)
    if request.blend:
        for image in bpy.data.images:
            image.pack()
        bpy.ops.wm.save_as_mainfile(filepath=str(scratch / "scene.blend"), copy=True, compress=False)
        request.blend.write_bytes((scratch / "scene.blend").read_bytes())

    empty = None
    if not scene.camera_moves and len(scene) > 2:
        for visible in (False, True):
            for person in people:
                person.hide_render = not visible
            empty = empty if visible else snapshot(scratch)
    regions, changes = _regions(scene), _changes(scene)
    for frame in range(len(scene)):
        if changes[frame]:
            bpy.context.scene.frame_set(frame)
            image = snapshot(scratch) if empty is None else _patched(empty, regions[frame], scratch)
        yield image


def _changes(scene: Scene) -> np.ndarray:
    """Which frames differ from the one before. With motion blur the neighbours' poses count too."""
    tracks = [scene.camera.position, scene.camera.world_from_camera]
    tracks += [track for actor in scene.actors for track in (actor.motion.root, actor.motion.rotations)]
    state = np.concatenate([track.reshape(len(scene), -1) for track in tracks], axis=1)
    moved = np.concatenate([[True], np.abs(np.diff(state, axis=0)).max(axis=1, initial=0) > 1e-7])
    return moved | np.roll(moved, 1) | np.roll(moved, -1) if scene.sensor.shutter else moved


def _regions(scene: Scene) -> list[Region]:
    points, sun = outline(scene.actors), np.array(scene.light.direction)
    if scene.sensor.shutter:
        points = np.concatenate(
            [points, np.r_[points[:1], points[:-1]], np.r_[points[1:], points[-1:]]], axis=1
        )
    ray = np.maximum(points[..., 1:2], 0) / sun[1]
    spread = _REACH + 0.25 * scene.light.softness * ray
    around: list[Float[np.ndarray, "frames points 3"]] = [
        points + 0.7 * _REACH * way for way in np.r_[np.eye(3), -np.eye(3)]
    ]
    around += [points - ray * sun + spread * way for way in (rot.X, -rot.X, rot.Z, -rot.Z)]
    pixels = scene.camera.project(np.concatenate(around, axis=1))
    low = np.clip(pixels.min(axis=1) - _FEATHER, 0, np.subtract(scene.camera.size, 2 * _FEATHER))
    high = np.clip(pixels.max(axis=1) + _FEATHER, low + 2 * _FEATHER, scene.camera.size)
    return [tuple(row) for row in np.concatenate([low, high], axis=1).astype(int).tolist()]


def _patched(empty: Rgba, region: Region, scratch: Path) -> Rgba:
    """The stage with `region` rendered anew, faded in at those edges that are not the picture's."""
    left, top, right, bottom = region
    fades = []
    for start, stop, size in ((top, bottom, empty.shape[0]), (left, right, empty.shape[1])):
        places = np.arange(size) + 0.5
        inside = np.minimum(
            places - start if start else np.inf, stop - places if stop < size else places + size
        )
        fades.append(np.clip(inside / _FEATHER, 0, 1))
    share = np.outer(*fades)[..., None]
    return (snapshot(scratch, region) * share + empty * (1 - share) + 0.5).astype(np.uint8)
