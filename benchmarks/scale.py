"""The time and memory of `foura augment`, start-up included. Wall times need a quiet machine.

python benchmarks/scale.py [--videos JHMDB/train] [--sizes 100 1000]
"""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import tyro
from faults import FOURA, write_library

_SMALL = ("--views", "2", "--size", "64x48")
_FEWEST = 10


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The most that the process and its workers held together."""

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.cpu_seconds:.1f} s of CPU, {self.megabytes:.0f} MB"


def _augment(source: Path, out: Path, workers: int, *words: str) -> Cost:
    command = [*FOURA, "augment", source, "--out", out, "--workers", str(workers), *words]
    cold = os.environ | {"FOURA_CACHE": f"{out}-cache"}
    started, before, peak = time.perf_counter(), sum(os.times()[2:4]), 0
    run = psutil.Popen(command, env=cold, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while not psutil.wait_procs([run], timeout=0.5)[0]:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(process.memory_info().rss for process in [run, *run.children()]))
    assert run.returncode == 0, command
    return Cost(time.perf_counter() - started, sum(os.times()[2:4]) - before, peak / 2**20)


def _growth(work: Path, sizes: tuple[int, ...]) -> None:
    """A clip's time is what it adds to a run of a few, which is mostly start-up."""
    clips = sorted(write_library(work / "library", _FEWEST).glob("*/*"))
    costs = {}
    for size in (_FEWEST, *sizes):
        for number in range(size):
            clip = clips[number % len(clips)]
            (work / f"{size}" / clip.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(clip, work / f"{size}" / clip.parent.name / f"{number}.bvh")
        costs[size] = _augment(work / f"{size}", work / f"{size}-set", 2, *_SMALL)
    for size in sizes:
        wall, cpu = (1000 * (costs[size][n] - costs[_FEWEST][n]) / (size - _FEWEST) for n in range(2))
        print(f"{size} BVH clips: {costs[size]}; a clip {wall:.0f} ms, {cpu:.0f} ms of CPU", flush=True)


def main(videos: Path | None = None, sizes: tuple[int, ...] = (100, 1000), one_worker: bool = True) -> None:
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        subprocess.run([*FOURA, "prepare", "--backbone", "None"], check=True, capture_output=True)
        if videos:
            two = _augment(videos, work / "two", 2, "--sparse", "res")
            print(f"Videos, RES, 8 views, 2 workers, nothing cached: {two}", flush=True)
            again = _augment(videos, work / "two", 2, "--sparse", "res")
            print(f"Again, with nothing to do: {again}", flush=True)
            if one_worker:
                one = _augment(videos, work / "one", 1, "--sparse", "res")
                print(f"1 worker: {one}; two are {one.seconds / two.seconds:.2f} times as fast", flush=True)
        if sizes:
            _growth(work, sizes)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
