"""Endless training batches: windows of motion, varied, filmed and imperfectly detected."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float
from torch.utils.data import Dataset

from qgcn.batch import BREAK_SECONDS, VIEW_FROM_CAMERA, Observation, Truth, tensors
from qgcn.config import WINDOW
from qgcn.data import cameras, detector, variety
from qgcn.data.pool import MotionPool
from skeletal import kinematics, landmarks, skeleton
from skeletal import rotations as rot
from skeletal.detector_errors import DetectorErrors
from skeletal.seeds import derive_rng
from skeletal.skeleton import BODY


@dataclass(frozen=True, eq=False)
class Batches(Dataset):
    """`count` batches of `size` windows. Each depends only on the seed, the `purpose` and its index."""

    pool: MotionPool
    errors: DetectorErrors | None
    size: int
    count: int
    seed: int
    purpose: str

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> tuple[Observation, Truth]:
        return make_batch(derive_rng(self.seed, self.purpose, index), self.pool, self.size, self.errors)


def make_batch(
    rng: np.random.Generator, pool: MotionPool, size: int, errors: DetectorErrors | None
) -> tuple[Observation, Truth]:
    """`size` random windows."""
    frames = pool.draw(rng, size, WINDOW)
    speed = cameras.log_uniform(rng, 0.7, 1.3, (size, 1))
    steps = np.diff(pool.times[frames], prepend=pool.times[frames[:, :1]]) / speed
    # Short clips leave a lifter only a few frames, so some windows are broken into pieces.
    breaks = (
        (steps < 0)
        | (steps > BREAK_SECONDS)
        | (rng.random(steps.shape) < rng.choice([0, 0, 0, 0.25], (size, 1)))
    )
    times = np.cumsum(np.where(breaks, 1.1 * BREAK_SECONDS, np.maximum(steps, 0)), axis=1)
    piece = np.cumsum(breaks, axis=1)
    together = (piece[:, :, None] == piece[:, None, :]).astype(np.float32)
    root = pool.root[frames]
    root = root - (together @ root) / together.sum(axis=-1, keepdims=True)

    poses, known, contacts = pool.rotations[frames], pool.known[pool.clip[frames]], pool.contacts[frames]
    velocity = pool.velocity[frames] * speed[..., None]
    flip = rng.random(size) < 0.5
    poses[flip], contacts[flip] = skeleton.mirror_pose(poses[flip]), contacts[flip][..., [1, 0, 3, 2]]
    root[flip, :, 0] *= -1
    velocity[flip, :, 0] *= -1
    variety.vary_poses(rng, pool, poses, known, times)
    offsets = variety.vary_proportions(rng, pool.offsets[pool.clip[frames[:, WINDOW // 2]]])[:, None].astype(
        np.float32
    )

    camera = cameras.random_cameras(rng, root, root + rot.rotate(poses[:, :, 0], 0.6 * rot.Y))
    view_from_world = rot.multiply(VIEW_FROM_CAMERA, rot.inverse(camera.world_from_camera))
    poses[:, :, 0] = rot.multiply(view_from_world, poses[:, :, 0])
    root = rot.rotate(view_from_world, root - camera.position).astype(np.float32)
    world, joints = kinematics.forward(poses, offsets, np.zeros(3))
    focal = np.broadcast_to(camera.focal, times.shape) / cameras.IMAGE_SIZE[0]

    level = np.where(rng.random(size) < 0.22, 0, cameras.log_uniform(rng, 0.25, 1.8, size))
    is_mediapipe = (level > 0) & (rng.random(size) < 0.65)
    points = landmarks.locate(world, joints, detector.vary_definitions(rng, level))
    observation = _detect(rng, points, root, focal, times, level, is_mediapipe, errors)
    return observation, tensors(
        Truth,
        rotations=poses,
        known=known,
        root=root,
        focal=focal,
        body=rot.to_matrix(world[:, :, BODY]),
        joints=joints[:, :, BODY],
        offsets=offsets,
        up=rot.rotate(view_from_world, rot.Y),
        velocity=rot.rotate(view_from_world, velocity),
        contacts=contacts,
        airborne=pool.airborne[frames],
        timed=pool.timed[frames],
    )


def _detect(
    rng: np.random.Generator,
    points: Float[np.ndarray, "batch time 65 3"],
    root: Float[np.ndarray, "batch time 3"],
    focal: Float[np.ndarray, "batch time"],
    times: variety.Times,
    level: Float[np.ndarray, " batch"],
    is_mediapipe: Bool[np.ndarray, " batch"],
    errors: DetectorErrors | None,
) -> Observation:
    count = len(level)
    centred = points - points[:, :, landmarks.HIPS].mean(axis=2, keepdims=True)
    sighting = detector.generic_sighting(rng, centred, times, level)
    error, confidence = sighting.error, sighting.confidence
    if errors is not None and len(real := np.flatnonzero(is_mediapipe & (rng.random(count) < 0.8))):
        generic = detector.Sighting(error[real], confidence[real])
        borrowed = detector.borrowed_sighting(rng, centred[real], errors, generic)
        error[real], confidence[real] = borrowed.error, borrowed.confidence

    seen = points + root[:, :, None]
    seen[..., :2] = (
        (seen[..., :2] + error[..., :2]) * focal[..., None, None] / np.maximum(-seen[..., 2:], 0.2)
    )
    seen[..., 2] = centred[..., 2] + error[..., 2]
    hands = confidence[is_mediapipe, :, landmarks.BODY_COUNT :]
    confidence[is_mediapipe, :, landmarks.BODY_COUNT :] = np.full_like(hands, 0.9)
    confidence[np.flatnonzero(is_mediapipe)[:, None], :, landmarks.SMALL_TOES] = 0
    detector.add_mishaps(rng, seen, confidence, times, level)
    half_image = 0.5 * np.where(rng.random((count, 1, 1, 1)) < 0.7, (1, 0.75), (0.6, 1))
    inside = (np.abs(seen[..., :2]) < half_image).all(axis=-1)
    # A frame that the person has nearly left would teach nothing, so there the picture is taken to be wider.
    confidence *= inside | (inside[..., : landmarks.BODY_COUNT].sum(axis=-1, keepdims=True) < 7)
    has_hints = is_mediapipe & (rng.random(count) < 0.85)
    return tensors(
        Observation,
        points=seen[..., :2],
        confidence=confidence,
        depth=np.where(has_hints[:, None, None], seen[..., 2], np.nan),
        times=times,
        is_mediapipe=np.broadcast_to(is_mediapipe[:, None], times.shape),
    )
