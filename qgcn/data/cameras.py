"""Random cameras, from the floor to the ceiling and from wide to long lenses."""

import numpy as np
from jaxtyping import Float

from skeletal import rotations as rot
from skeletal.camera import Camera

IMAGE_SIZE = (1000, 1000)
_BODY_HEIGHT = 1.75


def log_uniform(
    rng: np.random.Generator, low: float, high: float, shape: int | tuple[int, ...]
) -> np.ndarray:
    """Uniform in ratio between `low` and `high`."""
    return np.exp(rng.uniform(np.log(low), np.log(high), shape))


def camera_on(
    target: rot.Vectors,
    azimuth: np.ndarray,
    pitch: np.ndarray,
    distance: np.ndarray,
    focal: np.ndarray,
    roll: np.ndarray,
) -> Camera:
    """Cameras that look down by `pitch` at `target`; `focal` is in image sides."""
    away = np.stack(
        [np.sin(azimuth) * np.cos(pitch), np.sin(pitch), np.cos(azimuth) * np.cos(pitch)], axis=-1
    )
    return Camera.looking_at(
        target + away * distance[..., None], target, focal * IMAGE_SIZE[0], IMAGE_SIZE, roll
    )


def random_cameras(
    rng: np.random.Generator,
    centres: Float[np.ndarray, "batch time 3"],
    heads: Float[np.ndarray, "batch time 3"],
) -> Camera:
    """A camera for each window of a body whose hips are at `centres`. Some frame only the upper body."""
    one = (len(centres), 1)
    close_up = rng.random(one) < 0.2
    focal = log_uniform(rng, 0.55, 1.7, one) * np.where(
        rng.random(one) < 0.15, log_uniform(rng, 1, 3, one), 1
    )
    height_in_image = np.where(close_up, rng.uniform(0.9, 2.4, one), rng.uniform(0.15, 0.9, one))
    distance = np.maximum(focal * _BODY_HEIGHT / height_in_image, np.where(close_up, 1.0, 1.6))
    pitch = np.where(rng.random(one) < 0.15, rng.uniform(-20, 89, one), rng.normal(6, 11, one))
    roll = rng.normal(size=one) * np.where(rng.random(one) < 0.15, 15, 2)

    subject = np.where(close_up[..., None], 0.3 * centres + 0.7 * heads, centres)
    travel = subject - subject.mean(axis=1, keepdims=True)
    half_view = distance / focal / 2
    # Most cameras follow only as far as they must to keep the person in the picture.
    room = np.minimum(0.6 * half_view, 0.35 * distance) / np.maximum(
        np.linalg.norm(travel, axis=-1).max(1, keepdims=True), 1e-6
    )
    follow = np.maximum((rng.random(one) < 0.1) * rng.random(one), 1 - room)
    off_centre = (
        rng.uniform(-1, 1, (*one, 3)) * (0.6, 0.4, 0.6) * np.maximum(half_view - 0.8, 0.15)[..., None]
    )
    target = subject - travel * (1 - follow[..., None]) + off_centre * np.minimum(focal, 1)[..., None] ** 2
    azimuth = rng.uniform(-np.pi, np.pi, one)
    reach = np.linalg.norm(off_centre, axis=-1)
    return camera_on(
        target, azimuth, np.radians(pitch), np.maximum(distance, 1.6 * reach + 0.7), focal, np.radians(roll)
    )
