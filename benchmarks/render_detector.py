"""How often the 2D detector finds the person in default frames: python benchmarks/render_detector.py."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tyro

import engine_bridge
import fourA
from fourA.demo_motions import demo_motions
from skeletal import landmarks
from skeletal.corpus import load_corpus
from skeletal.motion import Motion
from skeletal.seeds import derive_rng

NEAR = 0.15
"""Metres across the picture, at the median limb joint, within which a detection is of the person."""


def errors(motion: Motion, number: int, seed: int, folder: Path) -> np.ndarray:
    """For each frame of the finished video, the detector's median error; infinite if it finds nobody."""
    options = engine_bridge.RenderOptions()
    scene = engine_bridge.sample_scene(motion, options, seed, (number,), number % options.views)
    video = engine_bridge.film(scene, folder / "view.mp4", options).video
    try:
        (found,) = fourA.detect(video)
    except fourA.InputError:
        return np.full(len(scene.motion), np.inf)
    truth, camera = landmarks.locate(*scene.motion.forward())[:, landmarks.LIMBS], scene.camera
    points = found.points[:, landmarks.LIMBS]
    miss = np.linalg.norm(points - camera.project(truth), axis=-1) * camera.to_camera(truth)[..., 2]
    return np.where(found.found, np.median(miss, axis=1) / camera.focal, np.inf)


def main(scenes: int = 96, frames: int = 15, mocap: Path | None = None, seed: int = 0) -> None:
    """Film `frames` in a row from a random moment of the demo's motions, or of the val split of `mocap`."""
    motions = list((load_corpus(mocap, "val") if mocap else demo_motions()).values())
    clips = []
    with TemporaryDirectory() as folder:
        for number in range(scenes):
            rng = derive_rng(seed, "detector", number)
            motion = motions[rng.integers(len(motions))]
            start = rng.integers(max(len(motion) - frames, 1))
            clips.append(errors(motion.take(slice(start, start + frames)), number, seed, Path(folder)))
    every, first = np.concatenate(clips), np.array([clip[0] for clip in clips])
    print(f"| Frames | Count | Found | Found within {NEAR} m | Median error, mm |\n|---|---|---|---|---|")
    for name, rows in (("All", every), ("First of a clip", first)):
        shares = f"{np.isfinite(rows).mean():.1%} | {np.mean(rows < NEAR):.1%}"
        print(f"| {name} | {len(rows)} | {shares} | {1000 * np.median(rows):.0f} |")


if __name__ == "__main__":
    tyro.cli(main)
