"""The 133 points of a body that has been found, with MediaPipe's networks for the hands and the face."""

import numpy as np
from jaxtyping import Float

from fourA.footage import Picture
from fourA.pose.blazepose import COCO, Body
from fourA.pose.networks import Region, find, network
from skeletal import landmarks

Hand = Float[np.ndarray, "21 3"]
"""x, y and depth from the wrist, in pixels."""
Hands = tuple[Hand | None, Hand | None]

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
_HEAD_POINTS = 11
_WRIST, _LITTLE, _INDEX = 15, 17, 19
"""Among the body's marks, on the left; the next is on the right."""
_PALM = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]
_HAND_DEPTH_UNIT = 0.4


def describe(picture: Picture, body: Body, before: Hands) -> tuple[Float[np.ndarray, "133 4"], Hands]:
    """Each point's x and y in pixels, confidence and depth in metres; and the hands, for the next picture."""
    table = np.tile(np.array([0, 0, 0, np.nan], np.float32), (landmarks.POINT_COUNT, 1))
    table[list(_BODY)] = body.marks[np.ix_(list(_BODY.values()), (0, 1, 3, 4))]
    hands = _hand(picture, body.marks, before[0]), _hand(picture, body.marks[1:], before[1])
    for hand, points, wrist in zip(hands, landmarks.HAND_POINTS, landmarks.WRISTS, strict=True):
        if hand is not None:
            table[points, :2], table[points, 2] = hand[:, :2], _PART_CONFIDENCE
            table[points, 3] = table[wrist, 3] + hand[:, 2] * body.metres_a_pixel
    if (face := _face(picture, body.marks[:_HEAD_POINTS, :2])) is not None:
        table[landmarks.FACE, :2], table[landmarks.FACE, 2] = face, _PART_CONFIDENCE
    return table, hands


def _hand(picture: Picture, marks: Float[np.ndarray, "marks 5"], before: Hand | None) -> Hand | None:
    if marks[_WRIST, 3] <= 0.1:
        return None
    wrist, knuckles = marks[_WRIST, :2], (2 * marks[_INDEX, :2] + marks[_LITTLE, :2]) / 3
    rough = Region.along(knuckles, 2 * knuckles - wrist, 1).raised(0.1)
    rough = rough._replace(side=2.7 * rough.side)
    cropper, model = network("hand_recrop"), network("hand_landmark_full")
    centre, bottom = rough.locate(cropper(picture, rough)[0].reshape(2, 2) / cropper.side)
    region = Region.along(centre, 2 * centre - bottom, 1).raised(0.1)
    if before is not None and _agree(followed := _around_palm(before[:, :2]), region, before[:, :2]):
        region = followed
    points, (presence,), *_ = model(picture, region)
    shares = points.reshape(-1, 3) / model.side
    depth = shares[:, 2] * region.side / _HAND_DEPTH_UNIT
    return np.c_[region.locate(shares[:, :2]), depth] if presence > 0.5 else None


def _around_palm(points: Float[np.ndarray, "21 2"]) -> Region:
    angle = Region.along(points[0], (points[5] + points[13]) / 4 + points[9] / 2).angle
    height = np.ptp(points[_PALM] @ Region(0, 0, 1, angle).axes[:, 1])
    region = Region.around(points[_PALM], angle, 2)
    return region.raised(0.1 * height / region.side)


def _agree(followed: Region, fresh: Region, points: Float[np.ndarray, "21 2"]) -> bool:
    """Whether the hand is still where it was. Its own last points then frame it more steadily."""
    side = max(followed.side, fresh.side)
    return bool(
        np.cos(followed.angle - fresh.angle) > np.cos(np.radians(40))
        and np.hypot(followed.x - fresh.x, followed.y - fresh.y) < 0.2 * side
        and abs(followed.side - fresh.side) < 0.4 * side
        and np.abs((points - fresh[:2]) @ fresh.axes).max() < 0.45 * fresh.side**2
    )


def _face(picture: Picture, head: Float[np.ndarray, "11 2"]) -> Float[np.ndarray, "68 2"] | None:
    def level(points: np.ndarray, right_eye: int, left_eye: int, margin: float) -> Region:
        x, y = points[left_eye] - points[right_eye]
        return Region.around(points, 0, margin)._replace(angle=np.arctan2(y, x))

    found = next(find("face_detection_short_range", (16, 8), picture, level(head, 5, 2, 3), 0.5), None)
    if found is None:
        return None
    region, model = level(found[1], 0, 1, 2), network("face_landmark")
    region = region.raised(0.1 * np.ptp(found[1][:, 1]) / region.side)
    points, presence = model(picture, region)
    return region.locate(points.reshape(-1, 3)[_FACE, :2] / model.side) if presence.item() > 0 else None
