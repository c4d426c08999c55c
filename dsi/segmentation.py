"""Where one unit motion ends and the next begins, and the paper's bridges between them."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Float, Int

from dsi.options import DEFAULT_SETTINGS, Settings
from dsi.smoothing import noise_level
from skeletal import rotations as rot
from skeletal import skeleton
from skeletal.blocks import in_blocks
from skeletal.motion import Motion
from skeletal.skeleton import both
from skeletal.timeline import DEFAULT_FPS

BONE_WEIGHTS = np.zeros(skeleton.JOINT_COUNT)
"""How far each joint's turn moves the body, with a floor so that a cut also shows in the smaller joints."""
BONE_WEIGHTS[skeleton.MAJOR + both("Hand", "Foot")] = 0.2
BONE_WEIGHTS[both("UpLeg")] = 0.27
BONE_WEIGHTS[0] = 1.0

_SHORTEST_LIFTED_UNIT = 0.6
_BRISK_WALK = 2.0
# What a radian of `noise_level` adds to a step, in radians of d and in metres, at about the worst.
_POSE_NOISE, _DEPTH_NOISE = 3.0, 15.0


def pose_distance(
    motion: Motion, first: Int[np.ndarray, " pairs"], second: Int[np.ndarray, " pairs"]
) -> Float[np.ndarray, " pairs"]:
    """The paper's d: the bone-weighted mean angle between two frames, over the joints known in both."""
    joints = np.flatnonzero(BONE_WEIGHTS)

    def distances(some: slice) -> np.ndarray:
        one, other = (np.ix_(frames[some], joints) for frames in (first, second))
        weights = BONE_WEIGHTS[joints] * np.minimum(motion.confidence[one], motion.confidence[other])
        angles = rot.angle_between(motion.rotations[one], motion.rotations[other])
        return (angles * weights).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-9)

    return in_blocks(distances, len(first))


def evenly_timed(keys: Motion, fps: float, settings: Settings) -> Motion:
    """`keys` in their order, at the paper's rate of δ to an output frame."""
    return replace(keys, times=np.arange(len(keys)) / (settings.delta * fps))


def given_cuts(keys: Motion, settings: Settings, timed: bool) -> Int[np.ndarray, " cuts"]:
    """The cuts that need no finding: those that `keys` lists, and gaps too long to bridge."""
    return np.union1d(keys.cuts, np.flatnonzero(timed & (np.diff(keys.times) > settings.max_gap)) + 1).astype(
        int
    )


@dataclass(frozen=True, eq=False)
class Steps:
    """What happens from each key to the next."""

    seconds: Float[np.ndarray, " steps"]
    distance: Float[np.ndarray, " steps"]
    """The paper's d, less what the keys' noise accounts for."""
    pace: Float[np.ndarray, " steps"]
    """The d per second of the steps before and after."""
    leap: Float[np.ndarray, " steps"]
    """Metres that the root covers beyond a brisk walk on top of its speed before and after."""
    noise: Float[np.ndarray, " steps"]

    @classmethod
    def of(cls, keys: Motion) -> Self:
        """For two or more keys."""
        seconds, after = np.diff(keys.times), np.arange(1, len(keys))
        weights = BONE_WEIGHTS * (keys.confidence > 0) + 1e-20
        doubt = noise_level(np.average(keys.confidence, axis=1, weights=weights))
        noise = np.maximum(doubt[1:], doubt[:-1])
        distance, travel = (
            pose_distance(keys, after - 1, after),
            np.linalg.norm(np.diff(keys.root, axis=0), axis=1),
        )
        pace, speed = (_neighbours_mean(amount / seconds) for amount in (distance, travel))
        leap = travel - (_BRISK_WALK + speed) * seconds - _DEPTH_NOISE * noise
        return cls(seconds, distance - _POSE_NOISE * noise, pace, np.maximum(leap, 0), noise)


def _neighbours_mean(rates: Float[np.ndarray, " steps"]) -> Float[np.ndarray, " steps"]:
    padded = np.pad(rates, 1, mode="reflect")
    return (padded[:-2] + padded[2:]) / 2


class TimedRule(NamedTuple):
    """The distance rule where keys have timestamps: a jump is what the time and the motion cannot explain."""

    instant: float = 0.05
    """The share of the threshold that a step of no duration may take."""
    per_second: float = 1.65
    per_pace: float = 2.09
    per_metre: float = 2.98

    def jumps(self, steps: Steps, threshold: float) -> Bool[np.ndarray, " steps"]:
        """Which steps are cuts."""
        allowed = threshold * (self.instant + self.per_second * steps.seconds)
        return (
            steps.distance + self.per_metre * steps.leap
            > allowed + self.per_pace * steps.pace * steps.seconds
        )


class UntimedRule(NamedTuple):
    """The paper's threshold on d, lowered where the steps before and after are small."""

    instant: float = 0.12
    """The share of the threshold that a step in a still scene may take."""
    per_pace: float = 3.71

    def jumps(self, steps: Steps, threshold: float) -> Bool[np.ndarray, " steps"]:
        """Which steps, all taken to last equally long, are cuts."""
        allowed = threshold * self.instant + self.per_pace * steps.pace * steps.seconds
        return steps.distance > np.minimum(allowed, threshold)


def find_cuts(
    keys: Motion, *, timed: bool = True, settings: Settings = DEFAULT_SETTINGS
) -> Int[np.ndarray, " cuts"]:
    """The keys that begin a new unit motion: after a listed cut, an over-long gap, or a jump in the pose."""
    given = given_cuts(keys, settings, timed)
    if len(keys) < 2:
        return given
    if not timed:
        keys = evenly_timed(keys, DEFAULT_FPS, settings)
    steps, rule = Steps.of(keys), TimedRule() if timed else UntimedRule()
    found = np.setdiff1d(np.flatnonzero(rule.jumps(steps, settings.threshold)) + 1, given)
    # A lifter's slip, such as legs swapped for a few frames, is soon undone; no real shot is that short.
    edges = np.concatenate([[0], np.union1d(given, found), [len(keys)]])
    lengths = keys.times[edges[1:] - 1] - keys.times[edges[:-1]]
    cramped = edges[1:-1][np.minimum(lengths[:-1], lengths[1:]) < _SHORTEST_LIFTED_UNIT]
    certain = (steps.noise == 0) | ((steps.distance > settings.threshold) & (not timed))
    return np.union1d(given, found[certain[found - 1] | ~np.isin(found, cramped)])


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
