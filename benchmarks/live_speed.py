"""Clips a second from `LiveClips` through a DataLoader: python benchmarks/live_speed.py SYNTHETIC_SET"""

import time
from itertools import islice
from pathlib import Path

import torch
import tyro
from torch.utils.data import DataLoader, RandomSampler

import fourA


def main(source: Path, /, workers: int = 2, clips: int = 2000, batch: int = 8) -> None:
    """Time 16-frame 112x112 clips of the motions in `source`, once the workers have started."""
    torch.set_num_threads(1)
    live, warm_up = fourA.LiveClips(source), 8 * workers
    draws = RandomSampler(live, replacement=True, num_samples=clips + warm_up * batch)
    batches = iter(DataLoader(live, batch, sampler=draws, num_workers=workers))
    for _ in islice(batches, warm_up):
        pass
    start = time.perf_counter()
    count = sum(len(labels) for _, labels in batches)
    print(f"{count / (time.perf_counter() - start):.1f} clips/s with {workers} workers")


if __name__ == "__main__":
    tyro.cli(main)
