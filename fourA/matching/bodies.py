"""`Body`: the 12 limb joints over time, which every kind of skeleton has."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float

from skeletal import skeleton
from skeletal.motion import Motion
from skeletal.timeline import Times

Points = Float[np.ndarray, "*batch frames 12 3"]
SHOULDERS, ELBOWS, WRISTS, HIPS, KNEES, ANKLES = ([left, left + 1] for left in range(0, 12, 2))
_MIRRORED = np.arange(12) ^ 1


@dataclass(frozen=True, eq=False)
class Body:
    """One person in one clip, in any unit, in the order of `skeleton.LIMB_JOINTS`."""

    times: Times
    """Evenly spaced."""
    points: Points
    seen: Float[np.ndarray, "frames 12"]
    """From 1, trusted, to 0, unknown."""
    upright: bool = True
    """Whether Y is up. If not, the axes are an unrolled camera's: right, up, and towards the camera."""

    @classmethod
    def of(cls, motion: Motion) -> Self:
        """The limbs of an evenly spaced `motion`."""
        joints = skeleton.LIMB_JOINTS
        # A joint is put in its place by the rotation of its parent.
        seen = motion.confidence[:, skeleton.PARENTS[joints]].astype(float)
        seen[:, SHOULDERS + HIPS] = motion.confidence[:, :1]
        return cls(motion.times, motion.positions()[:, joints], seen)

    def mirrored(self) -> Self:
        """Reflected in the plane x = 0, with left and right exchanged."""
        points = self.points[:, _MIRRORED] * (-1, 1, 1)
        return type(self)(self.times, points, self.seen[:, _MIRRORED], self.upright)


def middle(points: Points, pair: list[int]) -> Float[np.ndarray, "*batch frames 3"]:
    """Halfway between a left and a right joint."""
    return points[..., pair, :].mean(axis=-2)


def leftward(points: Points) -> Float[np.ndarray, "*batch frames 3"]:
    """The line of the shoulders plus that of the hips."""
    left, right = zip(SHOULDERS, HIPS, strict=True)
    return (points[..., left, :] - points[..., right, :]).sum(axis=-2)


def in_leg_lengths(points: Points) -> Points:
    """At a size that does not depend on the person or the unit."""
    bones = points[..., KNEES + ANKLES, :] - points[..., HIPS + KNEES, :]
    leg = 2 * np.linalg.norm(bones, axis=-1).mean(axis=(-2, -1))
    return points / np.maximum(leg, 1e-9)[..., None, None, None]
