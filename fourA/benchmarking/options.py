"""What a user may lay over a recipe. Nothing heavy is imported, so that `--help` is quick."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from dsi.options import Method
from engine_bridge.options import EngineName
from fourA.pose import PoseName
from fourA.recognition.options import Crop, Shrink
from qgcn.config import Device, Precision


@dataclass(frozen=True, kw_only=True)
class Overrides:
    """Settings that replace the recipe's. The table states them."""

    pose: PoseName | None = None
    """The 2D model."""
    pose_weights: str | None = None
    """For hrnet, rtmw and mmpose: a file, or the name of a published model."""
    lifter: Path | None = None
    """A `qgcn train` run or a weights file."""
    method: Method | None = None
    """How the frames between key poses are made."""
    motions: Path | None = None
    """Class folders of BVH to film in place of the training clips. They may cover only some classes."""
    engine: EngineName | None = None
    """What films the synthetic clips: raster or blender."""
    blender_samples: int | None = None
    """Cycles samples a pixel."""
    views: int | None = None
    """Videos of each motion."""
    variants: int | None = None
    """Versions of each motion."""
    video_size: str | None = None
    """Of the synthetic videos, such as 320x240."""
    steps: int | None = None
    """Updates of the weights."""
    batch: int | None = None
    """Clips an update, in each process."""
    learning_rate: float | None = None
    """At its peak."""
    size: int | None = None
    """The side of the crop in pixels."""
    frames: int | None = None
    """Frames that the network sees at once."""
    shrink: Shrink | None = None
    """Make the video models so many times narrower and shallower. 4 suits a CPU."""
    crop: Crop | None = None
    """What the pixel models see."""
    backbone: str | None = None
    """The frozen image model: a name on the Hugging Face hub, or a folder."""
    weights: str | None = None
    """Published weights for a video model to start from."""
    hourglass: str | None = None
    """A folder that train-flow wrote, for r3d-flow and r3d-parts."""
    processes: int | None = None
    """Data-parallel processes: one a GPU, or several on the CPU."""
    precision: Precision | None = None
    """By default, bfloat16 is mixed in where that is faster."""
    device: Device | None = None
    """Where the networks run."""

    @property
    def given(self) -> dict[str, Any]:
        """Those that are set."""
        return {name: value for name, value in asdict(self).items() if value is not None}
