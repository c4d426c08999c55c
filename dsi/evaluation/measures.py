"""How near a rebuilt motion is to the truth on the same frames."""

import numpy as np
from jaxtyping import Float

from skeletal import rotations as rot
from skeletal import skeleton
from skeletal.metrics import position_error
from skeletal.motion import Motion


def joint_error(estimate: Motion, truth: Motion) -> Float[np.ndarray, " frames"]:
    """The mean distance in metres of the 24 body joints, each measured from its own root."""
    ours, true = (clip.positions()[:, skeleton.BODY] - clip.root[:, None] for clip in (estimate, truth))
    return position_error(ours, true)


def range_of_motion(motion: Motion) -> Float[np.ndarray, " joints"]:
    """For each major joint but the root, the widest angle in radians between any two of its poses."""
    poses = (
        motion.rotations[:, [joint for joint in skeleton.MAJOR if joint]].swapaxes(0, 1).astype(np.float32)
    )
    return 2 * np.arccos([min(np.abs(joint @ joint.T).min(), 1) for joint in rot.normalize(poses)])


def l2q(
    estimate: Float[np.ndarray, "*frames joints 4"], truth: Float[np.ndarray, "*frames joints 4"]
) -> float:
    """The mean L2 distance between whole poses of world quaternions, each with its nearer sign."""
    nearer = estimate * np.sign(np.sum(estimate * truth, axis=-1, keepdims=True))
    return float(np.linalg.norm(nearer - truth, axis=(-1, -2)).mean())


def l2p(
    estimate: Float[np.ndarray, "*frames joints 3"],
    truth: Float[np.ndarray, "*frames joints 3"],
    spread: Float[np.ndarray, "joints 3"],
) -> float:
    """The mean L2 distance between whole poses of world positions, in units of their `spread`."""
    return float(np.linalg.norm((estimate - truth) / spread, axis=(-1, -2)).mean())


def npss(estimate: Float[np.ndarray, "clips frames n"], truth: Float[np.ndarray, "clips frames n"]) -> float:
    """Normalised power spectrum similarity: the earth mover's distance between spectra, weighted by power."""
    ours, true = (np.square(np.abs(np.fft.fft(curves, axis=1))) + 1e-20 for curves in (estimate, truth))
    ours_below, true_below = (
        np.cumsum(power, axis=1) / power.sum(axis=1, keepdims=True) for power in (ours, true)
    )
    return float(np.average(np.abs(ours_below - true_below).sum(axis=1), weights=true.sum(axis=1)))
