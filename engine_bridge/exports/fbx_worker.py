"""The part of `fbx.encode` that runs in Blender."""

from pathlib import Path

import bpy

from engine_bridge.blender.blocks import set_timing


def convert(source: Path, take: str, frames: int, fps: float) -> bytes:
    """Turn a .glb with one key a second into an .fbx at `fps`."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.name = take
    set_timing(frames, 1.0)
    bpy.ops.import_scene.gltf(filepath=str(source), disable_bone_shape=True, merge_vertices=True)
    set_timing(frames, fps)
    # The exporter tells embedded textures apart by their paths.
    for image in bpy.data.images:
        image.filepath_raw = f"{image.name}.png"
    result = source.with_suffix(".fbx")
    bpy.ops.export_scene.fbx(
        filepath=str(result),
        add_leaf_bones=False,
        apply_scale_options="FBX_SCALE_UNITS",
        mesh_smooth_type="FACE",
        bake_anim_use_all_actions=False,
        bake_anim_use_nla_strips=False,
        bake_anim_simplify_factor=0,
        path_mode="COPY",
        embed_textures=True,
    )
    return result.read_bytes()
