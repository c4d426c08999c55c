"""The `qgcn` command. Each subcommand imports its work late, so that `--help` needs no torch."""

from pathlib import Path
from typing import Literal

from tyro.conf import Positional

from qgcn.config import Device, TrainConfig
from skeletal.command import Outcome, progress_bar, run
from skeletal.errors import naming


def train(config: TrainConfig) -> Outcome:
    """Train a lifter. Run the same command again to resume."""
    from qgcn import training

    scores = training.train(config)
    return Outcome(
        f"Trained {config.out}: validation loss {scores['val_loss']:.3f}.", {"out": config.out} | scores
    )


def evaluate(
    *,
    mocap: Path | None = None,
    h3wb: Path | None = None,
    lifter: Path | None = None,
    split: Literal["train", "val", "test"] = "test",
    conditions: tuple[str, ...] = (),
    clips: int | None = None,
    seed: int = 0,
    device: Device = "auto",
) -> Outcome:
    """Score a lifter on motion that it has not seen.

    Args:
        mocap: A folder of humanoid BVH files, or of tar archives of them.
        h3wb: An H3WB file, JSON or NPZ, or a folder of them.
        lifter: A training run or a weights file; by default the shipped network.
        split: Tune on val; test only reports.
        conditions: Rows of the table, such as clean, noisy, res or pitch-60; by default all.
        clips: Score only this many clips, evenly spread.
    """
    from qgcn import evaluation

    with progress_bar("Scoring") as progress:
        table = evaluation.evaluate(mocap, h3wb, lifter, split, conditions, clips, seed, device, progress)
    return Outcome(evaluation.format_table(table), table)


def lift(
    keypoints: Positional[Path],
    *,
    out: Path,
    source_fps: float | None = None,
    image_size: str | None = None,
    lifter: Path | None = None,
    device: Device = "auto",
) -> Outcome:
    """Turn the main person's keypoints into key poses.

    Args:
        keypoints: From `foura detect`, mmpose, OpenPose (a folder) or AlphaPose, or a NumPy array.
        out: A .npz file, which keeps timestamps and confidence, or a .bvh file.
        source_fps: The frame rate of another tool's keypoints; by default 30.
        image_size: The size of their pictures, such as 1920x1080.
        lifter: A training run or a weights file; by default the shipped network.
    """
    from qgcn import lifting
    from skeletal.keypoint_files import load_people, parse_size
    from skeletal.motion_files import check_destination, save_motion

    check_destination(out)
    (seen,) = load_people(keypoints, 1, source_fps, parse_size(image_size))
    with naming(keypoints):
        motion = lifting.lift(seen, lifter, device)
    save_motion(motion, out)
    return Outcome(f"Wrote {len(motion)} poses to {out}.", {"out": out, "frames": len(motion)})


def main(words: list[str] | None = None) -> None:
    """The entry point."""
    run(
        "qgcn",
        "Lift 2D keypoints to joint rotations.",
        {"train": train, "evaluate": evaluate, "lift": lift},
        words,
    )
