"""Giving motions to people of other builds, so that feet meet the floor and partners meet each other."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine_bridge.people.character import bones, dress
from engine_bridge.people.skinning import lowest_points
from engine_bridge.scene import ADULT_HEIGHTS, Actor, Look
from skeletal import contacts, skeleton
from skeletal import rotations as rot
from skeletal.motion import Motion

_SNAP = (0.025, 0.1)
"""A body nearer to the floor than the first is on it; from the second up it keeps its height."""
_HOVERING = 0.15
"""A motion that never comes nearer than this is on a step or in flight, and not just badly levelled."""
_SINKING = 0.08


def stride(motion: Motion, look: Look) -> float:
    """How much longer this person's steps are than the motion's own."""
    return float(skeleton.leg_length(bones(look)) / skeleton.leg_length(motion.offsets))


def sized_for(motion: Motion, look: Look, scale: float) -> Look:
    """The person at the height, within an adult's, at which their `stride` is `scale`."""
    return replace(look, height=float(np.clip(look.height * scale / stride(motion, look), *ADULT_HEIGHTS)))


def perform(motion: Motion, look: Look, scale: float, snap: bool = True) -> Actor:
    """The motion on this person: its path `scale` times as long, and the body as far from the floor.

    With `snap`, a body that is through the floor or just above it is put on it.
    """
    character = dress(look)
    gaps = np.array([contacts.clearance(motion), contacts.sole_points(motion)[..., 1].min(axis=1)]) * scale
    if snap:
        gaps -= gaps.min() * (0 < gaps.min() < _HOVERING)
        gaps = np.where(gaps > _SNAP[1], gaps, np.interp(gaps, _SNAP, (0, _SNAP[1])))
    fitted = replace(motion, offsets=character.offsets, root=motion.root * scale)
    by_body, by_feet = gaps - lowest_points(character, fitted)
    # Longer arms or a fuller seat may sink a little into the floor rather than lift planted feet off it.
    lift = by_body - np.clip(by_body - by_feet, 0, _SINKING) * np.interp(gaps[1], _SNAP, (1, 0))
    return Actor(look, replace(fitted, root=fitted.root + lift[:, None] * rot.Y))


def cast(motions: Sequence[Motion], looks: Sequence[Look]) -> tuple[Actor, ...]:
    """One actor a motion. The first sets the scale and the others' heights follow, so distances keep."""
    scale = stride(motions[0], looks[0])
    looks = [looks[0], *(sized_for(m, look, scale) for m, look in zip(motions[1:], looks[1:], strict=True))]
    return tuple(perform(motion, look, scale) for motion, look in zip(motions, looks, strict=True))
