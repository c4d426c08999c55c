"""Rotations and forward kinematics on tensors, for batches that are made on the GPU."""

import roma
import torch
from jaxtyping import Float
from torch import Tensor

from skeletal import kinematics, landmarks
from skeletal.skeleton import PARENTS

Quaternions = Float[Tensor, "*batch 4"]
Vectors = Float[Tensor, "*batch 3"]
Windows = Float[Tensor, "batch time 54 4"]


def rotate(q: Quaternions, v: Vectors) -> Vectors:
    """Apply `q` to `v`, in a third of the operations of `roma.quat_action`."""
    axis, v = torch.broadcast_tensors(q[..., :3], v)
    twice = 2 * torch.linalg.cross(axis, v)
    return v.addcmul(q[..., 3:], twice) + torch.linalg.cross(axis, twice)


def turned(q: Quaternions, rotvec: Vectors) -> Quaternions:
    """`q` after a turn in its own frame."""
    return roma.quat_product(q, roma.rotvec_to_unitquat(rotvec))


def forward(
    poses: Windows, offsets: Float[Tensor, "batch 1 54 3"]
) -> tuple[Windows, Float[Tensor, "batch time 54 3"]]:
    """World rotations, and places from the root."""
    world = poses.clone()
    places = torch.zeros_like(poses[..., :3])
    for level in kinematics.levels(tuple(PARENTS.tolist())):
        joints, parents = (torch.as_tensor(index, device=poses.device) for index in (level, PARENTS[level]))
        above = world[:, :, parents]
        world[:, :, joints] = roma.quat_product(above, poses[:, :, joints])
        places[:, :, joints] = places[:, :, parents] + rotate(above, offsets[:, :, joints])
    return world, places


def locate(
    world: Windows, places: Float[Tensor, "batch time 54 3"], offsets: Float[Tensor, "batch 1 65 3"]
) -> Float[Tensor, "batch time 65 3"]:
    """The tracked points, each at its offset from the joint that carries it."""
    return places[:, :, landmarks.JOINTS] + rotate(world[:, :, landmarks.JOINTS], offsets)
