"""What a lifting network is given, what it answers, and what it should have answered.

All are in the view frame, which is the camera's with X right, Y up and Z towards the camera, so that
a person who stands facing the camera has no rotation. Lengths are for a person with the rest skeleton's legs.
"""

from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from skeletal import landmarks
from skeletal import rotations as rot
from skeletal.keypoints import Keypoints

VIEW_FROM_CAMERA = rot.about(rot.X, np.pi)
BREAK_SECONDS = 3.0
"""Frames further apart than this tell nothing about each other."""

Fields = TypeVar("Fields", "Observation", "Truth", "Prediction")


class Observation(NamedTuple):
    """Windows of tracked points."""

    points: Float[Tensor, "batch time 65 2"]
    """From the image's centre, in units of its longer side."""
    confidence: Float[Tensor, "batch time 65"]
    depth: Float[Tensor, "batch time 65"]
    """The detector's hint, in metres towards the camera; NaN where there is none."""
    times: Float[Tensor, "batch time"]
    is_mediapipe: Float[Tensor, "batch time"]


class Prediction(NamedTuple):
    """A network's answer. Only the shipped network gives the optional parts."""

    rotations: Float[Tensor, "batch time 54 4"]
    root: Float[Tensor, "batch time 3"]
    focal: Float[Tensor, "batch time"]
    """In units of the image's longer side."""
    body: Float[Tensor, "batch time 24 3 3"] | None = None
    """The body joints' rotations in the view frame."""
    offsets: Float[Tensor, "batch time 54 3"] | None = None
    up: Float[Tensor, "batch time 3"] | None = None
    velocity: Float[Tensor, "batch time 3"] | None = None
    contacts: Float[Tensor, "batch time 4"] | None = None
    """Logits."""
    airborne: Float[Tensor, "batch time"] | None = None
    """Metres between the body and what it stands on."""


class Truth(NamedTuple):
    """The answer that a `Prediction` is trained towards."""

    rotations: Float[Tensor, "batch time 54 4"]
    known: Float[Tensor, "batch time 54"]
    root: Float[Tensor, "batch time 3"]
    focal: Float[Tensor, "batch time"]
    body: Float[Tensor, "batch time 24 3 3"]
    joints: Float[Tensor, "batch time 24 3"]
    """The body joints' places, from the root."""
    offsets: Float[Tensor, "batch time 54 3"]
    up: Float[Tensor, "batch time 3"]
    velocity: Float[Tensor, "batch time 3"]
    contacts: Float[Tensor, "batch time 4"]
    airborne: Float[Tensor, "batch time"]
    timed: Float[Tensor, "batch time"]
    """1 where frames were close enough together to know velocity, contacts and flight."""


def tensors[Fields: ("Observation", "Truth", "Prediction")](kind: type[Fields], **arrays: Any) -> Fields:
    """`kind` with its fields made from NumPy arrays."""
    return kind(**{name: torch.from_numpy(np.array(array, np.float32)) for name, array in arrays.items()})


def image_units(
    pixels: Float[np.ndarray, "*batch 2"], size: tuple[int, int]
) -> Float[np.ndarray, "*batch 2"]:
    """Pixels as `Observation.points` has them."""
    return (pixels - np.array(size) / 2) * (1, -1) / max(size)


def observe(keypoints: Keypoints, windows: np.ndarray) -> Observation:
    """The frames of `keypoints` that each row of `windows` lists."""
    points = np.ix_(windows.ravel(), landmarks.TRACKED)
    shape = (*windows.shape, len(landmarks.TRACKED))
    depth = np.full(shape, np.nan) if keypoints.depth is None else -keypoints.depth[points].reshape(shape)
    return tensors(
        Observation,
        points=image_units(keypoints.points[points], keypoints.image_size).reshape(*shape, 2),
        confidence=keypoints.confidence[points].reshape(shape),
        depth=depth,
        times=keypoints.times[windows] - keypoints.times[windows[:, :1]],
        is_mediapipe=np.full(windows.shape, keypoints.convention == "mediapipe"),
    )
