"""Where each view's camera stands."""

from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
from jaxtyping import Float

from engine_bridge.options import RenderOptions
from engine_bridge.staging import framing
from engine_bridge.staging.settings import Cameras, OwnCamera, choose
from skeletal import rotations as rot
from skeletal.camera import Camera

_RING_HEIGHTS = (0.6, 2.6)
_CEILING_HEIGHTS = (2.4, 4.0)
_LOWEST = 0.15
"""How near a camera comes to a floor that can be seen."""
_HEADROOM = 0.7


@cache
def icosahedron_views() -> Float[np.ndarray, "92 3"]:
    """The corners of an icosahedron whose edges are cut in three. Any first few are spread evenly."""
    golden = (1 + 5**0.5) / 2
    corners = rot.normalize(
        np.array([np.roll((0, a, b * golden), turn) for turn in range(3) for a in (1, -1) for b in (1, -1)])
    )
    near = corners @ corners.T > 0.4
    trios = (trio for trio in combinations(range(12), 3) if near[np.ix_(trio, trio)].all())
    thirds = [2 * corners[a] + corners[b] for a, b in np.argwhere(near)]
    points = rot.normalize(np.array(thirds + [corners[list(trio)].sum(axis=0) for trio in trios]))
    order = [int(np.argmax(points[:, 2].round(6)))]
    while len(order) < len(points):
        order.append(int(np.argmin((points @ points[order].T).max(axis=1).round(6))))
    return points[order]


def sample_camera(
    rng: np.random.Generator,
    settings: Cameras,
    options: RenderOptions,
    view: int,
    points: framing.Outline,
    fps: float,
    has_floor: bool,
) -> Camera:
    """The camera of one view, for each frame."""
    if settings.own:
        return framing.every_frame(_own(settings.own[view % len(settings.own)], options.pixels), len(points))
    lens = settings.field_of_view
    shot = framing.Shot(
        size=options.pixels,
        offset=_offset(rng, settings, view, options.views, points, has_floor),
        fill=rng.uniform(*settings.fill),
        field_of_view=np.radians(rng.uniform(*lens)) if lens else None,
        distortion=rng.uniform(*settings.distortion),
        movement=choose(rng, settings.movement),
        off_centre=tuple(rng.uniform(-1, 1, 2) * settings.jitter),
    )
    return framing.frame(shot, points, fps, rng)


def _offset(
    rng: np.random.Generator,
    settings: Cameras,
    view: int,
    views: int,
    points: framing.Outline,
    has_floor: bool,
) -> Float[np.ndarray, "3"]:
    first, last = settings.azimuth
    # A full circle starts at its first angle; an arc has a view in the middle of each of its parts.
    place = view + (0 if last - first >= 360 else 0.5) + settings.jitter * rng.uniform(-0.5, 0.5)
    azimuth = np.radians(first + (last - first) * place / views)
    distance, level = rng.uniform(*settings.distance), framing.middle(points)[1]
    match settings.rig:
        case "icosahedron":
            return icosahedron_views()[view % len(icosahedron_views())] * distance
        case "ceiling":
            height = max(rng.uniform(*settings.height or _CEILING_HEIGHTS), points[..., 1].max() + _HEADROOM)
            pitch = np.radians(min(rng.uniform(*settings.pitch), 89.5))
            return framing.towards(azimuth, pitch) * (height - level) / np.sin(pitch)
        case "ring":
            heights = np.maximum(settings.height or _RING_HEIGHTS, _LOWEST if has_floor else -np.inf)
            return framing.towards(azimuth, 0) * distance + (rng.uniform(*heights) - level) * rot.Y


def _own(own: OwnCamera, size: tuple[int, int]) -> Camera:
    width, height = own.size or size
    zoom = max(size[0] / width, size[1] / height)
    if own.position is not None:
        camera = Camera.looking_at(np.array(own.position), np.array(own.look_at), own.focal * zoom, size)
    else:
        world_from_camera = rot.from_rotvec(-np.array(own.rvec))
        camera = Camera(
            world_from_camera, -rot.rotate(world_from_camera, np.array(own.tvec)), own.focal * zoom, size
        )
    # OpenCV puts the middle of the first pixel at 0, where a `Camera` has its corner.
    x, y = (own.centre[0] + 0.5 - width / 2, own.centre[1] + 0.5 - height / 2) if own.centre else (0, 0)
    return replace(camera, distortion=own.distortion, shift=(x * zoom, y * zoom))
