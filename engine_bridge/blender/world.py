"""A `Scene` in Blender: stage, light, camera and people."""

from typing import Any

import bpy
import numpy as np

from engine_bridge.blender import blocks
from engine_bridge.blender.blocks import Z_UP
from engine_bridge.blender.people import add_actor
from engine_bridge.scene import CEILING, HORIZON, Box, Scene, Vector
from engine_bridge.sky import panorama
from engine_bridge.surfaces import Surface
from skeletal import rotations as rot

_BOTTOM, _TOP = 2, 3
Quad = tuple[np.ndarray, np.ndarray, Surface]
"""Four corners, their places on the surface in metres, and the surface."""


def build(scene: Scene) -> list[Any]:
    """Replace Blender's scene with this one, and return the people's meshes."""
    blocks.clear()
    blocks.set_timing(len(scene), scene.fps)
    _add_stage(scene)
    _add_light(scene)
    _add_camera(scene)
    return [add_actor(actor) for actor in scene.actors]


def _quads(box: Box) -> list[Quad]:
    """The low and the high face along x, y and z."""
    quads = []
    for across in ([2, 1], [0, 2], [0, 1]):
        for side in (0, 1):
            picks = np.full((4, 3), side)
            picks[:, across] = [(0, 0), (1, 0), (1, 1), (0, 1)]
            corners = np.where(picks, box.high, box.low)
            quads.append((corners, corners[:, across], box.surface))
    return quads


def _add_stage(scene: Scene) -> None:
    stage = scene.stage
    materials: dict[Surface, Any] = {}

    def add(name: str, quads: list[Quad]) -> Any:
        surfaces = list(dict.fromkeys(surface for _, _, surface in quads))
        materials.update({s: _material(s, scene) for s in surfaces if s not in materials})
        vertices = np.concatenate([corners for corners, _, _ in quads]) @ stage.world_from_stage.T
        uv = np.array([places / surface.scale for _, places, surface in quads])
        slots = np.array([surfaces.index(surface) for _, _, surface in quads])
        faces = np.arange(len(vertices)).reshape(-1, 4)
        return blocks.add_mesh(name, vertices, faces, uv, slots, [materials[surface] for surface in surfaces])

    if scene.camera.position[:, 1].min() > 0:
        plane = Box((-HORIZON, 0, -HORIZON), (HORIZON, 0, HORIZON), stage.floor or Surface((0.5, 0.5, 0.5)))
        add("Floor", [_quads(plane)[_TOP]]).is_shadow_catcher = stage.floor is None
    if stage.room:
        quads = _quads(stage.room)
        quads[_TOP] = (*quads[_TOP][:2], CEILING)
        room = add("Room", quads[:_BOTTOM] + quads[_TOP:])
        room.visible_shadow = room.visible_diffuse = room.visible_glossy = False
    if stage.props:
        add("Props", [quad for prop in stage.props for quad in _quads(prop)])


def _material(surface: Surface, scene: Scene) -> Any:
    material = blocks.add_material(surface.pattern.name.title(), surface.texture(), 0.7, 0.0)
    if scene.stage.haze:
        nodes, link = material.node_tree.nodes, material.node_tree.links.new
        thickness, clear = nodes.new("ShaderNodeMath"), nodes.new("ShaderNodeMath")
        air, mix = nodes.new("ShaderNodeEmission"), nodes.new("ShaderNodeMixShader")
        thickness.operation, clear.operation = "MULTIPLY_ADD", "POWER"
        link(nodes.new("ShaderNodeCameraData").outputs["View Z Depth"], thickness.inputs[0])
        thickness.inputs[1].default_value, thickness.inputs[2].default_value = scene.stage.haze, 1
        link(thickness.outputs[0], clear.inputs[0])
        clear.inputs[1].default_value = -1
        air.inputs["Color"].default_value = (*scene.light.sky.horizon, 1)
        air.inputs["Strength"].default_value = scene.light.sky_strength
        for output, socket in zip((clear, air, nodes["Principled BSDF"]), mix.inputs, strict=True):
            link(output.outputs[0], socket)
        link(mix.outputs[0], nodes["Material Output"].inputs["Surface"])
        material.cycles.emission_sampling = "NONE"
    return material


def _aim(direction: Vector) -> list[float]:
    return blocks.wxyz(rot.between(rot.Z, rot.rotate(Z_UP, np.array(direction)))).tolist()


def _add_light(scene: Scene) -> None:
    light, sun = scene.light, bpy.data.lights.new("Sun", "SUN")
    peak = max(*light.colour, 1e-6)
    sun.color, sun.energy, sun.angle = [c / peak for c in light.colour], np.pi * peak, light.softness
    blocks.add_object("Sun", sun).rotation_quaternion = _aim(light.direction)

    world = bpy.context.scene.world = bpy.data.worlds.new("Sky")
    world.cycles.sampling_method, world.cycles.sample_map_resolution = "MANUAL", 128
    nodes, link = world.node_tree.nodes, world.node_tree.links.new
    sky, turn = nodes.new("ShaderNodeTexEnvironment"), nodes.new("ShaderNodeMapping")
    sky.image = blocks.add_image("Sky", panorama(light.sky).radiance[::-1], linear=True)
    # The middle of Blender's panoramas is at +X, a quarter turn from ours.
    turn.inputs["Rotation"].default_value = (0, 0, -scene.stage.yaw - np.pi / 2)
    link(nodes.new("ShaderNodeTexCoord").outputs["Generated"], turn.inputs["Vector"])
    link(turn.outputs[0], sky.inputs["Vector"])
    link(sky.outputs["Color"], nodes["Background"].inputs["Color"])
    nodes["Background"].inputs["Strength"].default_value = light.sky_strength


def _add_camera(scene: Scene) -> None:
    camera, lens = scene.camera, bpy.data.cameras.new("Camera")
    lens.sensor_fit, lens.clip_start, lens.clip_end = "HORIZONTAL", 0.05, 2 * HORIZON
    lens.lens = float(camera.focal) / camera.size[0] * lens.sensor_width
    # Blender's camera looks along -z with y up.
    turns = rot.multiply(rot.multiply(Z_UP, camera.world_from_camera), rot.about(rot.X, np.pi))
    bpy.context.scene.camera = blocks.add_object("Camera", lens)
    tracks = {
        "location": rot.rotate(Z_UP, camera.position),
        "rotation_quaternion": blocks.wxyz(rot.align_signs(turns)),
    }
    blocks.animate(bpy.context.scene.camera, tracks)
    bpy.context.scene.render.resolution_x, bpy.context.scene.render.resolution_y = camera.size
