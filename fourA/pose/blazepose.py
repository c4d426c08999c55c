"""MediaPipe's models, whose weights come inside its wheel, run one at a time on regions of our choice."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from google.protobuf import text_format
from jaxtyping import Float
from mediapipe.framework.calculator_pb2 import CalculatorGraphConfig
from mediapipe.framework.formats.rect_pb2 import NormalizedRect
from mediapipe.python.solution_base import SolutionBase
from mediapipe.python.solutions import holistic  # noqa: F401  (registers the calculators' options)

from fourA.footage import Picture

COCO = [0, 2, 5, 7, 8, *range(11, 17), *range(23, 29)]
"""MediaPipe's index for each of COCO's 17 points."""
_MIRRORED = [0, 4, 5, 6, 1, 2, 3, *(np.arange(7, 33) - 1 ^ 1) + 1]
_MARGIN = 1.25
_INNER = "poselandmarkbyroicpu__tensorstoposelandmarksandsegmentation__"
_SCORE, _THRESHOLD = f"{_INNER}pose_presence_score", f"{_INNER}ThresholdingCalculator.threshold"
_PROPOSALS = """
input_stream: "image"
node { calculator: "PoseDetectionCpu" input_stream: "IMAGE:image" output_stream: "DETECTIONS:people" }
"""
_BODY = """
input_stream: "image" input_stream: "region"
node { calculator: "PoseLandmarkByRoiCpu" input_stream: "IMAGE:image" input_stream: "ROI:region"
  output_stream: "LANDMARKS:marks" output_stream: "WORLD_LANDMARKS:metric"
  output_stream: "AUXILIARY_LANDMARKS:axis" }
"""


class Region(NamedTuple):
    """A square around a person, in pixels."""

    x: float
    y: float
    side: float
    angle: float = 0.0
    """Of the trunk, clockwise from upright."""

    @classmethod
    def along(cls, hips: Float[np.ndarray, "2"], crown: Float[np.ndarray, "2"]) -> "Region":
        """The region that the body model was trained to see."""
        x, y = crown - hips
        return cls(hips[0], hips[1], 2 * _MARGIN * np.hypot(x, y), np.arctan2(x, -y))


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


@contextmanager
def quiet() -> Iterator[None]:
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


def open_graph(text: str, outputs: tuple[str, ...], settings: dict[str, float] | None = None) -> SolutionBase:
    """A running graph of MediaPipe's calculators."""
    config = text_format.Parse(text, CalculatorGraphConfig())
    with quiet():
        graph = SolutionBase(graph_config=config, outputs=list(outputs), calculator_params=settings)
        graph._graph.wait_until_idle()  # the start-up threads log too
    return graph


@cache
def _proposer() -> SolutionBase:
    return open_graph(
        _PROPOSALS, ("people",), {"posedetectioncpu__TensorsToDetectionsCalculator.min_score_thresh": 0.2}
    )


@cache
def _body_model() -> SolutionBase:
    return open_graph(_BODY, ("marks", "metric", "axis", _SCORE), {_THRESHOLD: 0.05})


def as_array(marks: Any) -> Float[np.ndarray, "points 4"]:
    """The x, y, z and visibility of MediaPipe's landmarks."""
    return np.array([(mark.x, mark.y, mark.z, mark.visibility) for mark in marks], np.float32)


def propose(picture: Picture) -> list[tuple[float, Float[np.ndarray, "2 2"]]]:
    """The score, and the hips and crown in pixels, of whatever looks like an upright person's head."""
    with quiet():
        people = _proposer().process(np.ascontiguousarray(picture)).people or []
    return [
        (
            person.score[0],
            np.array([(p.x, p.y) for p in person.location_data.relative_keypoints[:2]])
            * picture.shape[1::-1],
        )
        for person in people
    ]


def look(picture: Picture, region: Region, mirrored: bool = False) -> Body | None:
    """The body in `region`, unless there is plainly none. A `mirrored` look is a second opinion."""
    height, width = picture.shape[:2]
    x, y, side, angle = region
    if mirrored:
        picture, x, angle = np.ascontiguousarray(picture[:, ::-1]), width - x, -angle
    square = NormalizedRect(
        x_center=x / width, y_center=y / height, width=side / width, height=side / height, rotation=angle
    )
    with quiet():
        answer = _body_model().process({"image": picture, "region": square})
    if answer.marks is None:
        return None
    points = as_array([*answer.marks.landmark, *answer.axis.landmark]) * np.array(
        [width, height, width, 1], np.float32
    )
    metres, presence = as_array(answer.metric.landmark), getattr(answer, _SCORE)
    points[:, 3] *= min(0.5 + presence, 1)
    table = np.c_[points[:33], metres[:, 2]]
    if mirrored:
        points[:, 0], table[:, 0] = width - points[:, 0], width - table[:, 0]
        table = table[_MIRRORED]
    scale = metres[:, :2].std(axis=0).sum() / table[:, :2].std(axis=0).sum()
    return Body(table, float(scale), presence, Region.along(*points[33:, :2]))
