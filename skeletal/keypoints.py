"""`Keypoints`: one person's timestamped 2D points."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from jaxtyping import Bool, Float, Int

from skeletal import landmarks, timeline
from skeletal.errors import InputError, naming
from skeletal.files import read_npz, write_npz

FORMAT_VERSION = 1
_GUESS = 0.25
"""Models that must place every point give less confidence than this to those they cannot see."""

Points = Float[np.ndarray, "*batch points 2"]
Confidence = Float[np.ndarray, "*batch points"]


def in_picture(points: Points, size: tuple[int, int]) -> Bool[np.ndarray, "*batch points"]:
    """Detectors also guess at points beyond the picture's edge, which they have not seen."""
    return (np.abs(points / np.array(size, np.float32) - 0.5) <= 0.52).all(axis=-1)


def credible(points: Points, confidence: Confidence, size: tuple[int, int]) -> Confidence:
    """A heatmap model's `confidence`, less its guesses."""
    return np.minimum(confidence, 1) * (confidence >= _GUESS) * in_picture(points, size)


def is_body(confidence: Confidence) -> Bool[np.ndarray, "*batch"]:
    """Whether enough of a body is seen to pose it."""
    return (confidence[..., : landmarks.BODY_COUNT] > 0.3).sum(axis=-1) >= 4


@dataclass(frozen=True, eq=False)
class Keypoints:
    """Points in COCO-WholeBody order for every frame that was looked at, found or not."""

    times: Float[np.ndarray, " frames"]
    points: Float[np.ndarray, "frames 133 2"]
    """Pixels from the top left corner of the upright image."""
    confidence: Float[np.ndarray, "frames 133"]
    """From 0 to 1. A point with confidence 0 means nothing."""
    image_size: tuple[int, int]
    """Width and height."""
    fps: float = timeline.DEFAULT_FPS
    """The rate of the footage, which sparse `times` do not show."""
    convention: str = "coco"
    """Whose definition of the points this is: `coco` or `mediapipe`."""
    depth: Float[np.ndarray, "frames 133"] | None = None
    """The detector's guess of metres beyond the hips, away from the camera; NaN where it has none."""
    camera_shift: Float[np.ndarray, "frames 2"] | None = None
    """How far the background has moved since the first frame, in pixels, where that was measured."""
    visit: Int[np.ndarray, " frames"] | None = None
    """Counts up when the main actor has left and someone comes."""
    track_id: int = 0
    """0 for the main actor."""

    def __post_init__(self) -> None:
        timeline.check_times(self.times)
        shape = (len(self.times), landmarks.POINT_COUNT)
        shapes = {"points": (*shape, 2), "confidence": shape, "depth": shape, "camera_shift": (shape[0], 2)}
        shapes["visit"] = shape[:1]
        for name, expected in shapes.items():
            if (array := getattr(self, name)) is not None and array.shape != expected:
                raise InputError(f"the keypoints' {name} must have shape {expected}, not {array.shape}")
        if min(self.image_size) <= 0 or not 0 < self.fps <= timeline.MAX_FPS:
            raise InputError(f"impossible image size {self.image_size} or frame rate {self.fps}")
        usable = np.isfinite(self.points).all(axis=-1) & (self.confidence > 0)
        # Points that are clean already are not copied, so a part of a long clip costs no memory.
        if self.points.dtype not in (np.float32, np.float64) or self.points[~usable].any():
            object.__setattr__(self, "points", np.where(usable[..., None], self.points, np.float32(0)))
        object.__setattr__(self, "confidence", np.where(usable, np.minimum(self.confidence, 1), 0))

    def __len__(self) -> int:
        return len(self.times)

    @property
    def found(self) -> Bool[np.ndarray, " frames"]:
        """The frames that show enough of a body to pose it."""
        return is_body(self.confidence)

    def take(self, frames: Int[np.ndarray, " kept"] | Bool[np.ndarray, " frames"] | slice) -> Self:
        """Only these frames, at their own times."""
        kept: dict[str, Any] = {k: a[frames] for k, a in vars(self).items() if isinstance(a, np.ndarray)}
        return replace(self, **kept)

    def save(self, path: Path | str) -> None:
        """Write a versioned NPZ file."""
        write_npz(
            Path(path), "keypoints", FORMAT_VERSION, {k: v for k, v in vars(self).items() if v is not None}
        )

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """Read a file that `save` wrote."""
        keys = ("times", "points", "confidence", "image_size", "fps", "convention", "track_id")
        arrays = read_npz(Path(path), "keypoints", FORMAT_VERSION, keys)
        with naming(path):
            return cls(
                times=arrays["times"],
                points=arrays["points"],
                confidence=arrays["confidence"],
                image_size=tuple(arrays["image_size"].tolist()),
                fps=float(arrays["fps"]),
                convention=str(arrays["convention"]),
                depth=arrays.get("depth"),
                camera_shift=arrays.get("camera_shift"),
                visit=arrays.get("visit"),
                track_id=int(arrays["track_id"]),
            )
