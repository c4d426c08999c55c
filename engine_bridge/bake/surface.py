"""The light mesh in MakeHuman's A-pose: skin, eyes, a skirt and long hair, each tied to the full template."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse
from scipy.spatial import cKDTree

from engine_bridge.bake import makehuman
from engine_bridge.blender.calls import call
from engine_bridge.people.body import Zone
from skeletal.skeleton import INDEX, JOINT_COUNT

IN_BLENDER = Path(__file__).with_name("in_blender.py")
Vertices = Float[np.ndarray, "vertices 3"]
Faces = Int[np.ndarray, "faces 3"]


@dataclass(frozen=True)
class Surface:
    """A part of the light mesh."""

    vertices: Vertices
    faces: Faces
    follows: sparse.csr_array
    """Each vertex moves with this mix of the template's vertices."""
    weights: Float[np.ndarray, "vertices 54"]
    kinds: Int[np.ndarray, " vertices"]
    """`Zone.SKIN`, `Zone.SKIRT` or `Zone.BOB`."""


def ramp(values: np.ndarray, zero: float, one: float) -> np.ndarray:
    """A smooth step from 0 at `zero` to 1 at `one`."""
    t = np.clip((values - zero) / (one - zero), 0, 1)
    return t * t * (3 - 2 * t)


def neighbour_mean(faces: Faces, count: int) -> sparse.csr_array:
    """The matrix that averages each vertex's neighbours."""
    links = sparse.csr_array(
        (np.ones(faces.size), (faces.ravel(), np.roll(faces, 1, 1).ravel())), (count, count)
    )
    links = links + links.T
    return sparse.diags_array(1 / np.maximum(links.sum(axis=1), 1)) @ links


def light_mesh() -> Surface:
    """All the parts as one mesh."""
    parts = [_skin(), _eye("l"), _eye("r"), _skirt(), _hair()]
    starts = np.cumsum([0] + [len(part.vertices) for part in parts])
    return Surface(
        np.concatenate([part.vertices for part in parts]),
        np.concatenate([part.faces + start for part, start in zip(parts, starts, strict=False)]),
        sparse.vstack([part.follows for part in parts]).tocsr(),
        np.concatenate([part.weights for part in parts]),
        np.concatenate([part.kinds for part in parts]),
    )


def _tied(vertices: Vertices, faces: Faces, group: str, kind: Zone, neighbours: int = 3) -> Surface:
    candidates = np.unique(makehuman.quads(group))
    distances, nearest = cKDTree(makehuman.template()[candidates]).query(vertices, neighbours)
    shares = 1 / (distances + 1e-3) ** 2
    shares /= shares.sum(axis=1, keepdims=True)
    rows = np.repeat(np.arange(len(vertices)), neighbours)
    size = (len(vertices), len(makehuman.template()))
    follows = sparse.csr_array((shares.ravel(), (rows, candidates[nearest].ravel())), size)
    return Surface(vertices, faces, follows, follows @ makehuman.weights(), np.full(len(vertices), kind))


def _skin() -> Surface:
    vertices, faces = makehuman.without_toes()
    x, y, z = np.abs(vertices[:, 0]), vertices[:, 1], vertices[:, 2]
    # The chest and the navel are always under cloth, and the toes inside a shoe.
    hidden = (np.hypot(x - 0.08, y - 0.378) < 0.03) | (np.hypot(x, y - 0.19) < 0.025)
    hidden = (hidden & (z > 0.08)) | ((y < -0.76) & (z > 0.1))
    mean = neighbour_mean(faces, len(vertices))
    for _ in range(12):
        vertices[hidden] = (mean @ vertices)[hidden]
    head, hands, feet = y > 0.6, (x > 0.39) & (z > 0.16), y < -0.75
    budgets = [(head, 1500), (hands, 1400), (feet, 360), (~(head | hands | feet), 3600)]
    vertices, faces = call(IN_BLENDER, "decimated", vertices, faces, budgets)
    return _tied(vertices, faces, "body", Zone.SKIN)


def _helper(group: str, kind: Zone, budget: int) -> Surface:
    vertices = makehuman.template()
    everything = np.ones(len(vertices), dtype=bool)
    vertices, faces = call(IN_BLENDER, "decimated", vertices, makehuman.quads(group), [(everything, budget)])
    return _tied(vertices, faces, group, kind)


def _eye(side: str) -> Surface:
    return _helper(f"helper-{side}-eye", Zone.SKIN, 48)


def _skirt() -> Surface:
    skirt = _helper("helper-skirt", Zone.SKIRT, 1000)
    x, y, _ = skirt.vertices.T
    legs, shins, left = ramp(y, 0.12, -0.1), 0.8 * ramp(y, -0.3, -0.48), ramp(x, -0.1, 0.1)
    skirt.weights[:] = 0
    skirt.weights[:, INDEX["Hips"]] = 1 - legs
    for side, share in (("Left", left), ("Right", 1 - left)):
        skirt.weights[:, INDEX[f"{side}UpLeg"]] = legs * share * (1 - shins)
        skirt.weights[:, INDEX[f"{side}Leg"]] = legs * share * shins
    return skirt


def _hair() -> Surface:
    """A curtain from the crown, over the ears and the nape, down to the shoulder blades."""
    # Height, half width, depth behind the head's axis, and the angle that it reaches on each side.
    rings = np.array(
        [
            (0.825, 0.045, 0.060, 128),
            (0.800, 0.078, 0.096, 126),
            (0.760, 0.093, 0.112, 122),
            (0.715, 0.100, 0.115, 118),
            (0.670, 0.097, 0.113, 114),
            (0.625, 0.094, 0.114, 104),
            (0.590, 0.100, 0.124, 68),
            (0.540, 0.112, 0.142, 52),
            (0.470, 0.112, 0.146, 42),
        ]
    )
    y, width, depth, reach = rings.T[..., None]
    angle = np.radians(reach) * np.linspace(-1, 1, 15)
    grid = np.stack(np.broadcast_arrays(width * np.sin(angle), y, 0.052 - depth * np.cos(angle)), axis=-1)
    index = np.arange(angle.size).reshape(angle.shape)
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    faces = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    hair = _tied(grid.reshape(-1, 3), faces, "body", Zone.BOB, neighbours=60)
    lying = ramp(hair.vertices[:, 1], 0.68, 0.53)[:, None]
    hair.weights[:] = (
        np.eye(JOINT_COUNT)[INDEX["Head"]] * (1 - lying) + np.eye(JOINT_COUNT)[INDEX["Spine3"]] * lying
    )
    return hair
