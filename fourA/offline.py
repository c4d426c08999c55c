"""Fetching and compiling, once, all that a later run would otherwise need a network or minutes for."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import engine_bridge
from engine_bridge import blender
from engine_bridge.engines import require_engine
from engine_bridge.options import EngineName
from fourA.demo_motions import demo_motions
from fourA.detection import check_detection
from fourA.options import DetectOptions, RenderOptions
from fourA.recognition.options import TrainOptions
from skeletal import rotations as rot
from skeletal.parallel import Progress

_SIZE, _VIEWS = "64x48", 4


def prepare(
    options: DetectOptions | None = None,
    backbone: str | None = TrainOptions.backbone,
    progress: Progress | None = None,
    engine: EngineName = "raster",
) -> list[str]:
    """Compile the renderer, and download the pose model's weights and the `backbone`. Names what is ready.

    The blender `engine` is installed too, and shown to work on one frame.
    """
    options = options or DetectOptions()
    check_detection(options)
    require_engine(engine)
    ready = [f"the {options.pose} pose model"]
    if backbone:
        from fourA.recognition.streams.features import load_backbone

        load_backbone(backbone)
        ready.append(f"the backbone {backbone}")
    motion, filming = next(iter(demo_motions(0.2).values())), RenderOptions(size=_SIZE, labels=("all",))
    # Numba compiles a kernel again for each kind of array, so people are filmed alone and together.
    with tempfile.TemporaryDirectory() as folder:
        for view in range(_VIEWS):
            people = [motion, replace(motion, root=motion.root + rot.X)][: 1 + view % 2]
            scene = engine_bridge.sample_scene(people, filming, view=view)
            engine_bridge.film(scene, Path(folder) / "view.mp4", filming)
            if progress:
                progress(view + 1, _VIEWS)
    ready.append("the renderer")
    if engine == "blender":
        list(blender.frames(scene.at(np.zeros(1)), samples=1))
        ready.append("Blender")
    return ready
