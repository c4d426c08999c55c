"""The 133 points of a body that has been found, with MediaPipe's models for the hands and the face."""

from functools import cache

import numpy as np
from jaxtyping import Float
from mediapipe.framework.formats.landmark_pb2 import NormalizedLandmark, NormalizedLandmarkList
from mediapipe.python.solution_base import SolutionBase

from fourA.footage import Picture
from fourA.pose.blazepose import COCO, Body, as_array, open_graph, quiet
from skeletal import landmarks

_GRAPH = """
input_stream: "image" input_stream: "body" input_stream: "head"
node { calculator: "HandLandmarksLeftAndRightCpu" input_stream: "IMAGE:image"
  input_stream: "POSE_LANDMARKS:body"
  output_stream: "LEFT_HAND_LANDMARKS:left" output_stream: "RIGHT_HAND_LANDMARKS:right" }
node { calculator: "FaceLandmarksFromPoseCpu" input_stream: "IMAGE:image"
  input_stream: "FACE_LANDMARKS_FROM_POSE:head" output_stream: "FACE_LANDMARKS:face" }
"""
_HEAD_POINTS = 11
# MediaPipe's index for each COCO-WholeBody point. It has one toe point a foot, so the small toes stay unseen.
_BODY = dict(enumerate(COCO)) | {17: 31, 19: 29, 20: 32, 22: 30}
_FACE = [
    *(127, 234, 93, 132, 58, 172, 150, 176, 152, 400, 379, 397, 288, 361, 323, 454, 356),  # jaw
    *(70, 63, 105, 66, 107, 336, 296, 334, 293, 300),  # brows
    *(168, 197, 5, 4, 75, 97, 2, 326, 305),  # nose
    *(33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380),  # eyes
    *(61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181, 78, 82, 13, 312, 308, 317, 14, 87),  # lips
]
# Hands and face come with no score of their own, only when the model is sure of them.
_PART_CONFIDENCE = 0.9
_BLANK = np.zeros((32, 32, 3), np.uint8)


@cache
def _graph(_person: int) -> SolutionBase:
    """One for each person, since it remembers where their hands were."""
    return open_graph(_GRAPH, ("left", "right", "face"))


def _inputs(picture: Picture, marks: Float[np.ndarray, "33 5"]) -> dict[str, object]:
    fractions = (marks[:, :4] / (*picture.shape[1::-1], picture.shape[1], 1)).tolist()
    body = [NormalizedLandmark(x=x, y=y, z=z, visibility=seen) for x, y, z, seen in fractions]
    whole, head = (NormalizedLandmarkList(landmark=some) for some in (body, body[:_HEAD_POINTS]))
    return {"image": picture, "body": whole, "head": head}


def describe(picture: Picture, body: Body, person: int, continues: bool) -> Float[np.ndarray, "133 4"]:
    """Each point's x and y in pixels, confidence, and depth in metres. `continues` from the last picture."""
    with quiet():
        if not continues:
            # Losing the parts is much quicker than a reset.
            _graph(person).process(_inputs(_BLANK, np.indices((33, 5))[0] * (1, 1, 0, 0, 0)))
        parts = _graph(person).process(_inputs(picture, body.marks))
    table = np.tile(np.array([0, 0, 0, np.nan], np.float32), (landmarks.POINT_COUNT, 1))
    table[list(_BODY)] = body.marks[np.ix_(list(_BODY.values()), (0, 1, 3, 4))]
    size = picture.shape[1::-1]
    for hand, points, wrist in zip(
        (parts.left, parts.right), landmarks.HAND_POINTS, landmarks.WRISTS, strict=True
    ):
        if hand:
            marks = as_array(hand.landmark)
            table[points, :2], table[points, 2] = marks[:, :2] * size, _PART_CONFIDENCE
            table[points, 3] = table[wrist, 3] + marks[:, 2] * size[0] * body.metres_a_pixel
    if parts.face:
        table[landmarks.FACE, :2] = as_array(parts.face.landmark[index] for index in _FACE)[:, :2] * size
        table[landmarks.FACE, 2] = _PART_CONFIDENCE
    return table
