"""What can be chosen, with the defaults. Only the standard library, so that a command's help is quick."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from skeletal.errors import InputError

Method = Literal["learned", "dsi", "slerp", "pi", "pw-pi"]

DEFAULT_METHOD: Method = "learned"
BASELINES: tuple[Method, ...] = ("slerp", "pi", "pw-pi")
"""For comparison only: these neither look for cuts nor weigh keys by their confidence."""


def _require_positive(options: object, *names: str) -> None:
    for name in names:
        if not (value := getattr(options, name)) > 0:
            raise InputError(f"{name} must be above 0, not {value:g}")


@dataclass(frozen=True)
class Settings:
    """How key poses are parted into unit motions, and how those are timed and joined."""

    max_gap: float = 4.0
    """Seconds without a key beyond which the motion is split instead of invented."""
    threshold: float = 0.77
    """Radians of weighted angular distance that end a unit motion; timestamps scale it by the step."""
    delta: float = 0.2
    """Key poses for each output frame, where the keys have no timestamps: the paper's δ."""
    eta: float = 3.9
    """A jump of d radians between units is bridged with int(eta · d / delta) frames: the paper's η."""
    weights: Path | None = None
    """For the learned method: a file from `python -m dsi train`, in place of the shipped one."""

    def __post_init__(self) -> None:
        _require_positive(self, "max_gap", "threshold", "delta", "eta")
        if self.delta > 1 or self.eta > 1000:
            raise InputError(
                f"delta must be at most 1 and eta at most 1000, not {self.delta:g} and {self.eta:g}"
            )


DEFAULT_SETTINGS = Settings()


@dataclass(frozen=True)
class Recipe:
    """How the learned method's network is trained. The defaults made the shipped weights."""

    epochs: int = 20
    steps: int = 250
    """In each epoch, after which the run can be resumed."""
    batch: int = 1536
    width: int = 320
    depth: int = 4
    learning_rate: float = 0.003
    precision: Literal["bfloat16", "float32"] = "bfloat16"
    """bfloat16 is slow on a processor without instructions for it."""
    seed: int = 0

    def __post_init__(self) -> None:
        _require_positive(self, "epochs", "steps", "batch", "width", "depth", "learning_rate")
