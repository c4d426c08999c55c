"""Errors between an estimated motion and the truth, in metres and radians."""

import numpy as np
from jaxtyping import Float

from skeletal import contacts, skeleton
from skeletal.motion import Motion

Points = Float[np.ndarray, "*frames points 3"]


def position_error(estimate: Points, truth: Points) -> Float[np.ndarray, "*frames"]:
    """MPJPE: the mean distance between matching points, for each frame."""
    return np.linalg.norm(estimate - truth, axis=-1).mean(axis=-1)


def procrustes_align(estimate: Points, truth: Points) -> Points:
    """`estimate` turned, scaled and shifted onto `truth` in each frame, never mirrored."""
    centre = truth.mean(axis=-2, keepdims=True)
    centred = estimate - estimate.mean(axis=-2, keepdims=True)
    u, singular, vt = np.linalg.svd(centred.swapaxes(-1, -2) @ (truth - centre))
    handedness = np.sign(np.linalg.det(u @ vt))
    u[..., 2] *= handedness[..., None]
    singular[..., 2] *= handedness
    scale = singular.sum(axis=-1) / np.square(centred).sum(axis=(-1, -2))
    return centred @ u @ vt * scale[..., None, None] + centre


def aligned_error(estimate: Points, truth: Points) -> Float[np.ndarray, "*frames"]:
    """PA-MPJPE: the position error after `procrustes_align`."""
    return position_error(procrustes_align(estimate, truth), truth)


def jitter(motion: Motion) -> Float[np.ndarray, " steps"]:
    """The body joints' mean jerk, in m/s³, of a motion at a constant rate."""
    jerk = np.diff(motion.positions()[:, skeleton.BODY], n=3, axis=0) * motion.fps**3
    return np.linalg.norm(jerk, axis=-1).mean(axis=-1)


def foot_slide(estimate: Motion, truth: Motion) -> Float[np.ndarray, " steps"]:
    """The speed over the floor, in m/s, of each sole point at each step on which the truth has it planted."""
    planted = contacts.foot_contacts(truth)
    steps = np.linalg.norm(np.diff(contacts.sole_points(estimate)[..., ::2], axis=0), axis=-1)
    return (steps / np.diff(estimate.times)[:, None])[planted[1:] & planted[:-1]]
