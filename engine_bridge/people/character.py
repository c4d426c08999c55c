"""Dressing a `Look`: one skinned surface whose garments replace the skin, so that none can show through."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from jaxtyping import Bool, Float, Int

from engine_bridge.people.body import FACE_SPAN, PLAIN_SKIN, Zone, load_body, vertex_normals
from engine_bridge.people.face import face_texture
from engine_bridge.scene import Look
from skeletal.skeleton import JOINT_COUNT, PARENTS, Offsets


@dataclass(frozen=True, eq=False)
class Character:
    """A triangle mesh in the T-pose, standing on the floor."""

    vertices: Float[np.ndarray, "vertices 3"]
    normals: Float[np.ndarray, "vertices 3"]
    joints: Int[np.ndarray, "vertices 4"]
    """The joints that move each vertex, the strongest first."""
    weights: Float[np.ndarray, "vertices 4"]
    solid: Bool[np.ndarray, " vertices"]
    """False on skirts and hanging hair, which have two sides and bear no weight."""
    faces: Int[np.ndarray, "faces 3"]
    uv: Float[np.ndarray, "faces 3 2"]
    """In tiles, from the bottom left."""
    materials: Int[np.ndarray, " faces"]
    textures: Float[np.ndarray, "materials side side 3"]
    """sRGB: the skin, then the garments."""
    rest: Float[np.ndarray, "54 3"]
    """Where the joints are."""

    @property
    def offsets(self) -> Offsets:
        """The bones, as `Motion.offsets`."""
        return _offsets(self.rest)


def _offsets(rest: Float[np.ndarray, "54 3"]) -> Offsets:
    return rest - rest[np.maximum(PARENTS, 0)]


def bones(look: Look) -> Offsets:
    """`dress(look).offsets`, without making the mesh."""
    return _offsets(load_body().shape(look.traits, look.height)[-JOINT_COUNT:].astype(float))


@lru_cache(maxsize=8)
def dress(look: Look) -> Character:
    """The mesh of this person."""
    body = load_body()
    bare, rest = np.split(body.shape(look.traits, look.height), [-JOINT_COUNT])
    normals = vertex_normals(bare, body.faces).astype(np.float32)
    worn = np.where(np.arange(len(Zone)) < Zone.SKIRT, 0, -1)
    for material, garment in enumerate(look.garments, start=1):
        worn[list(garment.zones)] = material
    rows = [(0, 0, FACE_SPAN), *((g.thickness, g.looseness, g.surface.scale) for g in look.garments)]
    thickness, looseness, scale = np.array(rows, np.float32).T

    # Each material has its own copy of a vertex, lifted off the skin by its own amount.
    materials = worn[body.zones]
    copies = (body.faces + len(bare) * materials[:, None]).ravel()
    lift = (thickness[materials, None] + looseness[materials, None] * body.slack[body.faces]).ravel()
    # A rim closes the step at each hem, in the material that stands higher.
    hems = body.hems[(materials[body.hems // 3] >= 0).all(axis=1)]
    hems = hems[materials[hems[:, 0] // 3] != materials[hems[:, 1] // 3]]
    outer, inner = np.where((lift[hems[:, 0]] > lift[_next(hems[:, 1])])[:, None], hems, hems[:, ::-1]).T
    rims = np.stack([_next(outer), outer, _next(inner), _next(outer), _next(inner), inner], axis=1)
    rim_paint = np.stack([_next(outer), outer, outer, _next(outer), outer, _next(outer)], axis=1)
    shown = np.flatnonzero(np.repeat(materials >= 0, 3))
    corners, painted = np.concatenate([shown, rims.ravel()]), np.concatenate([shown, rim_paint.ravel()])

    # As np.unique gives them, but by a table, in a third of the time.
    first = np.full(len(bare) * len(rows), len(corners))
    np.minimum.at(first, copies[corners], np.arange(len(corners)))
    used = first < len(corners)
    origin, faces = corners[first[used]], (np.cumsum(used) - 1)[copies[corners]]
    source = body.faces.ravel()[origin]
    face_materials = materials[painted[::3] // 3]
    uv = body.uv.reshape(-1, 2).take(painted, axis=0).reshape(-1, 3, 2) / scale[face_materials, None, None]
    uv[(face_materials == 0) & (body.zones[painted[::3] // 3] != Zone.SKIN)] = PLAIN_SKIN / FACE_SPAN
    places, normals, joints, weights = (
        array.take(source, axis=0) for array in (bare, normals, body.joints, body.weights)
    )
    return Character(
        vertices=places + normals * lift[origin, None],
        normals=normals,
        joints=joints,
        weights=weights,
        solid=body.zones[origin // 3] < Zone.SKIRT,
        faces=faces.reshape(-1, 3).astype(np.int32),
        uv=uv,
        materials=face_materials.astype(np.int32),
        textures=np.stack([face_texture(look), *(garment.surface.texture() for garment in look.garments)]),
        rest=rest.astype(float),
    )


def _next(corners: Int[np.ndarray, " corners"]) -> Int[np.ndarray, " corners"]:
    return corners - corners % 3 + (corners + 1) % 3
