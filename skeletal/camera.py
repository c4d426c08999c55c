"""Pinhole cameras, with OpenCV's axes: x right, y down, z forward."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float

from skeletal import rotations as rot


@dataclass(frozen=True, eq=False)
class Camera:
    """A camera, or many along leading axes that broadcast against the points' leading axes.

    Pixel (0, 0) covers the square from (0, 0) to (1, 1), so the image's centre is at half its size.
    """

    world_from_camera: Float[np.ndarray, "*batch 4"]
    position: Float[np.ndarray, "*batch 3"]
    focal: Float[np.ndarray, "*batch"] | float
    """In pixels."""
    size: tuple[int, int]
    """Width and height in pixels."""

    @classmethod
    def looking_at(
        cls,
        position: rot.Vectors,
        target: rot.Vectors,
        focal: Float[np.ndarray, "*batch"] | float,
        size: tuple[int, int],
        roll: Float[np.ndarray, "*batch"] | float = 0.0,
    ) -> Self:
        """A level camera aimed at `target`, then rolled by `roll` radians about its axis."""
        level = rot.aim(rot.Z, -rot.Y, target - position, rot.Y)
        return cls(rot.multiply(level, rot.about(rot.Z, roll)), position, focal, size)

    def to_camera(self, points: Float[np.ndarray, "*batch points 3"]) -> Float[np.ndarray, "*batch points 3"]:
        """World points in the camera's frame."""
        return (points - self.position[..., None, :]) @ rot.to_matrix(self.world_from_camera)

    def project(self, points: Float[np.ndarray, "*batch points 3"]) -> Float[np.ndarray, "*batch points 2"]:
        """World points in pixels. Points behind the camera land far outside the image."""
        seen = self.to_camera(points)
        focal = np.asarray(self.focal)[..., None, None]
        return seen[..., :2] / np.maximum(seen[..., 2:], 1e-3) * focal + np.array(self.size) / 2
