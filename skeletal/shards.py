"""`Shard`: the part of a job that one member of a job array does."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from skeletal.errors import InputError

Item = TypeVar("Item")


@dataclass(frozen=True)
class Shard:
    """Every `count`th item."""

    index: int
    """From 1 to `count`."""
    count: int

    def of(self, items: Sequence[Item]) -> Sequence[Item]:
        """This shard's items."""
        return items[self.index - 1 :: self.count]


def parse_shard(text: str | None) -> Shard | None:
    """The shard in `text`, such as 2/8. Shard 0 is shard N, so arrays may count from 0 or from 1."""
    if text is None:
        return None
    numbers = re.fullmatch(r"\s*(\d{1,9})\s*/\s*([1-9]\d{0,8})\s*", text, re.ASCII)
    if not numbers or int(numbers[1]) > int(numbers[2]):
        raise InputError(f"shard must be I/N with I at most N, such as 2/8, not {text!r}")
    return Shard(int(numbers[1]) or int(numbers[2]), int(numbers[2]))
