"""All the people of a scene as one mesh, posed and projected frame by frame."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from numba import njit

from engine_bridge.people.character import Character, dress
from engine_bridge.people.skinning import Transforms, skin, skin_transforms
from engine_bridge.raster.triangles import Points, f32
from engine_bridge.scene import Scene
from skeletal.skeleton import JOINT_COUNT

_NEAR = 0.05


@dataclass(frozen=True, eq=False)
class Pose:
    """The crowd's vertices in one frame."""

    transforms: Transforms
    """Of this frame alone."""
    positions: Float[np.ndarray, "vertices 3"]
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
    camera = scene.camera
    lens = (0, 0, 1) if any(camera.distortion) else (*camera.centre, camera.focal)
    for frame, view in enumerate(camera.camera_from_world().astype(np.float32)):
        now = transforms[frame : frame + 1]
        positions = skin(now, crowd.vertices, crowd.joints, crowd.weights, True)[0]
        pixels = _pinhole(positions, view, *map(f32, lens))
        if any(camera.distortion):
            pixels[:, :2] = camera.to_pixels(np.column_stack([pixels[:, :2], np.ones(len(pixels), f32)]))
        yield Pose(now, positions, pixels)


@njit(cache=True, fastmath=True, error_model="numpy")
def _pinhole(
    positions: Float[np.ndarray, "vertices 3"],
    m: Float[np.ndarray, "3 4"],
    x0: float,
    y0: float,
    focal: float,
) -> Points:
    pixels = np.empty_like(positions)
    for vertex in range(len(positions)):
        x, y, z = positions[vertex, 0], positions[vertex, 1], positions[vertex, 2]
        depth = m[2, 0] * x + m[2, 1] * y + m[2, 2] * z + m[2, 3]
        near = f32(1) / max(depth, f32(_NEAR))
        pixels[vertex, 0] = (m[0, 0] * x + m[0, 1] * y + m[0, 2] * z + m[0, 3]) * near * focal + x0
        pixels[vertex, 1] = (m[1, 0] * x + m[1, 1] * y + m[1, 2] * z + m[1, 3]) * near * focal + y0
        pixels[vertex, 2] = near if depth > f32(_NEAR) else f32(0)
    return pixels
