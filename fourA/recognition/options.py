"""The settings of a recogniser's training. Nothing heavy is imported, so that `--help` is quick."""

from dataclasses import dataclass
from typing import Literal, get_args

from fourA.options import DetectOptions
from qgcn.config import Precision
from skeletal.errors import InputError

ModelName = Literal[
    "fusion", "two-stream", "stgcn", "head", "flow",
    "videomae", "tanet", "tpn", "x3d", "i3d", "i3d-nonlocal",
    "surreact", "r3d", "r3d-flow", "r3d-parts", "tsn", "tsn-flow",
]  # fmt: skip
Shrink = Literal[1, 2, 4, 8]
Sampling = Literal["uniform", "segment", "random"]
Crop = Literal["person", "whole"]

FUSIONS: dict[str, dict[ModelName, float]] = {
    "fusion": {"stgcn": 1.0, "head": 0.7, "flow": 0.7},
    "two-stream": {"head": 1.0, "flow": 1.0},
    "surreact": {"r3d": 1.0, "r3d-flow": 1.0},
}
"""Models that are several networks, with the weight of each."""


@dataclass(frozen=True, kw_only=True)
class TrainOptions(DetectOptions):
    """How a recogniser is trained. What is left unset takes the model's own value."""

    model: ModelName = "fusion"
    """fusion joins stgcn, head and flow, and two-stream the last two: all train in minutes on a CPU."""
    backbone: str = "facebook/dinov2-small"
    """The frozen image model under head: a name on the Hugging Face hub, or a folder."""
    weights: str | None = None
    """Published weights for a video model to start from."""
    shrink: Shrink = 1
    """Make a video model so many times narrower and shallower, and give it small pictures. 4 suits a CPU."""
    hourglass: str | None = None
    """A folder that train-flow wrote, for r3d-flow and r3d-parts; by default the shipped network."""
    crop: Crop = "person"
    """What the pixel models see. With whole, they need no detector."""
    size: int | None = None
    """The side of the crop in pixels."""
    frames: int | None = None
    """Frames that the network sees at once."""
    sampling: Sampling | None = None
    """How those are drawn, in training and at test: evenly, one from each segment, or at random in order."""
    jitter: bool = True
    """Ordinary 2D augmentation: crops, colour, speed and keypoint noise."""
    mirror: bool = False
    """Also flip half of the samples. Leave it off where a label names a side."""
    live: bool = False
    """Film the synthetic set's motions afresh for every sample, instead of reading its videos."""
    fine_tune: float = 0.0
    """The share of the steps, at the end, that see only real clips."""
    steps: int | None = None
    """Updates of the weights."""
    batch: int | None = None
    """Clips an update, in each process."""
    learning_rate: float | None = None
    """At its peak."""
    processes: int = 1
    """Data-parallel processes: one a GPU, or several on the CPU."""
    precision: Precision = "auto"
    """auto mixes in bfloat16 where the hardware has it."""

    def __post_init__(self) -> None:
        for name, kind in {"model": ModelName, "sampling": Sampling, "crop": Crop, "shrink": Shrink}.items():
            if (value := getattr(self, name)) is not None and value not in get_args(kind):
                choices = ", ".join(map(str, get_args(kind)))
                raise InputError(f"{name} must be one of {choices}, not {value!r}")
        for name, least in {"size": 16, "frames": 2, "steps": 1, "batch": 2, "processes": 1}.items():
            if (value := getattr(self, name)) is not None and value < least:
                raise InputError(f"{name} must be at least {least}, not {value}")
        if self.learning_rate is not None and not self.learning_rate > 0:
            raise InputError(f"learning-rate must be above 0, not {self.learning_rate:g}")
        if not 0 <= self.fine_tune < 1:
            raise InputError(f"fine-tune must be from 0 up to 1, not {self.fine_tune:g}")

    @property
    def members(self) -> dict[ModelName, float]:
        """The networks to train, with the weight of each."""
        return FUSIONS.get(self.model, {self.model: 1.0})
