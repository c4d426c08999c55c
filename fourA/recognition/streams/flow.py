"""Optical flow round the person, by OpenCV's Dense Inverse Search, less the camera's motion."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from jaxtyping import Float
from torch import Tensor

from fourA.footage import Picture
from fourA.recognition.sampling import nearest
from fourA.recognition.shots import NothingToSee, Shot
from fourA.recognition.streams import Series, StoredStream, spaced
from skeletal.timeline import Times

Pair = list[Picture]

RATE = 12.0
_LEAST_SIDE = 96
_SLOW = 0.1
"""Crop sides a second. Speeds above it are compressed, so that a kick does not drown a sway."""


@dataclass(frozen=True, kw_only=True)
class Flow(StoredStream):
    """Gives batches of (clips, 2, frames, size, size)."""

    def prepare(self, shot: Shot, synthetic: bool) -> Series:
        (times, pairs), fields = self.pairs(shot), []
        for field, seconds in zip(self.matched(pairs), np.diff(times), strict=True):
            field -= np.median(field[::2, ::2], axis=(0, 1))
            fields.append(np.arcsinh(field / (self.matched_at * _SLOW * seconds)))
        return Series((times[1:] + times[:-1]) / 2, np.array([fields], np.float16))

    def pairs(self, shot: Shot) -> tuple[Times, Iterator[Pair]]:
        """The times of the frames to match, and each of them with the next, both cut to the same box."""
        frames, side = spaced(shot.times, RATE), self.matched_at
        if len(frames) < 2:
            raise NothingToSee(f"{shot.name}: has one frame, and so no flow")
        boxes = (shot.boxes[frames[:-1]] + shot.boxes[frames[1:]]) / 2 * (1, 1, self.stored / self.size)
        pairs = zip(pairwise(shot.pictures(frames.tolist(), side)), boxes, strict=True)
        return shot.times[frames], ([shot.cut(each, box, side) for each in pair] for pair, box in pairs)

    def matched(self, pairs: Iterable[Pair]) -> Iterator[Float[np.ndarray, "stored stored 2"]]:
        """The flow of each pair, in its pixels."""
        search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        search.setFinestScale(1)
        for pair in pairs:
            before, after = (cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in pair)
            field = search.calc(before, after, None)  # type: ignore[call-overload]
            yield cv2.resize(field, (self.stored, self.stored), interpolation=cv2.INTER_AREA)

    @property
    def matched_at(self) -> int:
        """The side of the crops that are matched, in pixels."""
        return max(_LEAST_SIDE, self.size)

    @property
    def stored(self) -> int:
        """The side of a field that is kept, with a margin for the crop to move in."""
        return self.size + 2 * self._margin

    @property
    def _margin(self) -> int:
        return self.size // 12

    def take(self, opened: Series, times: Times, rng: np.random.Generator) -> Float[np.ndarray, "t h w 2"]:
        top, left = rng.integers(2 * self._margin + 1, size=2) if self.jitter else (self._margin,) * 2
        fields = opened.values[
            0, nearest(opened.times, times), top : top + self.size, left : left + self.size
        ]
        return self.mirrored(fields) if self.jitter and self.mirror and rng.random() < 0.5 else fields

    def mirrored(self, values: Float[np.ndarray, "t h w 2"]) -> Float[np.ndarray, "t h w 2"]:
        """As of the clip in a mirror."""
        return values[:, :, ::-1] * np.array([-1, 1], values.dtype)

    def finish(self, batch: Float[Tensor, "clips t h w 2"]) -> Float[Tensor, "clips 2 t h w"]:
        fields = batch.float()
        if self.jitter:
            fields *= fields.new_empty(len(batch), 1, 1, 1, 2).uniform_(0.7, 1.3)
        return fields.movedim(-1, 1)
