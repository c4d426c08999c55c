"""Flow and body parts as the hourglass estimates them, from crops of four times their size."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from jaxtyping import Float, UInt8
from torch import Tensor

from engine_bridge import PARTS
from fourA.flow.network import STRIDE, hourglass_file, load_hourglass
from fourA.recognition.shots import Shot
from fourA.recognition.streams import Series, UnusableSetting
from fourA.recognition.streams.flow import Flow, Pair
from qgcn.weights import resolve_device
from skeletal.errors import InputError
from skeletal.files import stamp

_AT_ONCE = 16
_OTHER_SIDE = np.array(
    [PARTS.index(p.replace("left", "right") if "left" in p else p.replace("right", "left")) for p in PARTS],
    np.uint8,
)


@dataclass(frozen=True, kw_only=True)
class EstimatedFlow(Flow):
    """Gives batches as `Flow` does."""

    hourglass: str | None = None

    def depends_on(self, synthetic: bool) -> object:
        return super().depends_on(synthetic), stamp(hourglass_file(self.hourglass))

    @property
    def matched_at(self) -> int:
        return STRIDE * self.stored

    def matched(self, pairs: Iterable[Pair]) -> Iterator[Float[np.ndarray, "h w 2"]]:
        return (STRIDE * maps[..., :2] for maps in self._maps(pairs))

    def _maps(self, pairs: Iterable[Pair]) -> Iterator[Float[np.ndarray, "h w 17"]]:
        try:
            network = load_hourglass(self.hourglass, resolve_device(self.detection.device))
        except InputError as error:
            raise UnusableSetting(str(error)) from error
        waiting = iter(pairs)
        while some := list(islice(waiting, _AT_ONCE)):
            yield from network.estimate(torch.from_numpy(np.array(some))).movedim(1, -1).numpy()


@dataclass(frozen=True, kw_only=True)
class EstimatedParts(EstimatedFlow):
    """Gives batches of (clips, 15, frames, size, size): a mask for each of `PARTS`."""

    def prepare(self, shot: Shot, synthetic: bool) -> Series:
        times, pairs = self.pairs(shot)
        parts = [maps[..., 2:].argmax(axis=-1) for maps in self._maps(pairs)]
        return Series(times[:-1], np.array([parts], np.uint8))

    def mirrored(self, values: UInt8[np.ndarray, "t h w"]) -> UInt8[np.ndarray, "t h w"]:
        return _OTHER_SIDE[values[:, :, ::-1]]

    def finish(self, batch: UInt8[Tensor, "clips t h w"]) -> Float[Tensor, "clips 15 t h w"]:
        return (batch[..., None] == torch.arange(len(PARTS), device=batch.device)).float().movedim(-1, 1)
