"""The shipped architecture, the paper's and three baselines, each trained for the same time or steps.

python benchmarks/lifters.py DATA/mocap --out runs/lifters [--minutes 30 | --steps 4000]
"""

import json
import time
from dataclasses import replace
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import torch
import tyro

import qgcn
from qgcn.config import Device, Preset
from qgcn.data.batches import Batches
from qgcn.data.pool import MotionPool
from qgcn.learner import Learner
from qgcn.losses import total_loss
from qgcn.networks import build_network
from qgcn.weights import has_bfloat16
from skeletal.corpus import load_corpus

COLUMNS = ("maad_whole", "maad_major", "maad_hands", "pa_mpjpe_mm")


def seconds_a_step(config: qgcn.TrainConfig, pool: MotionPool) -> float:
    """Processor time from one step to the next, making the batch included."""
    learner = Learner(build_network(config.preset), config, (pool, None), (pool, None))
    learner.setup("fit")
    optimisers, stamps = learner.configure_optimizers(), []
    for batch in Batches(pool, None, config.batch, 5, 0, "timing"):
        with torch.autocast("cpu", enabled=has_bfloat16("cpu")):
            total_loss(learner.terms(*batch)).backward()
        for optimiser in optimisers:
            optimiser.step()
        stamps.append(time.process_time())
    return float(np.median(np.diff(stamps)))


def main(
    mocap: Path,
    /,
    out: Path,
    minutes: float = 30,
    steps: int | None = None,
    presets: tuple[Preset, ...] = get_args(Preset),
    split: Literal["val", "test"] = "test",
    clips: int | None = None,
    device: Device = "auto",
) -> None:
    """Give each preset so many `steps`, or those that one CPU core takes in `minutes`. Resumes."""
    torch.set_num_threads(1)
    pool = MotionPool.of(list(load_corpus(mocap, "val").values())[:20])
    print("| preset | steps |", " | ".join(f"{row} {c}" for row in ("clean", "res") for c in COLUMNS), "|")
    print("| --- " * (2 + 2 * len(COLUMNS)) + "|")
    for preset in presets:
        config = qgcn.TrainConfig(mocap=mocap, out=out / preset, preset=preset, batch=128, device=device)
        started = config.out / "config.json"
        count = json.loads(started.read_text())["steps"] if started.exists() else steps
        count = count or round(60 * minutes / seconds_a_step(config, pool))
        qgcn.train(replace(config, steps=count, validate_every=-(-count // 3)))
        table = qgcn.evaluate(mocap, None, config.out, split, ("clean", "res"), clips, device="cpu")
        cells = [f"{rows['lifter'].get(column, np.nan):.3g}" for rows in table.values() for column in COLUMNS]
        print(f"| {preset} | {count} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
