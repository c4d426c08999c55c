"""Whole clips seen from one fixed camera, for scoring a lifter."""

import numpy as np
import torch
from jaxtyping import Float

from qgcn.batch import VIEW_FROM_CAMERA
from qgcn.data import cameras, detector
from qgcn.data.dice import Dice
from skeletal import landmarks, timeline
from skeletal import rotations as rot
from skeletal.camera import Camera
from skeletal.keypoints import Keypoints
from skeletal.motion import Motion


def camera_for(motion: Motion, pitch: float, rng: np.random.Generator) -> Camera:
    """A camera with an ordinary lens that looks down by `pitch` radians and keeps all of `motion` in view."""
    positions = motion.positions().reshape(-1, 3)
    target = (positions.min(axis=0) + positions.max(axis=0)) / 2
    radius = np.linalg.norm(positions - target, axis=-1).max() + 0.2
    focal = np.exp(rng.uniform(np.log(0.7), np.log(1.5)))
    distance = radius * np.hypot(2 * focal, 1) * rng.uniform(1, 1.3)
    azimuth, roll = rng.uniform(-np.pi, np.pi), rng.normal(0, np.radians(1))
    return cameras.camera_on(target, *np.array([azimuth, pitch, distance, focal, roll]))


def see(motion: Motion, camera: Camera, noise: np.random.Generator | None = None) -> Keypoints:
    """The exact points of `motion`, or with `noise`, as a typical detector without depth hints finds them."""
    if noise is None:
        points = landmarks.locate(*motion.forward())
        confidence = np.ones(points.shape[:2])
    else:
        points, confidence = _misplaced(motion, camera, Dice(noise))
    all_points = np.zeros((len(motion), landmarks.POINT_COUNT, 3))
    all_points[:, landmarks.TRACKED] = np.dstack([camera.project(points), confidence])
    return Keypoints(
        motion.times, all_points[..., :2], all_points[..., 2], camera.size, timeline.frame_rate(motion.times)
    )


def _misplaced(
    motion: Motion, camera: Camera, dice: Dice
) -> tuple[Float[np.ndarray, "frames 65 3"], Float[np.ndarray, "frames 65"]]:
    times, level = torch.tensor(motion.times[None]), torch.ones(1)
    points = landmarks.locate(*motion.forward(), detector.vary_definitions(dice, level)[0].numpy())
    world_from_view = rot.multiply(camera.world_from_camera, VIEW_FROM_CAMERA)
    in_view = rot.rotate(rot.inverse(world_from_view), points - motion.root[:, None])
    error, confidence = detector.generic_sighting(dice, dice.constant(in_view[None]), times, level)
    seen = torch.from_numpy(points + rot.rotate(world_from_view, error.numpy() * (1, 1, 0)))
    detector.add_mishaps(dice, seen, confidence, times, level)
    return seen[0].numpy(), confidence[0].numpy()
