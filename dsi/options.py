"""What can be chosen, with the defaults. Only the standard library, so that a command's help is quick."""

from dataclasses import dataclass
from typing import Literal

from skeletal.errors import InputError

Method = Literal["dsi", "slerp", "pi", "pw-pi"]

DEFAULT_METHOD: Method = "dsi"


@dataclass(frozen=True)
class Settings:
    """How key poses are parted into unit motions, and how those are timed and joined."""

    max_gap: float = 4.0
    """Seconds without a key beyond which the motion is split instead of invented."""
    threshold: float = 0.5
    """Radians of weighted angular distance that end a unit motion when time does not explain them."""
    delta: float = 0.2
    """Key poses for each output frame, where the keys have no timestamps: the paper's δ."""
    eta: float = 6.0
    """A jump of d radians between units is bridged with int(eta · d / delta) frames: the paper's η."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not value > 0:
                raise InputError(f"{name} must be above 0, not {value:g}")
        if self.delta > 1 or self.eta > 1000:
            raise InputError(
                f"delta must be at most 1 and eta at most 1000, not {self.delta:g} and {self.eta:g}"
            )


DEFAULT_SETTINGS = Settings()
