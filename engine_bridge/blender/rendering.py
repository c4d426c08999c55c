"""Running Cycles. Before a fixed camera the stage is rendered once, and then only what the people change."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from PIL import Image

from engine_bridge.blender import world
from engine_bridge.blender.messages import RenderRequest, Rgba
from engine_bridge.blender.regions import FEATHER, Region, changed_frames, changed_regions
from engine_bridge.scene import Scene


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
    # With so few samples the denoiser's best quality takes a quarter of the time, and cannot be told apart.
    cycles.denoising_prefilter, cycles.denoising_quality = "FAST", "BALANCED"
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

    if scene.camera_moves or len(scene) < 3:
        empty, regions = None, []
    else:
        empty, regions = _without(people, scratch), changed_regions(scene)
    for frame, changed in enumerate(changed_frames(scene)):
        if changed:
            bpy.context.scene.frame_set(frame)
            image = snapshot(scratch) if empty is None else _patched(empty, regions[frame], scratch)
        yield image


def _without(people: list[Any], scratch: Path) -> Rgba:
    for person in people:
        person.hide_render = True
    image = snapshot(scratch)
    for person in people:
        person.hide_render = False
    return image


def _patched(empty: Rgba, regions: list[Region], scratch: Path) -> Rgba:
    """The stage with the `regions` rendered anew, each faded in at those edges that are not the picture's."""
    image = empty.astype(np.float32)
    for region in regions:
        fades = []
        for start, stop, size in zip(region[:2], region[2:], empty.shape[1::-1], strict=True):
            places = np.arange(size) + 0.5
            inside = np.minimum(places - start if start else size, stop - places if stop < size else size)
            fades.append(np.clip(np.broadcast_to(inside, size) / FEATHER, 0, 1))
        image += (snapshot(scratch, region) - image) * np.outer(*fades[::-1])[..., None]
    return (image + 0.5).astype(np.uint8)
