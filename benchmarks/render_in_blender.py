"""The parts of the rendering benchmarks that run in Blender's Python, and their clock."""

import os
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from engine_bridge.blender.messages import RenderRequest
from engine_bridge.options import RenderOptions
from engine_bridge.scene import Scene
from skeletal import skeleton

SCRIPT = Path(__file__)


def cost(work: Callable[[], object]) -> np.ndarray:
    """Seconds by the clock, and seconds of CPU in this process and those that it started."""
    before = time.perf_counter(), sum(os.times()[:4])
    work()
    return np.subtract((time.perf_counter(), sum(os.times()[:4])), before)


def workbench(scene: Scene, folder: Path) -> np.ndarray:
    """The `cost` of one frame."""
    import bpy

    from engine_bridge.blender import world

    world.build(scene)
    bpy.data.batch_remove([item for item in bpy.data.objects if item.name in ("Floor", "Room", "Props")])
    render = bpy.context.scene.render
    render.engine, render.filepath = "BLENDER_WORKBENCH", str(folder / "workbench.mp4")
    render.image_settings.media_type, render.ffmpeg.format, render.ffmpeg.codec = "VIDEO", "MPEG4", "H264"
    bpy.ops.render.render()
    return cost(lambda: bpy.ops.render.render(animation=True)) / len(scene)


def compare(scene: Scene, checked: list[int], folder: Path) -> tuple[np.ndarray, np.ndarray, float]:
    """The `cost` of a frame for the script and for the engine, and the `checked` frames' lowest PSNR."""
    import bpy

    from engine_bridge.blender import rendering

    ours: list[np.ndarray] = []
    request = RenderRequest(scene, RenderOptions().blender_samples, folder / "saved.blend")
    engine = cost(lambda: ours.extend(rendering.render(request, folder))) / len(scene)

    bpy.ops.wm.open_mainfile(filepath=str(request.blend))
    plain = bpy.context.scene
    plain.render.use_persistent_data = False
    for setting in ("denoising_prefilter", "denoising_quality"):
        plain.cycles.property_unset(setting)

    def script() -> None:
        for frame in checked:
            plain.frame_set(frame)
            plain.render.filepath = str(folder / f"{frame}.png")
            bpy.ops.render.render(write_still=True)

    baseline = cost(script) / len(checked)
    errors = [np.float32(Image.open(folder / f"{frame}.png")) - ours[frame] for frame in checked]
    return baseline, engine, float(10 * np.log10(255**2 / max(np.mean(e[..., :3] ** 2) for e in errors)))


def blender_joints(scene: Scene) -> np.ndarray:
    """The pixels at which Blender's own camera sees its own armature."""
    import bpy
    from bpy_extras.object_utils import world_to_camera_view

    from engine_bridge.blender import world

    rig, stage, places = world.build(scene)[0].parent, bpy.context.scene, []
    for frame in range(len(scene)):
        stage.frame_set(frame)
        heads = (rig.matrix_world @ rig.pose.bones[name].head for name in skeleton.NAMES)
        places.append([world_to_camera_view(stage, stage.camera, head)[:2] for head in heads])
    return np.abs(np.array(places) - (0, 1)) * scene.camera.size
