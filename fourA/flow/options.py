"""The settings of the hourglass's training. Nothing heavy is imported, so that `--help` is quick."""

from dataclasses import dataclass

from qgcn.config import Device, Precision
from skeletal.errors import InputError


@dataclass(frozen=True, kw_only=True)
class FlowOptions:
    """How the hourglass is trained."""

    scenes: int = 10_000
    """Scenes to film. Each takes 1 MB of the device's memory."""
    steps: int = 10_000
    """Updates of the weights."""
    minutes: float | None = None
    """Fit the schedule into so much training time, if the steps would take longer."""
    batch: int = 128
    """Pairs of frames an update."""
    size: int = 256
    """The largest side of a training picture, in pixels; 128 suits a CPU."""
    width: int = 64
    """Channels at the network's finest level; 32 suits a CPU."""
    learning_rate: float = 2e-3
    """At its peak."""
    seed: int = 0
    device: Device = "auto"
    precision: Precision = "auto"
    """auto mixes in bfloat16 where that is faster."""

    def __post_init__(self) -> None:
        if self.size not in range(32, 257, 8):
            raise InputError(f"size must be a multiple of 8 from 32 to 256, not {self.size}")
        if self.width not in range(8, 257, 8):
            raise InputError(f"width must be a multiple of 8 from 8 to 256, not {self.width}")
        for name in ("scenes", "steps", "minutes", "batch", "learning_rate"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InputError(f"{name.replace('_', '-')} must be above 0, not {value:g}")
