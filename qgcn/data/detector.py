"""An imitation of 2D detectors: their definitions, noise, blind spots and mistakes."""

from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from qgcn.data.dice import Dice, Times
from skeletal import landmarks
from skeletal.detector_errors import DetectorErrors
from skeletal.landmarks import BODY_COUNT, TRACKED_HANDS, TRACKED_MIRRORED

Points = Float[Tensor, "batch time 65 3"]
Confidence = Float[Tensor, "batch time 65"]
Levels = Float[Tensor, " batch"]
"""How badly each window's detector errs: 0 is exact and 1 typical."""

_POINTS = len(landmarks.TRACKED)
_LEGS, _FEET = slice(13, BODY_COUNT), slice(17, None)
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
_CANDIDATES, _NEIGHBOURS = 2000, 12


class Sighting(NamedTuple):
    """How a detector's answer differs from the truth."""

    error: Points
    """Metres in the view frame: across the image, and of the depth hint."""
    confidence: Confidence


def vary_definitions(dice: Dice, level: Levels) -> Float[Tensor, "batch 1 65 3"]:
    """Where on the body each window's detector puts the points."""
    moved = dice.normal((len(level), 1, _POINTS, 3)) * dice.constant(_DEFINITION[:, None])
    symmetric = 0.65 * moved + moved[:, :, TRACKED_MIRRORED] * dice.constant((-0.55, 0.55, 0.55))
    return dice.constant(landmarks.OFFSETS) + symmetric * level.clamp_max(1)[:, None, None, None]


def generic_sighting(dice: Dice, points: Points, times: Times, level: Levels) -> Sighting:
    """Errors of the kinds that all detectors make on `points`, given from the hips."""
    one, strength = (len(level), 1, 1), level[:, None, None]
    # Points on the far side of the body are the likeliest to be hidden.
    hidden = dice.wander(times, (_POINTS,), 0.5) - 2.5 * points[..., 2] + 0.6 * dice.normal(one)
    doubt = strength.clamp_max(1) * (2.2 * hidden - 4).sigmoid()
    noise = 0.8 * dice.wander(times, (_POINTS, 3), 0.4)
    noise[..., :2] += 0.5 * dice.normal((*times.shape, _POINTS, 2))
    noise[..., :2] *= (dice.constant(_JITTER) * (strength + 4 * doubt))[..., None]
    noise[..., 2] *= dice.constant(_HINT_ERROR) * dice.log_uniform(0.8, 2, one)
    noise[:, :, _LEADS, 2] += 0.09 * dice.wander(times, (3,), 1.0)
    noise += noise[:, :, _CARRIERS] * dice.constant(_CARRIED)
    # Depth hints lean and stretch the whole body.
    lean = dice.constant((0, 0, 0.05)) + dice.constant((0.12, 0.22, 0.2)) * dice.normal((*one, 3))
    noise[..., 2] += (points * lean).sum(-1)
    ceiling = 1 - strength.clamp_max(1) * dice.uniform(0, 0.35, one)
    return Sighting(noise, (1 - doubt) * ceiling)


def borrowed_sighting(dice: Dice, points: Points, errors: DetectorErrors, generic: Sighting) -> Sighting:
    """What a real detector made of the most similar poses it was shown, with `generic` errors mixed in.

    Their mean is kept and their scatter is mixed anew, or a long run would learn each error by heart.
    """
    candidates = dice.normal((len(errors.truth),)).argsort()[:_CANDIDATES].cpu().numpy()
    shown, made, claimed = (
        dice.constant(array[candidates]) for array in (errors.truth[:, :17], errors.error, errors.confidence)
    )
    likeness = points[:, :, :17].flatten(2) @ shown.flatten(1).T - shown.square().sum((1, 2)) / 2
    nearest = likeness.topk(min(_NEIGHBOURS, len(candidates))).indices
    # A window keeps each candidate's weight, so errors last as long as the pose does. One usually dominates.
    weights = dice.normal((len(points), _CANDIDATES)).gather(1, nearest.flatten(1)).view(nearest.shape) ** 3
    weights = torch.nn.functional.normalize(weights, dim=-1)[..., None]
    shares = weights + (1 - weights.sum(2, keepdim=True)) / nearest.shape[-1]
    real, confidence = (made[nearest] * shares[..., None]).sum(2), (claimed[nearest] * weights**2).sum(2)
    error = 0.5 * generic.error
    error[:, :, :BODY_COUNT] += real * dice.uniform(0.5, 1.15, (len(points), 1, 1, 1))
    # The hand model finds its own way across the image, but takes its depth from the wrist.
    freedom = dice.constant((0.6, 0.6, 1))
    for hand, wrist in zip(TRACKED_HANDS, landmarks.WRISTS, strict=True):
        error[:, :, hand] = generic.error[:, :, hand] - generic.error[:, :, wrist, None] * freedom
        error[:, :, hand, 2] += error[:, :, wrist, None, 2]
    return Sighting(error, torch.cat([confidence, generic.confidence[:, :, BODY_COUNT:]], -1))


def add_mishaps(dice: Dice, seen: Points, confidence: Confidence, times: Times, level: Levels) -> None:
    """Lose and confuse points, in place. `seen` holds image places and depth hints."""
    one = (len(level), 1, 1)

    def sometimes(share: float) -> Tensor:
        return (level > 0).view(one) & dice.chance(share, one)

    dense = torch.gradient(times, dim=1)[0][..., None] < 0.15
    swapped = sometimes(0.15) & (dice.wander(times, (1,), 0.1) > 1.3) & dense
    seen[:, :, _LEGS] = torch.where(
        swapped[..., None], seen[:, :, TRACKED_MIRRORED[_LEGS]], seen[:, :, _LEGS]
    )
    for hand in TRACKED_HANDS:
        lost = dice.wander(times, (1,), 0.5) > 0.6 + 1.2 * dice.normal(one)
        confidence[:, :, hand] *= ~(sometimes(1) & lost)
    for points, share in ((slice(BODY_COUNT, None), 0.2), (_FEET, 0.08), (_LEGS, 0.04)):
        confidence[:, :, points] *= ~sometimes(share)
    confidence *= ~(sometimes(0.3) & dice.chance(0.04, confidence.shape))
