"""The people's shadows, from one map that lies on the floor and holds the highest point on each sun ray."""

import numpy as np
from jaxtyping import Bool, Float
from numba import njit

from engine_bridge.raster.triangles import Faces, Points, f32, rasterise, u32
from engine_bridge.scene import Image

Map = Float[np.ndarray, "side side"]
Frame = Float[np.ndarray, "4"]
"""The map's corner on the floor, x and z, then its texels a metre along each."""
Positions = Float[np.ndarray, "vertices 3"]

_MARGIN = 0.35
_CONTACT_HEIGHT = 0.3
_CONTACT_BLUR = 0.07
_SELF_SHADOW_OFFSET = 0.025


@njit(cache=True, fastmath=True, error_model="numpy")
def sun_map(
    positions: Positions,
    faces: Faces,
    solid: Bool[np.ndarray, " vertices"],
    sun: Float[np.ndarray, "3"],
    side: int,
) -> tuple[Map, Frame]:
    """1 + the height of what the sun meets first on its way to each texel, or 0."""
    points: Points = np.empty_like(positions)
    x0 = z0 = f32(1e9)
    x1 = z1 = f32(-1e9)
    for vertex in range(len(positions)):
        x, y, z = positions[vertex, 0], positions[vertex, 1], positions[vertex, 2]
        u, v = x - y * sun[0] / sun[1], z - y * sun[2] / sun[1]
        points[vertex, 0], points[vertex, 1], points[vertex, 2] = u, v, y + 1
        x0, x1, z0, z1 = min(x0, x, u), max(x1, x, u), min(z0, z, v), max(z1, z, v)
    scale_x, scale_z = side / (x1 - x0 + 2 * _MARGIN), side / (z1 - z0 + 2 * _MARGIN)
    frame = np.array([x0 - _MARGIN, z0 - _MARGIN, scale_x, scale_z], np.float32)
    for vertex in range(len(points)):
        points[vertex, 0] = (points[vertex, 0] - frame[0]) * frame[2]
        points[vertex, 1] = (points[vertex, 1] - frame[1]) * frame[3]
    return rasterise(points, faces, solid, side, side)[1], frame


@njit(cache=True, fastmath=True, error_model="numpy")
def vertex_light(
    positions: Positions,
    normals: Positions,
    heights: Map,
    frame: Frame,
    sun: Float[np.ndarray, "3"],
    sun_colour: Float[np.ndarray, "3"],
    ambient: Float[np.ndarray, "4 3"],
) -> Float[np.ndarray, "vertices 3"]:
    """The factor on each vertex's sRGB colour."""
    light = np.empty_like(positions)
    offset, last = f32(_SELF_SHADOW_OFFSET), f32(len(heights) - 1.001)
    for vertex in range(len(positions)):
        nx, ny, nz = normals[vertex, 0], normals[vertex, 1], normals[vertex, 2]
        lit = max(nx * sun[0] + ny * sun[1] + nz * sun[2], f32(0))
        if lit > 0:
            y = positions[vertex, 1] + offset * ny
            u = (positions[vertex, 0] + offset * nx - y * sun[0] / sun[1] - frame[0]) * frame[2]
            v = (positions[vertex, 2] + offset * nz - y * sun[2] / sun[1] - frame[1]) * frame[3]
            u, v = min(max(u, f32(0)), last), min(max(v, f32(0)), last)
            hidden = f32(0)
            for row in (int(v), int(v) + 1):
                for column in (int(u), int(u) + 1):
                    blocked = min(max((heights[row, column] - y - f32(1.01)) * f32(15), f32(0)), f32(1))
                    hidden += blocked * (f32(1) - abs(u - f32(column))) * (f32(1) - abs(v - f32(row)))
            lit *= f32(1) - hidden
        for c in range(3):
            sky = nx * ambient[0, c] + ny * ambient[1, c] + nz * ambient[2, c] + ambient[3, c]
            light[vertex, c] = np.sqrt(max(sky, f32(0.01)) + lit * sun_colour[c])
    return light


@njit(cache=True, fastmath=True)
def _blur_down(values: Map, radius: float) -> Map:
    """A box blur along the columns, transposed so that a second call does the rows."""
    side, reach = len(values), int(radius + 0.5)
    blurred, total = np.empty_like(values), np.zeros(side, np.float32)
    share = f32(1 / (2 * reach + 1))
    for row in range(-reach, side):
        if row + reach < side:
            for column in range(side):
                total[column] += values[row + reach, column]
        if row - reach > 0:
            for column in range(side):
                total[column] -= values[row - reach - 1, column]
        if row >= 0:
            for column in range(side):
                blurred[column, row] = total[column] * share
    return blurred


@njit(cache=True, fastmath=True)
def blur(values: Map, across: float, down: float) -> Map:
    """A box blur with these radii in texels."""
    return _blur_down(_blur_down(values, down), across)


@njit(inline="always")
def bilinear(values: Map, u: float, v: float) -> float:
    """The value between texels; (u, v) must lie inside the map."""
    column, row = np.uint32(u), np.uint32(v)
    right, below, s, t = column + np.uint32(1), row + np.uint32(1), u - f32(column), v - f32(row)
    upper = values[row, column] + (values[row, right] - values[row, column]) * s
    return upper + (values[below, column] + (values[below, right] - values[below, column]) * s - upper) * t


@njit(cache=True, fastmath=True, error_model="numpy")
def darken_floor(
    image: Image,
    ground: Float[np.ndarray, "2 height width"],
    positions: Positions,
    heights: Map,
    frame: Frame,
    penumbra: float,
    shade: Float[np.ndarray, "3"],
) -> None:
    """Multiply the floor by `shade` in the sun's shadow, and dim it where the body is close above.

    `ground` is the x and z of the floor in each pixel, and huge where there is none.
    """
    side = len(heights)
    cast, contact = np.empty_like(heights), np.zeros_like(heights)
    for row in range(side):
        for column in range(side):
            cast[row, column] = heights[row, column] > 0
    for vertex in range(len(positions)):
        closeness = f32(1) - max(positions[vertex, 1], f32(0)) / f32(_CONTACT_HEIGHT)
        if closeness > 0:
            column = int((positions[vertex, 0] - frame[0]) * frame[2] + 0.5)
            row = int((positions[vertex, 2] - frame[1]) * frame[3] + 0.5)
            contact[row, column] = max(contact[row, column], closeness * closeness)
    cast = blur(cast, max(penumbra * frame[2], 0.5), max(penumbra * frame[3], 0.5))
    contact = blur(contact, _CONTACT_BLUR * frame[2], _CONTACT_BLUR * frame[3])
    x1, z1 = f32(frame[0] + side / frame[2]), f32(frame[1] + side / frame[3])
    for row in range(image.shape[0]):
        xs, zs, first, last = ground[0, row], ground[1, row], np.int32(image.shape[1]), np.int32(0)
        for column in range(image.shape[1]):
            inside = (xs[column] > frame[0]) & (zs[column] > frame[1]) & (xs[column] < x1) & (zs[column] < z1)
            first = min(first, np.int32(column) if inside else np.int32(1 << 30))
            last = max(last, np.int32(column + 1) if inside else np.int32(0))
        for column in range(u32(first), u32(last)):
            u, v = (
                (ground[0, row, column] - frame[0]) * frame[2],
                (ground[1, row, column] - frame[1]) * frame[3],
            )
            if (u >= 0) & (v >= 0) & (u < side - 1) & (v < side - 1):
                hidden, open_sky = (
                    bilinear(cast, u, v),
                    f32(1) - min(f32(1.5) * bilinear(contact, u, v), f32(0.5)),
                )
                for c in range(3):
                    factor = open_sky * (f32(1) + hidden * (shade[c] - f32(1)))
                    image[row, column, c] = np.uint8(f32(image[row, column, c]) * factor + f32(0.5))
