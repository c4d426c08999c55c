"""What a network sees of a clip: its pixels, an image model's features, its flow or its keypoints."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float
from torch import Tensor

from fourA.footage import image_files
from fourA.observation import DETECTOR_VERSION
from fourA.options import DetectOptions
from fourA.recognition.examples import Example
from fourA.recognition.options import Crop
from fourA.recognition.shots import Shot, open_shot
from skeletal.errors import InputError
from skeletal.files import cache_file, read_npz, write_npz
from skeletal.timeline import Times

_STORED_VERSION = 1


class UnusableSetting(InputError):
    """A stream's own setting is at fault, so that no clip would fare better."""


@dataclass(frozen=True, eq=False)
class Series:
    """What a stream has worked out for a whole clip."""

    times: Times
    values: Float[np.ndarray, "versions frames *shape"]
    """The first version is of the clip as it is, and any others are augmented."""


@dataclass(frozen=True, kw_only=True)
class Stream(ABC):
    """A way from a clip to a network's input."""

    size: int
    crop: Crop = "person"
    detection: DetectOptions = field(default_factory=DetectOptions)
    jitter: bool = False
    """Whether samples are augmented, as they are only in training."""
    mirror: bool = False

    def shot(self, example: Example) -> Shot:
        """The example, with its people if this stream needs them."""
        return open_shot(example, self.detection, self.crop == "person")

    def is_ready(self, example: Example) -> bool:
        """Whether `open` is sure to be quick."""
        return example.poses is not None

    def open(self, example: Example) -> Shot | Series:
        """The work that is done once a clip."""
        return self.prepare(self.shot(example), example.synthetic)

    def prepare(self, shot: Shot, synthetic: bool) -> Shot | Series:
        """`open`, for a shot in hand. It raises `NothingToSee` if the shot has nothing for this stream."""
        next(shot.pictures([0], self.size))
        return shot

    @abstractmethod
    def take(self, opened: Any, times: Times, rng: np.random.Generator) -> np.ndarray:
        """One sample, at these moments, of what `open` gave."""

    def finish(self, batch: Tensor) -> Tensor:
        """The work that is done on a whole batch of samples, on the network's device."""
        return batch.float()


@dataclass(frozen=True, kw_only=True)
class StoredStream(Stream):
    """A stream that is small and costly enough to work out once and keep in the user's cache."""

    @abstractmethod
    def prepare(self, shot: Shot, synthetic: bool) -> Series:
        """The whole clip's values."""

    def depends_on(self, synthetic: bool) -> object:
        """What `prepare`'s result depends on, besides the clip."""
        return replace(self, jitter=False, mirror=False, detection=DetectOptions())

    def is_ready(self, example: Example) -> bool:
        return example.clip.path.exists() and self._file(example).exists()

    def open(self, example: Example) -> Series:
        if self.is_ready(example):
            return Series(**read_npz(self._file(example), "stream", _STORED_VERSION, ("times", "values")))
        series = self.prepare(self.shot(example), example.synthetic)
        write_npz(self._file(example), "stream", _STORED_VERSION, vars(series))
        return series

    def _file(self, example: Example) -> Path:
        clip = example.clip
        files = [clip.path, *(sorted(image_files(clip.path)) if clip.path.is_dir() else ())]
        detector = example.poses or (DETECTOR_VERSION, replace(self.detection, device="auto"))
        settings = (_STORED_VERSION, self.depends_on(example.synthetic), detector, clip.start, clip.end)
        return cache_file("streams", files, *settings, example.sparse_seed)


def spaced(times: Times, rate: float) -> np.ndarray:
    """The places of as many of `times` as make about `rate` a second, the first and the last among them."""
    count = min(len(times), max(2, round((times[-1] - times[0]) * rate) + 1))
    return np.unique(np.rint(np.linspace(0, len(times) - 1, count)).astype(int))
