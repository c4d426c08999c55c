"""The blender engine against a plain frame-by-frame Cycles script: python benchmarks/render_cycles.py.

The script opens the .blend file that the engine saves, puts the denoiser and persistent data back to their
defaults, and renders whole frames one by one. Its frames all cost the same, so it renders only two of them.
Neither side's start of Blender is counted; the engine's building of the scene is.
"""

import tempfile
from pathlib import Path

import tyro
from render_in_blender import SCRIPT
from render_speed import MOVING

from engine_bridge import RenderOptions, sample_scene
from engine_bridge.blender.calls import call
from fourA.demo_motions import FPS, demo_motions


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
            script, engine, psnr = call(SCRIPT, "compare", scene, [count // 3, count - 1], folder)
            place = "indoors" if scene.stage.room else "outdoors" if scene.stage.floor else "panorama"
            camera = "moving" if scene.camera_moves else "fixed"
            by_clock, by_cpu = script / engine
            row = f"{script[0]:.2f} | {engine[0]:.2f} | {by_clock:.2f} | {by_cpu:.2f} | {psnr:.1f}"
            print(f"| {action}, {place}, {camera} camera | {row} |", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
