"""The settings of a training run, which are saved beside it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Preset = Literal["wide", "paper", "videopose3d", "jointformer", "gla-gcn"]
Device = Literal["auto", "cpu", "cuda"]
Precision = Literal["auto", "32-true", "bf16-mixed"]

WINDOW = 16
"""Frames that a network sees at once."""
DEPTH = 5
AS_CAPTURED = 0.34
"""Of training windows, those with exact points on the performer's own bones and posture."""


@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    """Train a lifter. Run the same command again to resume."""

    out: Path = Path("runs/qgcn")
    """The run's folder."""
    mocap: Path | None = None
    """A folder of humanoid BVH files, or of tar archives of them."""
    h3wb: Path | None = None
    """An H3WB training file, JSON or NPZ, or a folder of them."""
    detector_errors: Path | None = None
    """A real detector's errors to imitate, as `foura detector-errors` writes them."""
    preset: Preset = "wide"
    """`wide` is the shipped network, `paper` the 4A paper's, and the others are baselines."""
    depth: int = DEPTH
    """Layers in the trunk of the `wide` preset."""
    init: Path | None = None
    """A run or a weights file to start from."""
    steps: int = 8000
    """Updates of the weights."""
    batch: int = 192
    """Windows an update, in each process."""
    learning_rate: float = 3e-3
    """At its peak."""
    late_as_captured: float = AS_CAPTURED
    """The share of windows with exact points and unvaried bodies, in the second half of the run."""
    validate_every: int = 250
    """Steps between validations, each followed by a checkpoint."""
    seed: int = 0
    device: Device = "auto"
    processes: int = 1
    """Data-parallel processes: one a GPU, or several on the CPU."""
    precision: Precision = "auto"
    """`auto` mixes in bfloat16 where the hardware has it."""
    compile: bool = False
    """Fuse the network with torch.compile, which needs a C++ compiler and pays off on long runs."""
