"""Which recoveries the quality score leaves out: as they are, and with their motions spoilt on purpose.

python benchmarks/quality_scores.py DATA/jhmdb/train
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import tyro

import fourA
from fourA.clips import find_clips
from fourA.options import MIN_QUALITY
from fourA.quality import assess
from skeletal import rotations as rot
from skeletal.motion import Motion
from skeletal.stream import MotionStream


def shaken(motion: Motion, degrees: float, rng: np.random.Generator) -> Motion:
    """Every joint turned by this angle about a random axis, anew in each frame."""
    turns = rot.from_rotvec(np.radians(degrees) * rot.normalize(rng.normal(size=(len(motion), 54, 3))))
    return replace(motion, rotations=rot.multiply(motion.rotations, turns))


def retimed(other: Motion, motion: Motion) -> Motion:
    """`other`, stretched onto the frames of `motion`."""
    return replace(motion, rotations=other.rotations[np.arange(len(motion)) * len(other) // len(motion)])


def main(clips: tyro.conf.Positional[Path], worst: int = 5) -> None:
    """Print the share of clips below the default threshold, and the names of the worst."""
    print("| Frames | Motion | Clips | Median score | Left out |\n" + "| --- " * 5 + "|")
    names = []
    for sparse in (None, "res"):
        found, rng = {}, np.random.default_rng(0)
        for clip in find_clips(clips):
            with suppress(fourA.InputError):
                options = fourA.RecoverOptions(sparse=sparse)
                found[clip.path.name] = fourA.recover(clip.path, options, bridge=True, cache=True)
        motions = [recovery.motion for recovery in found.values()]
        changes: dict[str, Callable[[int, Motion], Motion]] = {
            "As recovered": lambda _, m: m,
            "Joints off by 5°": lambda _, m, rng=rng: shaken(m, 5, rng),
            "Joints off by 30°": lambda _, m, rng=rng: shaken(m, 30, rng),
            "Joints off by 60°": lambda _, m, rng=rng: shaken(m, 60, rng),
            "Another class's": lambda n, m, others=motions: retimed(others[n - len(others) // 2], m),
        }
        for what, change in changes.items():
            spoilt = ((r, MotionStream.of(change(n, r.motion))) for n, r in enumerate(found.values()))
            scores = np.array([assess(replace(recovery, streams=[[motion]])) for recovery, motion in spoilt])
            row = f"{len(scores)} | {np.median(scores):.2f} | {np.sum(scores < MIN_QUALITY)}"
            print(f"| {sparse or 'all'} | {what} | {row} |", flush=True)
        names += sorted(f"{assess(r):.2f} {sparse or 'all'} {name}" for name, r in found.items())[:worst]
    print("", *names, sep="\n")


if __name__ == "__main__":
    tyro.cli(main)
