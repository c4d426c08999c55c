"""Unit quaternions, xyzw, on any leading axes that broadcast."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

Quaternions = Float[np.ndarray, "*batch 4"]
Vectors = Float[np.ndarray, "*batch 3"]
Matrices = Float[np.ndarray, "*batch 3 3"]

IDENTITY = np.array([0.0, 0.0, 0.0, 1.0])
X, Y, Z = np.eye(3)


def _parts(v: Float[np.ndarray, "*batch n"]) -> Float[np.ndarray, "n *batch"]:
    """A copy, because NumPy's sums start and run much sooner on contiguous arrays."""
    return v.transpose(-1, *range(v.ndim - 1)).copy()


def _joined(parts: Sequence[Float[np.ndarray, "*batch"]]) -> Float[np.ndarray, "*batch n"]:
    """`np.stack` on the last axis, without the checks that cost more than a short clip's sums."""
    whole = np.empty((*parts[0].shape, len(parts)), parts[0].dtype)
    for index, part in enumerate(parts):
        whole[..., index] = part
    return whole


def _length(v: Float[np.ndarray, "*batch n"]) -> Float[np.ndarray, "*batch 1"]:
    """Several times as fast as `np.linalg.norm`, which is slow along a short axis."""
    return np.sqrt(np.einsum("...i,...i", v, v))[..., None]


def identity(*shape: int) -> Quaternions:
    """An array of `shape` rotations by nothing."""
    return np.tile(IDENTITY, (*shape, 1))


def normalize(v: Float[np.ndarray, "*batch n"]) -> Float[np.ndarray, "*batch n"]:
    """Scale to unit length; zero stays zero."""
    return v / np.maximum(_length(v), 1e-12)


def multiply(a: Quaternions, b: Quaternions) -> Quaternions:
    """The rotation by `b`, then `a`."""
    ax, ay, az, aw = _parts(a)
    bx, by, bz, bw = _parts(b)
    parts = (
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )
    return _joined(parts)


def inverse(q: Quaternions) -> Quaternions:
    """The rotation that undoes `q`."""
    return q * np.array([-1, -1, -1, 1], dtype=q.dtype)


def relative(a: Quaternions, b: Quaternions) -> Quaternions:
    """`b` as seen from the frame of `a`, so that a · relative(a, b) = b."""
    return multiply(inverse(a), b)


def rotate(q: Quaternions, v: Vectors) -> Vectors:
    """Apply `q` to `v`."""
    x, y, z, w = _parts(q)
    a, b, c = _parts(v)
    tx, ty, tz = 2 * (y * c - z * b), 2 * (z * a - x * c), 2 * (x * b - y * a)
    parts = (a + w * tx + y * tz - z * ty, b + w * ty + z * tx - x * tz, c + w * tz + x * ty - y * tx)
    return _joined(parts)


def from_rotvec(v: Vectors) -> Quaternions:
    """From axis times angle in radians."""
    half = _length(v) / 2
    return np.concatenate([v * (np.sinc(half / np.pi) / 2), np.cos(half)], axis=-1)


def to_rotvec(q: Quaternions) -> Vectors:
    """To axis times angle, the short way round."""
    q = np.where(q[..., 3:] < 0, -q, q)
    half = np.arctan2(_length(q[..., :3]), q[..., 3:])
    return q[..., :3] * (2 / np.sinc(half / np.pi))


def about(axis: Vectors, radians: Float[np.ndarray, "*batch"] | float) -> Quaternions:
    """The rotation by `radians` about the unit `axis`."""
    return from_rotvec(axis * np.asarray(radians)[..., None])


def angle_between(a: Quaternions, b: Quaternions) -> Float[np.ndarray, "*batch"]:
    """Angular distance in radians, from 0 to π; q and -q are the same rotation."""
    return np.linalg.norm(to_rotvec(relative(a, b)), axis=-1)


def slerp(a: Quaternions, b: Quaternions, fraction: Float[np.ndarray, "*batch"] | float) -> Quaternions:
    """The rotation `fraction` of the way along the short arc from `a` to `b`."""
    return multiply(a, from_rotvec(to_rotvec(relative(a, b)) * np.asarray(fraction)[..., None]))


def align_signs(q: Float[np.ndarray, "time *batch 4"]) -> Float[np.ndarray, "time *batch 4"]:
    """The same rotations, each on the hemisphere of the one before it."""
    flips = np.where(np.sum(q[1:] * q[:-1], axis=-1, keepdims=True) < 0, -1, 1).astype(q.dtype)
    return np.concatenate([q[:1], q[1:] * np.cumprod(flips, axis=0)])


def between(source: Vectors, target: Vectors) -> Quaternions:
    """The smallest rotation that turns the direction `source` into the direction `target`."""
    source, target = np.broadcast_arrays(normalize(source), normalize(target))
    w = 1 + np.sum(source * target, axis=-1, keepdims=True)
    # Opposite directions have no preferred axis; any perpendicular one serves.
    perpendicular = np.cross(source, np.where(np.abs(source[..., :1]) < 0.9, X, Y))
    return normalize(np.concatenate([np.where(w < 1e-12, perpendicular, np.cross(source, target)), w], -1))


def twist_angle(q: Quaternions, axis: Vectors) -> Float[np.ndarray, "*batch"]:
    """The signed part of `q` about the unit `axis`, from -π to π, where q = swing · twist."""
    q = np.where(q[..., 3:] < 0, -q, q)
    return 2 * np.arctan2(np.sum(q[..., :3] * axis, axis=-1), q[..., 3])


def aim(axis: Vectors, hint: Vectors, target_axis: Vectors, target_hint: Vectors) -> Quaternions:
    """Turn `axis` onto `target_axis`, then roll about it to bring `hint` nearest to `target_hint`."""
    swing = between(axis, target_axis)
    along, swung = normalize(target_axis), rotate(swing, hint)
    sine = np.sum(np.cross(swung, target_hint) * along, axis=-1)
    cosine = np.sum(np.cross(along, swung) * np.cross(along, target_hint), axis=-1)
    return multiply(about(along, np.arctan2(sine, cosine)), swing)


def to_matrix(q: Quaternions) -> Matrices:
    """To matrices that act on column vectors."""
    x, y, z, w = _parts(q)
    rows = (
        (0.5 - y * y - z * z, x * y - z * w, x * z + y * w),
        (x * y + z * w, 0.5 - x * x - z * z, y * z - x * w),
        (x * z - y * w, y * z + x * w, 0.5 - x * x - y * y),
    )
    return 2 * _joined([entry for row in rows for entry in row]).reshape(*q.shape[:-1], 3, 3)


def from_matrix(m: Matrices) -> Quaternions:
    """From rotation matrices that act on column vectors."""
    return aim(X, Y, m[..., 0], m[..., 1])
