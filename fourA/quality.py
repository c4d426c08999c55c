"""How far a recovery can be trusted: whether the motion explains the keypoints, and how sure those are."""

import numpy as np
from jaxtyping import Float

from fourA.recovery import Recovery
from skeletal import landmarks
from skeletal.motion import Motion
from skeletal.timeline import Times

_POINTS = [landmarks.NOSE, *landmarks.LIMBS]
_FRAMES, _SHIFTS, _ROUNDS = 32, 150, 8
_FRONT = np.diag([1.0, -1.0, -1.0])
"""A motion is recovered with the camera towards +Z, so the fit starts there."""
_HALF_MISS = 0.28
"""The reprojection error, as a share of the body's spread in the picture, that halves the score."""


def assess(recovery: Recovery) -> float:
    """From 0, plainly wrong, to 1, for the main actor."""
    keypoints = recovery.keypoints
    found = keypoints.found
    agreement = 1 / (1 + (reprojection_error(recovery) / _HALF_MISS) ** 3)
    sureness = keypoints.confidence[found][:, _POINTS].mean()
    # Someone who is in few of the frames may still be recovered well, so that costs little.
    return round(float(agreement * np.sqrt(sureness * (1 + found.mean()) / 2)), 3)


def reprojection_error(recovery: Recovery) -> float:
    """How far the motion's joints land from the keypoints, as a share of the body's spread in the picture.

    The camera has one direction for the whole clip, but may pan and zoom from frame to frame.
    """
    keypoints, found = recovery.keypoints, np.flatnonzero(recovery.keypoints.found)
    frames = found[np.unique(np.linspace(0, len(found) - 1, _FRAMES).round().astype(int))]
    weights = keypoints.confidence[frames][:, None, _POINTS, None] + 1e-6
    weights = weights / weights.sum(axis=2, keepdims=True)

    def mean(values: np.ndarray) -> np.ndarray:
        return (values * weights).sum(axis=2, keepdims=True)

    def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return mean((a * b).sum(axis=-1, keepdims=True))

    seen, posed = keypoints.points[frames][:, None, _POINTS], _poses(recovery.motion, keypoints.times[frames])
    seen, posed = seen - mean(seen), posed - mean(posed)
    seen = seen / np.sqrt(dot(seen, seen) + 1e-9)
    camera, rows = _FRONT, np.arange(len(frames))
    for _ in range(_ROUNDS):
        viewed = posed @ camera.T
        viewed = viewed / np.sqrt(dot(viewed[..., :2], viewed[..., :2]) + 1e-9)
        misses = mean(np.linalg.norm(viewed[..., :2] - seen, axis=-1, keepdims=True))[..., 0, 0]
        best = misses.argmin(axis=1)
        # Procrustes, with the motion's own depth standing in for the one that the picture lacks.
        targets = np.concatenate([seen[:, 0], viewed[rows, best, :, 2:]], axis=-1) * weights[:, 0]
        u, _, vt = np.linalg.svd(np.einsum("fpi,fpj->ij", targets, viewed[rows, best]))
        camera = u @ np.diag([1, 1, np.linalg.det(u @ vt)]) @ vt @ camera
    return float(misses[rows, best].mean())


def _poses(motion: Motion, times: Times) -> Float[np.ndarray, "frames candidates points 3"]:
    """The poses that may belong to each of `times`: one, unless bridged cuts have changed the clock."""
    elapsed = times - times[0]
    slack = abs(motion.duration - elapsed[-1])
    steps = min(round(slack * motion.fps), _SHIFTS)
    shifts = np.arange(-steps, steps + 1) * slack / max(steps, 1)
    wanted = motion.times[0] + elapsed[:, None] + shifts
    frames = np.rint(np.interp(wanted, motion.times, np.arange(len(motion)))).astype(int)
    used, places = np.unique(frames, return_inverse=True)
    return landmarks.locate(*motion.take(used).forward())[:, _POINTS][places.reshape(frames.shape)]
