"""Whole clips seen from one fixed camera, for scoring a lifter."""

import numpy as np

from qgcn.data import cameras, detector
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
    focal = cameras.log_uniform(rng, 0.7, 1.5, ())
    distance = radius * np.hypot(2 * focal, 1) * rng.uniform(1, 1.3)
    azimuth, roll = rng.uniform(-np.pi, np.pi), rng.normal(0, np.radians(1))
    return cameras.camera_on(target, *np.array([azimuth, pitch, distance, focal, roll]))


def see(motion: Motion, camera: Camera, noise: np.random.Generator | None = None) -> Keypoints:
    """The exact points of `motion`, or with `noise`, as a typical detector without depth hints finds them."""
    times, level = motion.times[None], np.ones(1)
    offsets = landmarks.OFFSETS if noise is None else detector.vary_definitions(noise, level)[0]
    points = landmarks.locate(*motion.forward(), offsets)
    confidence = np.ones(points.shape[:2])
    if noise is not None:
        world_from_view = rot.multiply(camera.world_from_camera, rot.about(rot.X, np.pi))
        in_view = rot.rotate(rot.inverse(world_from_view), points - motion.root[:, None])
        sighting = detector.generic_sighting(noise, in_view[None], times, level)
        points = points + rot.rotate(world_from_view, sighting.error[0] * (1, 1, 0))
        detector.add_mishaps(noise, points[None], sighting.confidence, times, level)
        confidence = sighting.confidence[0]
    all_points = np.zeros((len(motion), landmarks.POINT_COUNT, 3))
    all_points[:, landmarks.TRACKED] = np.dstack([camera.project(points), confidence])
    return Keypoints(
        motion.times, all_points[..., :2], all_points[..., 2], camera.size, timeline.frame_rate(motion.times)
    )
