"""A plain scene in which to judge a motion: one figure, on a grid of half metres."""

import numpy as np

from engine_bridge.people.body import Zone
from engine_bridge.people.casting import perform, sized_for
from engine_bridge.scene import Garment, Look, Scene, Stage
from engine_bridge.staging import framing
from engine_bridge.staging.lighting import even_light
from engine_bridge.staging.sampling import Motions, as_group
from engine_bridge.surfaces import Pattern, Surface
from skeletal.camera import Camera

_SHIRTS = ((0.85, 0.36, 0.2), (0.2, 0.55, 0.75), (0.35, 0.62, 0.3), (0.85, 0.7, 0.2))
_FLOOR = Surface((0.72, 0.72, 0.71), (0.5, 0.51, 0.53), Pattern.GRID)
_DISTANCE = 4.5


def studio_look(number: int = 0) -> Look:
    """An average adult. People with different numbers have different shirts."""
    hair = (0.22, 0.15, 0.1)
    trousers = (Zone.SEAT, Zone.THIGH, Zone.KNEE, Zone.CALF, Zone.ANKLE)
    shirt = (Zone.TORSO, Zone.WAIST, Zone.NECKLINE, Zone.UPPER_ARM)
    garments = (
        Garment((Zone.FOOT, Zone.SOLE), Surface((0.14, 0.14, 0.15)), 0.006),
        Garment(trousers, Surface((0.24, 0.31, 0.45)), 0.004, 0.5),
        Garment(shirt, Surface(_SHIRTS[number % len(_SHIRTS)]), 0.006, 0.5),
        Garment((Zone.SCALP,), Surface(hair), 0.003, 0.35),
    )
    return Look((0.1, 0.2, 0.5, 0.5), 1.72, (0.8, 0.6, 0.47), (0.25, 0.16, 0.09), hair, 0.0, garments)


def studio_scene(
    motions: Motions,
    azimuth: float = 0.0,
    size: tuple[int, int] = (320, 240),
    elevation: float = 0.17,
    camera: Camera | None = None,
) -> Scene:
    """One frame for each frame of the (first) motion, at its own size, and as far from the floor as it is.

    Angles are in radians. At an `azimuth` of 0 the camera is on the +Z side; at π/2, on the +X side.
    A `camera`, single or one a frame, replaces the angles and the size.
    """
    group = as_group(motions)
    times, fps = group[0].times, group[0].fps
    actors = tuple(
        perform(motion.at(times), sized_for(motion, studio_look(number), 1.0), 1.0, snap=False)
        for number, motion in enumerate(group)
    )
    if camera is None:
        shot = framing.Shot(size, framing.towards(azimuth, elevation) * _DISTANCE, fill=0.95)
        camera = framing.frame(shot, framing.outline(actors), fps, np.random.default_rng(0))
    light = even_light(azimuth + 0.7, (0.62, 0.64, 0.68))
    stage = Stage(_FLOOR, haze=0.02)
    return Scene(actors, framing.every_frame(camera, len(times)), fps, stage, light)
