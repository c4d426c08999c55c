"""Mixing two performances of one action, lined up by dynamic time warping, as in SURREACT."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float, Int
from scipy.ndimage import gaussian_filter1d

from skeletal import rotations as rot
from skeletal import skeleton
from skeletal.motion import Motion

_MAX_SAMPLES = 400
_DETOUR_COST = 0.02


def warp_path(cost: Float[np.ndarray, "ours theirs"]) -> tuple[Int[np.ndarray, " ours"], float]:
    """Their frame for each of ours on the cheapest path, and its cost.

    The path may start and end anywhere, as clips are trimmed differently, and goes on by 0, 1 or 2 frames.
    """
    total, moves = cost[0], np.zeros(cost.shape, dtype=int)
    for row in range(1, len(cost)):
        padded = np.pad(total, (2, 0), constant_values=np.inf)
        options = np.array([total + _DETOUR_COST, padded[1:-1], padded[:-2] + _DETOUR_COST])
        moves[row], total = options.argmin(axis=0), options.min(axis=0) + cost[row]
    path = np.full(len(cost), total.argmin())
    for row in range(len(cost) - 1, 0, -1):
        path[row - 1] = path[row] - moves[row, path[row]]
    return path, float(total.min())


def _without_heading(motion: Motion) -> Motion:
    rotations = motion.rotations.copy()
    rotations[:, 0] = rot.multiply(
        rot.about(rot.Y, -rot.twist_angle(rotations[:, 0], rot.Y)), rotations[:, 0]
    )
    return replace(motion, rotations=rotations)


def _aligned(motion: Motion, partner: Motion) -> tuple[Motion, float]:
    """`partner` retimed to do what `motion` does on each frame, and how unlike they remain."""
    count = min(len(motion), _MAX_SAMPLES)
    ours, theirs = (np.linspace(clip.times[0], clip.times[-1], count) for clip in (motion, partner))
    joints = [joint for joint in skeleton.MAJOR if motion.known[joint] and partner.known[joint]]
    a, b = motion.at(ours).rotations, partner.at(theirs).rotations
    cost = np.zeros((count, count))
    for joint in joints:
        cost += 2 * np.arccos(np.minimum(np.abs(a[:, joint] @ b[:, joint].T), 1))
    path, unlike = warp_path(cost / max(len(joints), 1))
    warped = np.interp(motion.times, ours, gaussian_filter1d(theirs[path], 2, mode="nearest"))
    # A `Motion` needs increasing times, also where the path stands still.
    return partner.at(warped + 1e-9 * np.arange(len(motion))), unlike


def blend(motion: Motion, partner: Motion, share: float) -> Motion:
    """`motion` with `share` of the poses of `partner`, keeping its own timing, path, heading and side."""
    partner = _without_heading(max(partner.split(), key=len))
    if min(len(motion), len(partner)) < 2:
        return motion
    ours = _without_heading(motion)
    # A left-handed throw mixed with a right-handed one is no throw: take the partner's nearer side.
    theirs, _ = min(
        (_aligned(ours, side) for side in (partner, partner.mirrored())), key=lambda pair: pair[1]
    )
    apart = rot.angle_between(ours.rotations, theirs.rotations)
    # The share fades where a joint does something else altogether, and the short arc would flip.
    shares = share * (motion.known & theirs.known) * np.cos(apart / 2) ** 2
    change = rot.relative(ours.rotations, rot.slerp(ours.rotations, theirs.rotations, shares))
    return replace(motion, rotations=rot.multiply(motion.rotations, change))
