"""What each stage of `foura recover` costs, in frames a second.

python benchmarks/recovery_speed.py DATA/clips/sit_and_stand.mp4 holistic-env/bin/python
"""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import holistic
import numpy as np
import tyro

import dsi
import fourA
import qgcn
from qgcn.estimate import estimate
from qgcn.refinement import refine
from qgcn.weights import load_network


def report(name: str, frames: int, work: Callable[[], object], repeats: int = 3) -> None:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    print(f"| {name} | {frames} | {frames / np.median(seconds):.0f} |", flush=True)


def main(video: Path, peer: Path, /, end: float = 10) -> None:
    """Time the stages on the first `end` seconds of `video`, and lifting also on those repeated 30 times."""
    keypoints = fourA.detect(video, end=end)[0]
    count = len(keypoints)

    print("| stage | frames | frames/s |\n| --- | --- | --- |")
    rate = count / holistic.track(peer, video, count)["seconds"]
    print(f"| MediaPipe Holistic alone | {count} | {rate:,.0f} |")
    report("detection", count, lambda: fourA.detect(video, end=end), 1)
    keypoints = keypoints.take(keypoints.found)
    count, guess, keys = len(keypoints), estimate(load_network(), keypoints), qgcn.lift(keypoints)
    report("lifting", count, lambda: qgcn.lift(keypoints))
    report("refinement, a part of lifting", count, lambda: refine(guess, keypoints))
    report("interpolation", count, lambda: dsi.interpolate(keys, keypoints.fps))
    repeated = {k: np.concatenate([v] * 30) for k, v in vars(keypoints).items() if isinstance(v, np.ndarray)}
    long = replace(keypoints, **repeated | {"times": np.arange(30 * count) / keypoints.fps})
    report("lifting", len(long), lambda: qgcn.lift(long))


if __name__ == "__main__":
    tyro.cli(main)
