"""`Poses`: everyone's 17 body points in one video, whether detected or known from its scene."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from jaxtyping import Bool, Float

from skeletal import landmarks
from skeletal.files import read_npz, write_npz
from skeletal.keypoints import Keypoints, in_picture
from skeletal.timeline import Times

if TYPE_CHECKING:
    from engine_bridge import Scene

FORMAT_VERSION = 1
POINT_COUNT = 17
_KEYS = ("times", "points", "confidence", "invented", "camera_shift", "image_size")


@dataclass(frozen=True, eq=False)
class Poses:
    """Points in COCO order, the main actor's first."""

    times: Times
    points: Float[np.ndarray, "people frames 17 2"]
    """In pixels."""
    confidence: Float[np.ndarray, "people frames 17"]
    invented: Bool[np.ndarray, "people frames 17"]
    """Points of a synthetic person that the source never showed, and that only stand in."""
    camera_shift: Float[np.ndarray, "frames 2"]
    """How far the background has moved since the first frame, in pixels."""
    image_size: tuple[int, int]

    @classmethod
    def detected(cls, people: list[Keypoints]) -> Self:
        """What a detector saw."""
        first = people[0]
        confidence = np.stack([p.confidence[:, :POINT_COUNT] * p.found[:, None] for p in people])
        return cls(
            first.times,
            np.stack([person.points[:, :POINT_COUNT] for person in people]),
            confidence,
            np.zeros(confidence.shape, bool),
            np.zeros((len(first), 2)) if first.camera_shift is None else first.camera_shift,
            first.image_size,
        )

    @classmethod
    def filmed(cls, scene: "Scene") -> Self:
        """The true points of a scene."""
        camera, motions = scene.camera, [actor.motion for actor in scene.actors]
        points = np.stack([camera.project(landmarks.locate(*m.forward())[:, :POINT_COUNT]) for m in motions])
        invented = np.stack([motion.confidence[:, landmarks.JOINTS[:POINT_COUNT]] == 0 for motion in motions])
        invented[..., : landmarks.KNEES[0]] = False
        spot = camera.project(np.broadcast_to(scene.motion.root.mean(axis=0), (len(scene), 1, 3)))[:, 0]
        times = scene.motion.times - scene.motion.times[0]
        return cls(
            times, points, 1.0 * in_picture(points, camera.size), invented, spot - spot[0], camera.size
        )

    def take(self, frames: slice) -> Self:
        """Only these frames."""
        people = {name: getattr(self, name)[:, frames] for name in ("points", "confidence", "invented")}
        return replace(self, times=self.times[frames], camera_shift=self.camera_shift[frames], **people)

    def save(self, path: Path) -> None:
        """Write a versioned NPZ file."""
        compact = {"points": self.points.astype(np.float32), "confidence": self.confidence.astype(np.float16)}
        write_npz(path, "poses", FORMAT_VERSION, vars(self) | compact)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a file that `save` wrote."""
        arrays = read_npz(path, "poses", FORMAT_VERSION, _KEYS)
        times, points, confidence, invented, shift, size = (arrays[key] for key in _KEYS)
        return cls(times, points, confidence.astype(np.float32), invented, shift, tuple(size.tolist()))
