"""What a 2D detector offers, and running one over a clip."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from jaxtyping import Float

from fourA.footage import Picture
from fourA.pose.background import BackgroundTracker
from skeletal import landmarks
from skeletal.keypoints import Keypoints

MAX_TRACKING_STEP = 0.11
"""Seconds between pictures beyond which the person is sought afresh."""


@dataclass(frozen=True, eq=False)
class Detection:
    """One person in one picture, in COCO-WholeBody order."""

    points: Float[np.ndarray, "133 2"]
    """As fractions of the picture's width and height."""
    confidence: Float[np.ndarray, "133"]
    depth: Float[np.ndarray, "133"]

    @classmethod
    def nobody(cls) -> "Detection":
        """No point found."""
        count = landmarks.POINT_COUNT
        return cls(
            np.zeros((count, 2), np.float32), np.zeros(count, np.float32), np.full(count, np.nan, np.float32)
        )


class Detector(Protocol):
    """Follows one person through the pictures of one clip."""

    convention: str

    def __call__(self, picture: Picture, continues: bool) -> Detection:
        """The person in `picture`, which `continues` from the last one or comes after a gap."""

    def close(self) -> None:
        """Free the model."""


def track(
    detector: Detector, pictures: Iterable[tuple[float, Picture]], image_size: tuple[int, int], fps: float
) -> Keypoints:
    """The keypoints of timed `pictures`, in the pixels of `image_size`."""
    times: list[float] = []
    found, shifts, background = [], [], BackgroundTracker()
    for time, picture in pictures:
        found.append(detector(picture, continues=bool(times) and time - times[-1] < MAX_TRACKING_STEP))
        shifts.append(background.shift(picture, found[-1].points[found[-1].confidence > 0]))
        times.append(time)
    scale = np.array(image_size, np.float32)
    return Keypoints(
        times=np.array(times),
        points=np.array([detection.points * scale for detection in found]),
        confidence=np.array([detection.confidence for detection in found]),
        depth=np.array([detection.depth for detection in found]),
        camera_shift=np.array([shift * scale for shift in shifts]),
        image_size=image_size,
        fps=fps,
        convention=detector.convention,
    )
