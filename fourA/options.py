"""The options that several commands share. Nothing heavy is imported, so that `--help` is quick."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dsi.options import DEFAULT_METHOD, Method
from engine_bridge.options import RenderOptions as RenderOptions
from fourA.pose import PoseName
from qgcn.config import Device
from skeletal.errors import InputError as InputError

Sparse = Literal["res"]
MIN_QUALITY = 0.3
"""Recoveries that score less are plainly wrong."""


@dataclass(frozen=True, kw_only=True)
class DetectOptions:
    """How people are found in footage."""

    sparse: Sparse | None = None
    """Look at only a tenth of the frames, drawn by the paper's Random Extracting Strategy."""
    people: int = 1
    """The most people to follow at once."""
    source_fps: float | None = None
    """The frame rate of numbered images, or of another tool's keypoints; by default 30."""
    pose: PoseName = "mediapipe"
    """The 2D model."""
    pose_weights: str | None = None
    """For hrnet, rtmw and mmpose: a file, or the name of a published model."""
    device: Device = "auto"
    """Where the lifter and those models run."""


@dataclass(frozen=True, kw_only=True)
class RecoverOptions(DetectOptions):
    """How motion is recovered from footage or keypoints."""

    image_size: str | None = None
    """The size of the pictures that another tool's keypoints come from, such as 1920x1080."""
    fps: float | None = None
    """The motion's frame rate; by default the footage's, and at least 30."""
    lifter: Path | None = None
    """A `qgcn train` run or a weights file; by default the shipped network."""
    method: Method = DEFAULT_METHOD
    """How the frames between key poses are made."""


@dataclass(frozen=True)
class MotionOutput:
    """How a motion is saved."""

    units: Literal["m", "cm"] = "m"
    """The unit of a BVH file."""
    split: bool = False
    """Save each unit motion between cuts as a file of its own."""
    variants: int = 1
    """How many versions to save: the motion itself, then random variants of it."""
    mirror: bool = False
    """Mirror half of the variants. Leave it off where a label names a side."""
