"""A pose as the network sees it: where the bones point, seen from the way the hips face.

Joint positions are linear in these directions, and they mean the same on any body.
"""

import numpy as np
from jaxtyping import Float

from skeletal import limits, skeleton
from skeletal import rotations as rot
from skeletal.motion import Motion
from skeletal.skeleton import INDEX, PARENTS, REST_OFFSETS, both

States = Float[np.ndarray, "*batch 76"]
"""The x, then y, then z of 24 pointers and of the root in leg lengths; last, the heading in radians."""

_TRUNK = {"Hips": "YX", "Spine1": "Y", "Spine2": "YX", "Neck": "Y", "Head": "ZY"}
_LIMBS = {"Shoulder": "X", "Arm": "X", "ForeArm": "X", "Hand": "X", "UpLeg": "Y", "Leg": "Y", "Foot": "ZY"}
_POINTERS = sorted(
    [(INDEX[name], axis) for name, axes in _TRUNK.items() for axis in axes]
    + [(joint, axis) for name, axes in _LIMBS.items() for joint in both(name) for axis in axes],
    key=lambda pointer: pointer[0],
)
JOINTS = np.array([joint for joint, _ in _POINTERS])
AXES = np.array([getattr(rot, axis) for _, axis in _POINTERS])
"""Each pointer is this axis of its joint."""
POINTERS = len(_POINTERS)
SIZE = 3 * (POINTERS + 1) + 1
ROOT_X, ROOT_Y, ROOT_Z = (POINTERS + axis * (POINTERS + 1) for axis in range(3))
HEADING = SIZE - 1

PARTS = [[0], *([hinge.upper, hinge.joint] for hinge in limits.ELBOWS + limits.KNEES)]
"""The joints whose confidence speaks for the trunk, each arm and each leg."""
_PART_STARTS = [0, *both("Shoulder", "UpLeg")]
PART_OF = np.append(np.tile([*(np.searchsorted(_PART_STARTS, JOINTS, side="right") - 1), 0], 3), 0)
"""The part that each number of a state belongs to."""
_TRAVEL = np.isin(np.arange(SIZE), [ROOT_X, ROOT_Z, HEADING])
GROUPS = np.equal.outer(range(len(PARTS) + 1), np.where(_TRAVEL, len(PARTS), PART_OF)).astype(np.float32)
"""Masks of the numbers that tend to move alike: each part, and last the way across the floor."""

_TWINS = [_POINTERS.index((skeleton.MIRRORED[joint], axis)) for joint, axis in _POINTERS] + [POINTERS]
_MIRROR_ORDER = np.append(np.arange(SIZE - 1).reshape(3, -1)[:, _TWINS], HEADING)
_MIRROR_SIGNS = np.append(np.outer((-1, 1, 1), [*(1 - 2 * AXES[:, 0]), 1]), -1).astype(np.float32)
MIRRORED_PARTS = [0, 2, 1, 4, 3]
MIRRORED_SOLES = [1, 0, 3, 2]

_STRAIGHT_LIMB = 0.3


def _levers() -> Float[np.ndarray, "pointers 54"]:
    levers = np.zeros((POINTERS, skeleton.JOINT_COUNT), dtype=np.float32)
    for joint in skeleton.BODY[1:]:
        carrier = PARENTS[joint]
        while carrier not in JOINTS:
            carrier = PARENTS[carrier]
        levers[:, joint] = levers[:, PARENTS[joint]] + (carrier == JOINTS) * (AXES @ REST_OFFSETS[joint])
    return levers


LEVERS = _levers()
"""The matrix from pointers to the body joints' positions about the root, in metres on the rest skeleton."""
_TO_ANKLES = np.pad(LEVERS[:, both("Foot")] / float(skeleton.leg_length(REST_OFFSETS)), ((0, 1), (0, 0)))


def ankles(states: States) -> Float[np.ndarray, "*batch 3 2"]:
    """The x, y and z of both ankles in the world, in leg lengths."""
    x, y, z = (states[..., end - POINTERS : end + 1] @ _TO_ANKLES for end in (ROOT_X, ROOT_Y, ROOT_Z))
    cos, sin = np.cos(states[..., [HEADING]]), np.sin(states[..., [HEADING]])
    turned = np.stack([cos * x + sin * z, y, cos * z - sin * x], axis=-2)
    return turned + states[..., [ROOT_X, ROOT_Y, ROOT_Z], None]


def to_states(motion: Motion) -> States:
    """The state of each frame."""
    states = motion.measure(_wrapped_states)
    states[:, HEADING] = np.unwrap(states[:, HEADING])
    return states


def _wrapped_states(motion: Motion) -> States:
    world = motion.forward()[0]
    heading = rot.twist_angle(world[:, 0], rot.Y)
    pointers = rot.rotate(rot.about(rot.Y, -heading)[:, None], rot.rotate(world[:, JOINTS], AXES))
    root = motion.root[:, None] / skeleton.leg_length(motion.offsets)
    vectors = np.concatenate([pointers, root], axis=1).swapaxes(1, 2).reshape(len(motion), -1)
    return np.column_stack([vectors, heading])


def mirror(states: States) -> States:
    """The states of the mirrored motion."""
    return states[..., _MIRROR_ORDER] * _MIRROR_SIGNS


def part_confidence(motion: Motion) -> Float[np.ndarray, "frames 5"]:
    """How sure each of `PARTS` is."""
    return np.column_stack([motion.confidence[:, joints].mean(axis=1) for joints in PARTS])


def pose_like(states: States, guess: Motion) -> tuple[skeleton.Pose, Float[np.ndarray, "frames 3"]]:
    """The rotations and root that have these states.

    What directions leave open, such as twist and fingers, comes from `guess`, and so do its unknown joints.
    """
    vectors = states[:, :-1].reshape(len(states), 3, -1).swapaxes(1, 2)
    targets = rot.rotate(rot.about(rot.Y, states[:, HEADING])[:, None], vectors[:, :-1])
    local, world = guess.rotations.copy(), {-1: rot.IDENTITY}
    hinges, known = {hinge.upper: hinge for hinge in limits.ELBOWS + limits.KNEES}, guess.known
    for joint in skeleton.BODY:
        above = world[PARENTS[joint]]
        if known[joint] and len(own := np.flatnonzero(joint == JOINTS)):
            wanted = rot.rotate(rot.inverse(above)[..., None, :], targets[:, own])
            if len(own) == 2:
                local[:, joint] = rot.aim(*AXES[own], *wanted.swapaxes(0, 1))
            else:
                swing = rot.between(rot.rotate(local[:, joint], AXES[own[0]]), wanted[:, 0])
                local[:, joint] = rot.multiply(swing, local[:, joint])
            if joint in hinges and known[joint + 1]:
                lower = rot.rotate(rot.inverse(above), rot.normalize(targets[:, own[0] + 1]))
                _roll_to_bend(local, hinges[joint], AXES[own[0]], lower)
        world[joint] = rot.multiply(above, local[:, joint])
    return local, vectors[:, -1] * skeleton.leg_length(guess.offsets)


def _roll_to_bend(pose: skeleton.Pose, hinge: limits.Hinge, axis: rot.Vectors, lower: rot.Vectors) -> None:
    """Roll the upper bone, in place, so that the hinge alone can point the lower bone along `lower`."""
    # A nearly straight limb says little about its roll, so both sides lean towards plain flexion.
    bend = rot.rotate(pose[:, hinge.joint], axis) * (axis @ hinge.axis) + _STRAIGHT_LIMB * hinge.flexion
    for _ in range(2):
        seen = rot.rotate(rot.inverse(pose[:, hinge.upper]), lower) * (axis @ hinge.axis)
        roll = rot.aim(axis, bend, axis, seen + _STRAIGHT_LIMB * hinge.flexion)
        pose[:, hinge.upper] = rot.multiply(pose[:, hinge.upper], roll)
