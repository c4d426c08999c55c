"""From one person's 2D keypoints to their motion in the world."""

from dataclasses import replace
from pathlib import Path

from torch import nn

from qgcn import visibility
from qgcn.config import Device
from qgcn.estimate import Estimate, estimate
from qgcn.grounding import ground
from qgcn.refinement import refine
from qgcn.weights import load_network
from skeletal.errors import InputError
from skeletal.keypoints import Keypoints
from skeletal.motion import Motion


def lift(keypoints: Keypoints, lifter: Path | str | None = None, device: Device = "auto") -> Motion:
    """A pose for each frame that shows the person: upright, on the floor and within a body's limits.

    `lifter` is a training run or a weights file; by default the shipped network.
    """
    if not keypoints.found.any():
        raise InputError("nobody was found in it")
    keypoints = keypoints.take(keypoints.found)
    network = load_network(None if lifter is None else Path(lifter), device)
    return ground(lift_in_view(network, keypoints), keypoints)


def lift_in_view(network: nn.Module, keypoints: Keypoints) -> Estimate:
    """The poses as the camera saw them, for `keypoints` that show the person in every frame."""
    refined = refine(estimate(network, keypoints), keypoints)
    motion = visibility.relax_unseen_hands(visibility.rate_joints(refined.motion, keypoints), keypoints)
    return replace(refined, motion=motion)
