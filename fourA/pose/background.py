"""How far the camera has moved, judged by the background around the person."""

import cv2
import numpy as np
from jaxtyping import Float

from fourA.footage import Picture

_SIDE = 192
_MIN_CORNERS = 6


class BackgroundTracker:
    """Adds up the background's motion over the pictures of one clip."""

    def __init__(self) -> None:
        self._total = np.zeros(2)
        self._previous: tuple[np.ndarray, np.ndarray | None] | None = None

    def shift(self, picture: Picture, person: Float[np.ndarray, "points 2"]) -> Float[np.ndarray, "2"]:
        """The shift since the first picture. It and the `person`'s points are fractions of the picture."""
        scale = _SIDE / max(picture.shape)
        grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), None, None, scale, scale, cv2.INTER_AREA)
        size = np.array(grey.shape[::-1])
        if self._previous is not None:
            self._total = self._total + _median_flow(*self._previous, grey) / size
        outside = np.ones_like(grey)
        if len(person):
            margin = 0.2 * np.ptp(person * size, axis=0).max()
            box = np.array([person.min(axis=0) * size - margin, person.max(axis=0) * size + margin])
            (left, top), (right, bottom) = np.maximum(box, 0).astype(int)
            outside[top:bottom, left:right] = 0
        self._previous = grey, cv2.goodFeaturesToTrack(grey, 60, 0.02, 8, mask=outside)
        return self._total


def _median_flow(before: np.ndarray, corners: np.ndarray | None, after: np.ndarray) -> Float[np.ndarray, "2"]:
    if corners is None:
        return np.zeros(2)
    moved, followed, _ = cv2.calcOpticalFlowPyrLK(before, after, corners, corners.copy(), winSize=(15, 15))
    flow = (moved - corners)[followed == 1]
    return np.median(flow, axis=0) if len(flow) >= _MIN_CORNERS else np.zeros(2)
