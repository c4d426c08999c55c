"""Making Blender's data-blocks from arrays. Only the Blender process imports this."""

from typing import Any

import bpy
import numpy as np
from jaxtyping import Float, Int

from skeletal import rotations as rot

Z_UP = rot.about(rot.X, np.pi / 2)
"""From fourA's axes to Blender's: (x, y, z) becomes (x, -z, y)."""
_LINEAR = 1


def clear() -> None:
    """Remove what the last request made, and keep the scene, whose renderer is then still loaded."""
    kinds = (
        "objects",
        "meshes",
        "armatures",
        "actions",
        "materials",
        "images",
        "lights",
        "cameras",
        "worlds",
    )
    bpy.data.batch_remove([block for kind in kinds for block in getattr(bpy.data, kind)])


def add_object(name: str, data: Any) -> Any:
    """An object in the scene, turned by quaternions."""
    item = bpy.data.objects.new(name, data)
    item.rotation_mode = "QUATERNION"
    bpy.context.scene.collection.objects.link(item)
    return item


def wxyz(q: rot.Quaternions) -> rot.Quaternions:
    """In Blender's order."""
    return np.roll(q, 1, axis=-1)


def add_mesh(
    name: str,
    vertices: Float[np.ndarray, "vertices 3"],
    faces: Int[np.ndarray, "faces corners"],
    uv: Float[np.ndarray, "faces corners 2"],
    slots: Int[np.ndarray, " faces"],
    materials: list[Any],
) -> Any:
    """An object with this mesh, given in fourA's axes."""
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(rot.rotate(Z_UP, vertices).tolist(), [], faces.tolist())
    mesh.uv_layers.new().data.foreach_set("uv", uv.astype(np.float32).ravel())
    for material in materials:
        mesh.materials.append(material)
    mesh.polygons.foreach_set("material_index", slots.astype(np.int32))
    return add_object(name, mesh)


def add_image(name: str, pixels: Float[np.ndarray, "height width 3"], linear: bool = False) -> Any:
    """An image whose first row is its bottom."""
    height, width = pixels.shape[:2]
    image = bpy.data.images.new(name, width, height, float_buffer=linear)
    image.pixels.foreach_set(np.dstack([pixels, np.ones((height, width))]).astype(np.float32).ravel())
    return image


def add_material(name: str, texture: Float[np.ndarray, "side side 3"], roughness: float, gloss: float) -> Any:
    """A material with this sRGB texture."""
    material = bpy.data.materials.new(name)
    tree = material.node_tree
    shader, picture = tree.nodes["Principled BSDF"], tree.nodes.new("ShaderNodeTexImage")
    picture.image = add_image(name, texture)
    tree.links.new(picture.outputs["Color"], shader.inputs["Base Color"])
    shader.inputs["Roughness"].default_value = roughness
    shader.inputs["Specular IOR Level"].default_value = gloss
    return material


def animate(item: Any, tracks: dict[str, Float[np.ndarray, "frames n"]]) -> None:
    """Key each property, by its path, at frames 0, 1, 2 and so on."""
    action = bpy.data.actions.new(item.name)
    item.animation_data_create().action = action
    for path, values in tracks.items():
        for index, channel in enumerate(values.T):
            keys = action.fcurve_ensure_for_datablock(item, path, index=index).keyframe_points
            keys.add(len(channel))
            keys.foreach_set("co", np.stack([np.arange(len(channel)), channel], 1).astype(np.float32).ravel())
            keys.foreach_set("interpolation", np.full(len(channel), _LINEAR, np.int32))


def set_timing(count: int, fps: float) -> None:
    """Frames 0 to `count` - 1, at `fps`."""
    scene = bpy.context.scene
    scene.frame_start, scene.frame_end = 0, count - 1
    scene.render.fps = max(1, round(fps))
    scene.render.fps_base = scene.render.fps / fps
