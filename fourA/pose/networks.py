"""Running MediaPipe's networks with LiteRT, on turned squares of a picture."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple, Self

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from jaxtyping import Float
from scipy.special import expit

from fourA.footage import Picture

Name = Literal[
    "pose_detection",
    "pose_landmark_full",
    "hand_recrop",
    "hand_landmark_full",
    "face_detection_short_range",
    "face_landmark",
]
Points = Float[np.ndarray, "*batch 2"]

WEIGHTS = Path(__file__).with_name("weights")
_SAME_OBJECT = 0.3
"""The overlap, as intersection over union, at which two boxes are merged."""


class Region(NamedTuple):
    """A square, in pixels."""

    x: float
    y: float
    side: float
    angle: float = 0.0
    """Clockwise from upright."""

    @classmethod
    def along(cls, centre: Points, top: Points, margin: float = 1.25) -> Self:
        """The square whose upper edge passes through `top`, times `margin`."""
        x, y = top - centre
        return cls(centre[0], centre[1], 2 * margin * np.hypot(x, y), np.arctan2(x, -y))

    @classmethod
    def around(cls, points: Float[np.ndarray, "points 2"], angle: float, margin: float) -> Self:
        """The square at this `angle` that holds the `points`, times `margin`."""
        turn = cls(0, 0, 1, angle).axes
        level = points @ turn
        x, y = turn @ (level.min(axis=0) + level.max(axis=0)) / 2
        return cls(x, y, margin * np.ptp(level, axis=0).max(), angle)

    @property
    def axes(self) -> Float[np.ndarray, "2 2"]:
        """Its upper edge and its left edge, as columns."""
        cosine, sine = np.cos(self.angle), np.sin(self.angle)
        return self.side * np.array([[cosine, -sine], [sine, cosine]])

    def locate(self, shares: Points) -> Points:
        """Pixels, from shares of its side from its upper left corner."""
        return (shares - 0.5) @ self.axes.T + (self.x, self.y)

    def raised(self, share: float) -> Self:
        """Moved towards its upper edge by this share of its side."""
        x, y = self.locate(np.array([0.5, 0.5 - share]))
        return self._replace(x=x, y=y)


@contextmanager
def _quiet() -> Iterator[None]:
    """LiteRT announces itself on the standard error stream, and no setting stops it."""
    sys.stderr.flush()
    saved = os.dup(2)
    with Path(os.devnull).open("w") as null:
        os.dup2(null.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


class Network:
    """One of the shipped networks."""

    def __init__(self, name: Name) -> None:
        threads = min(int(os.environ.get("OMP_NUM_THREADS") or os.process_cpu_count() or 1), 4)
        with _quiet():
            self._runtime = Interpreter(
                model_content=(WEIGHTS / f"{name}.tflite").read_bytes(), num_threads=threads
            )
            self._runtime.allocate_tensors()
        (given,) = self._runtime.get_input_details()
        self._input, self.side = self._runtime.tensor(given["index"]), int(given["shape"][1])
        self._outputs = [output["index"] for output in self._runtime.get_output_details()]

    def __call__(self, picture: Picture, region: Region, darkest: float = 0.0) -> list[np.ndarray]:
        """Its outputs for `region`, whose colours are scaled from `darkest` to 1."""
        warp = np.column_stack([region.axes / self.side, region.locate(np.zeros(2))])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        crop = cv2.warpAffine(picture, warp, (self.side,) * 2, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        self._input()[0] = crop * np.float32((1 - darkest) / 255) + np.float32(darkest)
        self._runtime.invoke()
        return [self._runtime.get_tensor(index)[0] for index in self._outputs]


network = cache(Network)


@cache
def _anchors(cells: tuple[int, ...]) -> Float[np.ndarray, "anchors 1 2"]:
    """The centres of the cells of each grid: twice each, and six times in the coarsest."""
    grids = [(np.indices((n, n))[::-1].reshape(2, -1).T + 0.5) / n for n in cells]
    return np.concatenate([grid.repeat(6 if grid is grids[-1] else 2, axis=0) for grid in grids])[:, None]


def find(
    name: Name, cells: tuple[int, ...], picture: Picture, region: Region, least: float
) -> Iterator[tuple[float, Float[np.ndarray, "points 2"]]]:
    """The score and the points, in pixels, of whatever a single-shot detector finds, the likeliest first."""
    detector = network(name)
    regressed, logits = detector(picture, region, darkest=-1.0)
    scores = expit(logits[:, 0])
    waiting = np.flatnonzero(scores >= least)
    waiting = waiting[np.argsort(-scores[waiting])]
    rows = regressed.reshape(len(scores), -1, 2)[waiting] / detector.side
    sizes, rows, scores = rows[:, 1], rows + _anchors(cells)[waiting], scores[waiting]
    while len(rows):
        low, high = rows[:, 0] - sizes / 2, rows[:, 0] + sizes / 2
        shared = np.maximum(np.minimum(high, high[0]) - np.maximum(low, low[0]), 0).prod(axis=1)
        same = shared > _SAME_OBJECT * (sizes.prod(axis=1) + sizes[0].prod() - shared)
        same[0] = True
        yield float(scores[0]), region.locate(np.average(rows[same, 2:], axis=0, weights=scores[same]))
        sizes, rows, scores = sizes[~same], rows[~same], scores[~same]
