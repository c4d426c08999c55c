"""An imitation of 2D detectors: their definitions, noise, blind spots and mistakes."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from qgcn.data.cameras import log_uniform
from qgcn.data.variety import Times, wander
from skeletal import landmarks
from skeletal.detector_errors import DetectorErrors
from skeletal.landmarks import BODY_COUNT, TRACKED_HANDS, TRACKED_MIRRORED

_POINTS = len(landmarks.TRACKED)
_LEGS = np.arange(13, BODY_COUNT)
_FEET = np.arange(17, BODY_COUNT)
# Metres by which detectors disagree on where each point is on the body, and by which they jitter.
_DEFINITION = np.r_[
    [0.008] * 5, 0.015, 0.015, [0.006] * 4, 0.022, 0.022, 0.01, 0.01, [0.012] * 8, [0.002] * 42
]
_JITTER = np.r_[[0.005] * 5, 0.01, 0.01, [0.013] * 4, 0.016, 0.016, [0.013] * 4, [0.016] * 6, [0.003] * 42]
_HINT_ERROR = np.r_[
    [0.01] * 5, 0.04, 0.04, 0.06, 0.06, 0.09, 0.09, 0.02, 0.02, 0.06, 0.06, [0.02] * 8, [0.008] * 42
]
# Points whose errors come on top of another's: the face goes with the nose, a foot with its ankle.
_CARRIERS = np.r_[[0] * 5, 5:17, [15] * 3, [16] * 3, [9] * 21, [10] * 21]
_CARRIED = (np.arange(_POINTS) != _CARRIERS)[:, None]
_LEADS = [landmarks.NOSE, *landmarks.ANKLES]


@dataclass(frozen=True, eq=False)
class Sighting:
    """How a detector's answer differs from the truth."""

    error: Float[np.ndarray, "batch time 65 3"]
    """Metres in the view frame: across the image, and of the depth hint."""
    confidence: Float[np.ndarray, "batch time 65"]


def vary_definitions(
    rng: np.random.Generator, level: Float[np.ndarray, " batch"]
) -> Float[np.ndarray, "batch 1 65 3"]:
    """Where on the body each window's detector puts the points."""
    moved = rng.normal(size=(len(level), 1, _POINTS, 3)) * _DEFINITION[:, None]
    symmetric = 0.65 * moved + 0.55 * moved[:, :, TRACKED_MIRRORED] * (-1, 1, 1)
    return (landmarks.OFFSETS + symmetric * np.minimum(level, 1)[:, None, None, None]).astype(np.float32)


def generic_sighting(
    rng: np.random.Generator,
    points: Float[np.ndarray, "batch time 65 3"],
    times: Times,
    level: Float[np.ndarray, " batch"],
) -> Sighting:
    """Errors of the kinds that all detectors make on `points`, given from the hips; `level` 1 is typical."""
    count, strength = len(level), level[:, None, None].astype(np.float32)
    # Points on the far side of the body are the likeliest to be hidden.
    hidden = wander(rng, times, (_POINTS,), 0.5) - 2.5 * points[..., 2] + rng.normal(0, 0.6, (count, 1, 1))
    doubt = np.minimum(strength, 1) / (1 + np.exp(4 - 2.2 * hidden))
    noise = 0.8 * wander(rng, times, (_POINTS, 3), 0.4)
    noise[..., :2] += 0.5 * rng.standard_normal((*times.shape, _POINTS, 2), dtype=np.float32)
    noise[..., :2] *= (_JITTER * (strength + 4 * doubt))[..., None]
    noise[..., 2] *= _HINT_ERROR * log_uniform(rng, 0.8, 2, (count, 1, 1))
    noise[:, :, _LEADS, 2] += 0.09 * wander(rng, times, (3,), 1.0)
    noise += noise[:, :, _CARRIERS] * _CARRIED
    # Depth hints lean and stretch the whole body.
    noise[..., 2] += (points * rng.normal((0, 0, 0.05), (0.12, 0.22, 0.2), (count, 1, 1, 3))).sum(axis=-1)
    ceiling = 1 - np.minimum(strength, 1) * rng.uniform(0, 0.35, (count, 1, 1))
    return Sighting(noise, (1 - doubt) * ceiling)


def borrowed_sighting(
    rng: np.random.Generator,
    points: Float[np.ndarray, "batch time 65 3"],
    errors: DetectorErrors,
    generic: Sighting,
) -> Sighting:
    """What a real detector made of the most similar pose it was shown, with `generic` errors mixed in."""
    candidates = rng.integers(len(errors.truth), size=1500)
    shown = errors.truth[candidates, :17].reshape(len(candidates), -1)
    likeness = points[:, :, :17].reshape(-1, shown.shape[1]) @ shown.T - np.square(shown).sum(axis=1) / 2
    nearest = candidates[likeness.argmax(axis=1)].reshape(points.shape[:2])
    real, confidence = errors.error[nearest], errors.confidence[nearest]
    error = 0.5 * generic.error
    error[:, :, :BODY_COUNT] += real * rng.uniform(0.5, 1.15, (len(points), 1, 1, 1))
    for hand, wrist in zip(TRACKED_HANDS, landmarks.WRISTS, strict=True):
        # The hand model finds its own way across the image, but takes its depth from the wrist.
        error[:, :, hand] = generic.error[:, :, hand] - generic.error[:, :, wrist, None] * (0.6, 0.6, 1)
        error[:, :, hand, 2] += error[:, :, wrist, None, 2]
    return Sighting(error, np.concatenate([confidence, generic.confidence[:, :, BODY_COUNT:]], axis=-1))


def add_mishaps(
    rng: np.random.Generator,
    seen: Float[np.ndarray, "batch time 65 3"],
    confidence: Float[np.ndarray, "batch time 65"],
    times: Times,
    level: Float[np.ndarray, " batch"],
) -> None:
    """Lose and confuse points, in place. `seen` holds image places and depth hints."""
    count = len(level)

    def sometimes(of_windows: float, of_frames: float = 1.0) -> np.ndarray:
        return (
            (level > 0)[:, None]
            & (rng.random((count, 1)) < of_windows)
            & (rng.random(times.shape) < of_frames)
        )

    swapped = np.nonzero(
        sometimes(0.15) & (wander(rng, times, (), 0.1) > 1.3) & (np.gradient(times, axis=1) < 0.15)
    )
    frames = (swapped[0][:, None], swapped[1][:, None])
    seen[*frames, _LEGS] = seen[*frames, TRACKED_MIRRORED[_LEGS]]
    for hand in TRACKED_HANDS:
        lost = wander(rng, times, (), 0.5) > rng.normal(0.6, 1.2, (count, 1))
        confidence[sometimes(1) & lost, hand] = 0
    confidence[sometimes(0.2), BODY_COUNT:] = 0
    confidence[sometimes(0.08), _FEET[0] :] = 0
    confidence[sometimes(0.04), _LEGS[0] : BODY_COUNT] = 0
    confidence[sometimes(0.3)[..., None] & (rng.random(confidence.shape, dtype=np.float32) < 0.04)] = 0
