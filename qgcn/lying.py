"""A lying body rests on its trunk. One misjudged limb must not prop it up in the air."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from qgcn.smoothing import Samples, smooth
from skeletal import kinematics
from skeletal import rotations as rot
from skeletal.blocks import in_blocks
from skeletal.contacts import RADII
from skeletal.motion import Motion
from skeletal.skeleton import INDEX, Pose, both

_TRUNK = [*range(INDEX["Head"] + 1), *both("UpLeg", "Arm")]
_LEGS = both("Leg", "Foot", "ToeBase")
_CHAINS = (("Arm", "ForeArm", "Hand", "HandMiddle2"), ("UpLeg", "Leg", "Foot", "ToeBase"))
_PROPPED_FACE_DOWN, _PROPPED_FACE_UP = 0.0, 0.3
"""Metres that legs may reach below the trunk before they are taken to carry it, as in a push-up."""
_BRIEF = 0.2
"""Seconds. A body that is level for less is falling or turning over."""


def lay_down(motion: Motion) -> tuple[Motion, Samples]:
    """An upright `motion` with no limb below its trunk wherever it lies, and how far that holds."""
    lying = np.clip(2 * smooth(motion.measure(_lies), motion.times, _BRIEF) - 0.8, 0, 1)
    if not lying.any():
        return motion, lying
    rotations = in_blocks(
        lambda some: _limbs_raised(_tipped(motion.take(some), lying[some]), lying[some]), len(motion)
    )
    return replace(motion, rotations=rotations), lying


def _spine(positions: Float[np.ndarray, "frames 54 3"]) -> rot.Vectors:
    return rot.normalize(positions[:, INDEX["Neck"]] - positions[:, 0])


def _lies(motion: Motion) -> Samples:
    world, positions = motion.forward()
    undersides = positions[..., 1] - RADII
    face_down = -2 * rot.rotate(world[:, INDEX["Spine2"]], rot.Z)[:, 1]
    slack = np.interp(face_down, (0, 1), (_PROPPED_FACE_UP, _PROPPED_FACE_DOWN))
    unpropped = (slack - undersides[:, _TRUNK].min(axis=1) + undersides[:, _LEGS].min(axis=1)) / 0.1
    return np.clip(np.minimum(unpropped, (0.75 - np.abs(_spine(positions)[:, 1])) / 0.2), 0, 1)


def _tipped(motion: Motion, lying: Samples) -> Motion:
    """Nothing holds the hips above the shoulders if the legs do not."""
    spine = _spine(motion.positions())
    tipped = spine - (lying * np.minimum(spine[:, 1], 0))[:, None] * rot.Y
    rotations = motion.rotations.copy()
    rotations[:, 0] = rot.multiply(rot.between(spine, tipped), rotations[:, 0])
    return replace(motion, rotations=rotations)


def _limbs_raised(motion: Motion, lying: Samples) -> Pose:
    world, positions = motion.forward()
    undersides = positions[..., 1] - RADII
    floor = lying * undersides[:, _TRUNK].min(axis=1) + (1 - lying) * undersides.min(axis=1)
    rotations = motion.rotations.copy()
    for link in range(3):
        joints, ends = (both(*(chain[link + step] for chain in _CHAINS)) for step in (0, 1))
        bones = positions[:, ends] - positions[:, joints]
        length = np.linalg.norm(bones, axis=-1)
        rise = np.clip(floor[:, None] + RADII[ends] - positions[:, joints, 1], bones[..., 1], length)
        across = np.sqrt(np.maximum(length**2 - rise**2, 1e-12))
        raised = rot.normalize(bones * (1, 0, 1) + 1e-9) * across[..., None]
        swing = rot.between(bones, raised + rise[..., None] * rot.Y)
        world[:, joints] = rot.multiply(swing, world[:, joints])
        rotations[:, joints] = kinematics.to_local(world)[:, joints]
        world, positions = replace(motion, rotations=rotations).forward()
    return rotations
