"""Colouring what the rays met: tiled surfaces, the shadows of props, haze and the sky.

A look-up stops a loop from running in SIMD. So all that one look-up needs is packed into one word, and each
row of rays passes through short loops that either fetch words or compute.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int, UInt32, UInt64
from numba import njit

from engine_bridge.raster.tracing import FLOOR, Rays, View, direction
from engine_bridge.raster.triangles import f32, i32, u32
from engine_bridge.scene import Image
from engine_bridge.surfaces import SIDE, Pattern, halved, pattern_tile

_LEVELS = SIDE.bit_length()
_TEXELS = (4**_LEVELS - 1) // 3
FLOOR_MAP_METRES = 40.0
"""The side of the square, centred on the origin, in which props cast shadows."""
FLOOR_MAP_SIDE = 256
_MAP_SCALE, _MAP_MIDDLE = FLOOR_MAP_SIDE / FLOOR_MAP_METRES, FLOOR_MAP_SIDE / 2 - 0.5

_TEXEL_ONE, _COLOUR_ONE = 192, 400
"""The stored number that stands for 1, in a texel's 8 bits and a colour's 10."""
_ALL_ONES = 1 / (_TEXEL_ONE**2 * _COLOUR_ONE)
_EXPONENT = 0x7F80_0000
"""The bits of a float that round it down to a power of two."""
_CHUNK = 512

Row = Float[np.ndarray, " rays"]


class Paints(NamedTuple):
    """What `shade` needs to know of a stage. The faces' arrays start with an entry for the sky."""

    colours: UInt64[np.ndarray, " faces"]
    """Each face's lit colour and accent, from `pack_colours`."""
    scales: Float[np.ndarray, " faces"]
    """Tiles a metre, or 0 for a face that is not drawn."""
    patterns: Int[np.ndarray, " faces"]
    mipmaps: UInt32[np.ndarray, "texels 2"]
    floor_light: UInt32[np.ndarray, " texels"]
    sky: Float[np.ndarray, "height width 3"]
    sky_gain: float
    haze: Float[np.ndarray, "4"]
    """Its colour, then its density."""


def pack_colours(colours: Float[np.ndarray, "faces 6"]) -> UInt64[np.ndarray, " faces"]:
    """Two colours in the two halves of a word."""
    steps = np.clip(colours * _COLOUR_ONE + 0.5, 0, 1023).astype(np.uint64)
    return (steps << np.array([0, 10, 20, 32, 42, 52], np.uint64)).sum(axis=1)


def pack_quads(tile: Float[np.ndarray, "side side"]) -> UInt32[np.ndarray, " texels"]:
    """Each texel with the three to its right and below it."""
    steps = np.clip(tile * _TEXEL_ONE + 0.5, 0, 255).astype(np.uint32)
    pairs = steps | np.roll(steps, -1, axis=1) << 8
    return (pairs | np.roll(pairs, -1, axis=0) << 16).ravel()


@cache
def mipmaps() -> UInt32[np.ndarray, "texels 2"]:
    """How much of the colour and of the accent each pattern shows, from 1 texel up to full size."""
    texels = []
    for pattern in Pattern:
        mix, brightness = pattern_tile(pattern)
        levels = [np.stack([brightness * (1 - mix), brightness * mix], axis=-1)]
        while len(levels[0]) > 1:
            levels.insert(0, halved(levels[0]))
        texels += [np.stack([pack_quads(level[..., k]) for k in (0, 1)], axis=-1) for level in levels]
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
    xs: Row, ys: Row, view: View, met: np.ndarray, depths: Row, scales: Row, pixel: float, haze: float
) -> tuple[Int[np.ndarray, "2 rays"], Float[np.ndarray, "6 rays"]]:
    """Each ray's texel in a mipmap and in the floor's light; then its place in each, light and haze."""
    cells, places = np.empty((2, _CHUNK), np.int32), np.empty((6, _CHUNK), np.float32)
    origin = (view[0, 3], view[1, 3], view[2, 3])
    for i in range(len(xs)):
        dx, dy, dz = direction(view, xs[i], ys[i])
        x, y, z = origin[0] + depths[i] * dx, origin[1] + depths[i] * dy, origin[2] + depths[i] * dz
        face = f32(met[i])
        axis = np.floor((face - f32(6) * np.floor((face + f32(0.5)) * f32(1 / 6))) * f32(0.5))
        facing = dx if axis == f32(0) else dy if axis == f32(1) else dz
        # Between the short and the long side of a slanting pixel's footprint, in tiles.
        footprint = depths[i] * pixel * scales[i] / np.sqrt(abs(facing) + f32(1e-4))
        fitting = min(max(f32(1.5) / (footprint + f32(1e-9)), f32(1)), f32(SIDE))
        side = i32(f32(fitting).view(np.int32) & _EXPONENT).view(np.float32)
        u = (z if axis == f32(0) else x) * scales[i] * side - f32(0.5)
        v = (z if axis == f32(1) else y) * scales[i] * side - f32(0.5)
        u0, v0, wrap = np.floor(u), np.floor(v), i32(side - f32(1))
        cells[0, i] = i32(side * side * f32(1 / 3)) + i32(i32(v0) & wrap) * i32(side) + (i32(u0) & wrap)
        places[0, i], places[1, i] = u - u0, v - v0
        # Whatever is not the floor takes the map's corner, which is fully lit.
        most = f32(2 * _MAP_MIDDLE) if face == f32(FLOOR) else f32(0)
        u = min(max(x * f32(_MAP_SCALE) + f32(_MAP_MIDDLE), f32(0)), most)
        v = min(max(z * f32(_MAP_SCALE) + f32(_MAP_MIDDLE), f32(0)), most)
        cells[1, i] = i32(np.floor(v) * f32(FLOOR_MAP_SIDE) + np.floor(u))
        places[2, i], places[3, i] = u - np.floor(u), v - np.floor(v)
        clear = f32(1) / (f32(1) + haze * depths[i])
        # Walls and props darken towards the floor.
        places[4, i] = clear * (f32(1) if face == f32(FLOOR) else min(f32(0.84) + f32(0.25) * y, f32(1)))
        places[5, i] = f32(1) - clear
    return cells, places


@njit(inline="always")
def _field(word: int, shift: int, mask: int) -> float:
    return f32(i32(i32(word) >> i32(shift)) & i32(mask))


@njit(inline="always")
def _within(quad: int, s: float, t: float) -> float:
    """The value between the four texels of one of `pack_quads`."""
    upper = _field(quad, 0, 255) + (_field(quad, 8, 255) - _field(quad, 0, 255)) * s
    lower = _field(quad, 16, 255) + (_field(quad, 24, 255) - _field(quad, 16, 255)) * s
    return upper + (lower - upper) * t


@njit(inline="always")
def _byte(value: float) -> int:
    return i32(min(value * f32(255) + f32(0.5), f32(255)))


@njit(cache=True, fastmath=True, error_model="numpy")
def _mix(words: UInt32[np.ndarray, "5 rays"], places: np.ndarray, haze: Row, out: np.ndarray) -> None:
    """RGB from each ray's colour, accent, the two quads of its pattern and that of the floor's light."""
    red, green, blue = haze[0], haze[1], haze[2]
    for i in range(len(out) // 3):
        light = _within(words[4, i], places[2, i], places[3, i]) * places[4, i] * f32(_ALL_ONES)
        a = _within(words[2, i], places[0, i], places[1, i]) * light
        b = _within(words[3, i], places[0, i], places[1, i]) * light
        colour, accent, air = words[0, i], words[1, i], places[5, i]
        out[3 * i] = _byte(a * _field(colour, 0, 1023) + b * _field(accent, 0, 1023) + air * red)
        out[3 * i + 1] = _byte(a * _field(colour, 10, 1023) + b * _field(accent, 10, 1023) + air * green)
        out[3 * i + 2] = _byte(a * _field(colour, 20, 1023) + b * _field(accent, 20, 1023) + air * blue)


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
    colours, face_scales, patterns, texels, floor_light, sky, sky_gain, haze = paints
    image = np.empty((*met.shape, 3), np.uint8)
    words, scales = np.empty((5, _CHUNK), np.uint32), np.empty(_CHUNK, np.float32)
    for start in range(0, met.size, _CHUNK):
        part = slice(start, start + _CHUNK)
        xs, ys, faces = rays[0].ravel()[part], rays[1].ravel()[part], met.ravel()[part]
        out, drawn = image.ravel()[3 * start : 3 * (start + _CHUNK)], 0
        for i in range(len(faces)):
            scales[i] = face_scales[u32(faces[i] + 1)]
            drawn += scales[i] > 0
        if drawn:
            cells, places = _locate(xs, ys, view, faces, depths.ravel()[part], scales, f32(pixel), haze[3])
            for i in range(len(faces)):
                face = u32(faces[i] + 1)
                texel = u32(patterns[face] * _TEXELS + cells[0, i])
                words[0, i], words[1, i] = colours[face], colours[face] >> np.uint64(32)
                words[2, i], words[3, i] = texels[texel, 0], texels[texel, 1]
                words[4, i] = floor_light[u32(cells[1, i])]
            _mix(words, places, haze, out)
        for i in range(len(faces) if drawn < len(faces) else 0):
            if scales[i] == 0:
                dx, dy, dz = direction(view, xs[i], ys[i])
                red, green, blue = _sky(sky, dx, dy, dz)
                out[3 * i], out[3 * i + 1] = _byte(red * sky_gain), _byte(green * sky_gain)
                out[3 * i + 2] = _byte(blue * sky_gain)
    return image
