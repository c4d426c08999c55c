"""Anti-aliasing the stage: more rays, only where two faces meet."""

import numpy as np
from jaxtyping import Int
from numba import njit

from engine_bridge.raster.tracing import Rays
from engine_bridge.scene import Image

_SAMPLES = np.array([(-3, -1, 1, 3), (-1, 3, -3, 1)], np.float32) / 8
_ROW = 256


@njit(cache=True, fastmath=True)
def edge_rays(
    rays: Rays, met: Int[np.ndarray, "height width"], pixel: float
) -> tuple[Int[np.ndarray, " edges"], Rays]:
    """The pixels that border on another face, by their flat index, and four rays in each, in a row."""
    width = met.shape[1]
    flat, border = met.ravel(), np.zeros(-(-met.size // 8) * 8, np.bool_)
    for step in (1, width):
        here, there, marks_here, marks_there = flat[:-step], flat[step:], border[:-step], border[step:]
        for i in range(len(here)):
            marks_here[i] |= here[i] != there[i]
        for i in range(len(here)):
            marks_there[i] |= here[i] != there[i]
    found, count = np.empty(len(border) + 1, np.int32), 0
    for block, any_of_eight in enumerate(border.view(np.uint64)):
        if any_of_eight:
            for i in range(8 * block, 8 * block + 8):
                found[count] = i
                count += border[i]
    # The last row is filled up with the last pixel.
    extra = np.empty((2, -(-4 * count // _ROW), _ROW), np.float32)
    for axis in range(2):
        centres, places = rays[axis].ravel(), extra[axis].ravel()
        for edge in range(len(places) // 4):
            centre = centres[found[min(edge, count - 1)]]
            for sample in range(4):
                places[4 * edge + sample] = centre + _SAMPLES[axis, sample] * pixel
    return found[:count], extra


@njit(cache=True)
def resolve(image: Image, edges: Int[np.ndarray, " edges"], colours: Image) -> None:
    """Give each of the `edges` the mean of its four samples."""
    flat, samples = image.reshape(-1, 3), colours.reshape(-1, 4, 3)
    for edge in range(len(edges)):
        for k in range(3):
            total = samples[edge, 0, k] + samples[edge, 1, k] + samples[edge, 2, k] + samples[edge, 3, k]
            flat[edges[edge], k] = (total + 2) // 4
