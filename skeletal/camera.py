"""Pinhole cameras, with OpenCV's axes: x right, y down, z forward."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from jaxtyping import Float, Int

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
    distortion: tuple[float, float, float, float, float] = (0.0, 0.0, 0.0, 0.0, 0.0)
    """OpenCV's k1, k2, p1, p2, k3."""
    shift: tuple[float, float] = (0.0, 0.0)
    """From the image's centre to the optical axis, in pixels."""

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

    def camera_from_world(self) -> Float[np.ndarray, "*batch 3 4"]:
        """OpenCV's extrinsic matrix, [R | t]."""
        rotation = rot.to_matrix(rot.inverse(self.world_from_camera))
        return np.concatenate([rotation, -rotation @ self.position[..., None]], axis=-1)

    def project(self, points: Float[np.ndarray, "*batch points 3"]) -> Float[np.ndarray, "*batch points 2"]:
        """World points in pixels. Points behind the camera land far outside the image."""
        return self.to_pixels(self.to_camera(points))

    def to_pixels(self, seen: Float[np.ndarray, "*batch points 3"]) -> Float[np.ndarray, "*batch points 2"]:
        """Points of the camera's frame in pixels."""
        depth, focal = np.maximum(seen[..., 2], 1e-3), np.asarray(self.focal)[..., None]
        x, y = self._distorted(seen[..., 0] / depth, seen[..., 1] / depth)
        return np.stack([x * focal + self.centre[0], y * focal + self.centre[1]], axis=-1)

    @property
    def centre(self) -> tuple[float, float]:
        """The pixel on the optical axis."""
        return self.size[0] / 2 + self.shift[0], self.size[1] / 2 + self.shift[1]

    def rays(self) -> Float[np.ndarray, "height width 2"]:
        """For the middle of each pixel, the x and y that it sees at a depth of 1. For one focal length."""
        width, height = self.size
        seen_x, seen_y = np.meshgrid(
            (np.arange(width) + 0.5 - self.centre[0]) / self.focal,
            (np.arange(height) + 0.5 - self.centre[1]) / self.focal,
        )
        x, y = seen_x, seen_y
        for _ in range(50 if any(self.distortion) else 0):
            bent_x, bent_y = self._distorted(x, y)
            miss_x, miss_y = seen_x - bent_x, seen_y - bent_y
            x, y = x + miss_x, y + miss_y
            if max(np.abs(miss_x).max(), np.abs(miss_y).max()) * self.focal < 0.02:
                break
        return np.stack([x, y], axis=-1)

    def take(self, frames: Int[np.ndarray, " kept"] | slice | int) -> Self:
        """Some of a row of cameras."""
        focal = np.asarray(self.focal)[frames] if np.ndim(self.focal) else self.focal
        return replace(
            self,
            world_from_camera=self.world_from_camera[frames],
            position=self.position[frames],
            focal=focal,
        )

    def _distorted(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not any(self.distortion):
            return x, y
        k1, k2, p1, p2, k3 = self.distortion
        # Past its first turning point the polynomial would fold far points back into the image.
        turns = np.roots([7 * k3, 5 * k2, 3 * k1, 1])
        r2 = np.minimum(x * x + y * y, turns.real[np.isreal(turns) & (turns.real > 0)].min(initial=np.inf))
        scale = 1 + r2 * (k1 + r2 * (k2 + r2 * k3)) + 2 * (p1 * y + p2 * x)
        return x * scale + p2 * r2, y * scale + p1 * r2
