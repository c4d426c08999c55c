"""One frame after another: the backdrop, shadows on its floor, then the people."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from engine_bridge.people.skinning import skin
from engine_bridge.raster import crowd, shadows
from engine_bridge.raster.backdrop import Backdrop
from engine_bridge.raster.figures import cloth, draw_figures
from engine_bridge.scene import Image, Scene
from engine_bridge.sensor import develop

_BLUR_STEPS = 5
_MAX_PENUMBRA = 0.25


def frames(scene: Scene) -> Iterator[Image]:
    """The scene's pictures in RGB, each a new array."""
    return develop(scene, _blurred(scene) if scene.sensor.shutter and len(scene) > 1 else _sharp(scene))


def _sharp(scene: Scene, steps: int = 1) -> Iterator[Image]:
    mesh, backdrop, light = crowd.merge(scene), Backdrop(scene), scene.light
    sun, sun_colour = np.array([light.direction, light.colour], np.float32)
    side = min(96 * len(scene.actors) * max(1, round(scene.camera.size[1] / 300)), 384)
    penumbra = min(0.4 * light.softness, _MAX_PENUMBRA)
    paint = cloth(scene, mesh)
    still = None if scene.camera_moves else backdrop.draw(0)
    for frame, pose in enumerate(crowd.poses(scene, mesh)):
        image, ground = (still[0].copy(), still[1]) if still else backdrop.draw(frame)
        if scene.stage.plate is not None:
            image[:] = scene.stage.plate_at(frame // steps)
        heights, place = shadows.sun_map(pose.positions, mesh.faces, mesh.solid, sun, side)
        if scene.camera.position[frame, 1] > 0:
            shadows.darken_floor(image, ground, pose.positions, heights, place, penumbra, backdrop.shade)
        normals = skin(pose.transforms, mesh.normals, mesh.joints, mesh.weights, False)[0]
        lit = shadows.vertex_light(pose.positions, normals, heights, place, sun, sun_colour, backdrop.ambient)
        draw_figures(image, pose.pixels, lit, mesh.faces, mesh.solid, paint)
        yield image


def _blurred(scene: Scene) -> Iterator[Image]:
    """The mean of several moments around each frame, or on its inner side at the two ends."""
    moments = ((np.arange(_BLUR_STEPS) + 0.5) / _BLUR_STEPS - 0.5) * scene.sensor.shutter
    places = np.arange(len(scene))[:, None] + moments
    places[0], places[-1] = (moments - moments[0]) / 2, len(scene) - 1 + (moments - moments[-1]) / 2
    sharp = _sharp(scene.at(places.ravel()), _BLUR_STEPS)
    for _ in range(len(scene)):
        total = np.sum(list(islice(sharp, _BLUR_STEPS)), axis=0, dtype=np.uint16)
        yield ((total + _BLUR_STEPS // 2) // _BLUR_STEPS).astype(np.uint8)
