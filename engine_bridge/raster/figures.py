"""Drawing the people, with several samples a pixel."""

import numpy as np
from jaxtyping import Bool, Float, Int
from numba import njit

from engine_bridge.raster.triangles import Faces, Points, corner_shares, f32, rasterise, u32, window
from engine_bridge.scene import Image
from engine_bridge.surfaces import SIDE

SAMPLES = 2
"""Along each side of a pixel."""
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
    points, left, top, width, height = window(pixels, image.shape[1], image.shape[0], SAMPLES)
    seen, _ = rasterise(points, faces, solid, width * SAMPLES, height * SAMPLES)
    # For one row of pixels: the sums of red, green and blue, and the number of samples in them.
    sums = np.empty((width, 4), np.float32)
    for row in range(height):
        sums[:] = 0
        for y in range(row * SAMPLES, (row + 1) * SAMPLES):
            for x in range(width * SAMPLES):
                if seen[u32(y), u32(x)] < 0:
                    continue
                face, column = u32(seen[u32(y), u32(x)]), u32(x) // u32(SAMPLES)
                a, b, c = u32(faces[face, 0]), u32(faces[face, 1]), u32(faces[face, 2])
                wa, wb, wc = corner_shares(points, a, b, c, f32(x), f32(y))
                u = (wa * uv[face, 0, 0] + wb * uv[face, 1, 0] + wc * uv[face, 2, 0]) * f32(SIDE) + f32(
                    _POSITIVE
                )
                v = (wa * uv[face, 0, 1] + wb * uv[face, 1, 1] + wc * uv[face, 2, 1]) * f32(SIDE) + f32(
                    _POSITIVE
                )
                s, t, m = u - np.floor(u), v - np.floor(v), u32(materials[face])
                u0, v0, u1, v1 = int(u) & _WRAP, int(v) & _WRAP, int(u) + 1 & _WRAP, int(v) + 1 & _WRAP
                for k in range(3):
                    lower = textures[m, v0, u0, k] + (textures[m, v0, u1, k] - textures[m, v0, u0, k]) * s
                    upper = textures[m, v1, u0, k] + (textures[m, v1, u1, k] - textures[m, v1, u0, k]) * s
                    gain = wa * light[a, k] + wb * light[b, k] + wc * light[c, k]
                    sums[column, k] += min((lower + (upper - lower) * t) * gain, f32(1))
                sums[column, 3] += f32(1)
        for x in range(width):
            if sums[x, 3] > 0:
                for k in range(3):
                    behind = f32(image[top + row, left + x, k]) * (f32(SAMPLES**2) - sums[x, 3])
                    image[top + row, left + x, k] = np.uint8(
                        (f32(255) * sums[x, k] + behind) / SAMPLES**2 + 0.5
                    )
