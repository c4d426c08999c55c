"""Whether `foura augment` gives the same files after kills, a full disk, in shards and on Ray.

python benchmarks/faults.py [--checks kills worker shards ray] [--small-disk FOLDER]
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import psutil
import tyro

import dsi
import engine_bridge
import fourA
from fourA.demo_motions import demo_motions
from skeletal import landmarks
from skeletal.cluster import on_loopback
from skeletal.files import PARTIAL, content_digest

Check = Literal["kills", "worker", "shards", "ray"]
FOURA = (sys.executable, "-c", "from fourA.cli import main; main()")
_LOOKS = ("--views", "2", "--variants", "3", "--size", "64x48", "--labels", "joints")
_MOST_BALLAST = 256 << 20


def write_library(folder: Path, count: int, as_keypoints: int = 0) -> Path:
    """`count` variants of the demo's actions in class folders; the first few as keypoints, to be lifted."""
    actions = list(demo_motions(0.5).items())
    for number in range(count):
        label, motion = actions[number % len(actions)]
        motion, path = dsi.vary(motion, np.random.default_rng(number)), folder / label / f"{number}.bvh"
        if number < as_keypoints:
            scene = engine_bridge.studio_scene(motion, 0.3, (320, 240))
            body = landmarks.locate(*scene.motion.forward())[:, : landmarks.BODY_COUNT]
            table = np.dstack([scene.camera.project(body), np.ones(body.shape[:2])])
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(path.with_suffix(".npy"), table)
        else:
            fourA.save_motion(motion, path)
    return folder


def _contents(folder: Path) -> dict[Path, str]:
    files = (path for path in folder.rglob("*") if path.is_file() and ".locks" not in path.parts)
    return {path.relative_to(folder): content_digest(path) for path in files}


@dataclass
class Trial:
    """Runs into one folder, to compare with an unbroken run."""

    source: Path
    out: Path
    expected: dict[Path, str]

    def start(self, *words: str) -> psutil.Popen:
        command = [*FOURA, "augment", self.source, "--out", self.out, *_LOOKS, *words]
        return psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)

    def finish(self, run: psutil.Popen) -> None:
        errors = run.communicate()[1]
        assert run.returncode == 0, errors

    def progress(self) -> float:
        """The share of the finished folder's files that are there."""
        return sum((self.out / name).exists() for name in self.expected) / len(self.expected)

    def wait_for(self, share: float, run: psutil.Popen) -> None:
        """Until the run has written something, and this share of the files is there."""
        share = max(share, self.progress() + 1e-9)
        while self.progress() < share and run.poll() is None:
            time.sleep(0.02)

    def check_nothing_is_half_written(self) -> None:
        for name, digest in _contents(self.out).items():
            notes = name.match(PARTIAL) or name.suffix in (".lock", ".leftovers")
            assert notes or digest == self.expected[name], name

    def verdict(self) -> str:
        found = _contents(self.out)
        different = sorted({name for name, _ in found.items() ^ self.expected.items()})
        assert not different, different
        return f"the same {len(found)} files"


def kills(trial: Trial, count: int = 20) -> str:
    """SIGKILL for the main process alone, or for its workers too, in turn."""
    rng, killed, partials = random.Random(0), 0, set()
    for share in sorted(rng.uniform(0, 0.97) for _ in range(count)):
        run = trial.start("--workers", "2")
        trial.wait_for(share, run)
        time.sleep(rng.uniform(0, 0.03))
        with suppress(psutil.NoSuchProcess):
            for process in [run, *run.children(recursive=True) * (killed % 2)]:
                process.kill()
        run.communicate(timeout=60)
        killed += run.returncode < 0
        trial.check_nothing_is_half_written()
        partials |= set(trial.out.rglob(PARTIAL))
    trial.finish(trial.start("--workers", "2"))
    return f"{killed} kills, which left {len(partials)} partial files"


def worker(trial: Trial) -> str:
    run = trial.start("--workers", "2")
    for share in (0.05, 0.5):
        trial.wait_for(share, run)
        max(run.children(), key=lambda child: child.memory_info().rss).kill()
    trial.finish(run)
    return "2 workers killed in one run"


def shards(trial: Trial) -> str:
    for run in [trial.start("--workers", "1", "--shard", f"{number}/3") for number in range(3)]:
        trial.finish(run)
    trial.finish(trial.start())
    return "3 shards at once, then a last run"


def ray(trial: Trial) -> str:
    with on_loopback():
        from ray.cluster_utils import Cluster

        node = {"num_cpus": 1, "object_store_memory": 100 << 20, "include_dashboard": False}
        cluster = Cluster(initialize_head=True, head_node_args=node)
        try:
            second = cluster.add_node(**node)
            run = trial.start("--ray", cluster.address)
            trial.wait_for(0.4, run)
            raylet = psutil.Process(second.all_processes["raylet"][0].process.pid)
            while not any("_work_in" in "".join(child.cmdline()) for child in raylet.children()):
                assert run.poll() is None, "the second node was never seen at work"
                time.sleep(0.02)
            for process in [raylet, *raylet.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            trial.finish(run)
        finally:
            cluster.shutdown()
    return "2 Ray nodes, one killed at work"


def full_disk(trial: Trial) -> str:
    """The disk is left with ever more room, until the run gets through."""
    ballast, stops = trial.out.with_name("ballast"), 0
    ballast.parent.mkdir()
    free = shutil.disk_usage(ballast.parent).free
    assert free < _MOST_BALLAST, "name a folder on a file system of under 256 MB, since it will be filled"
    ballast.write_bytes(bytes(free - (150 << 10)))
    while "No space left" in (errors := trial.start("--workers", "1").communicate()[1]):
        assert len([line for line in errors.splitlines() if not line.startswith("Augmenting")]) == 1, errors
        trial.check_nothing_is_half_written()
        os.truncate(ballast, ballast.stat().st_size - (700 << 10))
        stops += 1
    return f"a full disk, {stops} times"


def main(checks: tuple[Check, ...] = get_args(Check), small_disk: Path | None = None) -> None:
    with tempfile.TemporaryDirectory() as work, tempfile.TemporaryDirectory(dir=small_disk) as small:
        source = write_library(Path(work) / "clips", 12, as_keypoints=2)
        (source / "wave" / "broken.bvh").write_text("not a motion")
        unbroken = Trial(source, Path(work) / "unbroken" / "set", {})
        unbroken.finish(unbroken.start("--workers", "1"))
        expected = _contents(unbroken.out)
        faults: list[Callable[[Trial], str]] = [
            f for f in (kills, worker, shards, ray) if f.__name__ in checks
        ]
        for fault in [full_disk] * bool(small_disk) + faults:
            trial = Trial(
                source, Path(small if fault is full_disk else work) / fault.__name__ / "set", expected
            )
            print(f"{fault(trial)}: {trial.verdict()} as one unbroken worker", flush=True)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
