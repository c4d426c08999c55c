"""Finding the nearest triangle at each sample of a grid."""

import numpy as np
from jaxtyping import Bool, Float, Int
from numba import njit

Points = Float[np.ndarray, "vertices 3"]
"""x and y in samples, and a nearness that is linear across a triangle and above 0 where it can be seen."""
Faces = Int[np.ndarray, "faces 3"]

f32, u32 = np.float32, np.uint32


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
def rasterise(
    points: Points, faces: Faces, solid: Bool[np.ndarray, " vertices"], width: int, height: int
) -> tuple[Int[np.ndarray, "height width"], Float[np.ndarray, "height width"]]:
    """The face at each whole (x, y), or -1, and its nearness. The backs of `solid` faces are not drawn."""
    seen = np.full((height, width), -1, np.int32)
    nearest = np.zeros((height, width), np.float32)
    for face in range(len(faces)):
        a, b, c = u32(faces[face, 0]), u32(faces[face, 1]), u32(faces[face, 2])
        ax, ay, bx, by, cx, cy = (
            points[a, 0],
            points[a, 1],
            points[b, 0],
            points[b, 1],
            points[c, 0],
            points[c, 1],
        )
        area = (by - ay) * (cx - ax) - (bx - ax) * (cy - ay)
        if area <= 0:
            if solid[a] or area == 0:
                continue
            b, c, bx, by, cx, cy, area = c, b, cx, cy, bx, by, -area
        if min(points[a, 2], points[b, 2], points[c, 2]) <= 0:
            continue
        left, right = max(np.ceil(min(ax, bx, cx)), f32(0)), min(np.floor(max(ax, bx, cx)), f32(width - 1))
        top, bottom = max(np.ceil(min(ay, by, cy)), f32(0)), min(np.floor(max(ay, by, cy)), f32(height - 1))
        if left > right or top > bottom:
            continue
        near_a, near_b, near_c = points[a, 2] / area, points[b, 2] / area, points[c, 2] / area
        for row in range(u32(top), u32(bottom) + u32(1)):
            da, db, dc = ay - f32(row), by - f32(row), cy - f32(row)
            for column in range(u32(left), u32(right) + u32(1)):
                # Two triangles compute their shared edge with the same products, so no sample falls between.
                x = f32(column)
                u = db * (cx - x) - dc * (bx - x)
                v = dc * (ax - x) - da * (cx - x)
                w = da * (bx - x) - db * (ax - x)
                near = u * near_a + v * near_b + w * near_c
                wins = (u >= 0) & (v >= 0) & (w >= 0) & (near > nearest[row, column])
                nearest[row, column] = near if wins else nearest[row, column]
                seen[row, column] = face if wins else seen[row, column]
    return seen, nearest


@njit(cache=True)
def window(points: Points, width: int, height: int, samples: int) -> tuple[Points, int, int, int, int]:
    """Points in pixels, moved into a grid of `samples` a pixel that just holds them; its left, top and size."""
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
