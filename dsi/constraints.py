"""What a rebuilt motion owes to its keys: their stand-ins, joint limits, footing and floor."""

from dataclasses import replace

import numpy as np

from dsi.channels import linear
from skeletal import contacts, limits
from skeletal import rotations as rot
from skeletal.blocks import blocks
from skeletal.motion import Motion, gather
from skeletal.skeleton import both


def settled(moved: Motion, keys: Motion) -> Motion:
    """`moved`, a correction of doubtful `keys`, with their footing and their trusted joints."""
    moved = contacts.match_feet(moved, keys)
    pieces = (_held(moved.take(some), keys.take(some)) for some in blocks(len(keys)))
    return replace(gather(pieces, len(keys)), cuts=moved.cuts)


def _held(moved: Motion, keys: Motion) -> Motion:
    moved, sure = within_limits(moved, keys), keys.confidence == 1
    moved = replace(moved, rotations=np.where(sure[..., None], keys.rotations, moved.rotations))
    moved = above_floor(with_stand_ins(moved, keys), keys)
    return replace(moved, root=np.where(sure[:, :1], keys.root, moved.root))


def with_stand_ins(motion: Motion, keys: Motion) -> Motion:
    """Unknown joints go straight from key to key; so do the hips over unknown legs, to keep them still."""
    unknown = motion.confidence == 0
    unknown[:, 0] |= unknown[:, both("UpLeg")].all(axis=1)
    if not unknown.any():
        return motion
    given = keys.at(motion.times)
    rotations = np.where(unknown[..., None], given.rotations, motion.rotations)
    return replace(motion, rotations=rotations, root=np.where(unknown[:, :1], given.root, motion.root))


def within_limits(motion: Motion, keys: Motion) -> Motion:
    """No joint further beyond its limits than it is in the keys on either side."""
    excess, at_keys = (rot.relative(limits.limit_joints(m.rotations), m.rotations) for m in (motion, keys))
    allowed = linear(keys.times, rot.angle_between(rot.IDENTITY, at_keys), motion.times)
    beyond = np.abs(excess[..., 3]) < np.cos(allowed / 2) - 1e-12
    turns, rotations = rot.to_rotvec(excess[beyond]), motion.rotations.copy()
    turns *= 1 - allowed[beyond, None] / np.linalg.norm(turns, axis=-1, keepdims=True)
    rotations[beyond] = rot.multiply(rotations[beyond], rot.from_rotvec(-turns))
    return replace(motion, rotations=rotations)


def above_floor(motion: Motion, keys: Motion) -> Motion:
    """No deeper in the floor than the keys on either side."""
    floor = linear(keys.times, np.minimum(contacts.clearance(keys), 0), motion.times)
    return replace(
        motion, root=motion.root + np.maximum(floor - contacts.clearance(motion), 0)[:, None] * rot.Y
    )
