"""Time every command and its Python function on a small input and on one ten times as large. POSIX only.

python benchmarks/commands.py DATA [--only convert recover] [--scales 1]
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import tyro

from engine_bridge.blender import environment as blender

# Runs a command as its entry point does, with a stopwatch around the function that it calls.
LAUNCHER = """
import importlib, sys, time
function, program, *words = sys.argv[1:]
if function:
    home, name = function.split(":")
    work = getattr(importlib.import_module(home), name)
    def timed(*arguments, **options):
        began = time.perf_counter()
        result = work(*arguments, **options)
        open("seconds", "w").write(str(time.perf_counter() - began))
        return result
    setattr(sys.modules[home], name, timed)
importlib.import_module({"foura": "fourA.cli", "qgcn": "qgcn.cli"}[program]).main(words)
"""
PEERS = {
    "Blender, import and export": """
import bpy
bpy.ops.import_anim.bvh(filepath="long.bvh", update_scene_duration=True)
bpy.ops.export_anim.bvh(filepath="peer.bvh")
""",
    "MediaPipe Holistic alone": """
import av
from mediapipe.python.solutions.holistic import Holistic
with Holistic() as model:
    for frame in av.open("video.mp4").decode(video=0):
        model.process(frame.to_ndarray(format="rgb24"))
""",
}


@dataclass(frozen=True)
class Case:
    """A command line, run in the folder of the inputs."""

    name: str
    small: str
    """The small input, in words; empty where there is only one size."""
    line: str
    function: str = ""
    """`module:name`; by default the function of `fourA` that is named like the command."""
    peer: str = ""
    after: str = ""
    """The case whose output it reads."""


def cases(scale: int) -> list[Case]:
    """Training takes few steps here, so those rows show start-up and preparation, not a whole run."""
    keys, steps = ",".join(map(str, range(0, 1000 * scale, 10))), f"--steps {5 * scale} --batch 8"
    augment, res = "foura augment clips/train --sparse res --out synthetic", "--sparse res"
    converter, holistic = PEERS
    return [
        Case("help", "", "foura --help"),
        Case("prepare", "", "foura prepare --backbone None"),
        Case("demo", "", "foura demo"),
        Case("convert", "1,000 frames", "foura convert long.bvh --out a.bvh", peer=converter),
        Case("convert-glb", "1,000 frames", "foura convert long.bvh --out a.glb"),
        Case("interpolate", "1,000 frames", f"foura interpolate long.bvh --out b.bvh --frames {keys}"),
        Case("detect", "15 frames", "foura detect video.mp4 --out a.npz", peer=holistic),
        Case("recover", "15 frames", "foura recover video.mp4 --out c.bvh"),
        Case("render", "8 views of 25 frames", "foura render short.bvh --out views"),
        Case("collect", "2 views of 25 frames", "foura collect fivem --captures captures"),
        Case("augment", "2 clips, RES", augment),
        Case("augment-again", "2 clips, all done", augment, after="augment"),
        Case(
            "train",
            "2 clips, RES, 5 steps",
            f"foura train --real clips/train {res} --model stgcn {steps} --out run",
        ),
        Case("evaluate", "2 clips, RES", f"foura evaluate run clips/test {res}", after="train"),
        Case("predict", "15 frames", "foura predict run video.mp4", after="train"),
        Case("fewshot", "2 + 2 clips, RES", f"foura fewshot clips/train clips/test {res}"),
        Case(
            "benchmark",
            "2 + 2 clips, RES, 5 steps",
            f"foura benchmark jhmdb-views --data clips --out table {steps}"
            " --rows res-real --models stgcn --seeds 0",
        ),
        Case(
            "detector-errors",
            "2 shots",
            f"foura detector-errors --mocap mocap --shots {2 * scale} --out errors.npz",
            "fourA:measure_detector",
        ),
        Case(
            "train-flow",
            "4 scenes",
            f"foura train-flow --mocap mocap --scenes {4 * scale} --steps 2 --batch 2 --out flow",
        ),
        Case("qgcn-lift", "300 frames of JSON", "qgcn lift keypoints.json --out d.npz", "qgcn.lifting:lift"),
        Case(
            "qgcn-train",
            "4 motions, 5 steps",
            f"qgcn train --mocap mocap {steps} --out lifter",
            "qgcn.training:train",
        ),
        Case(
            "qgcn-evaluate",
            "2 motions",
            f"qgcn evaluate --mocap mocap --split train --clips {2 * scale} --conditions noisy",
            "qgcn.evaluation:evaluate",
        ),
    ]


def measure(arguments: list[str], folder: Path) -> dict[str, float]:
    """Run a program in `folder` with an empty cache. Memory is the peak of its largest process."""
    (folder / "seconds").write_text("nan")
    with tempfile.TemporaryDirectory(dir=folder) as cache, (folder / "log").open("w") as log:
        # An installed package has its bytecode.
        environment = os.environ | {"FOURA_CACHE": cache, "PYTHONDONTWRITEBYTECODE": ""}
        began = time.perf_counter()
        child = subprocess.Popen(arguments, cwd=folder, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
    if status:
        raise RuntimeError((folder / "log").read_text().strip().rpartition("\n")[2])
    megabytes = usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
    function = float((folder / "seconds").read_text())
    return {"command": seconds, "function": function, "cpu": usage.ru_utime + usage.ru_stime, "MB": megabytes}


def run(case: Case, folder: Path, holistic: Path | None) -> dict[str, float]:
    """The case's figures, and its peer's time."""
    words = case.line.split()
    function = case.function or f"fourA:{words[1].replace('-', '_')}" * (case.name != "help")
    figures = measure([sys.executable, "-c", LAUNCHER, function, *words], folder)
    converter, tracker = PEERS
    if case.peer == converter:
        peer = blender.command(PEERS[converter])
    elif case.peer == tracker and holistic:
        peer = [str(holistic.absolute()), "-c", PEERS[tracker]]
    else:
        return figures
    return figures | {"peer": measure(peer, folder)["command"]}


def _cell(runs: list[dict[str, float]], key: str) -> str:
    values = [figures[key] for figures in runs if figures.get(key, 0) > 0]
    return " / ".join(f"{value:.{0 if value > 10 else 1 if value > 1 else 2}f}" for value in values)


def main(
    data: Path, /, only: tuple[str, ...] = (), scales: tuple[int, ...] = (1, 10), holistic: Path | None = None
) -> None:
    """Print a table, with a figure for each scale in each cell.

    Args:
        data: The folder of test data.
        only: The rows to run, by their names in the table; by default all.
        scales: Sizes of the input, from 1 to 10.
        holistic: The Python of an environment that has MediaPipe; see holistic.py.
    """
    names, failed = [case.name for case in cases(1)], False
    if unknown := set(only) - set(names):
        sys.exit(f"no row is named {unknown.pop()}; choose from {', '.join(names)}")
    print(
        "| Command | Small input | Command, s | Function, s | CPU, s | MB | Peer, s |\n" + "| --- " * 7 + "|"
    )
    with tempfile.TemporaryDirectory() as top:
        folders = {scale: Path(top, str(scale)) for scale in scales}
        # In a process of its own, since a child's peak memory starts at its parent's.
        subprocess.run(
            [sys.executable, Path(__file__).with_name("command_inputs.py"), data, top, *map(str, scales)],
            check=True,
        )
        wanted = {
            name for case in cases(1) if case.name in (only or names) for name in (case.name, case.after)
        }
        for place, case in enumerate(cases(1)):
            if case.name not in wanted:
                continue
            try:
                runs = [
                    run(cases(n)[place], folders[n], holistic) for n in (scales if case.small else scales[:1])
                ]
            except RuntimeError as error:
                failed = True
                print(f"| {case.name} | failed: {error} |", flush=True)
                continue
            cells = [_cell(runs, key) for key in ("command", "function", "cpu", "MB", "peer")]
            cells[-1] += f" ({case.peer})" * bool(cells[-1])
            print("|", " | ".join([case.name, case.small, *cells]), "|", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    tyro.cli(main)
