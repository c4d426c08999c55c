"""The raster engine against plain Blender Workbench on the same character: python benchmarks/render_speed.py.

Workbench draws the character alone at Blender's defaults, as one animation, and its start-up is not counted.
The raster engine's time is the whole of `render`, from starting its workers to the last finished file.
Workbench needs OpenGL: without a GPU, Debian's libegl1 and libgl1-mesa-dri.
"""

import tempfile
from pathlib import Path

import numpy as np
import tyro
from render_in_blender import SCRIPT, cost

import engine_bridge
from engine_bridge import RenderOptions
from engine_bridge.blender.calls import call
from fourA.demo_motions import demo_motions

MOVING = '[camera]\nmovement = "handheld"\n'


def raster(options: RenderOptions, folder: Path, workers: int | None) -> np.ndarray:
    """The `cost` of one frame."""
    motion = demo_motions()["jumping_jack"]
    return cost(lambda: engine_bridge.render(motion, folder, options, workers=workers)) / (
        options.views * len(motion)
    )


def main(
    sizes: tuple[str, ...] = ("320x240", "640x480", "1920x1080"), views: int = 96, workers: int | None = None
) -> None:
    """Print frames a second. `views` of six seconds are filmed at 320x240, and fewer at larger sizes."""
    print("| Size | Engine | Frames/s | Times Workbench | CPU ms a frame | Times Workbench, by CPU |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "moving.toml").write_text(MOVING)
        # The first run after installing compiles the kernels.
        warm_up = RenderOptions(views=6, scene=folder / "moving.toml", labels=("all",))
        engine_bridge.render(demo_motions(0.1)["wave"], folder / "out", warm_up, workers=1)
        for size in sizes:
            share = (320 * 240 / np.prod(RenderOptions(size=size).pixels)) ** 0.9
            count = 2 * max(1, round(views * share / 2))
            still = RenderOptions(views=count, size=size)
            moving = RenderOptions(max(2, count // 2), size=size, scene=warm_up.scene, labels=("all",))
            scene = engine_bridge.sample_scene(demo_motions(0.2 + 1.8 * share)["jumping_jack"], still)
            plain = call(SCRIPT, "workbench", scene, folder)
            for engine, frame in (
                ("Workbench", plain),
                ("raster", raster(still, folder / "out", workers)),
                ("raster, moving camera and all labels", raster(moving, folder / "out", workers)),
            ):
                by_clock, by_cpu = plain / frame
                row = f"{1 / frame[0]:.1f} | {by_clock:.1f} | {1000 * frame[1]:.2f} | {by_cpu:.1f}"
                print(f"| {size} | {engine} | {row} |", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
