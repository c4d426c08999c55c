"""All the people of a scene as one mesh, posed and projected frame by frame."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from engine_bridge.people.character import Character, dress
from engine_bridge.people.skinning import skin, skin_transforms
from engine_bridge.raster.triangles import Points
from engine_bridge.scene import Scene
from skeletal.skeleton import JOINT_COUNT

_BATCH = 8
_NEAR = 0.05


@dataclass(frozen=True, eq=False)
class Pose:
    """The crowd's vertices in one frame."""

    positions: Float[np.ndarray, "vertices 3"]
    normals: Float[np.ndarray, "vertices 3"]
    pixels: Points
    """x, y, and 1 / depth; that is 0 behind the camera."""


def merge(scene: Scene) -> Character:
    """One mesh, whose joint numbers run on from person to person."""
    people = [dress(actor.look) for actor in scene.actors]
    if len(people) == 1:
        return people[0]
    parts: dict[str, list[np.ndarray]] = {name: [] for name in vars(people[0])}
    for number, person in enumerate(people):
        starts = {"faces": sum(map(len, parts["vertices"])), "materials": sum(map(len, parts["textures"]))}
        starts["joints"] = number * JOINT_COUNT
        for name, array in vars(person).items():
            parts[name].append(array + starts[name] if name in starts else array)
    return Character(**{name: np.concatenate(arrays) for name, arrays in parts.items()})


def poses(scene: Scene, crowd: Character) -> Iterator[Pose]:
    """The `merge`d mesh in each frame."""
    transforms = np.concatenate([skin_transforms(dress(a.look), a.motion) for a in scene.actors], axis=1)
    turns, shifts = np.split(scene.camera.camera_from_world().astype(np.float32), [3], axis=-1)
    for start in range(0, len(scene), _BATCH):
        batch = slice(start, start + _BATCH)
        positions = skin(transforms[batch], crowd.vertices, crowd.joints, crowd.weights, True)
        normals = skin(transforms[batch], crowd.normals, crowd.joints, crowd.weights, False)
        # `Camera.to_camera`, in single precision and one coordinate at a time, which is five times as fast.
        seen = (turns[batch] @ positions.swapaxes(1, 2) + shifts[batch]).swapaxes(1, 2)
        pixels = np.empty_like(positions)
        pixels[..., :2] = scene.camera.to_pixels(seen)
        pixels[..., 2] = (seen[..., 2] > _NEAR) / np.maximum(seen[..., 2], _NEAR)
        yield from map(Pose, positions, normals, pixels)
