"""MediaPipe Holistic, whose body, hand and face weights come inside its wheel."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float
from mediapipe.python.solutions.holistic import Holistic

from fourA.footage import Picture
from fourA.pose.detector import Detection
from skeletal import landmarks

# MediaPipe's index for each COCO-WholeBody point. It has one toe point a foot, so the small toes stay unseen.
_BODY = {0: 0, 1: 2, 2: 5, 3: 7, 4: 8, 17: 31, 19: 29, 20: 32, 22: 30}
_BODY |= dict(zip(landmarks.LIMBS, [*range(11, 17), *range(23, 29)], strict=True))
_FACE = [
    *(127, 234, 93, 132, 58, 172, 150, 176, 152, 400, 379, 397, 288, 361, 323, 454, 356),  # jaw
    *(70, 63, 105, 66, 107, 336, 296, 334, 293, 300),  # brows
    *(168, 197, 5, 4, 75, 97, 2, 326, 305),  # nose
    *(33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380),  # eyes
    *(61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181, 78, 82, 13, 312, 308, 317, 14, 87),  # lips
]
# Hands and face come with no score of their own, only when the model is sure of them.
_PART_CONFIDENCE = 0.9
_BLANK = np.zeros((64, 64, 3), np.uint8)


class HolisticDetector:
    """A fresh tracker, with its own smoothing off: that assumes 33 ms steps."""

    convention = "mediapipe"

    def __init__(self) -> None:
        with _quiet():
            self._model = Holistic(model_complexity=1, smooth_landmarks=False)
            self._model.process(_BLANK)  # waits for the start-up threads, which log too
        self._tracking = False

    def __call__(self, picture: Picture, continues: bool) -> Detection:
        with _quiet():
            if self._tracking and not continues:
                self._model.process(_BLANK)  # losing the person is much quicker than a reset
            result = self._model.process(picture)
            # A first sighting comes from a rough crop; a second look starts from the points found.
            if result.pose_landmarks and not (self._tracking and continues):
                result = self._model.process(picture)
        self._tracking = result.pose_landmarks is not None
        return (
            _whole_body(result, picture.shape[0] / picture.shape[1]) if self._tracking else Detection.nobody()
        )

    def close(self) -> None:
        self._model.close()


def _array(marks: Any) -> Float[np.ndarray, "points 4"]:
    return np.array([(mark.x, mark.y, mark.z, mark.visibility) for mark in marks])


def _whole_body(result: Any, aspect: float) -> Detection:
    found = Detection.nobody()
    body, metric = _array(result.pose_landmarks.landmark), _array(result.pose_world_landmarks.landmark)
    ours, theirs = list(_BODY), list(_BODY.values())
    found.points[ours], found.depth[ours] = body[theirs, :2], metric[theirs, 2]
    found.confidence[ours] = body[theirs, 3]
    metres_per_width = metric[:, :2].std(axis=0).sum() / (body[:, :2].std(axis=0) @ (1, aspect))
    hands = (result.left_hand_landmarks, result.right_hand_landmarks)
    for hand, points, wrist in zip(hands, landmarks.HAND_POINTS, landmarks.WRISTS, strict=True):
        if hand:
            marks = _array(hand.landmark)
            found.points[points], found.confidence[points] = marks[:, :2], _PART_CONFIDENCE
            found.depth[points] = found.depth[wrist] + marks[:, 2] * metres_per_width
    if result.face_landmarks:
        found.points[landmarks.FACE] = _array(result.face_landmarks.landmark[index] for index in _FACE)[:, :2]
        found.confidence[landmarks.FACE] = _PART_CONFIDENCE
    # The model also guesses at points beyond the picture's edge, which it has not seen.
    found.confidence[(np.abs(found.points - 0.5) > 0.52).any(axis=1)] = 0
    return found


@contextmanager
def _quiet() -> Iterator[None]:
    """MediaPipe's native code logs straight to the standard error stream, and no setting stops it."""
    sys.stderr.flush()
    saved = os.dup(2)
    with Path(os.devnull).open("w") as null:
        os.dup2(null.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
