"""Which frames of a scene, and which parts of them, the people change."""

import numpy as np
from jaxtyping import Bool, Float

from engine_bridge.scene import Scene
from engine_bridge.staging.framing import outline

Region = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""

FEATHER = 4
"""The pixels over which a region fades into what is around it."""
_FLESH = 0.17
"""Metres beyond the outline of a person or their shadow in which the picture may change."""
_PENUMBRA = 0.25
_STEPS = 3
"""Points along each line from the hips to the outline."""
_SEAM_ROWS = 4 * FEATHER


def changed_frames(scene: Scene) -> Bool[np.ndarray, " frames"]:
    """Which frames differ from the one before. With motion blur the neighbours' poses count too."""
    tracks = [scene.camera.position, scene.camera.world_from_camera]
    tracks += [track for actor in scene.actors for track in (actor.motion.root, actor.motion.rotations)]
    state = np.concatenate([track.reshape(len(scene), -1) for track in tracks], axis=1)
    moved = np.concatenate([[True], np.abs(np.diff(state, axis=0)).max(axis=1, initial=0) > 1e-7])
    return moved | np.roll(moved, 1) | np.roll(moved, -1) if scene.sensor.shutter else moved


def changed_regions(scene: Scene) -> list[list[Region]]:
    """For each frame, one region that holds the people and their shadows, or two that overlap."""
    each = [outline([actor]) for actor in scene.actors]
    points = np.hstack([p for own in each for p in np.linspace(own, own[:, :1], _STEPS, endpoint=False)])
    if scene.sensor.shutter:
        points = np.hstack([points, np.r_[points[:1], points[:-1]], np.r_[points[1:], points[-1:]]])
    return [_covering(_boxes(scene, frame, places), scene.camera.size) for frame, places in enumerate(points)]


def _boxes(scene: Scene, frame: int, points: Float[np.ndarray, "points 3"]) -> Float[np.ndarray, "boxes 4"]:
    """Regions around the points and their shadows."""
    sun, camera = np.array(scene.light.direction), scene.camera.take(frame)
    throw = _throw(scene, points)[:, None]
    spread = _FLESH + _PENUMBRA * scene.light.softness * throw
    ways = np.r_[np.eye(3), -np.eye(3)][:, None]
    # A shadow lies flat on the floor, but rises up a wall.
    flat = np.where(points[:, 1:2] - throw * sun[1] < 1e-3, (1, 0, 1), 1)
    shadows = points - throw * sun + (spread * ways - _FLESH / sun[1] * ways[..., 1:2] * sun) * flat
    pixels = camera.project(np.hstack([points + _FLESH * ways, shadows]))
    return np.hstack([pixels.min(axis=0) - FEATHER, pixels.max(axis=0) + FEATHER])


def _throw(scene: Scene, points: Float[np.ndarray, "points 3"]) -> Float[np.ndarray, " points"]:
    """How far each point's shadow falls before it meets the floor, a wall or a prop."""
    stage = scene.stage
    away = -stage.world_from_stage.T @ scene.light.direction + 1e-9
    throw = np.maximum(points[:, 1], 0) / -away[1]
    for box in (*stage.props, *filter(None, [stage.room])):
        planes = (np.array([box.low, box.high])[:, None] - points @ stage.world_from_stage) / away
        enters, leaves = planes.min(axis=0).max(axis=1), planes.max(axis=0).min(axis=1)
        meets = leaves if box is stage.room else np.where(enters < leaves, enters, np.inf)
        throw = np.where(meets > 0, np.minimum(throw, meets), throw)
    return throw


def _covering(boxes: Float[np.ndarray, "boxes 4"], size: tuple[int, int]) -> list[Region]:
    """The least area that covers the boxes, as one region or as an upper and a lower one."""
    boxes = np.clip(boxes, 0, size * 2).astype(int)
    boxes = boxes[(boxes[:, :2] < boxes[:, 2:]).all(axis=1)]
    if len(boxes) == 0:
        return []

    def around(top: int, bottom: int) -> Region:
        held = boxes[(boxes[:, 3] > top) & (boxes[:, 1] < bottom)]
        (left, upper), (right, lower) = held[:, :2].min(axis=0).tolist(), held[:, 2:].max(axis=0).tolist()
        return left, max(upper, top), right, min(lower, bottom)

    whole = around(0, size[1])
    rows = range(whole[1] + _SEAM_ROWS, whole[3] - _SEAM_ROWS, FEATHER)
    choices = [[whole], *([around(0, row + FEATHER), around(row - FEATHER, size[1])] for row in rows)]
    # A render has a cost of its own, about that of a few rows.
    return min(choices, key=lambda parts: sum((r - x) * (b - y + _SEAM_ROWS) for x, y, r, b in parts))
