"""What the bake reads from Anny: the MakeHuman mesh, its joints, its weights and its adult shapes."""

import json
from functools import cache
from pathlib import Path

import anny
import numpy as np
import torch
from anny.utils.obj_utils import load_obj_file
from jaxtyping import Float, Int

from skeletal import skeleton

_DATA = Path(anny.__file__).parent / "data"
_BELLY = "stomach-pregnant-incr"
_TRUNK_CUBES = {
    "Hips": "pelvis",
    "Spine": "spine-4",
    "Spine1": "spine-3",
    "Spine2": "spine-2",
    "Spine3": "spine-1",
    "Neck": "neck",
    "Neck1": "neck",
    "Head": "head",
}
_LIMB_CUBES = {
    "Shoulder": "clavicle",
    "Arm": "shoulder",
    "ForeArm": "elbow",
    "Hand": "hand",
    "UpLeg": "upper-leg",
    "Leg": "knee",
    "Foot": "ankle",
    "ToeBase": "foot-1",
}
# MakeHuman's bones by how their names start. All the others are in the face.
_BONES = {
    "Hips": ("root", "spine05", "pelvis"),
    "Spine": ("spine04",),
    "Spine1": ("spine03",),
    "Spine2": ("spine02",),
    "Spine3": ("spine01", "breast"),
    "Neck": ("neck01",),
    "Neck1": ("neck02", "neck03"),
    "Shoulder": ("clavicle", "shoulder"),
    "Arm": ("upperarm",),
    "ForeArm": ("lowerarm",),
    "Hand": ("wrist", "metacarpal"),
    "UpLeg": ("upperleg",),
    "Leg": ("lowerleg",),
    "Foot": ("foot",),
    "ToeBase": ("toe",),
}
for _number, _finger in enumerate(skeleton.FINGER_NAMES, start=1):
    for _bone in (1, 2, 3):
        _LIMB_CUBES[f"Hand{_finger}{_bone}"] = f"finger-{_number}-{_bone}"
        _BONES[f"Hand{_finger}{_bone}"] = (f"finger{_number}-{_bone}",)


@cache
def _base() -> tuple[np.ndarray, dict[str, np.ndarray]]:
    vertices, _, groups = load_obj_file(str(_DATA / "mpfb2/3dobjs/base.obj"), dtype=torch.float64)
    return vertices.numpy() / 10, {
        name: group["face_vertex_indices"].numpy() for name, group in groups.items()
    }


def template() -> Float[np.ndarray, "base 3"]:
    """MakeHuman's neutral figure in its A-pose, in metres, Y up, with its helper meshes and joint cubes."""
    return _base()[0]


def quads(group: str) -> Int[np.ndarray, "quads 4"]:
    """The faces of one part of the template."""
    return _base()[1][group]


def without_toes() -> tuple[Float[np.ndarray, "vertices 3"], Int[np.ndarray, "faces 3"]]:
    """Anny's copy of the template's skin with feet that can pass for shoes."""
    vertices, _, groups = load_obj_file(str(_DATA / "topology/notoes.obj"), dtype=torch.float64)
    polygons = [polygon for group in groups.values() for polygon in group["face_vertex_indices"]]
    return vertices.numpy(), np.array([(p[0], p[i - 1], p[i]) for p in polygons for i in range(2, len(p))])


def cube(shapes: Float[np.ndarray, "*batch base 3"], name: str) -> Float[np.ndarray, "*batch 3"]:
    """The place of a MakeHuman joint."""
    return shapes[..., np.unique(quads(f"joint-{name}")), :].mean(axis=-2)


def joints_and_tips(
    shape: Float[np.ndarray, "base 3"],
) -> tuple[Float[np.ndarray, "54 3"], dict[int, np.ndarray]]:
    """The 54 joints, and the ends of the fingers by their last joints."""
    cubes, tips = dict(_TRUNK_CUBES), {}
    for side in skeleton.SIDES:
        cubes |= {side + name: f"{side[0].lower()}-{place}" for name, place in _LIMB_CUBES.items()}
        for number, finger in enumerate(skeleton.FINGER_NAMES, start=1):
            tips[skeleton.INDEX[f"{side}Hand{finger}3"]] = cube(shape, f"{side[0].lower()}-finger-{number}-4")
    joints = np.array([cube(shape, cubes[name]) for name in skeleton.NAMES])
    neck = skeleton.INDEX["Neck1"]
    joints[neck] = (joints[neck - 1] + joints[neck + 1]) / 2
    return joints, tips


def weights() -> Float[np.ndarray, "base 54"]:
    """MakeHuman's skin weights, gathered onto the 54 joints."""
    result = np.zeros((len(template()), skeleton.JOINT_COUNT))
    bones = json.loads((_DATA / "mpfb2/rigs/standard/weights.default.json").read_text())["weights"]
    for bone, pairs in bones.items():
        name = next((name for name, starts in _BONES.items() if bone.startswith(starts)), "Head")
        if name not in skeleton.INDEX:
            name = ("Left" if bone.endswith(".L") else "Right") + name
        for vertex, weight in pairs:
            result[vertex, skeleton.INDEX[name]] += weight
    return result / np.maximum(result.sum(axis=1, keepdims=True), 1e-9)


def adults(
    traits: Float[np.ndarray, "people 4"], rng: np.random.Generator
) -> Float[np.ndarray, "people base 3"]:
    """Shapes with these `TRAITS`, and random ancestry and proportions."""
    model = anny.Anny(
        "makehuman",
        "anny-full",
        [_BELLY],
        phenotypes="all",
        extrapolate_phenotypes=True,
        skinning_method="lbs",
    )
    shapes = []
    for batch in np.array_split(traits, max(1, len(traits) // 32)):
        gender, age, weight, muscle = batch.T
        # Anny's ages run from a baby at 0, through a young adult at 2/3, to an old one at 1.
        values = {"gender": gender, "age": (2 + age) / 3}
        # Anny's heaviest is only plump, so the top of the scale goes beyond it, as fat and not as muscle.
        values["weight"] = np.interp(weight, (0, 0.4, 0.75, 1), (0.2, 0.55, 1.0, 1.8))
        values["muscle"] = muscle * np.interp(weight, (0.55, 0.9), (0.95, 0.4))
        belly = {_BELLY: torch.as_tensor(np.interp(weight, (0.55, 1), (0, 0.55)) * (1 - 0.6 * gender))}
        values |= {name: rng.uniform(0.3, 0.65, len(batch)) for name in ("height", "proportions", "cupsize")}
        values |= zip(("african", "asian", "caucasian"), rng.dirichlet([0.5] * 3, len(batch)).T, strict=True)
        rest = model(
            phenotype_kwargs={k: torch.as_tensor(v) for k, v in values.items()}, local_changes_kwargs=belly
        )
        shapes.append(
            rest["rest_vertices"].float().numpy()[..., [0, 2, 1]] * np.array([1, 1, -1], np.float32)
        )
    return np.concatenate(shapes)
