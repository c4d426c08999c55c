"""The crop around a person that mmpose's top-down models are trained on, and the way back from it."""

from collections.abc import Sequence

import cv2
import numpy as np
from jaxtyping import Float

from fourA.footage import Picture

_PADDING = 1.25
_MEAN = np.array([123.675, 116.28, 103.53], np.float32)
_DEVIATION = np.array([58.395, 57.12, 57.375], np.float32)


class Crops:
    """Each box, padded and widened to the shape of a model's input of `size` (width, height)."""

    def __init__(self, boxes: Float[np.ndarray, "people 4"], size: tuple[int, int]) -> None:
        # Single precision, like mmpose: places are rounded, so the last bit can change a crop.
        low, high = np.asarray(boxes, np.float32).reshape(-1, 2, 2).transpose(1, 0, 2)
        padded = np.maximum(high - low, 1) * _PADDING
        self.size = size
        self.centres = (low + high) / 2
        self.widths = np.maximum(padded[:, 0], padded[:, 1] * (size[0] / size[1]))

    def cut(self, pictures: Sequence[Picture]) -> Float[np.ndarray, "people 3 height width"]:
        """Normalised RGB, black outside the picture. The memory is channels-last."""
        crops = np.empty((len(self.centres), *self.size[::-1], 3), np.float32)
        target = _marks(np.array(self.size, np.float32) / 2, self.size[0])
        for crop, picture, centre, width in zip(crops, pictures, self.centres, self.widths, strict=True):
            crop[:] = _warped(picture, cv2.getAffineTransform(_marks(centre, width), target), self.size)
        return ((crops - _MEAN) / _DEVIATION).transpose(0, 3, 1, 2)

    def to_picture(
        self, points: Float[np.ndarray, "people points 2"]
    ) -> Float[np.ndarray, "people points 2"]:
        """From pixels of the crops to pixels of their pictures."""
        scales = self.widths[:, None, None] / self.size[0]
        return (points - np.array(self.size) / 2) * scales + self.centres[:, None]


def _warped(picture: Picture, warp: Float[np.ndarray, "2 3"], size: tuple[int, int]) -> Picture:
    """`cv2.warpAffine` as it was before OpenCV 5, when these models were made: to 1/32 of a pixel."""
    back = 1024 * cv2.invertAffineTransform(warp)
    across = np.rint(np.arange(size[0])[:, None] * back[:, 0])
    down = np.rint(np.arange(size[1])[:, None] * back[:, 1] + back[:, 2])
    places = np.floor((across + down[:, None] + 16) / 32).astype(np.float32) / 32
    return cv2.remap(picture, *cv2.convertMaps(places, None, cv2.CV_16SC2), cv2.INTER_LINEAR)  # type: ignore


def _marks(centre: Float[np.ndarray, "2"], width: float) -> Float[np.ndarray, "3 2"]:
    """Three points that fix a crop: its centre, the middle of its left edge, and as far again down."""
    left = np.float32(centre[0] - width / 2)
    return np.array([centre, (left, centre[1]), (left, centre[1] + (centre[0] - left))], np.float32)
