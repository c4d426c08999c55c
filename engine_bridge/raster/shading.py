"""Colouring what the rays met: tiled surfaces, the shadows of props, haze and the sky."""

from functools import cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from numba import njit

from engine_bridge.raster.shadows import Map, bilinear
from engine_bridge.raster.tracing import FLOOR, Rays, View, direction
from engine_bridge.raster.triangles import f32, u32
from engine_bridge.scene import Image
from engine_bridge.surfaces import SIDE, Pattern, pattern_tile

_LEVELS = SIDE.bit_length()
_TEXELS = (4**_LEVELS - 1) // 3
FLOOR_MAP_METRES = 40.0
"""The side of the square, centred on the origin, in which props cast shadows."""
FLOOR_MAP_SIDE = 256
_MAP_SCALE, _MAP_MIDDLE = FLOOR_MAP_SIDE / FLOOR_MAP_METRES, FLOOR_MAP_SIDE / 2 - 0.5

Row = Float[np.ndarray, " rays"]


class Paints(NamedTuple):
    """What `shade` needs to know of a stage."""

    faces: Float[np.ndarray, "faces 8"]
    """For each face of each box: its lit colour, the step to its lit accent, tiles a metre, and its pattern.

    A pattern of -1 is not drawn.
    """
    mipmaps: Float[np.ndarray, "texels 2"]
    floor_light: Map
    sky: Float[np.ndarray, "height width 3"]
    sky_gain: float
    haze: Float[np.ndarray, "4"]
    """Its colour, then its density."""


@cache
def mipmaps() -> Float[np.ndarray, "texels 2"]:
    """Each pattern's brightness, and its brightness times its accent share, from 1 texel up to full size."""
    texels = []
    for pattern in Pattern:
        mix, brightness = pattern_tile(pattern)
        levels = [np.stack([brightness, brightness * mix], axis=-1)]
        while len(last := levels[0]) > 1:
            levels.insert(0, (last[::2, ::2] + last[1::2, ::2] + last[::2, 1::2] + last[1::2, 1::2]) / 4)
        texels += [level.reshape(-1, 2) for level in levels]
    return np.concatenate(texels)


@njit(inline="always")
def _angle(y: float, x: float) -> float:
    """arctan2 in turns, to a hundredth of a degree, at a fraction of its cost."""
    t = min(abs(x), abs(y)) / max(abs(x), abs(y), f32(1e-12))
    s = t * t
    turn = t * (f32(0.15903) + s * (f32(-0.05112) + s * (f32(0.02328) - s * f32(0.0062))))
    turn = f32(0.25) - turn if abs(y) > abs(x) else turn
    turn = f32(0.5) - turn if x < 0 else turn
    return -turn if y < 0 else turn


@njit(inline="always")
def _sky(sky: np.ndarray, dx: float, dy: float, dz: float) -> tuple[float, float, float]:
    height, width = sky.shape[:2]
    u = (_angle(dx, -dz) + f32(0.5)) * f32(width) + f32(0.5)
    v = _angle(np.sqrt(dx * dx + dz * dz), dy) * f32(2 * height) - f32(0.5)
    v = min(max(v, f32(0)), f32(height) - f32(1.01))
    right, row = int(u), u32(v)
    s, t, below = u - f32(right), v - f32(row), row + u32(1)
    left, right = right - 1, right if right < width else 0
    a, b, c, d = (f32(1) - s) * (f32(1) - t), s * (f32(1) - t), (f32(1) - s) * t, s * t
    return (
        a * sky[row, left, 0] + b * sky[row, right, 0] + c * sky[below, left, 0] + d * sky[below, right, 0],
        a * sky[row, left, 1] + b * sky[row, right, 1] + c * sky[below, left, 1] + d * sky[below, right, 1],
        a * sky[row, left, 2] + b * sky[row, right, 2] + c * sky[below, left, 2] + d * sky[below, right, 2],
    )


@njit(cache=True, fastmath=True, error_model="numpy")
def _locate(
    xs: Row,
    ys: Row,
    view: View,
    face: int,
    depths: Row,
    pixel: float,
    paint: Row,
    haze: float,
    out: np.ndarray,
) -> None:
    """For a run of rays on one face, fill the rows of `out`. Without look-ups or branches, it runs in SIMD.

    They are: the place on the mipmap's level, that level's side, the place on the floor, the light, the haze.
    """
    axis, scale = face % 6 // 2, paint[6]
    us, vs, sides, floor_x, floor_z, gains, clears = out[0], out[1], out[2], out[3], out[4], out[5], out[6]
    for i in range(len(xs)):
        dx, dy, dz = direction(view, xs[i], ys[i])
        x, y, z = view[0, 3] + depths[i] * dx, view[1, 3] + depths[i] * dy, view[2, 3] + depths[i] * dz
        facing = dx if axis == 0 else dy if axis == 1 else dz
        # Between the short and the long side of a slanting pixel's footprint, in tiles.
        footprint = depths[i] * pixel * scale / np.sqrt(abs(facing) + f32(1e-4))
        side = f32(SIDE)
        for _ in range(_LEVELS - 1):
            side = side * f32(0.5) if footprint * side > f32(1.5) else side
        us[i] = (z if axis == 0 else x) * scale * side - f32(0.5)
        vs[i] = (z if axis == 1 else y) * scale * side - f32(0.5)
        sides[i] = side
        floor_x[i] = min(max(x * f32(_MAP_SCALE) + f32(_MAP_MIDDLE), f32(0)), f32(2 * _MAP_MIDDLE - 0.01))
        floor_z[i] = min(max(z * f32(_MAP_SCALE) + f32(_MAP_MIDDLE), f32(0)), f32(2 * _MAP_MIDDLE - 0.01))
        clears[i] = f32(1) / (f32(1) + haze * depths[i])
        # Walls and props darken towards the floor.
        gains[i] = clears[i] * (f32(1) if face == FLOOR else min(f32(0.84) + f32(0.25) * y, f32(1)))


@njit(inline="always")
def _texel(texels: np.ndarray, first: int, side: int, u: float, v: float) -> tuple[float, float]:
    """Both channels between the texels of one level of the mipmap that starts at `first`."""
    u0, v0 = np.floor(u), np.floor(v)
    s, t, wrap, start = u - u0, v - v0, side - 1, first + u32(side * side) // u32(3)
    lower, upper = start + (int(v0) & wrap) * side, start + (int(v0) + 1 & wrap) * side
    left, right = int(u0) & wrap, int(u0) + 1 & wrap
    i, j, k, m = u32(lower + left), u32(lower + right), u32(upper + left), u32(upper + right)
    a, b, c, d = (f32(1) - s) * (f32(1) - t), s * (f32(1) - t), (f32(1) - s) * t, s * t
    return (
        a * texels[i, 0] + b * texels[j, 0] + c * texels[k, 0] + d * texels[m, 0],
        a * texels[i, 1] + b * texels[j, 1] + c * texels[k, 1] + d * texels[m, 1],
    )


@njit(inline="always")
def _byte(value: float) -> int:
    return u32(min(value * f32(255) + f32(0.5), f32(255)))


@njit(cache=True, fastmath=True, error_model="numpy")
def shade(
    rays: Rays,
    view: View,
    met: Int[np.ndarray, "height width"],
    depths: Float[np.ndarray, "height width"],
    pixel: float,
    paints: Paints,
) -> Image:
    """The colour along each ray. `pixel` is the angle between neighbouring rays."""
    faces, texels, floor_light, sky, sky_gain, haze = paints
    height, width = met.shape
    image, places = np.empty((height, width, 3), np.uint8), np.empty((7, width), np.float32)
    base, accent = np.empty(width, np.float32), np.empty(width, np.float32)
    for row in range(height):
        stop = 0
        while stop < width:
            start, face = stop, met[row, stop]
            while stop < width and met[row, u32(stop)] == face:
                stop += 1
            xs, ys, colours = (
                rays[0, row, start:stop],
                rays[1, row, start:stop],
                image[row, start:stop].ravel(),
            )
            if face < 0 or faces[face, 7] < 0:
                for i in range(len(xs)):
                    dx, dy, dz = direction(view, xs[i], ys[i])
                    red, green, blue = _sky(sky, dx, dy, dz)
                    colours[3 * i], colours[3 * i + 1] = _byte(red * sky_gain), _byte(green * sky_gain)
                    colours[3 * i + 2] = _byte(blue * sky_gain)
                continue
            _locate(xs, ys, view, face, depths[row, start:stop], f32(pixel), faces[face], haze[3], places)
            first = int(faces[face, 7]) * _TEXELS
            for i in range(len(xs)):
                base[i], accent[i] = _texel(texels, first, int(places[2, i]), places[0, i], places[1, i])
            if face == FLOOR:
                for i in range(len(xs)):
                    places[5, i] *= bilinear(floor_light, places[3, i], places[4, i])
            red, green, blue, to_red, to_green, to_blue = faces[face, :6]
            for i in range(len(xs)):
                a, b, hazy = base[i] * places[5, i], accent[i] * places[5, i], f32(1) - places[6, i]
                colours[3 * i] = _byte(a * red + b * to_red + hazy * haze[0])
                colours[3 * i + 1] = _byte(a * green + b * to_green + hazy * haze[1])
                colours[3 * i + 2] = _byte(a * blue + b * to_blue + hazy * haze[2])
    return image
