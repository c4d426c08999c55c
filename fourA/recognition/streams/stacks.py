"""For each moment, the five flow fields round it as the channels of one picture, as TSN takes them."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from torch import Tensor

from fourA.recognition.shots import Shot
from fourA.recognition.streams import Series, Stream
from fourA.recognition.streams.flow import RATE, Flow
from skeletal.timeline import Times

_OFFSETS = np.arange(-2, 3) / RATE


@dataclass(frozen=True, kw_only=True)
class StoredStacks(Flow):
    """Gives batches of (clips, 10, frames, size, size)."""

    def take(self, opened: Series, times: Times, rng: np.random.Generator) -> Float[np.ndarray, "t h w 10"]:
        fields = super().take(opened, (times[:, None] + _OFFSETS).ravel(), rng)
        stacks = np.moveaxis(fields.reshape(len(times), -1, *fields.shape[1:]), 1, -2)
        return stacks.reshape(*stacks.shape[:3], -1)

    def finish(self, batch: Float[Tensor, "clips t h w 10"]) -> Float[Tensor, "clips 10 t h w"]:
        fields = super().finish(batch.unflatten(-1, (-1, 2)).flatten(3, 4))
        return fields.movedim(1, -1).reshape(batch.shape).movedim(-1, 1)


@dataclass(frozen=True, kw_only=True)
class FlowStacks(Stream):
    """The same, matched afresh for each sample: a large set's flow would fit on no disk."""

    @property
    def _stored(self) -> StoredStacks:
        return StoredStacks(**vars(self))

    def prepare(self, shot: Shot, synthetic: bool) -> Shot:
        next(self._stored.pairs(shot)[1])
        return shot

    def take(self, opened: Shot, times: Times, rng: np.random.Generator) -> Float[np.ndarray, "t h w 10"]:
        stream, reach, stacks = self._stored, _OFFSETS[-1] + 0.5 / RATE, []
        for time in times:
            first = min(np.searchsorted(opened.times, time - reach, "right") - 1, len(opened.times) - 2)
            last = min(np.searchsorted(opened.times, time + reach), len(opened.times) - 1)
            snippet = opened.between(opened.times[max(first, 0)], opened.times[last] + 1e-4)
            stacks.append(stream.take(stream.prepare(snippet, False), np.array([time]), rng))
        return np.concatenate(stacks)

    def finish(self, batch: Float[Tensor, "clips t h w 10"]) -> Float[Tensor, "clips 10 t h w"]:
        return self._stored.finish(batch)
