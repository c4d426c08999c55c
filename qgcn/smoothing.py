"""Least-squares curves through samples at any times."""

import numpy as np
from jaxtyping import Float
from scipy import sparse
from scipy.linalg import solveh_banded
from scipy.sparse.linalg import splu

from skeletal import rotations as rot
from skeletal.timeline import Times

Series = Float[np.ndarray, "frames *shape"]
Samples = Float[np.ndarray, " frames"]
Steps = Float[np.ndarray, " frames-1"]


def spans(times: Times, longest: float) -> Samples:
    """The seconds that each sample stands for, up to `longest`."""
    return np.minimum(np.gradient(times), longest) if len(times) > 1 else np.array([longest])


def smooth(values: Series, times: Times, seconds: float) -> Series:
    """Remove what changes in less than about `seconds`. Samples much further apart stay as they are."""
    if len(times) < 3:
        return values
    span, slope = spans(times, np.inf), 1 / np.diff(times)
    shape = (len(times) - 2, len(times))
    bend = sparse.diags([slope[:-1], -slope[:-1] - slope[1:], slope[1:]], [0, 1, 2], shape)
    system = sparse.diags(span) + seconds**4 * bend.T @ sparse.diags(1 / span[1:-1]) @ bend
    return splu(system.tocsc()).solve(values.reshape(len(times), -1) * span[:, None]).reshape(values.shape)


def smooth_rotations(q: Float[np.ndarray, "frames *shape 4"], times: Times, seconds: float) -> np.ndarray:
    """`smooth`, for quaternions."""
    return rot.normalize(smooth(rot.align_signs(q), times, seconds))


def fuse(places: Samples, place_weights: Samples, steps: Steps, step_weights: Steps) -> Samples:
    """The curve that best fits both where it should be and how far it should move from frame to frame."""
    pull = np.pad(step_weights * steps, 1)
    links = np.pad(step_weights, 1)
    diagonal = place_weights + links[:-1] + links[1:]
    target = place_weights * places + pull[:-1] - pull[1:]
    return solveh_banded(np.stack([-links[:-1], diagonal]), target) if len(steps) else places
