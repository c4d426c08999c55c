"""How near the hourglass comes to the true flow and parts, beside a classical method and beside none."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch

from engine_bridge import PARTS
from fourA.flow.network import STRIDE, Hourglass
from fourA.flow.renders import SIDE, Renders, draw_moves, film
from skeletal.corpus import Split
from skeletal.parallel import Progress

RATE = 12.0
"""Frames a second, as the recognisers' flow streams take them."""
_AT_ONCE = 8


@dataclass(frozen=True)
class FlowScores:
    """Mean end-point errors of 64x64 fields, in pixels of the 256x256 frames."""

    everywhere: dict[str, float]
    on_people: dict[str, float]
    """Each for the hourglass, for OpenCV's DIS, and for predicting no motion."""
    person_overlap: float
    part_overlap: float
    """Intersection over union: of the whole person, and the mean over the parts."""


def unseen_pairs(
    mocap: Path, split: Split, count: int, workers: int | None = None, progress: Progress | None = None
) -> Renders:
    """Two frames of each of `count` scenes, the same for every run."""
    return film(draw_moves(mocap, split, count, 2, (RATE, RATE), 0), split, 0, workers, progress)


def score_flow(network: Hourglass, renders: Renders) -> FlowScores:
    """On the first pair of each scene."""
    pairs, parts = renders.pictures[:, :2], renders.parts[:, 0, 1::2, 1::2]
    maps = torch.cat([network.estimate(some) for some in torch.from_numpy(pairs).split(_AT_ONCE)])
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    greys = ([cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in pair] for pair in pairs)
    truth = np.array([_cells(field) for field in renders.flow[:, 0].astype(np.float32)])
    fields = {
        "hourglass": STRIDE * maps[:, :2].movedim(1, -1).numpy(),
        "dis": np.array([_cells(search.calc(*pair, None)) for pair in greys]),  # type: ignore[call-overload]
        "no_motion": np.zeros_like(truth),
    }
    errors = {name: np.linalg.norm(field - truth, axis=-1) for name, field in fields.items()}
    found = maps[:, 2:].argmax(dim=1).numpy()
    return FlowScores(
        {name: float(error.mean()) for name, error in errors.items()},
        {name: float(error[parts > 0].mean()) for name, error in errors.items()},
        _overlap(found > 0, parts > 0),
        float(np.mean([_overlap(found == part, parts == part) for part in range(1, len(PARTS))])),
    )


def _cells(field: np.ndarray) -> np.ndarray:
    return cv2.resize(field, (SIDE // STRIDE,) * 2, interpolation=cv2.INTER_AREA)


def _overlap(first: np.ndarray, second: np.ndarray) -> float:
    return float((first & second).sum() / max((first | second).sum(), 1))
