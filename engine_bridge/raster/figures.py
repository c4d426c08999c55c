"""Drawing the people, with four samples a pixel."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from numba import njit

from engine_bridge.people.body import FACE_SPAN
from engine_bridge.people.character import Character
from engine_bridge.raster.triangles import Faces, Points, corner_shares, f32, i32, rasterise, u32, window
from engine_bridge.scene import Image, Scene
from engine_bridge.surfaces import SIDE, halved

_TEXELS_A_PIXEL = 1.2
_SAME_SURFACE = 0.01
"""Samples whose depths differ by a greater share than this lie across an outline."""


class Cloth(NamedTuple):
    """How the crowd's faces are painted."""

    uv: Float[np.ndarray, "faces 3 2"]
    materials: Int[np.ndarray, " faces"]
    texels: Float[np.ndarray, "texels 3"]
    tiles: Int[np.ndarray, "materials 2"]
    """Each material's first texel, and its side."""


def cloth(scene: Scene, crowd: Character) -> Cloth:
    """The textures, reduced to what the camera resolves at its nearest, so that they do not shimmer."""
    pixels_across = []
    for actor in scene.actors:
        nearest = np.linalg.norm(scene.camera.position - actor.motion.root, axis=1).min()
        scales = [FACE_SPAN, *(garment.surface.scale for garment in actor.look.garments)]
        pixels_across += [scale * scene.camera.focal / max(nearest, 0.1) for scale in scales]
    tiles = []
    for tile, pixels in zip(crowd.textures, pixels_across, strict=True):
        # Any coarser, and the face's features would tint the plain skin at the edges of its texture.
        while len(tile) // 2 >= max(_TEXELS_A_PIXEL * pixels, SIDE // 4):
            tile = halved(tile)
        tiles.append(tile)
    sides = np.array([len(tile) for tile in tiles])
    texels = np.concatenate([tile.reshape(-1, 3) for tile in tiles])
    return Cloth(
        crowd.uv,
        crowd.materials,
        texels,
        np.stack([np.cumsum(sides**2) - sides**2, sides], 1, dtype=np.int32),
    )


@njit(cache=True, fastmath=True, error_model="numpy")
def draw_figures(
    image: Image,
    pixels: Points,
    light: Float[np.ndarray, "vertices 3"],
    faces: Faces,
    solid: Bool[np.ndarray, " vertices"],
    cloth: Cloth,
) -> None:
    """Paint the lit mesh over `image`."""
    uv, materials, texels, tiles = cloth
    points, left, top, width, height = window(pixels, image.shape[1], image.shape[0], 2)
    seen, nearness = rasterise(points, faces, solid, 2 * width, 2 * height)
    # For one row of pixels: the samples to shade, as x, y and weight; then the sums of colour and weight.
    queue, sums = np.empty((4 * width + 1, 3), np.uint32), np.zeros((width, 4), np.float32)
    for row in range(height):
        count, upper, lower = 0, u32(2 * row), u32(2 * row + 1)
        for column in range(width):
            x, right = u32(2 * column), u32(2 * column + 1)
            corners = (seen[upper, x], seen[upper, right], seen[lower, x], seen[lower, right])
            if corners[0] & corners[1] & corners[2] & corners[3] < 0:
                continue
            # Samples on the same surface as the first share its colour.
            material, near, weight = materials[corners[0]], nearness[upper, x], 1
            for k, (y, other_x) in enumerate(((upper, right), (lower, x), (lower, right))):
                face = corners[k + 1]
                shared = (materials[face] == material) & (
                    abs(nearness[y, other_x] - near) < f32(_SAME_SURFACE) * near
                )
                queue[u32(count), 0], queue[u32(count), 1], queue[u32(count), 2] = other_x, y, 1
                count += (face >= 0) & ~shared
                weight += shared
            queue[u32(count), 0], queue[u32(count), 1], queue[u32(count), 2] = x, upper, weight
            count += corners[0] >= 0
        for sample in range(count):
            x, y, share = queue[sample, 0], queue[sample, 1], f32(queue[sample, 2]) * f32(0.25)
            face, column = u32(seen[y, x]), x >> u32(1)
            a, b, c = u32(faces[face, 0]), u32(faces[face, 1]), u32(faces[face, 2])
            wa, wb, wc = corner_shares(points, a, b, c, f32(x), f32(y))
            first, side = tiles[u32(materials[face]), 0], tiles[u32(materials[face]), 1]
            u = (wa * uv[face, 0, 0] + wb * uv[face, 1, 0] + wc * uv[face, 2, 0]) * f32(side) - f32(0.5)
            v = (wa * uv[face, 0, 1] + wb * uv[face, 1, 1] + wc * uv[face, 2, 1]) * f32(side) - f32(0.5)
            s, t, u0, v0, wrap = (
                u - np.floor(u),
                v - np.floor(v),
                i32(np.floor(u)),
                i32(np.floor(v)),
                side - 1,
            )
            below, above = first + (v0 & wrap) * side, first + (v0 + 1 & wrap) * side
            i, j = u32(below + (u0 & wrap)), u32(below + (u0 + 1 & wrap))
            m, n = u32(above + (u0 & wrap)), u32(above + (u0 + 1 & wrap))
            for k in range(3):
                low = texels[i, k] + (texels[j, k] - texels[i, k]) * s
                high = texels[m, k] + (texels[n, k] - texels[m, k]) * s
                gain = wa * light[a, k] + wb * light[b, k] + wc * light[c, k]
                sums[column, k] += share * min((low + (high - low) * t) * gain, f32(1))
            sums[column, 3] += share
        line = image[top + row, left:]
        for sample in range(count):
            column = queue[sample, 0] >> u32(1)
            for k in range(3):
                behind = f32(line[column, k]) * (f32(1) - sums[column, 3])
                line[column, k] = i32(f32(255) * sums[column, k] + behind + f32(0.5))
                sums[column, k] = 0
            sums[column, 3] = 0
