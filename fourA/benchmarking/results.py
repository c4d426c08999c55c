"""What is kept of each trained network: its scores of the test clips, and what it learned from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from fourA.recognition.metrics import Scores
from skeletal.files import read_npz, write_npz

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Result:
    """Of one job."""

    scores: Scores
    synthetic: int
    """The videos in its training set."""
    failed: int
    """The training clips that gave none."""

    def save(self, path: Path) -> None:
        """Write a versioned NPZ file."""
        write_npz(path, "scores", FORMAT_VERSION, vars(self) | {"scores": self.scores.astype(np.float32)})

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a file that `save` wrote."""
        stored = read_npz(path, "scores", FORMAT_VERSION, ("scores", "synthetic", "failed"))
        return cls(stored["scores"], int(stored["synthetic"]), int(stored["failed"]))


def result_file(out: Path, key: str) -> Path:
    """Where the job with this key leaves its result."""
    return out / "scores" / f"{key}.npz"
