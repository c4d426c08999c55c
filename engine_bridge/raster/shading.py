"""Colouring what the rays met: tiled surfaces, the shadows of props, haze and the sky."""

from functools import cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int, UInt8
from numba import njit

from engine_bridge.raster.shadows import Map, bilinear
from engine_bridge.raster.tracing import FAR, FLOOR, Rays, View, direction
from engine_bridge.raster.triangles import f32, u32
from engine_bridge.scene import Image
from engine_bridge.surfaces import SIDE, Pattern, pattern_tile

_LEVELS = SIDE.bit_length()
_TEXELS = (4**_LEVELS - 1) // 3
FLOOR_MAP_METRES = 40.0
"""The side of the square, centred on the origin, in which props cast shadows."""


class Paints(NamedTuple):
    """What `shade` needs to know of a stage."""

    faces: Float[np.ndarray, "faces 8"]
    """For each face of each box: its lit colour, the step to its lit accent, texels a metre, and its pattern.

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


@njit(inline="always")
def _pattern(mipmaps: np.ndarray, pattern: int, u: float, v: float, footprint: float) -> tuple[float, float]:
    """The mipmap at (u, v), filtered over `footprint`; all are in texels of the full size."""
    side, start = SIDE, _TEXELS - SIDE * SIDE
    while footprint > 1.5 and side > 1:
        side >>= 1
        start -= side * side
        u, v, footprint = u * f32(0.5), v * f32(0.5), footprint * f32(0.5)
    u0, v0 = np.floor(u - f32(0.5)), np.floor(v - f32(0.5))
    s, t, wrap = u - f32(0.5) - u0, v - f32(0.5) - v0, side - 1
    lower = pattern * _TEXELS + start + (int(v0) & wrap) * side
    upper = pattern * _TEXELS + start + (int(v0) + 1 & wrap) * side
    i, j = u32(lower + (int(u0) & wrap)), u32(lower + (int(u0) + 1 & wrap))
    k, m = u32(upper + (int(u0) & wrap)), u32(upper + (int(u0) + 1 & wrap))
    a, b, c, d = (f32(1) - s) * (f32(1) - t), s * (f32(1) - t), (f32(1) - s) * t, s * t
    return (
        a * mipmaps[i, 0] + b * mipmaps[j, 0] + c * mipmaps[k, 0] + d * mipmaps[m, 0],
        a * mipmaps[i, 1] + b * mipmaps[j, 1] + c * mipmaps[k, 1] + d * mipmaps[m, 1],
    )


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
    image = np.empty((*met.shape, 3), np.uint8)
    map_scale, map_middle = f32(len(floor_light) / FLOOR_MAP_METRES), f32(len(floor_light) / 2 - 0.5)
    for row in range(met.shape[0]):
        for column in range(met.shape[1]):
            dx, dy, dz = direction(view, rays[0, row, column], rays[1, row, column])
            face, depth = u32(max(met[row, column], 0)), depths[row, column]
            if met[row, column] < 0 or faces[face, 7] < 0:
                red, green, blue = _sky(sky, dx, dy, dz)
                red, green, blue = red * sky_gain, green * sky_gain, blue * sky_gain
            else:
                x, y, z = view[0, 3] + depth * dx, view[1, 3] + depth * dy, view[2, 3] + depth * dz
                axis = face % u32(6) // u32(2)
                u, v, facing = (z, y, dx) if axis == 0 else (x, z, dy) if axis == 1 else (x, y, dz)
                # Between the short and the long side of a slanting pixel's footprint.
                footprint = depth * f32(pixel) / np.sqrt(abs(facing) + f32(1e-4))
                scale = faces[face, 6]
                base, accent = _pattern(texels, int(faces[face, 7]), u * scale, v * scale, footprint * scale)
                if face != FLOOR:
                    gain = min(f32(0.84) + f32(0.25) * y, f32(1))
                elif max(abs(x), abs(z)) * map_scale < map_middle:
                    gain = bilinear(floor_light, x * map_scale + map_middle, z * map_scale + map_middle)
                else:
                    gain = f32(1)
                clear = f32(1) / (f32(1) + haze[3] * depth)
                base, accent, hazy = base * gain * clear, accent * gain * clear, f32(1) - clear
                red = base * faces[face, 0] + accent * faces[face, 3] + hazy * haze[0]
                green = base * faces[face, 1] + accent * faces[face, 4] + hazy * haze[1]
                blue = base * faces[face, 2] + accent * faces[face, 5] + hazy * haze[2]
            image[row, column, 0] = np.uint8(min(red * f32(255) + f32(0.5), f32(255)))
            image[row, column, 1] = np.uint8(min(green * f32(255) + f32(0.5), f32(255)))
            image[row, column, 2] = np.uint8(min(blue * f32(255) + f32(0.5), f32(255)))
    return image


@njit(cache=True, fastmath=True)
def edge_rays(
    rays: Rays, met: Int[np.ndarray, "height width"], pixel: float
) -> tuple[Int[np.ndarray, " edges"], Rays]:
    """The pixels that border on another face, by their flat index, and four rays in each, as four rows."""
    height, width = met.shape
    found, count = np.empty(met.size, np.int32), 0
    for row in range(height):
        here, above, below = met[row], met[max(row - 1, 0)], met[min(row + 1, height - 1)]
        for column in range(width):
            face, before, after = here[column], here[max(column - 1, 0)], here[min(column + 1, width - 1)]
            if (face != above[column]) | (face != below[column]) | (face != before) | (face != after):
                found[count] = row * width + column
                count += 1
    extra = np.empty((2, 4, count), np.float32)
    for sample, (across, down) in enumerate(((-3, -1), (-1, 3), (1, -3), (3, 1))):
        for edge in range(count):
            row, column = divmod(found[edge], width)
            extra[0, sample, edge] = rays[0, row, column] + across * pixel / 8
            extra[1, sample, edge] = rays[1, row, column] + down * pixel / 8
    return found[:count], extra


@njit(cache=True)
def resolve(image: Image, edges: Int[np.ndarray, " edges"], samples: UInt8[np.ndarray, "4 edges 3"]) -> None:
    """Give each of the `edges` the mean of its samples."""
    flat = image.reshape(-1, 3)
    for edge in range(len(edges)):
        for k in range(3):
            total = samples[0, edge, k] + samples[1, edge, k] + samples[2, edge, k] + samples[3, edge, k]
            flat[edges[edge], k] = (total + 2) // 4


@njit(cache=True, fastmath=True)
def ground_points(
    rays: Rays,
    world_view: View,
    met: Int[np.ndarray, "height width"],
    depths: Float[np.ndarray, "height width"],
) -> Float[np.ndarray, "2 height width"]:
    """The world's x and z where a pixel shows the floor, and `FAR` elsewhere."""
    ground = np.empty_like(rays)
    for row in range(met.shape[0]):
        for column in range(met.shape[1]):
            dx, _, dz = direction(world_view, rays[0, row, column], rays[1, row, column])
            on_floor, depth = met[row, column] == FLOOR, depths[row, column]
            ground[0, row, column] = world_view[0, 3] + depth * dx if on_floor else f32(FAR)
            ground[1, row, column] = world_view[2, 3] + depth * dz
    return ground
