"""Drawing the people, with four samples a pixel."""

import numpy as np
from jaxtyping import Bool, Float, Int
from numba import njit

from engine_bridge.raster.triangles import Faces, Points, corner_shares, f32, rasterise, u32, window
from engine_bridge.scene import Image
from engine_bridge.surfaces import SIDE

_WRAP = SIDE - 1
_POSITIVE = 64 * SIDE - 0.5


@njit(cache=True, fastmath=True, error_model="numpy")
def draw_figures(
    image: Image,
    pixels: Points,
    light: Float[np.ndarray, "vertices 3"],
    faces: Faces,
    solid: Bool[np.ndarray, " vertices"],
    uv: Float[np.ndarray, "faces 3 2"],
    materials: Int[np.ndarray, " faces"],
    textures: Float[np.ndarray, "materials side side 3"],
) -> None:
    """Paint the lit mesh over `image`."""
    points, left, top, width, height = window(pixels, image.shape[1], image.shape[0], 2)
    seen, _ = rasterise(points, faces, solid, 2 * width, 2 * height)
    # For one row of pixels: the samples to shade, as x, y and weight; then the sums of colour and weight.
    queue, sums = np.empty((4 * width + 1, 3), np.uint32), np.zeros((width, 4), np.float32)
    for row in range(height):
        count = 0
        for y in range(2 * row, 2 * row + 2):
            for column in range(width):
                # Two neighbours of one material share a colour, taken along the pixel's diagonal.
                x, other_x = u32(2 * column + (y & 1)), u32(2 * column + 1 - (y & 1))
                face, other = seen[u32(y), x], seen[u32(y), other_x]
                if face & other < 0:
                    continue
                shared = (face | other >= 0) & (materials[face] == materials[other])
                queue[count, 0], queue[count, 1], queue[count, 2] = x, y, 1 + shared
                count += face >= 0
                queue[count, 0], queue[count, 1], queue[count, 2] = other_x, y, 1
                count += (other >= 0) & ~shared
        for sample in range(count):
            x, y, weight = queue[sample, 0], queue[sample, 1], f32(queue[sample, 2])
            face, column = u32(seen[y, x]), x >> u32(1)
            a, b, c = u32(faces[face, 0]), u32(faces[face, 1]), u32(faces[face, 2])
            wa, wb, wc = corner_shares(points, a, b, c, f32(x), f32(y))
            u = (wa * uv[face, 0, 0] + wb * uv[face, 1, 0] + wc * uv[face, 2, 0]) * f32(SIDE) + f32(_POSITIVE)
            v = (wa * uv[face, 0, 1] + wb * uv[face, 1, 1] + wc * uv[face, 2, 1]) * f32(SIDE) + f32(_POSITIVE)
            s, t, m = u - np.floor(u), v - np.floor(v), u32(materials[face])
            u0, v0, u1, v1 = int(u) & _WRAP, int(v) & _WRAP, int(u) + 1 & _WRAP, int(v) + 1 & _WRAP
            for k in range(3):
                lower = textures[m, v0, u0, k] + (textures[m, v0, u1, k] - textures[m, v0, u0, k]) * s
                upper = textures[m, v1, u0, k] + (textures[m, v1, u1, k] - textures[m, v1, u0, k]) * s
                gain = wa * light[a, k] + wb * light[b, k] + wc * light[c, k]
                sums[column, k] += weight * min((lower + (upper - lower) * t) * gain, f32(1))
            sums[column, 3] += weight
        for column in range(width):
            if sums[column, 3] > 0:
                for k in range(3):
                    behind = f32(image[top + row, left + column, k]) * (f32(4) - sums[column, 3])
                    image[top + row, left + column, k] = (f32(255) * sums[column, k] + behind) / f32(4) + f32(
                        0.5
                    )
                sums[column] = 0
