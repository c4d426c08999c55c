"""Pulling the limbs of an estimate onto the points that the detector saw."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from qgcn.batch import image_units
from qgcn.estimate import Estimate
from qgcn.smoothing import smooth
from skeletal import kinematics, landmarks, limits, skeleton
from skeletal import rotations as rot
from skeletal.blocks import in_blocks
from skeletal.keypoints import Keypoints
from skeletal.motion import Motion

Pulls = Float[np.ndarray, "frames 12 2"]
"""Metres across the picture by which each limb joint should move."""

_GAIN = 0.6
_OUTLIER_METRES = 0.08
_JITTER_SECONDS = 0.04


def refine(estimate: Estimate, keypoints: Keypoints) -> Estimate:
    """Swing each limb bone so that elbows, wrists, knees and ankles come nearer their rays. Depth is kept."""
    motion, count = estimate.motion, len(keypoints)
    pulls = in_blocks(lambda some: _pulls(motion.take(some), keypoints.take(some), estimate.focal), count)
    pulls = smooth(pulls, motion.times, _JITTER_SECONDS)
    rotations = in_blocks(lambda some: _swung(motion.take(some), pulls[some]).astype(np.float32), count)
    return replace(estimate, motion=replace(motion, rotations=rotations))


def _pulls(motion: Motion, keypoints: Keypoints, focal: float) -> Pulls:
    joints = motion.positions()[:, skeleton.LIMB_JOINTS]
    rays = image_units(keypoints.points[:, landmarks.LIMBS], keypoints.image_size) / focal
    trust = keypoints.confidence[:, landmarks.LIMBS, None] ** 2 + 1e-9

    def centred(points: np.ndarray) -> np.ndarray:
        return points - (points * trust).sum(axis=1, keepdims=True) / trust.sum(axis=1, keepdims=True)

    # Where the body is and how large it looks are the root's errors, not the limbs'.
    seen, ours = centred(rays), centred(joints[..., :2] / -joints[..., 2:])
    size = (seen * ours * trust).sum(axis=(1, 2)) / ((seen * seen * trust).sum(axis=(1, 2)) + 1e-18)
    misses = (seen * size[:, None, None] - ours) * -joints[..., 2:]
    # A large miss is likelier the detector's mistake, such as swapped legs, than the network's.
    return _GAIN * trust * misses / (1 + np.square(misses / _OUTLIER_METRES).sum(axis=-1, keepdims=True) ** 2)


def _swung(motion: Motion, pulls: Pulls) -> skeleton.Pose:
    world, positions = motion.forward()
    targets = positions.copy()
    targets[:, skeleton.LIMB_JOINTS, :2] += pulls
    for hinge in limits.ELBOWS + limits.KNEES:
        start = positions[:, hinge.upper]
        for joint, end in ((hinge.upper, hinge.joint), (hinge.joint, hinge.end)):
            swing = rot.between(positions[:, end] - positions[:, joint], targets[:, end] - start)
            world[:, joint] = rot.multiply(swing, world[:, joint])
            start = start + rot.rotate(world[:, joint], motion.offsets[end])
    return kinematics.to_local(world)
