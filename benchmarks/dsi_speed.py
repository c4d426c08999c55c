"""Frames a second of interpolation, from a minute to an hour of motion: python benchmarks/dsi_speed.py."""

import time

import numpy as np
import tyro

import dsi
from skeletal import limits, skeleton, timeline
from skeletal import rotations as rot
from skeletal.motion import Motion
from skeletal.seeds import derive_rng

FPS = 30.0


def swaying_keys(minutes: float, confidence: float) -> Motion:
    """A tenth of the frames of one unbroken motion, in which every joint sways."""
    rng = derive_rng(0, "speed")
    times = timeline.res_frames(round(minutes * 60 * FPS), rng) / FPS
    # An over-long gap would split the motion and spare the method its frames.
    times = np.cumsum(np.minimum(np.diff(times, prepend=0), 3))
    rates, phases = rng.uniform(1, 6, (2, skeleton.JOINT_COUNT, 3))
    pose = limits.limit_joints(rot.from_rotvec(0.2 * np.sin(times[:, None, None] * rates + phases)))
    return Motion(times, pose, np.outer(times, rot.Z) + 0.93 * rot.Y, confidence=np.array(confidence))


def main(method: dsi.Method = dsi.DEFAULT_METHOD, minutes: tuple[float, ...] = (1, 10, 60)) -> None:
    """Print the rate for trusted keys and for keys lifted from video."""
    dsi.interpolate(swaying_keys(0.1, 1), FPS, method)
    print(f"| keys, by {method} | minutes | frames | frames/s | frames a CPU second |")
    print("| --- " * 5 + "|")
    for kind, confidence in (("trusted", 1.0), ("lifted", 0.8)):
        for length in minutes:
            keys = swaying_keys(length, confidence)
            wall, cpu = time.perf_counter(), time.process_time()
            frames = len(dsi.interpolate(keys, FPS, method))
            rates = frames / (time.perf_counter() - wall), frames / (time.process_time() - cpu)
            print(f"| {kind} | {length:g} | {frames:,} | {rates[0]:,.0f} | {rates[1]:,.0f} |", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
