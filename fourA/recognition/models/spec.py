"""What makes a model: what it sees, its network, and how it is trained."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from torch import nn

from fourA.recognition.options import Sampling
from fourA.recognition.streams import Stream

Shape = tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """How a network is trained."""

    optimiser: Literal["adamw", "sgd", "rmsprop"] = "adamw"
    learning_rate: float
    weight_decay: float = 0.05
    batch: int
    epochs: float
    """Passes over the real clips, each with as many synthetic ones."""
    least_steps: int = 1
    """A small set needs more than its epochs."""
    drops: tuple[float, ...] = ()
    """Shares of the run at which the rate falls tenfold. Without any, it warms up and falls as a cosine."""
    label_smoothing: float = 0.0
    mixup: float = 0.0
    """If set, samples are blended in pairs, by shares drawn from a beta distribution of this parameter."""
    checkpoint_every: int = 100
    light: bool = False
    """So quick a step that loader processes cost more than they save."""


@dataclass(frozen=True, kw_only=True)
class Spec:
    """A model at its own size. `TrainOptions` override the stream's size, the frames and the schedule."""

    stream: Stream
    small: Stream | None = None
    """What it sees when it is shrunk, for a model whose `build` takes a `shrink`."""
    frames: int
    sampling: Sampling
    build: Callable[..., nn.Module]
    """From the number of classes and the shape of one clip's input, a network that gives logits."""
    schedule: Schedule
    load_published: Callable[[nn.Module, str], None] | None = None
    """Puts published weights, named by the user, into all of the network but its classifier."""
