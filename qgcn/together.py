"""People who were filmed at once, put into one space."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qgcn.estimate import Estimate
from qgcn.grounding import find_up, ground
from skeletal import landmarks
from skeletal import rotations as rot
from skeletal.keypoints import Keypoints
from skeletal.motion import Motion

_TELLING_HEIGHT = 0.7
"""Metres. From a camera much lower than this, the floor says little about who is nearer."""


def ground_together(estimates: Sequence[Estimate], people: Sequence[Keypoints]) -> list[Motion]:
    """`ground` with one lens, one gravity and one floor. The first person starts above the origin."""
    weights = [len(estimate.motion) for estimate in estimates]
    focal = float(np.average([estimate.focal for estimate in estimates], weights=weights))
    estimates = [
        replace(e, focal=focal, motion=replace(e.motion, root=e.motion.root * (1, 1, focal / e.focal)))
        for e in estimates
    ]
    up = np.average([rot.normalize(find_up(estimate)) for estimate in estimates], axis=0, weights=weights)
    motions = [ground(estimate, keypoints, up) for estimate, keypoints in zip(estimates, people, strict=True)]
    seen = [rot.rotate(rot.between(up, rot.Y), estimate.motion.root) for estimate in estimates]
    # Where each one's own origin is from the camera, frame by frame: it drifts if the camera moves.
    origins = [place - motion.root for place, motion in zip(seen, motions, strict=True)]
    placed = motions[:1]
    for motion, origin, keypoints in zip(motions[1:], origins[1:], people[1:], strict=True):
        first = np.stack([np.interp(motion.times, motions[0].times, axis) for axis in origins[0].T], axis=1)
        on_floor = min(np.median(k.confidence[:, landmarks.ANKLES]) for k in (people[0], keypoints)) > 0.3
        size = _relative_size(np.median(first[:, 1]), np.median(origin[:, 1])) if on_floor else 1.0
        shift = np.median(size * origin - first, axis=0) * (1, 0, 1)
        placed.append(replace(motion, offsets=size * motion.offsets, root=size * motion.root + shift))
    return placed


def _relative_size(first_floor: float, own_floor: float) -> float:
    """A small person nearby looks like a tall one far away, but only one of them stands on the same floor."""
    if first_floor * own_floor <= 0:
        return 1.0
    trust = first_floor * own_floor / (first_floor * own_floor + _TELLING_HEIGHT**2)
    return float(np.clip((first_floor / own_floor) ** trust, 0.6, 1.6))
