"""The labels' loops over pixels."""

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8, UInt16
from numba import njit

from engine_bridge.raster.tracing import FAR, Rays, View, direction
from engine_bridge.raster.triangles import Faces, Points, corner_shares, f32, u32
from skeletal.skeleton import JOINT_COUNT, PARENTS

Flow = Float[np.ndarray, "height width 2"]

FLOW_STEP = 1 / 32
"""Pixels. Stored in 16 bits, flow then reaches 1,024 pixels a frame."""
_DEEPEST_JOINT = 0.25
_SHALLOWEST_JOINT = 0.03
_OWN_FLESH = 0.1


@njit(cache=True, fastmath=True, error_model="numpy")
def seen_next(rays: Rays, depths: Float[np.ndarray, "height width"], next_from_now: View) -> Rays:
    """The rays of the next frame's camera that meet what these do."""
    seen = np.empty_like(rays)
    for row in range(depths.shape[0]):
        for column in range(depths.shape[1]):
            x, y, z = direction(next_from_now, rays[0, row, column], rays[1, row, column])
            near = f32(1) / depths[row, column] if depths[row, column] < FAR else f32(0)
            scale = f32(1) / max(z + next_from_now[2, 3] * near, f32(1e-3))
            seen[0, row, column] = (x + next_from_now[0, 3] * near) * scale
            seen[1, row, column] = (y + next_from_now[1, 3] * near) * scale
    return seen


@njit(cache=True, fastmath=True)
def pinhole_flow(rays: Rays, seen: Rays, focal: float) -> Flow:
    """The step in pixels from each ray to its `seen_next`, without distortion."""
    flow = np.empty((*rays.shape[1:], 2), np.float32)
    before, after, steps = rays.reshape(2, -1), seen.reshape(2, -1), flow.reshape(-1)
    for pixel in range(before.shape[1]):
        steps[2 * pixel] = (after[0, pixel] - before[0, pixel]) * focal
        steps[2 * pixel + 1] = (after[1, pixel] - before[1, pixel]) * focal
    return flow


@njit(cache=True, fastmath=True, error_model="numpy")
def mesh_flow(
    flow: Flow,
    left: int,
    top: int,
    seen: Int[np.ndarray, "rows columns"],
    points: Points,
    pixels: Points,
    next_pixels: Points,
    faces: Faces,
) -> None:
    """Overwrite `flow` where the window at (left, top) has `seen` a face. `points` are in that window."""
    for row in range(seen.shape[0]):
        for column in range(seen.shape[1]):
            face = seen[row, column]
            if face >= 0:
                a, b, c = u32(faces[face, 0]), u32(faces[face, 1]), u32(faces[face, 2])
                wa, wb, wc = corner_shares(points, a, b, c, f32(column), f32(row))
                for k in range(2):
                    step = wa * (next_pixels[a, k] - pixels[a, k]) + wb * (next_pixels[b, k] - pixels[b, k])
                    flow[top + row, left + column, k] = step + wc * (next_pixels[c, k] - pixels[c, k])


@njit(cache=True, fastmath=True)
def flow_steps(flow: Flow) -> Int[np.ndarray, "height width 2"]:
    """Flow in whole `FLOW_STEP`s."""
    values = flow.reshape(-1)
    steps = np.empty(len(values), np.int16)
    for index in range(len(values)):
        steps[index] = min(max(np.rint(values[index] * f32(1 / FLOW_STEP)), f32(-32767)), f32(32767))
    return steps.reshape(flow.shape)


@njit(cache=True, fastmath=True)
def millimetres(depths: Float[np.ndarray, "height width"]) -> UInt16[np.ndarray, "height width"]:
    """Metres as whole millimetres, and 0 for what 16 bits cannot hold."""
    values = depths.reshape(-1)
    result = np.empty(len(values), np.uint16)
    for index in range(len(values)):
        result[index] = values[index] * f32(1000) + f32(0.5) if values[index] < f32(65.535) else f32(0)
    return result.reshape(depths.shape)


@njit(cache=True)
def boxes(
    seen: Int[np.ndarray, "rows columns"], person_of_face: UInt8[np.ndarray, " faces"], left: int, top: int
) -> Float[np.ndarray, "people 4"]:
    """Left, top, right and bottom of each person in the window at (left, top), or NaN."""
    found = np.full((person_of_face.max(), 4), np.nan, np.float32)
    for row in range(seen.shape[0]):
        for column in range(seen.shape[1]):
            if seen[row, column] >= 0:
                person, x, y = person_of_face[seen[row, column]] - 1, left + column, top + row
                found[person, 0], found[person, 1] = (
                    np.fmin(found[person, 0], x),
                    np.fmin(found[person, 1], y),
                )
                found[person, 2], found[person, 3] = np.fmax(found[person, 2], x + 1), y + 1
    return found


@njit(cache=True)
def unhidden(
    places: Float[np.ndarray, "joints 2"],
    depths: Float[np.ndarray, " joints"],
    seen: Int[np.ndarray, "rows columns"],
    nearness: Float[np.ndarray, "rows columns"],
    faces: Faces,
    joints: Int[np.ndarray, "vertices 4"],
    weights: Float[np.ndarray, "vertices 4"],
) -> Bool[np.ndarray, " joints"]:
    """Which joints lie at the surface that is `seen`, or under one that they or their parent move."""
    result = np.ones(len(places), np.bool_)
    for joint in range(len(places)):
        x, y = int(np.floor(places[joint, 0])), int(np.floor(places[joint, 1]))
        if 0 <= x < seen.shape[1] and 0 <= y < seen.shape[0] and seen[y, x] >= 0:
            parent = joint - joint % JOINT_COUNT + max(PARENTS[joint % JOINT_COUNT], 0)
            vertex, gap, own = faces[seen[y, x], 0], depths[joint] - 1 / nearness[y, x], 0.0
            for slot in range(4):
                own += weights[vertex, slot] * (int(joints[vertex, slot]) in (joint, parent))
            result[joint] = gap < (_DEEPEST_JOINT if own > _OWN_FLESH else _SHALLOWEST_JOINT)
    return result
