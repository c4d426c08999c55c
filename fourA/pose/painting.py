"""Bodies as patches of a picture: hiding them from the body model, and the colours they wear."""

from collections.abc import Sequence

import cv2
import numpy as np
from jaxtyping import Float

from fourA.footage import Picture
from fourA.pose.blazepose import Body

# Pairs of COCO's points, and the thickness around them in sides of the body's region.
_LIMBS = {(3, 4): 0.11, (5, 6): 0.06, (5, 11): 0.07, (6, 12): 0.07, (5, 12): 0.08, (6, 11): 0.08}
_LIMBS |= dict.fromkeys([(11, 13), (12, 14)], 0.085) | dict.fromkeys([(13, 15), (14, 16)], 0.06)
_LIMBS |= dict.fromkeys([(5, 7), (6, 8), (7, 9), (8, 10)], 0.05)
_GARMENTS = np.array([[(5, 12), (6, 11)], [(11, 13), (12, 14)]])


def _draw(mask: np.ndarray, body: Body, hidden: bool) -> None:
    points = body.points.clip(-1e4, 1e4).round().astype(int).tolist()
    for (start, end), thickness in _LIMBS.items():
        cv2.line(
            mask,
            points[start],
            points[end],
            (int(hidden),),
            int(np.clip(thickness * body.region.side, 1, 1000)),
        )


def without(picture: Picture, bodies: Sequence[Body], own: Body | None = None) -> Picture:
    """`picture` with `bodies`, given from the back to the front, painted over. `own` is left as it shows."""
    if all(body is own for body in bodies):
        return picture
    mask = np.zeros(picture.shape[:2], np.uint8)
    for body in bodies:
        _draw(mask, body, body is not own)
    plain = np.empty_like(picture)
    plain[:] = np.tile(picture[::16, ::16].mean(axis=(0, 1)).astype(np.uint8), (picture.shape[1], 1))
    return cv2.copyTo(plain, mask, picture.copy())


def clothes(picture: Picture, body: Body) -> Float[np.ndarray, "6"]:
    """The typical colours of the trunk and of the thighs."""
    ends = body.points[_GARMENTS]
    along = np.linspace(0.15, 0.85, 12)[:, None]
    places = ends[..., :1, :] * (1 - along) + ends[..., 1:, :] * along
    x, y = np.moveaxis(places.clip(0, np.subtract(picture.shape[1::-1], 1)).astype(int), -1, 0)
    return np.median(picture[y, x], axis=(1, 2)).ravel()
