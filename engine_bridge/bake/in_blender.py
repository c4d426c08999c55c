"""The parts of baking that run in Blender's Python, through `calls.call`."""

from pathlib import Path

import bpy
import numpy as np
from jaxtyping import Bool, Float, Int


def decimated(
    vertices: Float[np.ndarray, "vertices 3"],
    polygons: Int[np.ndarray, "polygons corners"],
    budgets: list[tuple[Bool[np.ndarray, " vertices"], int]],
) -> tuple[Float[np.ndarray, "kept 3"], Int[np.ndarray, "faces 3"]]:
    """Triangles, with each of the regions in `budgets` reduced to about its number of them."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    mesh = bpy.data.meshes.new("part")
    mesh.from_pydata(vertices.tolist(), [], polygons.tolist())
    part = bpy.data.objects.new("part", mesh)
    bpy.context.collection.objects.link(part)
    bpy.context.view_layer.objects.active = part
    for region, budget in budgets:
        inside = region[[np.square(vertices - vertex.co).sum(axis=1).argmin() for vertex in mesh.vertices]]
        for item in (*mesh.vertices, *mesh.edges, *mesh.polygons):
            item.select = bool(inside[list(getattr(item, "vertices", [item.index]))].all())
        count = sum(len(polygon.vertices) - 2 for polygon in mesh.polygons if polygon.select)
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.mesh.decimate(ratio=budget / count, use_symmetry=True, symmetry_axis="X")
        bpy.ops.object.mode_set(mode="OBJECT")
    mesh.calc_loop_triangles()
    used, faces = np.unique([triangle.vertices[:] for triangle in mesh.loop_triangles], return_inverse=True)
    return np.array([vertex.co for vertex in mesh.vertices])[used], faces.reshape(-1, 3)


def panorama(name: str) -> bytes:
    """One of Blender's world HDRIs."""
    return Path(bpy.utils.system_resource("DATAFILES"), "studiolights", "world", name).read_bytes()
