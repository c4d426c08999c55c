"""Optical flow round the person, by OpenCV's Dense Inverse Search, less the camera's motion."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from jaxtyping import Float
from torch import Tensor

from fourA.recognition.sampling import nearest
from fourA.recognition.shots import NothingToSee, Shot
from fourA.recognition.streams import Series, StoredStream, spaced
from skeletal.timeline import Times

_RATE = 12.0
_MATCHED_AT = 96
"""The least side, in pixels, of the crops that are matched."""
_SLOW = 0.1
"""Crop sides a second. Speeds above it are compressed, so that a kick does not drown a sway."""


@dataclass(frozen=True, kw_only=True)
class Flow(StoredStream):
    """Gives batches of (clips, 2, frames, size, size)."""

    def prepare(self, shot: Shot, synthetic: bool) -> Series:
        frames, side = spaced(shot.times, _RATE), max(_MATCHED_AT, self.size)
        if len(frames) < 2:
            raise NothingToSee(f"{shot.name}: has one frame, and so no flow")
        search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        search.setFinestScale(1)
        greys = (
            cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in shot.pictures(frames.tolist(), side)
        )
        fields, stored = [], self.size + 2 * self._margin
        for (first, second), pair in zip(pairwise(frames), pairwise(greys), strict=True):
            box = (shot.boxes[first] + shot.boxes[second]) / 2 * (1, 1, stored / self.size)
            before, after = (shot.cut(grey, box, side) for grey in pair)
            field = cv2.resize(
                search.calc(before, after, None), (stored, stored), interpolation=cv2.INTER_AREA
            )  # type: ignore[call-overload]
            field -= np.median(field[::2, ::2], axis=(0, 1))
            fields.append(np.arcsinh(field / (side * _SLOW * (shot.times[second] - shot.times[first]))))
        return Series((shot.times[frames][1:] + shot.times[frames][:-1]) / 2, np.array([fields], np.float16))

    @property
    def _margin(self) -> int:
        return self.size // 12

    def take(self, opened: Series, times: Times, rng: np.random.Generator) -> Float[np.ndarray, "t h w 2"]:
        top, left = rng.integers(2 * self._margin + 1, size=2) if self.jitter else (self._margin,) * 2
        fields = opened.values[
            0, nearest(opened.times, times), top : top + self.size, left : left + self.size
        ]
        if self.jitter and self.mirror and rng.random() < 0.5:
            fields = fields[:, :, ::-1]
            fields[..., 0] = -fields[..., 0]
        return fields

    def finish(self, batch: Float[Tensor, "clips t h w 2"]) -> Float[Tensor, "clips 2 t h w"]:
        fields = batch.float()
        if self.jitter:
            fields *= fields.new_empty(len(batch), 1, 1, 1, 2).uniform_(0.7, 1.3)
        return fields.movedim(-1, 1)
