"""Anti-aliasing the stage: more rays, only where two faces meet."""

import numpy as np
from jaxtyping import Float, Int, UInt8
from numba import njit

from engine_bridge.raster.tracing import Rays
from engine_bridge.scene import Image


@njit(cache=True, fastmath=True)
def edge_rays(
    rays: Rays, met: Int[np.ndarray, "height width"], pixel: float
) -> tuple[Int[np.ndarray, " edges"], Rays]:
    """The pixels that border on another face, by their flat index, and four rays in each, as four rows."""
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
    extra = np.empty((2, 4, count), np.float32)
    xs, ys = rays[0].ravel(), rays[1].ravel()
    for sample, (across, down) in enumerate(((-3, -1), (-1, 3), (1, -3), (3, 1))):
        for edge in range(count):
            extra[0, sample, edge] = xs[found[edge]] + across * pixel / 8
            extra[1, sample, edge] = ys[found[edge]] + down * pixel / 8
    return found[:count], extra


@njit(cache=True)
def sort_by_face(
    rays: Rays, met: Int[np.ndarray, "4 edges"], depths: Float[np.ndarray, "4 edges"]
) -> tuple[Int[np.ndarray, " samples"], Rays, Int[np.ndarray, "1 samples"], Float[np.ndarray, "1 samples"]]:
    """Where each sample goes, and all of them as one row with long runs of one face, which shades faster."""
    faces, xs, ys, distances = met.ravel(), rays[0].ravel(), rays[1].ravel(), depths.ravel()
    starts, count = np.cumsum(np.bincount(faces + 2)), len(faces)
    order, row = np.empty(count, np.uint32), np.empty((2, 1, count), np.float32)
    row_met, row_depths = np.empty((1, count), np.int32), np.empty((1, count), np.float32)
    for sample in range(count):
        place = order[sample] = starts[faces[sample] + 1]
        starts[faces[sample] + 1] += 1
        row[0, 0, place], row[1, 0, place] = xs[sample], ys[sample]
        row_met[0, place], row_depths[0, place] = faces[sample], distances[sample]
    return order, row, row_met, row_depths


@njit(cache=True)
def resolve(
    image: Image, edges: Int[np.ndarray, " edges"], order: Int[np.ndarray, " samples"], colours: UInt8[np.ndarray, "samples 3"]
) -> None:
    """Give each of the `edges` the mean of its four samples."""
    flat, places = image.reshape(-1, 3), order.reshape(4, -1)
    for edge in range(len(edges)):
        a, b, c, d = places[0, edge], places[1, edge], places[2, edge], places[3, edge]
        for k in range(3):
            flat[edges[edge], k] = (colours[a, k] + colours[b, k] + colours[c, k] + colours[d, k] + 2) // 4
