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


@dataclass(frozen=True)
class RecoverOptions:
    """How motion is recovered from footage."""

    sparse: Sparse | None = None
    """Look at only a tenth of the frames, drawn by the paper's Random Extracting Strategy."""
    fps: float | None = None
    """The motion's frame rate; by default the footage's, and at least 30."""
    source_fps: float | None = None
    """The frame rate of a folder of numbered images; by default 30."""
    pose: PoseName = "mediapipe"
    """The 2D detector."""
    lifter: Path | None = None
    """A `qgcn train` run or a weights file; by default the shipped network."""
    method: Method = DEFAULT_METHOD
    """How the frames between key poses are made."""
    device: Device = "auto"
    """Where the lifter runs."""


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
