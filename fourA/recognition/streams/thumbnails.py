"""RGB crops that are small enough to keep, since on a CPU decoding costs more than a small network."""

from dataclasses import dataclass

import cv2
import numpy as np
from jaxtyping import UInt8

from fourA.recognition.sampling import nearest
from fourA.recognition.shots import Shot, jittered
from fourA.recognition.streams import Series, StoredStream, spaced
from fourA.recognition.streams.pixels import Pixels
from skeletal.timeline import Times

_RATE = 12.0


@dataclass(frozen=True, kw_only=True)
class Thumbnails(StoredStream, Pixels):
    """Gives batches as `Pixels` does."""

    def prepare(self, shot: Shot, synthetic: bool) -> Series:
        """With a margin, for the crop to move in."""
        frames, stored = spaced(shot.times, _RATE), self.size + 2 * (self.size // 6)
        boxes = shot.boxes * (1, 1, stored / self.size)
        return Series(shot.times[frames], shot.crops(frames, boxes, stored)[None])

    def take(self, opened: Series, times: Times, rng: np.random.Generator) -> UInt8[np.ndarray, "t h w 3"]:  # type: ignore[override]
        middle = (opened.values.shape[2] - 1) / 2
        box = np.array([middle, middle, self.size])
        x, y, side = jittered(box, rng, self.mirror and rng.random() < 0.5) if self.jitter else box
        steps = np.array([side, abs(side)]) / self.size
        matrix = np.column_stack([np.diag(steps), (x, y) - steps * (self.size - 1) / 2])
        pictures, flags = (
            opened.values[0, nearest(opened.times, times)],
            cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        )
        return np.stack(
            [cv2.warpAffine(picture, matrix, (self.size,) * 2, flags=flags) for picture in pictures]
        )
