"""Endless training batches: windows of motion, varied, filmed and imperfectly detected."""

from collections.abc import Iterator
from dataclasses import dataclass

import roma
import torch
from jaxtyping import Float
from torch import Tensor

from qgcn.batch import BREAK_SECONDS, Observation, Truth
from qgcn.config import AS_CAPTURED, WINDOW
from qgcn.data import cameras, detector, posing, variety
from qgcn.data.dice import Dice, Times
from qgcn.data.pool import MotionPool
from qgcn.data.posing import rotate
from skeletal import landmarks, skeleton
from skeletal import rotations as rot
from skeletal.detector_errors import DetectorErrors
from skeletal.seeds import derive_rng
from skeletal.skeleton import BODY, FINGERS

_EXACT_SHARE = 0.17
"""Of windows with a varied body, those whose points have no error."""
_WINDOWS_AT_ONCE_ON_GPU = 8192
"""A GPU makes this many in about the time of one."""


@dataclass(frozen=True, eq=False)
class Batches:
    """`count` batches of `size` windows on the `pool`'s device. The seed and the `purpose` decide them."""

    pool: MotionPool
    errors: DetectorErrors | None
    size: int
    count: int
    seed: int
    purpose: str
    as_captured: float = AS_CAPTURED

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[tuple[Observation, Truth]]:
        dice = Dice(derive_rng(self.seed, self.purpose), self.pool.times.device)
        group = max(_WINDOWS_AT_ONCE_ON_GPU // self.size, 1) if self.pool.times.is_cuda else 1
        for first in range(0, self.count, group):
            windows = self.size * min(group, self.count - first)
            seen, truth = make_batch(dice, self.pool, windows, self.errors, self.as_captured)
            for some in (slice(start, start + self.size) for start in range(0, windows, self.size)):
                yield Observation(*(part[some] for part in seen)), Truth(*(part[some] for part in truth))


def make_batch(
    dice: Dice, pool: MotionPool, size: int, errors: DetectorErrors | None, as_captured: float = AS_CAPTURED
) -> tuple[Observation, Truth]:
    """`size` random windows."""
    frames, speed = pool.draw(dice, size, WINDOW), dice.log_uniform(0.7, 1.3, (size, 1))
    steps = pool.times[frames].diff(prepend=pool.times[frames[:, :1]]).float() / speed
    # Short clips leave a lifter only a few frames, so some windows are broken into pieces.
    breaks = (
        (steps < 0)
        | (steps > BREAK_SECONDS)
        | dice.chance(dice.choice([0, 0, 0, 0.25], (size, 1)), steps.shape)
    )
    times, piece = torch.where(breaks, 1.1 * BREAK_SECONDS, steps).cumsum(1), breaks.cumsum(1)
    together = (piece[:, :, None] == piece[:, None, :]).float()
    root = pool.root[frames] - together @ pool.root[frames] / together.sum(-1, keepdim=True)

    flip = dice.chance(0.5, (size, 1, 1))
    sides = torch.where(flip, dice.constant((-1, 1, 1)), 1)
    poses, known, contacts = pool.rotations[frames], pool.known[pool.clip[frames]], pool.contacts[frames]
    poses = torch.where(
        flip[..., None], poses[:, :, skeleton.MIRRORED] * dice.constant((1, -1, -1, 1)), poses
    )
    contacts = torch.where(flip, contacts[..., [1, 0, 3, 2]], contacts)
    root, velocity = root * sides, pool.velocity[frames] * speed[..., None] * sides
    offsets = pool.offsets[pool.clip[frames[:, WINDOW // 2]]]
    offsets = torch.where(flip, offsets[:, skeleton.MIRRORED], offsets) * sides

    varied = ~dice.chance(as_captured, (size,))
    level = dice.log_uniform(0.25, 1.8, (size,)) * (varied & ~dice.chance(_EXACT_SHARE, (size,)))
    variety.vary_poses(dice, poses, times, varied)
    has_fingers = known[:, :, FINGERS].all((1, 2))
    poses[:, :, FINGERS] = variety.moving_fingers(dice, pool, poses[:, :, FINGERS], has_fingers, times)
    known[:, :, FINGERS] = True
    offsets = variety.vary_proportions(dice, offsets, varied)[:, None]

    up = dice.constant(rot.Y)
    view_from_world, position, focal = cameras.random_shots(
        dice, root, root + rotate(poses[:, :, 0], 0.6 * up)
    )
    poses[:, :, 0] = roma.quat_product(view_from_world, poses[:, :, 0])
    root, focal = rotate(view_from_world, root - position), focal.repeat(1, WINDOW)
    world, joints = posing.forward(poses, offsets)
    points = posing.locate(world, joints, detector.vary_definitions(dice, level))
    return _detect(dice, points, root, focal, times, level, errors), Truth(
        rotations=poses,
        known=known.float(),
        root=root,
        focal=focal,
        body=roma.unitquat_to_rotmat(world[:, :, BODY]),
        joints=joints[:, :, BODY],
        offsets=offsets,
        up=rotate(view_from_world, up),
        velocity=rotate(view_from_world, velocity),
        contacts=contacts.float(),
        airborne=pool.airborne[frames],
        timed=pool.timed[frames].float(),
    )


def _detect(
    dice: Dice,
    points: detector.Points,
    root: Float[Tensor, "batch time 3"],
    focal: Float[Tensor, "batch time"],
    times: Times,
    level: detector.Levels,
    errors: DetectorErrors | None,
) -> Observation:
    one = (len(level), 1, 1)
    is_mediapipe = (level > 0).view(one) & dice.chance(0.65, one)
    centred = points - points[:, :, landmarks.HIPS].mean(2, keepdim=True)
    error, confidence = detector.generic_sighting(dice, centred, times, level)
    if errors is not None:
        real = (is_mediapipe & dice.chance(0.8, one)).nonzero()[:, 0]
        generic = detector.Sighting(error[real], confidence[real])
        error[real], confidence[real] = detector.borrowed_sighting(dice, centred[real], errors, generic)

    seen = points + root[:, :, None]
    seen[..., :2] = (
        (seen[..., :2] + error[..., :2]) * focal[..., None, None] / (-seen[..., 2:]).clamp_min(0.2)
    )
    seen[..., 2] = centred[..., 2] + error[..., 2]
    confidence[:, :, landmarks.BODY_COUNT :].masked_fill_(is_mediapipe, 0.9)
    confidence[:, :, landmarks.SMALL_TOES] *= ~is_mediapipe
    # Points that were clicked, or saved without scores, claim full confidence and still err.
    confidence.masked_fill_(~is_mediapipe & dice.chance(0.1, one), 1)
    detector.add_mishaps(dice, seen, confidence, times, level)
    half_image = torch.where(
        dice.chance(0.7, (*one, 1)), dice.constant((0.5, 0.375)), dice.constant((0.3, 0.5))
    )
    inside = (seen[..., :2].abs() < half_image).all(-1)
    # A frame that the person has nearly left would teach nothing, so there the picture is taken to be wider.
    confidence *= inside | (inside[..., : landmarks.BODY_COUNT].sum(-1, keepdim=True) < 7)
    return Observation(
        points=seen[..., :2].contiguous(),
        confidence=confidence,
        depth=torch.where(is_mediapipe & dice.chance(0.85, one), seen[..., 2], torch.nan),
        times=times,
        is_mediapipe=is_mediapipe[..., 0].float().repeat(1, WINDOW),
    )
