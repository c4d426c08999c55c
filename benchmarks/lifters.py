"""The shipped architecture, the paper's and three baselines, each trained for the same processor time.

python benchmarks/lifters.py DATA/mocap --out runs/lifters --minutes 2
"""

import json
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, get_args
from unittest.mock import patch

import numpy as np
import torch
import tyro

import qgcn
from qgcn.config import Preset
from qgcn.learner import Learner

COLUMNS = ("maad_whole", "maad_major", "maad_hands", "pa_mpjpe_mm")


def seconds_a_step(config: qgcn.TrainConfig) -> float:
    """Processor time from one step to the next, making the batch included."""
    stamps, step = [], Learner.training_step

    def stamped(*arguments: object) -> None:
        stamps.append(time.process_time())
        step(*arguments)  # type: ignore[arg-type]

    with TemporaryDirectory() as folder, patch.object(Learner, "training_step", stamped):
        qgcn.train(replace(config, out=Path(folder), steps=12))
    return float(np.median(np.diff(stamps)))


def main(
    mocap: Path,
    /,
    out: Path,
    minutes: float = 2,
    presets: tuple[Preset, ...] = get_args(Preset),
    split: Literal["val", "test"] = "test",
    clips: int | None = None,
) -> None:
    """Train and score each preset on one thread. Run it again to resume."""
    torch.set_num_threads(1)
    print("| preset | steps |", " | ".join(f"{row} {c}" for row in ("clean", "res") for c in COLUMNS), "|")
    print("| --- " * (2 + 2 * len(COLUMNS)) + "|")
    for preset in presets:
        config = qgcn.TrainConfig(mocap=mocap, out=out / preset, preset=preset, batch=64, device="cpu")
        started = config.out / "config.json"
        steps = json.loads(started.read_text())["steps"] if started.exists() else None
        steps = steps or round(60 * minutes / seconds_a_step(config))
        qgcn.train(replace(config, steps=steps, validate_every=-(-steps // 3)))
        table = qgcn.evaluate(mocap, lifter=config.out, split=split, conditions=("clean", "res"), clips=clips)
        cells = [f"{rows['lifter'][column]:.3g}" for rows in table.values() for column in COLUMNS]
        print(f"| {preset} | {steps} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
