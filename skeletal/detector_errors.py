"""`DetectorErrors`: what a real 2D detector made of known poses, for a lifter to train against."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from jaxtyping import Float

from skeletal import landmarks
from skeletal.files import read_npz, write_npz

FORMAT_VERSION = 1
_KIND = "detector errors"


@dataclass(frozen=True, eq=False)
class DetectorErrors:
    """Body and foot points in metres, with X right, Y up and Z towards the camera."""

    truth: Float[np.ndarray, "frames 23 3"]
    """From the middle of the hips."""
    error: Float[np.ndarray, "frames 23 3"]
    """Detected less true: across the image, and of the depth hint."""
    confidence: Float[np.ndarray, "frames 23"]

    def with_mirror_images(self) -> Self:
        """Twice as many frames, left and right alike."""
        twins, flip = landmarks.TRACKED_MIRRORED[: landmarks.BODY_COUNT], np.array([-1, 1, 1], np.float32)
        return type(self)(
            np.concatenate([self.truth, self.truth[:, twins] * flip]),
            np.concatenate([self.error, self.error[:, twins] * flip]),
            np.concatenate([self.confidence, self.confidence[:, twins]]),
        )

    def save(self, path: Path) -> None:
        """Write a versioned NPZ file."""
        write_npz(
            path,
            _KIND,
            FORMAT_VERSION,
            {name: array.astype(np.float32) for name, array in vars(self).items()},
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a file that `save` wrote."""
        return cls(**read_npz(path, _KIND, FORMAT_VERSION, ("truth", "error", "confidence")))
