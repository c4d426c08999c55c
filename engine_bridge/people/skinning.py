"""Linear blend skinning, as Blender and glTF do it."""

import numpy as np
from jaxtyping import Float, Int
from numba import njit

from engine_bridge.people.character import Character
from skeletal import rotations as rot
from skeletal.motion import Motion
from skeletal.skeleton import both

Transforms = Float[np.ndarray, "frames joints 3 4"]

_BATCH = 32


def skin_transforms(character: Character, motion: Motion) -> Transforms:
    """For each joint, the map from the T-pose to the world."""
    world, positions = motion.forward()
    shift = positions - rot.rotate(world, character.rest)
    return np.concatenate([rot.to_matrix(world), shift[..., None]], axis=-1).astype(np.float32)


@njit(cache=True, fastmath=True, error_model="numpy")
def skin(
    transforms: Transforms,
    vectors: Float[np.ndarray, "vertices 3"],
    joints: Int[np.ndarray, "vertices 4"],
    weights: Float[np.ndarray, "vertices 4"],
    are_points: bool,
) -> Float[np.ndarray, "frames vertices 3"]:
    """Points, or directions, in each pose."""
    posed = np.empty((len(transforms), len(vectors), 3), np.float32)
    w = np.float32(are_points)
    for frame in range(len(transforms)):
        m = transforms[frame]
        for vertex in range(len(vectors)):
            x, y, z = vectors[vertex, 0], vectors[vertex, 1], vectors[vertex, 2]
            a = b = c = np.float32(0)
            for slot in range(4):
                weight, j = weights[vertex, slot], np.uint32(joints[vertex, slot])
                if weight == 0:
                    break
                a += weight * (m[j, 0, 0] * x + m[j, 0, 1] * y + m[j, 0, 2] * z + m[j, 0, 3] * w)
                b += weight * (m[j, 1, 0] * x + m[j, 1, 1] * y + m[j, 1, 2] * z + m[j, 1, 3] * w)
                c += weight * (m[j, 2, 0] * x + m[j, 2, 1] * y + m[j, 2, 2] * z + m[j, 2, 3] * w)
            posed[frame, vertex, 0], posed[frame, vertex, 1], posed[frame, vertex, 2] = a, b, c
    return posed


def lowest_points(character: Character, motion: Motion) -> Float[np.ndarray, "2 frames"]:
    """The height of the lowest part of the whole body, and of the shoes."""
    transforms, shoes = (
        skin_transforms(character, motion),
        np.isin(character.joints[:, 0], both("Foot", "ToeBase")),
    )
    order = np.concatenate([np.flatnonzero(shoes), np.flatnonzero(character.solid & ~shoes)])
    mesh = character.vertices[order], character.joints[order], character.weights[order]
    parts = []
    for start in range(0, len(motion), _BATCH):
        heights = skin(transforms[start : start + _BATCH], *mesh, True)[..., 1]
        parts.append([heights.min(axis=1), heights[:, : shoes.sum()].min(axis=1)])
    return np.concatenate(parts, axis=1)
