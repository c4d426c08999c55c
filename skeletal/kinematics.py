"""Between parent-relative rotations and places in the world, for any tree of joints."""

from functools import lru_cache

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
    steps = levels(tuple(parents.tolist()))
    world = local.copy()
    for level in steps:
        world[..., level, :] = rot.multiply(world.take(parents[level], -2), local.take(level, -2))
    # All bones are turned in one call, since on short clips the calls cost more than the sums.
    positions = rot.rotate(world.take(parents, -2), offsets).astype(local.dtype, order="C", copy=False)
    positions[..., 0, :] = root
    for level in steps:
        positions[..., level, :] = positions.take(level, -2) + positions.take(parents[level], -2)
    return world, positions


@lru_cache(maxsize=8)
def levels(parents: tuple[int, ...]) -> list[Int[np.ndarray, " joints"]]:
    """The joints one step from the root, then two, and so on."""
    depths = np.zeros(len(parents), int)
    for joint, parent in enumerate(parents[1:], start=1):
        depths[joint] = depths[parent] + 1
    return [np.flatnonzero(depths == depth) for depth in range(1, depths.max() + 1)]


def to_local(world: JointRotations) -> JointRotations:
    """Parent-relative rotations of the 54 joints from their world rotations."""
    local = rot.relative(world[..., PARENTS, :], world)
    local[..., 0, :] = world[..., 0, :]
    return local
