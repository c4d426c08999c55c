"""Casting each pixel's ray at the floor, the room and the props, in the frame of the stage."""

import numpy as np
from jaxtyping import Float, Int
from numba import njit

from engine_bridge.raster.triangles import f32, i32
from engine_bridge.scene import HORIZON

Rays = Float[np.ndarray, "2 height width"]
"""x and y at a depth of 1, in the camera's frame."""
View = Float[np.ndarray, "3 4"]
"""The camera's rotation and then its position."""
Boxes = Float[np.ndarray, "boxes 2 3"]
"""Low and high corners. The first is seen from inside: its bottom is the floor."""

FAR = 4 * HORIZON
"""The depth of the sky, and the extent of a stage without a room."""
_NEAR = 0.01
SKY = -1
FLOOR = 3
"""What a ray meets is 6 x box + 2 x axis, plus 1 if the face looks along the axis."""


@njit(inline="always")
def direction(view: View, x: float, y: float) -> tuple[float, float, float]:
    """A ray in the stage's frame, of depth 1."""
    return (
        view[0, 0] * x + view[0, 1] * y + view[0, 2],
        view[1, 0] * x + view[1, 1] * y + view[1, 2],
        view[2, 0] * x + view[2, 1] * y + view[2, 2],
    )


@njit(inline="always")
def _slabs(
    boxes: Boxes, box: int, view: View, ix: float, iy: float, iz: float
) -> tuple[float, float, float, float, float, float]:
    """The depths at which a ray enters each axis's pair of planes, then those at which it leaves."""
    x0, x1 = (boxes[box, 0, 0] - view[0, 3]) * ix, (boxes[box, 1, 0] - view[0, 3]) * ix
    y0, y1 = (boxes[box, 0, 1] - view[1, 3]) * iy, (boxes[box, 1, 1] - view[1, 3]) * iy
    z0, z1 = (boxes[box, 0, 2] - view[2, 3]) * iz, (boxes[box, 1, 2] - view[2, 3]) * iz
    return min(x0, x1), min(y0, y1), min(z0, z1), max(x0, x1), max(y0, y1), max(z0, z1)


@njit(inline="always")
def _inverse(value: float) -> float:
    return f32(1) / (value if abs(value) > f32(1e-9) else f32(1e-9))


@njit(inline="always")
def _face(depth: float, tx: float, ty: float, ix: float, iy: float, iz: float) -> int:
    return i32(ix < 0) if depth == tx else i32(2 + (iy < 0)) if depth == ty else i32(4 + (iz < 0))


@njit(cache=True, fastmath=True, error_model="numpy")
def trace(
    rays: Rays, view: View, boxes: Boxes, reach: float, margin: float, in_order: bool
) -> tuple[Int[np.ndarray, "height width"], Float[np.ndarray, "height width"]]:
    """What each ray meets, and at what depth.

    No ray's x is beyond `reach`, and its y is within `margin` of every fourth ray's. Rows whose x is
    `in_order`, as an image's is, skip more of the boxes.
    """
    height, width = rays.shape[1:]
    met, depths = np.empty((height, width), np.int32), np.empty((height, width), np.float32)
    inverse = np.empty((3, width), np.float32)
    spans = _screen_spans(view, boxes, reach)
    for row in range(height):
        xs, ys, row_met, row_depths = rays[0, row], rays[1, row], met[row], depths[row]
        for column in range(width):
            dx, dy, dz = direction(view, xs[column], ys[column])
            inverse[0, column], inverse[1, column], inverse[2, column] = (
                _inverse(dx),
                _inverse(dy),
                _inverse(dz),
            )
        for column in range(width):
            ix, iy, iz = inverse[0, column], inverse[1, column], inverse[2, column]
            _, _, _, tx, ty, tz = _slabs(boxes, 0, view, ix, iy, iz)
            depth = min(tx, ty, tz)
            found = (depth > 0) & (depth < f32(HORIZON))
            row_met[column] = _face(depth, tx, ty, ix, iy, iz) if found else np.int32(SKY)
            row_depths[column] = depth if found else f32(FAR)
        low, high = ys[0], ys[0]
        for column in range(0, width, 4):
            low, high = min(low, ys[column]), max(high, ys[column])
        low, high = min(low, ys[-1]) - margin, max(high, ys[-1]) + margin
        for box in range(1, len(boxes)):
            if (spans[box, 1] > high) | (spans[box, 3] < low):
                continue
            first = np.searchsorted(xs, spans[box, 0]) if in_order else 0
            last = np.searchsorted(xs, spans[box, 2]) if in_order else width
            for column in range(np.uint64(first), np.uint64(last)):
                ix, iy, iz = inverse[0, column], inverse[1, column], inverse[2, column]
                tx, ty, tz, ux, uy, uz = _slabs(boxes, box, view, ix, iy, iz)
                depth = max(tx, ty, tz)
                if (depth > 0) & (depth < min(ux, uy, uz, row_depths[column])):
                    row_met[column], row_depths[column] = 6 * box + _face(depth, tx, ty, ix, iy, iz), depth
    return met, depths


@njit(cache=True, error_model="numpy")
def _screen_spans(view: View, boxes: Boxes, reach: float) -> Float[np.ndarray, "boxes 4"]:
    """The least x and y, then the greatest, of the rays that may meet each box. y is `FAR` if none does."""
    spans, seen = np.empty((len(boxes), 4), np.float32), np.empty((8, 3), np.float32)
    for box in range(len(boxes)):
        seen[:] = 0
        for corner in range(8):
            for axis in range(3):
                for k in range(3):
                    seen[corner, k] += (boxes[box, corner >> axis & 1, axis] - view[axis, 3]) * view[axis, k]
        x0, y0, x1, y1 = FAR, FAR, -FAR, -FAR
        for corner in range(8):
            for axis in range(3):
                # Along each edge from a corner in front, as far as it stays in front.
                other, z = corner ^ (1 << axis), seen[corner, 2]
                if z >= _NEAR:
                    share = 0.0 if seen[other, 2] >= _NEAR else (z - _NEAR) / (z - seen[other, 2])
                    for t in (0.0, share):
                        depth = z + t * (seen[other, 2] - z)
                        x = (seen[corner, 0] + t * (seen[other, 0] - seen[corner, 0])) / depth
                        y = (seen[corner, 1] + t * (seen[other, 1] - seen[corner, 1])) / depth
                        x0, y0, x1, y1 = min(x0, x), min(y0, y), max(x1, x), max(y1, y)
        beside = x0 > reach or x1 < -reach
        spans[box, 0], spans[box, 1], spans[box, 2], spans[box, 3] = x0, FAR if beside else y0, x1, y1
    return spans


@njit(cache=True, fastmath=True)
def ground_points(
    rays: Rays,
    world_view: View,
    met: Int[np.ndarray, "height width"],
    depths: Float[np.ndarray, "height width"],
) -> Float[np.ndarray, "2 height width"]:
    """The world's x and z where a pixel shows the floor, and `FAR` elsewhere."""
    ground = np.empty_like(rays)
    xs, ys, faces, distances = rays[0].ravel(), rays[1].ravel(), met.ravel(), depths.ravel()
    for axis in (0, 1):
        (a, b, c, origin), places = world_view[2 * axis], ground[axis].ravel()
        for i in range(len(places)):
            place = origin + distances[i] * (a * xs[i] + b * ys[i] + c)
            places[i] = place if faces[i] == FLOOR else f32(FAR)
    return ground
