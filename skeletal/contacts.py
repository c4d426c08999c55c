"""The body and the floor: how far apart they are, when feet are planted, and keeping them so."""

from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Float

from skeletal import kinematics, skeleton
from skeletal import rotations as rot
from skeletal.motion import Motion
from skeletal.skeleton import both

Contacts = Bool[np.ndarray, "frames 4"]
"""Left heel, right heel, left ball, right ball."""

PLANTED_SPEED = 0.15
PLANTED_HEIGHT = 0.08
_LEGS = np.array([0, *both("UpLeg", "Leg", "Foot", "ToeBase")])
_LEG_PARENTS = np.array([-1, 0, 0, 1, 2, 3, 4, 5, 6])
# Places in `_LEGS`, not in the skeleton.
_HIPS, _KNEES, _ANKLES, _TOES = [1, 2], [3, 4], [5, 6], [7, 8]
_HEEL_BEHIND_ANKLE = 0.045
_RELEASE_SECONDS = 0.25
_MAX_CORRECTION = 0.25
_FLESH = {"Hips": 0.09, "Spine": 0.08, "Neck": 0.05, "Head": 0.07, "UpLeg": 0.07, "Leg": 0.045, "Arm": 0.035}
RADII = np.array([next((r for part, r in _FLESH.items() if part in name), 0.01) for name in skeleton.NAMES])
"""How near each joint can come to the floor."""


def _legs(motion: Motion) -> tuple[Float[np.ndarray, "frames 9 4"], Float[np.ndarray, "frames 9 3"]]:
    """`Motion.forward` for `_LEGS` alone, in a sixth of the time."""
    return kinematics.forward(motion.rotations[:, _LEGS], motion.offsets[_LEGS], motion.root, _LEG_PARENTS)


def _soles(
    offsets: skeleton.Offsets, world: np.ndarray, positions: np.ndarray
) -> Float[np.ndarray, "frames 4 3"]:
    balls = offsets[_LEGS[_TOES]] - skeleton.SOLE_THICKNESS * rot.Y
    heels = balls * rot.Y - _HEEL_BEHIND_ANKLE * rot.Z
    return positions[:, _ANKLES * 2] + rot.rotate(world[:, _ANKLES * 2], np.concatenate([heels, balls]))


def sole_points(motion: Motion) -> Float[np.ndarray, "frames 4 3"]:
    """Where the heels and the balls of the feet are, in the order of `Contacts`."""
    return _soles(motion.offsets, *_legs(motion))


def ankle_points(motion: Motion) -> Float[np.ndarray, "frames 2 3"]:
    """Where the left and the right ankle are."""
    return _legs(motion)[1][:, _ANKLES]


def clearance(motion: Motion) -> Float[np.ndarray, " frames"]:
    """The height of the body's lowest point; below zero it is through the floor."""
    return motion.measure(_clearance)


def _clearance(motion: Motion) -> Float[np.ndarray, " frames"]:
    world, positions = motion.forward()
    soles = _soles(motion.offsets, world[:, _LEGS], positions[:, _LEGS])
    return np.minimum(soles[..., 1].min(axis=1), (positions[..., 1] - RADII).min(axis=1))


def floor_height(motion: Motion) -> float:
    """The level that the body keeps coming down to."""
    return float(np.quantile(clearance(motion), 0.1))


def foot_contacts(motion: Motion, speed: float = PLANTED_SPEED) -> Contacts:
    """Which sole points are planted: near the floor, and slower than `speed` in metres a second."""
    soles = sole_points(motion)
    low = soles[..., 1] < PLANTED_HEIGHT
    if len(motion) < 2:
        return low
    slow = np.linalg.norm(np.diff(soles, axis=0), axis=-1) < speed * np.diff(motion.times)[:, None]
    return low & (np.concatenate([slow[:1], slow]) | np.concatenate([slow, slow[-1:]]))


def runs(flags: Bool[np.ndarray, " frames"]) -> list[slice]:
    """The stretches over which `flags` holds."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2)]


def place_feet(
    motion: Motion,
    ankles: Float[np.ndarray, "frames 2 3"],
    feet: Float[np.ndarray, "frames 2 4"] | None = None,
) -> Motion:
    """Bend the legs so that the ankles come as near as they can to `ankles`.

    The feet take the world rotations `feet`, or keep their own.
    """
    world, positions = _legs(motion)
    hips, knees, now = positions[:, _HIPS], positions[:, _KNEES], positions[:, _ANKLES]
    thigh, shin = knees - hips, now - knees
    upper, lower = np.linalg.norm(thigh, axis=-1), np.linalg.norm(shin, axis=-1)
    # The knee's own hinge keeps the axis defined, and pointing the right way, on a straight leg.
    hinge = rot.normalize(np.cross(thigh, shin) + 0.03 * rot.rotate(world[:, _HIPS], rot.X))
    bend = np.arctan2(np.sum(np.cross(thigh, shin) * hinge, axis=-1), np.sum(thigh * shin, axis=-1))
    along = np.sum(thigh * hinge, axis=-1) * np.sum(shin * hinge, axis=-1)
    wanted_dot = (np.sum(np.square(ankles - hips), axis=-1) - upper**2 - lower**2) / 2
    radii = np.linalg.norm(np.cross(thigh, hinge), axis=-1) * np.linalg.norm(np.cross(shin, hinge), axis=-1)
    wanted = np.arccos(np.clip((wanted_dot - along) / radii, np.minimum(np.cos(bend), -0.95), 1))
    # A knee locked backwards stays so while its foot hardly moves, instead of snapping forwards.
    locked = 2 * np.minimum(bend, 0) * np.exp(-np.square((wanted - np.abs(bend)) / 0.15))
    flex = rot.about(hinge, wanted + locked - bend)
    swing = rot.between(thigh + rot.rotate(flex, shin), ankles - hips)

    thighs = rot.multiply(swing, world[:, _HIPS])
    shins = rot.multiply(swing, rot.multiply(flex, world[:, _KNEES]))
    rotations = motion.rotations.copy()
    rotations[:, _LEGS[_HIPS]] = rot.relative(world[:, :1], thighs)
    rotations[:, _LEGS[_KNEES]] = rot.relative(thighs, shins)
    rotations[:, _LEGS[_ANKLES]] = rot.relative(shins, world[:, _ANKLES] if feet is None else feet)
    return replace(motion, rotations=rotations)


def lock_feet(motion: Motion, planted: Contacts) -> Motion:
    """Hold each `planted` sole point still by bending the legs, easing in and out. Without cuts."""
    world, positions = _legs(motion)
    for side, ankle in enumerate(_ANKLES):
        flat = planted[:, side] & planted[:, side + 2]
        turn = np.zeros((len(motion), 3))
        for run in runs(flat):
            held = rot.normalize(rot.align_signs(world[run, ankle]).mean(axis=0))
            turn[run] = rot.to_rotvec(rot.multiply(held, rot.inverse(world[run, ankle])))
        world[:, ankle] = rot.multiply(rot.from_rotvec(_ease_out(turn, flat, motion.times)), world[:, ankle])

    soles, ankles = _soles(motion.offsets, world, positions), positions[:, _ANKLES]
    for side in range(2):
        points, down = soles[:, side::2], planted[:, side::2]
        shift = np.zeros((len(motion), 3))
        for run in runs(down.any(axis=1)):
            pivots = (down[run][1:] * (1.0 + 1e3 * down[run][:-1]))[..., None]
            slips = (np.diff(points[run], axis=0) * pivots).sum(axis=1) / pivots.sum(axis=1)
            drift = np.concatenate([np.zeros((1, 3)), np.cumsum(slips, axis=0)])
            shift[run] = drift.mean(axis=0) - drift
            # A foot that rests near the floor rests on it; one on a step keeps its level.
            lowest = points[run, :, 1].min(axis=1)
            shift[run, 1] = (0 if lowest.mean() < PLANTED_HEIGHT else lowest.mean()) - lowest
        shift = np.clip(shift, -_MAX_CORRECTION, _MAX_CORRECTION)
        shift = _ease_out(shift, down.any(axis=1), motion.times)
        shift[:, 1] = np.maximum(shift[:, 1], -points[..., 1].min(axis=1))
        ankles[:, side] += shift

    # Where a planted foot is out of reach, the hips come down to it.
    reach = np.linalg.norm(motion.offsets[_LEGS[_KNEES + _ANKLES]], axis=-1).reshape(2, 2).sum(axis=0)
    short = np.linalg.norm(ankles - positions[:, _HIPS], axis=-1) - reach
    drop = np.clip(short * (planted[:, :2] | planted[:, 2:]), 0, 0.05).max(axis=1, keepdims=True)
    lowered = motion.root - _ease_out(drop, drop[:, 0] > 0, motion.times) * rot.Y
    return place_feet(replace(motion, root=lowered), ankles, world[:, _ANKLES])


def match_feet(motion: Motion, given: Motion) -> Motion:
    """Put the feet back where `given`, the same motion before a change, has them planted. Without cuts."""
    planted = foot_contacts(given)
    (turns, places), (true_turns, true_places) = (
        (world[:, _ANKLES], positions[:, _ANKLES]) for world, positions in (_legs(motion), _legs(given))
    )
    misses = np.dstack([true_places - places, rot.to_rotvec(rot.multiply(true_turns, rot.inverse(turns)))])
    for side in range(2):
        misses[:, side] = _ease_out(misses[:, side], planted[:, side::2].any(axis=1), motion.times)
    return place_feet(motion, places + misses[..., :3], rot.multiply(rot.from_rotvec(misses[..., 3:]), turns))


def _ease_out(
    values: Float[np.ndarray, "frames n"], held: Bool[np.ndarray, " frames"], times: np.ndarray
) -> Float[np.ndarray, "frames n"]:
    """`values` where `held`; in between, the neighbouring held values fading to zero."""
    anchors = np.flatnonzero(held)
    if len(anchors) == 0:
        return np.zeros_like(values)
    following = np.searchsorted(anchors, np.arange(len(times)))
    sides = anchors[np.clip([following - 1, following], 0, len(anchors) - 1)]
    span = np.clip(times[sides[1]] - times[sides[0]], 1e-9, _RELEASE_SECONDS)
    span[sides[0] == sides[1]] = _RELEASE_SECONDS
    weights = (1 + np.cos(np.pi * np.minimum(np.abs(times - times[sides]) / span, 1))) / 2
    weights[0, sides[0] == sides[1]] = 0
    return (values[sides] * weights[..., None]).sum(axis=0)
