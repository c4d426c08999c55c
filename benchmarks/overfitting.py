"""Whether each video model, at its published size, learns eight clips by heart through `foura train`.

python benchmarks/overfitting.py OUT [MODEL...] [-- options of foura train]

It wants a GPU. The clips are made once, in OUT/clips; runs are made afresh.
"""

import contextlib
import io
import json
import sys
import tempfile
import time
from pathlib import Path

import fourA
from fourA import cli
from fourA.demo_motions import demo_motions

MODELS = ("videomae", "tanet", "tpn", "x3d", "i3d", "i3d-nonlocal")
TRAINING = ("--crop", "whole", "--no-jitter", "--steps", "200", "--batch", "4")


def foura(*words: object) -> dict:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        cli.main([*map(str, words), "--json"])
    return json.loads(printed.getvalue())


def make_clips(out: Path) -> Path:
    """Four actions, each on two people in two places."""
    if not (out / "clips").exists():
        for action, motion in demo_motions(1.2).items():
            fourA.save_motion(motion, out / "motions" / action / f"{action}.bvh")
        foura("augment", out / "motions", "--out", out / "clips", "--views", 2, "--workers", 1)
    return out / "clips"


def main(out: str, *words: str) -> None:
    end = words.index("--") if "--" in words else len(words)
    clips, options = make_clips(Path(out)), (*TRAINING, *words[end + 1 :], "--workers", 1)
    for model in words[:end] or MODELS:
        with tempfile.TemporaryDirectory(dir=out) as run:
            start = time.monotonic()
            foura("train", "--synthetic", clips, "--out", run, "--model", model, *options)
            seconds, result = time.monotonic() - start, foura("evaluate", run, clips, "--workers", 1)
            losses = [
                json.loads(path.read_text())[-1]["train_loss"] for path in Path(run).glob("*/curves.json")
            ]
        print(
            f"{model}: top-1 {result['top1']:.0%}, last loss {max(losses):.3f}, {seconds:.0f} s", flush=True
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
