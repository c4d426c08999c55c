"""The baked body: adult shapes in the skeleton's T-pose, on a mesh already cut along every hem."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum, auto
from functools import cache
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int

from skeletal import rotations as rot
from skeletal.files import read_npz

BODY_FILE = Path(__file__).parents[1] / "data" / "body.npz"
FORMAT_VERSION = 1
TRAITS = ("gender", "age", "weight", "muscle")
FACE_SPAN = 0.2
"""The face's texture is a square of this many metres, seen from the front, with the eyes at 0.64 of it."""
PLAIN_SKIN = 0.003
"""This near its edges, in metres, that texture shows no feature."""


class Zone(IntEnum):
    """A patch of the mesh that a garment either covers or leaves bare."""

    SKIN = 0
    SCALP = auto()
    NECKLINE = auto()
    TORSO = auto()
    WAIST = auto()
    UPPER_ARM = auto()
    ELBOW = auto()
    FOREARM = auto()
    SEAT = auto()
    THIGH = auto()
    KNEE = auto()
    CALF = auto()
    ANKLE = auto()
    FOOT = auto()
    SOLE = auto()
    # The rest are sheets that hang free of the body.
    SKIRT = auto()
    LONG_SKIRT = auto()
    BOB = auto()
    LONG_HAIR = auto()


@dataclass(frozen=True, eq=False)
class Body:
    """Every shape is one metre tall. Its points are the mesh's vertices and then the 54 joints."""

    mean: Float[np.ndarray, "points 3"]
    components: Float[np.ndarray, "components points 3"]
    traits: Float[np.ndarray, "people 4"]
    """The `TRAITS`, from 0 to 1, of the people whose shapes are known."""
    codes: Float[np.ndarray, "people components"]
    faces: Int[np.ndarray, "faces 3"]
    zones: Int[np.ndarray, " faces"]
    uv: Float[np.ndarray, "faces 3 2"]
    """In metres of cloth."""
    joints: Int[np.ndarray, "vertices 4"]
    weights: Float[np.ndarray, "vertices 4"]
    slack: Float[np.ndarray, " vertices"]
    """How far the loosest garment, or the fullest hair, stands off each vertex, in metres."""
    hems: Int[np.ndarray, "edges 2"]
    """Edges between two zones, as the corner (3 x face + index) at which each of their faces starts them."""

    def nearest(self, traits: tuple[float, ...], among: Sequence[int] = ()) -> int:
        """The number of the known person who is most like `traits`, of all or of those `among`."""
        numbers = np.array(among) if among else np.arange(len(self.traits))
        return int(numbers[np.argmin(np.square(self.traits[numbers] - traits).sum(axis=1))])

    def shape(self, traits: tuple[float, ...], height: float) -> Float[np.ndarray, "points 3"]:
        """The known person nearest to `traits`, `height` metres tall."""
        code = self.codes[self.nearest(traits)]
        return (self.mean + np.einsum("c,cpx->px", code, self.components)) * np.float32(height)


@cache
def load_body() -> Body:
    """The body that ships with fourA."""
    arrays = read_npz(BODY_FILE, "body", FORMAT_VERSION, tuple(item.name for item in fields(Body)))
    return Body(**{k: a.astype(np.float32 if a.dtype.kind == "f" else np.int32) for k, a in arrays.items()})


def vertex_normals(
    vertices: Float[np.ndarray, "vertices 3"], faces: Int[np.ndarray, "faces 3"]
) -> Float[np.ndarray, "vertices 3"]:
    """Unit normals, the mean of the faces' by area."""
    a, b, c = vertices.take(faces.T, axis=0)
    areas = np.cross(b - a, c - a).T.repeat(3, axis=1)
    return rot.normalize(np.stack([np.bincount(faces.ravel(), axis, len(vertices)) for axis in areas], 1))
