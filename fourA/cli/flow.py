"""The command that trains the flow and parts network."""

from dataclasses import asdict
from pathlib import Path

import fourA
from fourA.flow.options import FlowOptions
from skeletal.command import Outcome, progress_bar

_OPTIONS = FlowOptions()


def train_flow(
    *, mocap: Path, out: Path, workers: int | None = None, options: FlowOptions = _OPTIONS
) -> Outcome:
    """Train the hourglass that gives r3d-flow and r3d-parts their input. Run it again to resume.

    Args:
        mocap: A folder of BVH files, or of tar archives of them.
        out: The run's folder, which train takes as --hourglass.
        workers: Processes that film the scenes; by default one for each CPU.
    """
    with progress_bar("Filming") as progress:
        scores = fourA.train_flow(mocap, out, options, workers=workers, progress=progress)
    errors = scores.everywhere
    text = (
        f"Trained the hourglass in {out}. End-point error on validation scenes: {errors['hourglass']:.2f} px;"
        f" DIS {errors['dis']:.2f}, no motion {errors['no_motion']:.2f}."
    )
    return Outcome(text, {"out": out, **asdict(scores)})


COMMANDS = (train_flow,)
