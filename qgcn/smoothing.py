"""Least-squares curves through samples at any times."""

import numpy as np
from jaxtyping import Float
from scipy.linalg import solve_banded, solveh_banded

from skeletal import rotations as rot
from skeletal.timeline import Times

Series = Float[np.ndarray, "frames *shape"]
Samples = Float[np.ndarray, " frames"]
Steps = Float[np.ndarray, " frames-1"]

_JOINT_GROUPS = 9


def spans(times: Times, longest: float) -> Samples:
    """The seconds that each sample stands for, up to `longest`."""
    return np.minimum(np.gradient(times), longest) if len(times) > 1 else np.array([longest])


def smooth(values: Series, times: Times, seconds: float) -> Series:
    """Remove what changes in less than about `seconds`. Samples much further apart stay as they are."""
    if (count := len(times)) < 3:
        return values
    span, slope = spans(times, np.inf), 1 / np.diff(times)
    bend = np.stack([slope[:-1], -slope[:-1] - slope[1:], slope[1:]]) * seconds**2 / np.sqrt(span[1:-1])
    bands = np.zeros((5, count))
    bands[2] = span
    for row, column in np.ndindex(3, 3):
        bands[2 + row - column, column : column + count - 2] += bend[row] * bend[column]
    return solve_banded((2, 2), bands, values.reshape(count, -1) * span[:, None]).reshape(values.shape)


def smooth_rotations(q: Float[np.ndarray, "frames joints 4"], times: Times, seconds: float) -> None:
    """`smooth` quaternions of any length into unit ones, in place."""
    for joints in np.array_split(q, _JOINT_GROUPS, axis=1):
        joints[:] = rot.normalize(smooth(rot.align_signs(rot.normalize(joints)), times, seconds))


def fuse(places: Samples, place_weights: Samples, steps: Steps, step_weights: Steps) -> Samples:
    """The curve that best fits both where it should be and how far it should move from frame to frame."""
    pull = np.pad(step_weights * steps, 1)
    links = np.pad(step_weights, 1)
    diagonal = place_weights + links[:-1] + links[1:]
    target = place_weights * places + pull[:-1] - pull[1:]
    return solveh_banded(np.stack([-links[:-1], diagonal]), target) if len(steps) else places
