"""The Blender process of `fbx.encode`, which gives it the arguments of `convert`."""

import os
import sys

import bpy

from engine_bridge.blender.blocks import set_timing


def convert(source: str, result: str, take: str, frames: str, fps: str) -> None:
    """Turn a .glb with one key a second into an .fbx at `fps`."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.name = take
    set_timing(int(frames), 1.0)
    bpy.ops.import_scene.gltf(filepath=source, disable_bone_shape=True, merge_vertices=True)
    set_timing(int(frames), float(fps))
    # The exporter tells embedded textures apart by their paths.
    for image in bpy.data.images:
        image.filepath_raw = f"{image.name}.png"
    bpy.ops.export_scene.fbx(
        filepath=result,
        add_leaf_bones=False,
        apply_scale_options="FBX_SCALE_UNITS",
        mesh_smooth_type="FACE",
        bake_anim_use_all_actions=False,
        bake_anim_use_nla_strips=False,
        bake_anim_simplify_factor=0,
        path_mode="COPY",
        embed_textures=True,
    )


if __name__ == "__main__":
    convert(*sys.argv[1:])
    # Blender's own shutdown can hang, and has nothing left to save.
    os._exit(0)
