"""MediaPipe's two body networks, run one at a time on regions of our choice."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.special import expit

from fourA.footage import Picture
from fourA.pose.networks import Region, find, network

COCO = [0, 2, 5, 7, 8, *range(11, 17), *range(23, 29)]
"""MediaPipe's index for each of COCO's 17 points."""
_MIRRORED = [0, 4, 5, 6, 1, 2, 3, *(np.arange(7, 33) - 1 ^ 1) + 1]
_LEAST_PROPOSAL, _LEAST_PRESENCE = 0.2, 0.05
_NEARBY = np.arange(-4, 5)
"""The cells of a heat map, each way, that refine a point."""


@dataclass(frozen=True, eq=False, slots=True)
class Body:
    """What the body model made of one region."""

    marks: Float[np.ndarray, "33 5"]
    """x and y in pixels, depth in pixels, visibility, and depth from the hips in metres."""
    metres_a_pixel: float
    presence: float
    region: Region
    """Where to look for this person next."""

    @property
    def points(self) -> Float[np.ndarray, "17 2"]:
        """COCO's points."""
        return self.marks[COCO, :2]

    @property
    def visibility(self) -> Float[np.ndarray, "17"]:
        """Of COCO's points."""
        return self.marks[COCO, 3]

    def box(self, size: tuple[int, int]) -> Float[np.ndarray, "4"]:
        """Left, top, right and bottom of what lies in a picture of this `size`."""
        ears, shoulders = self.points[3:5].mean(axis=0), self.points[5:7].mean(axis=0)
        outline = np.r_[self.marks[:, :2], [ears + 0.7 * (ears - shoulders)]]
        flesh = 0.02 * self.region.side
        return np.clip([outline.min(axis=0) - flesh, outline.max(axis=0) + flesh], 0, size).ravel()


def propose(picture: Picture) -> list[tuple[float, Float[np.ndarray, "2 2"]]]:
    """The score, and the hips and crown in pixels, of each upright person's head in a square picture."""
    whole = Region(len(picture) / 2, len(picture) / 2, len(picture))
    found = find("pose_detection", (28, 14, 7), picture, whole, _LEAST_PROPOSAL)
    return [(score, points[:2]) for score, points in found]


def look(picture: Picture, region: Region, mirrored: bool = False) -> Body | None:
    """The body in `region`, unless there is plainly none. A `mirrored` look is a second opinion."""
    width, model = picture.shape[1], network("pose_landmark_full")
    if mirrored:
        picture = np.ascontiguousarray(picture[:, ::-1])
        region = region._replace(x=width - region.x, angle=-region.angle)
    marks, (presence,), heat, metres = model(picture, region)
    if not presence > _LEAST_PRESENCE:
        return None
    marks, metres = marks.reshape(-1, 5), metres.reshape(-1, 3)[:33]
    points = region.locate(_refined(marks[:, :2] / model.side, heat)).astype(np.float32)
    if mirrored:
        points[:, 0] = width - points[:, 0]
    seen = expit(marks[:33, 3]) * min(0.5 + presence, 1)
    table = np.c_[points[:33], marks[:33, 2] * np.float32(region.side / model.side), seen, metres[:, 2]]
    scale = (metres[:, :2] @ region.axes.T).std(axis=0).sum() / (region.side * points[:33].std(axis=0).sum())
    return Body(
        table[_MIRRORED] if mirrored else table, float(scale), float(presence), Region.along(*points[33:35])
    )


def _refined(shares: Float[np.ndarray, "39 2"], heat: Float[np.ndarray, "64 64 39"]) -> np.ndarray:
    """Each point at the centre of its heat nearby, if there is a clear peak."""
    cells = np.floor(shares * len(heat)).astype(int)[:, :, None] + _NEARBY
    inside, (columns, rows) = (cells >= 0) & (cells < len(heat)), np.moveaxis(cells % len(heat), 1, 0)
    weights = expit(heat[rows[:, :, None], columns[:, None], np.arange(len(shares))[:, None, None]])
    weights *= inside[:, 1, :, None] & inside[:, 0, None]
    sums = np.stack([weights.sum(axis=1), weights.sum(axis=2)], axis=1)
    centres = (sums * cells).sum(axis=2) / np.maximum(sums.sum(axis=2), 1e-9) / len(heat)
    clear = (weights.max(axis=(1, 2)) >= 0.5) & inside[..., len(_NEARBY) // 2].all(axis=1)
    return np.where(clear[:, None], centres, shares)
