"""From 2D keypoints to motion in the world."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from torch import nn

from qgcn import visibility
from qgcn.config import Device
from qgcn.estimate import Estimate, estimate
from qgcn.refinement import refine
from qgcn.together import ground_together
from qgcn.weights import load_network
from skeletal.errors import InputError
from skeletal.keypoints import Keypoints
from skeletal.motion import Motion, concatenate


def lift(keypoints: Keypoints, lifter: Path | str | None = None, device: Device = "auto") -> Motion:
    """A pose for each frame that shows the person: upright, on the floor and within a body's limits.

    `lifter` is a training run or a weights file; by default the shipped network.
    """
    return concatenate([motions[0] for motions in lift_visits([keypoints], lifter, device)])


def lift_visits(
    people: Sequence[Keypoints], lifter: Path | str | None = None, device: Device = "auto"
) -> list[list[Motion]]:
    """`lift` for people tracked in the same frames: for each visit, those who are in it, in one space."""
    if not any(person.found.any() for person in people):
        raise InputError("nobody was found in it")
    network = load_network(None if lifter is None else Path(lifter), device)
    count, visit = len(people[0]), people[0].visit
    starts = [0] if visit is None else np.flatnonzero(np.diff(visit, prepend=-1))
    visits = []
    for span in (slice(*ends) for ends in pairwise([*starts, count])):
        during = [person.take(span) for person in people]
        if present := [p if p.found.all() else p.take(p.found) for p in during if p.found.any()]:
            motions = ground_together([lift_in_view(network, person) for person in present], present)
            visits.append([motion.astype(np.float32) for motion in motions])  # they are no more exact
    return visits


def lift_in_view(network: nn.Module, keypoints: Keypoints) -> Estimate:
    """The poses as the camera saw them, for `keypoints` that show the person in every frame."""
    refined = refine(estimate(network, keypoints), keypoints)
    motion = visibility.relax_unseen_hands(visibility.rate_joints(refined.motion, keypoints), keypoints)
    return replace(refined, motion=motion)
