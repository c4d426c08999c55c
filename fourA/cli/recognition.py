"""The commands that train and use recognisers."""

from pathlib import Path
from typing import TYPE_CHECKING

import fourA
from skeletal.command import Outcome, progress_bar

if TYPE_CHECKING:
    pass

from fourA.cli.filming import dataset_outcome


def demo(*, out: Path = Path("demo"), seed: int = 0, workers: int | None = None) -> Outcome:
    """Film four actions, throw away 90% of the frames, and make a training set from the rest."""
    with progress_bar("Augmenting") as progress:
        return dataset_outcome(fourA.demo(out, seed, workers, progress))


COMMANDS = (demo,)
