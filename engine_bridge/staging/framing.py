"""Placing a camera so that the people stay in its picture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float

from engine_bridge.people.character import dress
from engine_bridge.scene import Actor
from engine_bridge.staging.settings import Movement
from skeletal import rotations as rot
from skeletal import skeleton
from skeletal.camera import Camera

Outline = Float[np.ndarray, "frames points 3"]

_FLESH = 0.15
"""How far the mesh may reach beyond the `outline`."""
_INSIDE = 0.11
_CORNERS = [0, *skeleton.LIMB_JOINTS, *skeleton.both("ToeBase", "HandMiddle3")]
_POINTS_A_PERSON = len(_CORNERS) + 2
_WIDEST_DEGREES = 110.0
_SMALLEST_FIXED = 0.55
"""An `auto` camera follows if standing still would show the people at less than this share of that size."""
_FOLLOW_SECONDS = 0.5
_SHAKE_RADIANS = 0.006
_SHAKE_METRES = 0.012


@dataclass(frozen=True)
class Shot:
    """What is asked of a camera. Angles are in radians."""

    size: tuple[int, int]
    offset: Float[np.ndarray, "3"]
    """From the middle of the people to the camera, which backs away along it if they do not fit."""
    fill: float
    """The share of the picture that the action spans, when the lens is free."""
    field_of_view: float | None = None
    """Across the picture's width."""
    distortion: float = 0.0
    movement: Movement = "auto"
    off_centre: tuple[float, float] = (0.0, 0.0)
    """From -1 to 1 of the room that is left, across and down."""


def outline(actors: Sequence[Actor]) -> Outline:
    """The joints that bound the people, hips first, and a point inside each crown and belly."""
    head, spine, parts = skeleton.INDEX["Head"], skeleton.INDEX["Spine"], []
    for actor in actors:
        mesh, (world, positions) = dress(actor.look), actor.motion.forward()
        height, depth = mesh.vertices[:, 1:].max(axis=0) - (mesh.rest[head, 1], mesh.rest[spine, 2]) - _INSIDE
        bulges = rot.rotate(world[:, [head, spine]], np.array([height * rot.Y, depth * rot.Z]))
        parts += [positions[:, _CORNERS], positions[:, [head, spine]] + bulges]
    return np.concatenate(parts, axis=1)


def middle(points: Float[np.ndarray, "*batch 3"]) -> Float[np.ndarray, "3"]:
    """The centre of the box around all the points."""
    flat = points.reshape(-1, 3)
    return (flat.min(axis=0) + flat.max(axis=0)) / 2


def towards(azimuth: float, elevation: float) -> Float[np.ndarray, "3"]:
    """The direction at `azimuth` from +Z towards +X, and `elevation` above the horizon."""
    return np.array(
        [np.sin(azimuth) * np.cos(elevation), np.sin(elevation), np.cos(azimuth) * np.cos(elevation)]
    )


def every_frame(camera: Camera, count: int) -> Camera:
    """One camera, or a row of `count`, as a row of `count`."""
    return replace(
        camera,
        world_from_camera=np.broadcast_to(camera.world_from_camera, (count, 4)).copy(),
        position=np.broadcast_to(camera.position, (count, 3)).copy(),
        focal=float(np.mean(camera.focal)),
    )


def frame(shot: Shot, points: Outline, fps: float, rng: np.random.Generator) -> Camera:
    """A camera for each frame, which sees all the `points`."""
    if shot.movement == "locked" and points.shape[1] > _POINTS_A_PERSON:
        shot = replace(shot, movement="fixed")
    travel = np.zeros((len(points), 3)) if shot.movement == "fixed" else _smooth_path(points, fps)
    if shot.movement == "locked":
        shot, travel = replace(shot, off_centre=(0, 0)), points[:, 0] - points[:, 0].mean(axis=0)
    if shot.movement == "auto":
        sizes = [np.ptp(p.reshape(-1, 3), axis=0).max() for p in (points - travel[:, None], points)]
        if sizes[0] > _SMALLEST_FIXED * sizes[1]:
            travel[:] = 0
    sway, turn = np.zeros((2, len(points), 3))
    if shot.movement == "handheld":
        sway, turn = (_tremor(rng, len(points), fps) * size for size in (_SHAKE_METRES, _SHAKE_RADIANS))
    camera = _fit(shot, (points - (travel + sway)[:, None]).reshape(-1, 3), np.abs(turn).max())
    return replace(
        camera,
        world_from_camera=rot.multiply(camera.world_from_camera, rot.from_rotvec(turn)),
        position=camera.position + travel + sway,
    )


def _smooth_path(points: Outline, fps: float) -> Float[np.ndarray, "frames 3"]:
    path = (points.min(axis=1) + points.max(axis=1)) / 2 * (1, 0, 1)
    reach = max(1, round(2 * _FOLLOW_SECONDS * fps))
    kernel = np.hanning(2 * reach + 1)
    padded = np.pad(path, ((reach, reach), (0, 0)), mode="reflect", reflect_type="odd")
    path = np.stack([np.convolve(axis, kernel / kernel.sum(), "valid") for axis in padded.T], axis=1)
    return path - path.mean(axis=0)


def _tremor(rng: np.random.Generator, count: int, fps: float) -> Float[np.ndarray, "frames 3"]:
    hertz = np.array([0.25, 0.6, 1.3, 2.9])[:, None] * rng.uniform(0.7, 1.3, (4, 3))
    phases = 2 * np.pi * (np.arange(count)[:, None, None] / fps * hertz + rng.random((4, 3)))
    return np.sum(np.sin(phases) * 0.6 / (0.3 + hertz), axis=1)


def _fit(shot: Shot, points: Float[np.ndarray, "points 3"], shake: float) -> Camera:
    half, target, offset = np.array(shot.size) / 2, middle(points), shot.offset
    if on_hips := shot.movement == "locked":
        target, offset = points[0], offset + (target - points[0]) * rot.Y
    lens = half[0] / np.tan((shot.field_of_view or np.radians(_WIDEST_DEGREES)) / 2)
    while True:
        camera = Camera.looking_at(target + offset, target, 1.0, shot.size)
        low, high = _extent(camera, points, shake)
        # Perspective makes the near side larger, so the middle of the box is not that of the picture.
        camera = camera if on_hips else _turned(camera, (low + high) / 2)
        reach = _reach(camera, points, shake, shot.distortion)
        longest = np.min(half / reach)
        if longest >= lens:
            break
        # Upwards or outwards only, so that a low camera does not sink through the floor.
        offset = offset * (1.15, 1.15 if offset[1] > 0 or offset[1] < -target[1] else 1, 1.15)
    focal = lens if shot.field_of_view else max(longest * shot.fill, lens)
    room = np.arctan(half / focal) - np.arctan(reach)
    aside = _turned(camera, np.tan(0.5 * room * shot.off_centre / (1 + np.sum(reach**2))))
    # Through a wide lens, turning sideways also moves the corners up and down.
    if np.all(_reach(aside, points, shake, shot.distortion) * focal <= half):
        camera = aside
    # A stronger barrel than this folds over in the corners.
    k1 = max(shot.distortion, -0.12 * focal**2 / np.sum(half**2))
    return replace(
        camera, focal=float(focal), distortion=(float(min(k1, 0.3 * focal**2 / np.sum(half**2))), 0, 0, 0, 0)
    )


def _extent(camera: Camera, points: Float[np.ndarray, "points 3"], shake: float) -> Float[np.ndarray, "2 2"]:
    """The least and greatest x and y, at a depth of 1, of balls around the points."""
    seen = camera.to_camera(points)
    depth = np.maximum(seen[:, 2:], 1e-3)
    rays = seen[:, :2] / depth
    margin = (_FLESH / depth + 1.5 * shake) * np.sqrt(1 + rays**2)
    return np.array([(rays - margin).min(axis=0), (rays + margin).max(axis=0)])


def _reach(
    camera: Camera, points: Float[np.ndarray, "points 3"], shake: float, distortion: float
) -> Float[np.ndarray, "2"]:
    """How far across and down from the axis the picture must go."""
    reach = np.abs(_extent(camera, points, shake)).max(axis=0)
    return reach * (1 + max(distortion, 0) * np.sum(reach**2))


def _turned(camera: Camera, ray: Float[np.ndarray, "2"]) -> Camera:
    turn = rot.between(rot.Z, np.append(ray, 1.0))
    return replace(camera, world_from_camera=rot.multiply(camera.world_from_camera, turn))
