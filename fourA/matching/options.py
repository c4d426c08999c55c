"""The options of few-shot recognition. Nothing heavy is imported."""

from dataclasses import dataclass
from typing import Literal

from skeletal.errors import InputError

Alignment = Literal["running", "closed-form", "network", "none"]


@dataclass(frozen=True, kw_only=True)
class MatchOptions:
    """How a query is compared with the examples."""

    alignment: Alignment = "running"
    """Turn each body to face one way in every frame, or at its start by closed form or by the network."""
    mirror: bool = True
    """Mirror images match too, unless this is turned off, as for a label that names a side."""
    blend: bool = True
    """The mean of each example and the most alike of its class matches too, unless this is turned off."""


@dataclass(frozen=True)
class Episodes:
    """Random N-way K-shot trials."""

    ways: int = 5
    shots: int = 1
    count: int = 1000

    def __post_init__(self) -> None:
        if self.ways < 2 or min(self.shots, self.count) < 1:
            raise InputError("ways must be at least 2, and shots and episodes at least 1")
