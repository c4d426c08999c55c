"""An `Actor` in Blender: an armature with its action, and a skinned mesh."""

from typing import Any

import bpy
import numpy as np

from engine_bridge.blender import blocks
from engine_bridge.blender.blocks import Z_UP
from engine_bridge.people.character import Character, dress
from engine_bridge.scene import Actor
from skeletal import rotations as rot
from skeletal.skeleton import NAMES, PARENTS, TIP_OFFSETS


def add_actor(actor: Actor) -> Any:
    """Add the person, and return their mesh's object."""
    character = dress(actor.look)
    rig = _armature(character)
    # Blender gives a pose in each bone's own axes.
    axes = rot.from_matrix(np.array([rig.data.bones[name].matrix_local for name in NAMES])[:, :3, :3])
    bone_from_world = rot.relative(axes, Z_UP)
    turns = rot.multiply(rot.multiply(bone_from_world, actor.motion.rotations), rot.inverse(bone_from_world))
    turns = blocks.wxyz(rot.align_signs(turns))
    tracks = {
        f'pose.bones["{name}"].rotation_quaternion': turns[:, joint] for joint, name in enumerate(NAMES)
    }
    tracks['pose.bones["Hips"].location'] = rot.rotate(
        bone_from_world[0], actor.motion.root - character.rest[0]
    )
    blocks.animate(rig, tracks)

    finishes = [("Skin", 0.5, 0.3)] + [("Garment", 0.8, 0.1)] * len(actor.look.garments)
    materials = [
        blocks.add_material(name, texture, roughness, gloss)
        for (name, roughness, gloss), texture in zip(finishes, character.textures, strict=True)
    ]
    body = blocks.add_mesh(
        "Body", character.vertices, character.faces, character.uv, character.materials, materials
    )
    body.data.shade_smooth()
    body.data.set_sharp_from_angle(angle=np.radians(70))
    groups = [body.vertex_groups.new(name=name) for name in NAMES]
    for vertex, slot in np.argwhere(character.weights > 0).tolist():
        groups[character.joints[vertex, slot]].add(
            [vertex], float(character.weights[vertex, slot]), "REPLACE"
        )
    body.parent = rig
    body.modifiers.new("Skin", "ARMATURE").object = rig
    return body


def _armature(character: Character) -> Any:
    rig = blocks.add_object("Armature", bpy.data.armatures.new("Armature"))
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for joint, name in enumerate(NAMES):
        bone, children = rig.data.edit_bones.new(name), np.flatnonzero(joint == PARENTS)
        along = TIP_OFFSETS[joint] if joint in TIP_OFFSETS else character.offsets[children[0]]
        if name.endswith("Hand"):
            along = character.offsets[children[1:]].mean(axis=0)
        bone.head, bone.tail = rot.rotate(Z_UP, character.rest[joint] + np.outer((0, 1), along)).tolist()
        if joint:
            bone.parent = rig.data.edit_bones[NAMES[PARENTS[joint]]]
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig
