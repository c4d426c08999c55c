"""The blender engine against a plain frame-by-frame Cycles script: python benchmarks/render_cycles.py.

The script opens the .blend file that the engine saves, puts the denoiser and persistent data back to their
defaults, and renders whole frames one by one. Its frames all cost the same, so it renders only two of them.
Neither side's start of Blender is counted; the engine's building of the scene is.
"""

import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import tyro
from PIL import Image
from render_speed import MOVING, cost

from engine_bridge import RenderOptions, Scene, sample_scene
from engine_bridge.blender.process import RenderRequest
from fourA.demo_motions import FPS, demo_motions

SAMPLES = RenderOptions().blender_samples


def compare(scene: Scene, checked: list[int], folder: Path) -> tuple[np.ndarray, np.ndarray, float]:
    """The `cost` of a frame for the script and for the engine, and the `checked` frames' lowest PSNR."""
    import bpy

    from engine_bridge.blender import rendering

    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    ours: list[np.ndarray] = []
    request = RenderRequest(scene, SAMPLES, folder / "saved.blend")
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


def main(views: tuple[int, ...] = (0, 1, 2), frames: int = 24, moving_frames: int = 3) -> None:
    """Print the speed-up for these default views, and for one with a moving camera."""
    print("| Scene | Script, s a frame | Engine, s a frame | Speed-up | Speed-up by CPU | Lowest PSNR, dB |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "moving.toml").write_text(MOVING)
        takes = [(view, RenderOptions(), frames) for view in views]
        takes += [(0, RenderOptions(scene=folder / "moving.toml"), moving_frames)] * (moving_frames > 0)
        for number, options, count in takes:
            action, motion = list(demo_motions(count / FPS).items())[number % 4]
            scene = sample_scene(motion, options, view=number)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                script, engine, psnr = pool.submit(compare, scene, [count // 3, count - 1], folder).result()
            place = "indoors" if scene.stage.room else "outdoors" if scene.stage.floor else "panorama"
            camera = "moving" if scene.camera_moves else "fixed"
            by_clock, by_cpu = script / engine
            row = f"{script[0]:.2f} | {engine[0]:.2f} | {by_clock:.2f} | {by_cpu:.2f} | {psnr:.1f}"
            print(f"| {action}, {place}, {camera} camera | {row} |", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
