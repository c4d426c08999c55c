"""Bake the body from Anny, and copy the CC0 panoramas that come with Blender."""

import numpy as np
from scipy.stats import qmc

from engine_bridge.bake import makehuman, posing, surface, tailoring
from engine_bridge.blender.calls import call
from engine_bridge.people.body import BODY_FILE, FORMAT_VERSION, TRAITS
from engine_bridge.sky import BUNDLED_PHOTOS
from skeletal.files import write_npz
from skeletal.skeleton import JOINT_COUNT

PEOPLE = 1024
COMPONENTS = 24
AVERAGE_HEIGHT = 1.7


def bake_body() -> None:
    """Write `BODY_FILE`."""
    rng = np.random.default_rng(0)
    mesh = surface.light_mesh()
    traits = qmc.Sobol(len(TRAITS), seed=rng).random(PEOPLE)
    shapes = posing.t_posed(mesh, makehuman.adults(traits, rng))
    mean = shapes.mean(axis=0)
    codes, sizes, components = np.linalg.svd((shapes - mean).reshape(PEOPLE, -1), full_matrices=False)
    components = (components[:COMPONENTS] * sizes[:COMPONENTS, None]).reshape(COMPONENTS, -1, 3)
    # One row a point: its mean and then its components.
    points = np.concatenate([mean[None], components]).transpose(1, 0, 2).reshape(len(mean), -1)
    joints = mean[-JOINT_COUNT:] * AVERAGE_HEIGHT

    def places(values: np.ndarray) -> tailoring.Places:
        rest = values[:, 4 + JOINT_COUNT :][:, :3] * AVERAGE_HEIGHT
        return tailoring.Places(values[:, :3], rest, values[:, 3].round())

    values = np.column_stack([mesh.vertices, mesh.kinds, mesh.weights, points[:-JOINT_COUNT]])
    values, faces, zones = tailoring.cut(values, mesh.faces, lambda v: tailoring.hem_lines(places(v), joints))
    weights, vertex_basis = np.split(values[:, 4:], [JOINT_COUNT], axis=1)
    basis = np.concatenate([vertex_basis, points[-JOINT_COUNT:]]).reshape(-1, 1 + COMPONENTS, 3)
    strongest = np.argsort(-weights, axis=1)[:, :4]
    weights = np.take_along_axis(weights, strongest, axis=1)
    arrays = {
        "mean": basis[:, 0].astype(np.float32),
        "components": basis[:, 1:].transpose(1, 0, 2).astype(np.float16),
        "traits": traits.astype(np.float16),
        "codes": codes[:, :COMPONENTS].astype(np.float16),
        "faces": faces.astype(np.uint16),
        "zones": zones.astype(np.uint8),
        "uv": tailoring.unwrap(places(values), faces, zones, joints).astype(np.float16),
        "joints": strongest.astype(np.uint8),
        "weights": (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32),
        "slack": tailoring.slack(places(values), joints).astype(np.float16),
        "hems": tailoring.hems(faces, zones).astype(np.uint16),
    }
    write_npz(BODY_FILE, "body", FORMAT_VERSION, arrays)
    explained = np.square(sizes[:COMPONENTS]).sum() / np.square(sizes).sum()
    print(f"{BODY_FILE}: {len(values)} vertices, {len(faces)} triangles, {explained:.2%} of the variance")


def copy_panoramas() -> None:
    """Put Blender's world HDRIs beside the body."""
    for photo in BUNDLED_PHOTOS:
        photo.write_bytes(call(surface.IN_BLENDER, "panorama", photo.name))


if __name__ == "__main__":
    bake_body()
    copy_panoramas()
