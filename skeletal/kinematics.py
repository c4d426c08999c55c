"""Between parent-relative rotations and places in the world, for any tree of joints."""

import numpy as np
from jaxtyping import Float, Int

from skeletal import rotations as rot
from skeletal.skeleton import PARENTS

JointRotations = Float[np.ndarray, "*batch joints 4"]
JointVectors = Float[np.ndarray, "*batch joints 3"]


def forward(
    local: JointRotations,
    offsets: JointVectors,
    root: rot.Vectors,
    parents: Int[np.ndarray, " joints"] = PARENTS,
) -> tuple[JointRotations, JointVectors]:
    """World rotations and positions. Joint 0 is at `root`, and parents come before their children."""
    world = np.empty_like(local)
    positions = np.empty((*local.shape[:-1], 3), dtype=local.dtype)
    world[..., 0, :], positions[..., 0, :] = local[..., 0, :], root
    level = np.flatnonzero(parents == 0)
    while len(level):
        above = world[..., parents[level], :]
        world[..., level, :] = rot.multiply(above, local[..., level, :])
        positions[..., level, :] = positions[..., parents[level], :] + rot.rotate(
            above, offsets[..., level, :]
        )
        level = np.flatnonzero(np.isin(parents, level))
    return world, positions


def to_local(world: JointRotations) -> JointRotations:
    """Parent-relative rotations of the 54 joints from their world rotations."""
    local = rot.relative(world[..., PARENTS, :], world)
    local[..., 0, :] = world[..., 0, :]
    return local
