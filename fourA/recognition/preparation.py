"""The slow work on each clip, done once and in parallel before any network runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from fourA.recognition.examples import Example
from fourA.recognition.shots import Shot
from fourA.recognition.streams import Series, Stream, UnusableSetting
from skeletal.errors import InputError
from skeletal.parallel import Progress, run_jobs

_KEPT_BYTES = 2 << 30
_FEW = 8
"""Starting workers takes as long as this many clips."""


@dataclass(frozen=True)
class Readiness:
    """Which examples a stream can use."""

    usable: list[Example]
    causes: dict[Example, str]
    """Why each of the others cannot be."""


def prepare(
    examples: Sequence[Example],
    streams: Sequence[Stream],
    workers: int | None = None,
    progress: Progress | None = None,
) -> list[Readiness]:
    """Detect, and fill the cache, for each of the `streams`."""
    waiting = [
        example for example in dict.fromkeys(examples) if not all(s.is_ready(example) for s in streams)
    ]
    workers = 1 if len(waiting) < _FEW else workers
    outcomes = dict(run_jobs(partial(_causes, streams), waiting, workers, progress))
    causes = [{e: found[n] for e, found in outcomes.items() if found[n]} for n in range(len(streams))]
    return [Readiness([example for example in examples if example not in own], own) for own in causes]


def _causes(streams: Sequence[Stream], example: Example) -> list[str]:
    causes = []
    for stream in streams:
        try:
            stream.open(example)
            causes.append("")
        except UnusableSetting:
            raise
        except InputError as error:
            causes.append(str(error))
    return causes


class Shelf:
    """Opened examples, kept in memory for as long as they fit."""

    def __init__(self, stream: Stream) -> None:
        self.stream, self._room = stream, _KEPT_BYTES
        self._kept: dict[Example, Shot | Series] = {}

    def __getitem__(self, example: Example) -> Shot | Series:
        if (opened := self._kept.get(example)) is None:
            opened = self.stream.open(example)
            self._room -= opened.values.nbytes if isinstance(opened, Series) else 1000 * len(opened.times)
            if self._room > 0:
                self._kept[example] = opened
        return opened
