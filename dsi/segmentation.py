"""Where one unit motion ends and the next begins, and the paper's bridges between them."""

from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.ndimage import median_filter

from dsi.options import DEFAULT_SETTINGS, Settings
from dsi.smoothing import noise_level
from skeletal import rotations as rot
from skeletal import skeleton
from skeletal.motion import Motion
from skeletal.skeleton import both

BONE_WEIGHTS = np.zeros(skeleton.JOINT_COUNT)
"""How much each joint's turn says about the pose. Fingers and toes, the least sure, say nothing."""
BONE_WEIGHTS[skeleton.UPPER] = 0.5
BONE_WEIGHTS[both("Arm", "ForeArm", "UpLeg", "Leg")] = 1.0
BONE_WEIGHTS[both("Hand", "Foot")] = 0.25
BONE_WEIGHTS[0] = 3.0

_SHORTEST_LIFTED_UNIT = 0.6


def pose_distance(
    motion: Motion, first: Int[np.ndarray, " pairs"], second: Int[np.ndarray, " pairs"]
) -> Float[np.ndarray, " pairs"]:
    """The paper's d: the bone-weighted mean angle between two frames, over the joints known in both."""
    joints = np.flatnonzero(BONE_WEIGHTS)
    poses, confidence = motion.rotations[:, joints], motion.confidence[:, joints]
    weights = BONE_WEIGHTS[joints] * np.minimum(confidence[first], confidence[second])
    angles = rot.angle_between(poses[first], poses[second])
    return (angles * weights).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-9)


def given_cuts(keys: Motion, settings: Settings, timed: bool) -> Int[np.ndarray, " cuts"]:
    """The cuts that need no finding: those that `keys` lists, and gaps too long to bridge."""
    return np.union1d(keys.cuts, np.flatnonzero(timed & (np.diff(keys.times) > settings.max_gap)) + 1).astype(
        int
    )


def find_cuts(
    keys: Motion, *, timed: bool = True, settings: Settings = DEFAULT_SETTINGS
) -> Int[np.ndarray, " cuts"]:
    """The keys that begin a new unit motion: after a listed cut, an over-long gap, or a jump in the pose."""
    if len(keys) < 2:
        return np.zeros(0, dtype=int)
    after = np.arange(1, len(keys))
    distance = pose_distance(keys, after - 1, after)
    jumps = _unexplained(keys, distance, settings.threshold) if timed else distance > settings.threshold
    return np.union1d(given_cuts(keys, settings, timed), after[jumps])


def _unexplained(
    keys: Motion, distance: Float[np.ndarray, " steps"], threshold: float
) -> Bool[np.ndarray, " steps"]:
    steps = np.diff(keys.times)
    doubt = noise_level(np.average(keys.confidence, axis=1, weights=BONE_WEIGHTS * keys.known + 1e-9))
    noise = np.maximum(doubt[1:], doubt[:-1])
    speed = median_filter(distance / steps, size=5, mode="mirror")
    jumps = distance > threshold * (0.3 + 3 * steps) + 2 * speed * steps + 8 * noise
    room = np.minimum(keys.times[:-1] - keys.times[0], keys.times[-1] - keys.times[1:])
    return jumps & ((noise == 0) | (room >= _SHORTEST_LIFTED_UNIT))


def bridge_units(motion: Motion, fps: float, settings: Settings) -> Motion:
    """One motion without cuts: each jump of d radians becomes int(η · d / δ) frames of straight transition.

    Each unit starts where the last one ended, since gliding across the floor is no transition.
    """
    steps = np.ones(len(motion), dtype=int)
    distance = pose_distance(motion, motion.cuts - 1, motion.cuts)
    steps[motion.cuts] += (settings.eta * distance / settings.delta).astype(int)
    leaps = np.zeros_like(motion.root)
    leaps[motion.cuts] = (motion.root[motion.cuts] - motion.root[motion.cuts - 1]) * (1, 0, 1)
    times = motion.times[0] + (np.cumsum(steps) - 1) / fps
    return replace(
        motion, times=times, root=motion.root - np.cumsum(leaps, axis=0), cuts=motion.cuts[:0]
    ).resampled(fps)


def concatenate(units: list[Motion]) -> Motion:
    """The inverse of `Motion.split`, for units in order of time."""
    arrays = {
        name: np.concatenate([getattr(unit, name) for unit in units])
        for name in ("times", "rotations", "root", "confidence")
    }
    return Motion(offsets=units[0].offsets, cuts=np.cumsum([len(unit) for unit in units])[:-1], **arrays)
