"""Finding the nearest triangle at each sample of a grid."""

from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int
from numba import njit

from engine_bridge.raster.lanes import LANES, cover

Points = Float[np.ndarray, "vertices 3"]
"""x and y in samples, and a nearness that is linear across a triangle and above 0 where it can be seen."""
Faces = Int[np.ndarray, "faces 3"]

# Casts that keep the kernels in single precision, and their indices free of checks for negatives.
f32: Any = np.float32
i32: Any = np.int32
u32: Any = np.uint32


@njit(inline="always", error_model="numpy")
def corner_shares(points: Points, a: int, b: int, c: int, x: float, y: float) -> tuple[float, float, float]:
    """The perspective-correct weights of three corners at (x, y), which add up to 1."""
    ax, ay, bx, by = points[a, 0] - x, points[a, 1] - y, points[b, 0] - x, points[b, 1] - y
    cx, cy = points[c, 0] - x, points[c, 1] - y
    u = (by * cx - bx * cy) * points[a, 2]
    v = (cy * ax - cx * ay) * points[b, 2]
    w = (ay * bx - ax * by) * points[c, 2]
    scale = f32(1) / (u + v + w)
    return u * scale, v * scale, w * scale


@njit(cache=True, error_model="numpy")
def _candidates(
    points: Points, faces: Faces, solid: Bool[np.ndarray, " vertices"], width: int, height: int
) -> tuple[Int[np.ndarray, " drawn"], Int[np.ndarray, "faces 4"]]:
    """The faces that may hold a sample, and each face's left, top, width and height in samples.

    Triangles are a few samples across, so mispredicted branches cost more than the samples do. Hence there
    are none here, and the faces come out sorted by size, which makes the loops over them predictable.
    """
    cells = np.empty((len(points), 2), np.int32)
    for vertex in range(len(points)):
        cells[vertex, 0] = min(max(np.ceil(points[vertex, 0]), f32(0)), f32(width))
        cells[vertex, 1] = min(max(np.ceil(points[vertex, 1]), f32(0)), f32(height))
    boxes, sizes = np.empty((len(faces), 4), np.int32), np.empty(len(faces), np.uint8)
    kept, count = np.empty(len(faces) + 1, np.uint32), 0
    for face in range(len(faces)):
        a, b, c = u32(faces[face, 0]), u32(faces[face, 1]), u32(faces[face, 2])
        left, top = min(cells[a, 0], cells[b, 0], cells[c, 0]), min(cells[a, 1], cells[b, 1], cells[c, 1])
        across = max(cells[a, 0], cells[b, 0], cells[c, 0]) - left
        down = max(cells[a, 1], cells[b, 1], cells[c, 1]) - top
        boxes[face, 0], boxes[face, 1], boxes[face, 2], boxes[face, 3] = left, top, across, down
        sizes[face] = 16 * min((across + LANES - 1) // LANES, 15) + min(down, 15)
        area = _area(points, a, b, c)
        in_front = (points[a, 2] > 0) & (points[b, 2] > 0) & (points[c, 2] > 0)
        kept[u32(count)] = face
        count += in_front & (across * down > 0) & ((area > 0) | (~solid[a] & (area < 0)))
    starts, order = np.zeros(257, np.uint32), np.empty(count, np.uint32)
    for face in kept[:count]:
        starts[sizes[face] + u32(1)] += 1
    starts[:] = np.cumsum(starts)
    for face in kept[:count]:
        order[starts[sizes[face]]] = face
        starts[sizes[face]] += 1
    return order, boxes


@njit(inline="always")
def _area(points: Points, a: int, b: int, c: int) -> float:
    """Twice the area; positive for a face that is turned to the viewer."""
    x, y = points[a, 0], points[a, 1]
    return (points[b, 1] - y) * (points[c, 0] - x) - (points[b, 0] - x) * (points[c, 1] - y)


@njit(cache=True, error_model="numpy")
def rasterise(
    points: Points, faces: Faces, solid: Bool[np.ndarray, " vertices"], width: int, height: int
) -> tuple[Int[np.ndarray, "height width"], Float[np.ndarray, "height width"]]:
    """The face at each whole (x, y), or -1, and its nearness. The backs of `solid` faces are not drawn."""
    count = width * height
    seen, nearest = np.full(count + LANES, -1, np.int32), np.zeros(count + LANES, np.float32)
    order, boxes = _candidates(points, faces, solid, width, height)
    for face in order:
        a, b, c = u32(faces[face, 0]), u32(faces[face, 1]), u32(faces[face, 2])
        area = _area(points, a, b, c)
        if area < 0:
            b, c = c, b
        scale = f32(1) / abs(area)
        xs, ay, by, cy = (points[a, 0], points[b, 0], points[c, 0]), points[a, 1], points[b, 1], points[c, 1]
        nears = (points[a, 2] * scale, points[b, 2] * scale, points[c, 2] * scale)
        left, top, right = boxes[face, 0], boxes[face, 1], boxes[face, 0] + boxes[face, 2]
        for column in range(left, right, LANES):
            for row in range(top, top + boxes[face, 3]):
                ys = (ay - f32(row), by - f32(row), cy - f32(row))
                cover(nearest, seen, row * width + column, face, f32(column), f32(right), xs, ys, nears)
    return seen[:count].reshape(height, width), nearest[:count].reshape(height, width)


@njit(cache=True)
def window(points: Points, width: int, height: int, samples: int) -> tuple[Points, int, int, int, int]:
    """Points in pixels, moved into a grid of `samples` a pixel that just holds them, and where that is."""
    x0, y0, x1, y1 = f32(width), f32(height), f32(0), f32(0)
    for vertex in range(len(points)):
        if points[vertex, 2] > 0:
            x0, x1 = min(x0, points[vertex, 0]), max(x1, points[vertex, 0])
            y0, y1 = min(y0, points[vertex, 1]), max(y1, points[vertex, 1])
    left, top = int(max(x0, 0)), int(max(y0, 0))
    moved = points.copy()
    for vertex in range(len(points)):
        moved[vertex, 0] = (points[vertex, 0] - f32(left)) * f32(samples) - f32(0.5)
        moved[vertex, 1] = (points[vertex, 1] - f32(top)) * f32(samples) - f32(0.5)
    return moved, left, top, max(int(min(x1 + 1, width)) - left, 0), max(int(min(y1 + 1, height)) - top, 0)
