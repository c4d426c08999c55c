"""From the camera's frame to the world's: gravity, the floor, and the path over it."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from qgcn.elevation import follow_height
from qgcn.estimate import Estimate
from qgcn.flight import find_flight
from qgcn.lying import lay_down
from qgcn.smoothing import Samples, fuse, smooth, spans
from qgcn.visibility import stand_unseen_legs
from skeletal import contacts, limits, skeleton
from skeletal import rotations as rot
from skeletal.blocks import blocks
from skeletal.keypoints import Keypoints
from skeletal.motion import Motion, gather

Path = Float[np.ndarray, "frames 3"]
Contacts = Float[np.ndarray, "frames 4"]

_MAX_STANCE_STEP = 0.26
"""Seconds within which a foot that is down in two frames has not taken a step between them."""
_CAMERA_MEMORY = 0.4
"""Seconds for which the errors of the root's place in the image last."""
_MAX_CAMERA_SHIFT = 0.2
"""Metres, at the person's distance, that the picture may slide before the path is not to be trusted."""
_HEIGHT_DOUBT, _DEPTH_DOUBT = 0.045, 0.1
_DEPTH_GAIN = 1.2
"""A network hedges on strides along the line of sight: on the val split this gain fits them best."""


def ground(estimate: Estimate, keypoints: Keypoints, up: rot.Vectors | None = None) -> Motion:
    """The motion upright and on the floor, starting above the origin, with the camera towards +Z."""
    world_from_view = rot.between(find_up(estimate) if up is None else up, rot.Y)
    filmed = estimate.motion.transformed(world_from_view)
    pose, standing = stand_unseen_legs(replace(filmed, root=0 * filmed.root), keypoints)
    pose, lying = lay_down(pose)
    pose = replace(pose, rotations=limits.limit_joints(pose.rotations))
    axis, shift = rot.rotate(world_from_view, rot.Z), _camera_shift(estimate, keypoints)
    planted, velocity, airborne = _footwork(estimate, filmed, world_from_view)
    flight, airborne = _flight(filmed, axis, shift, planted) * (lying < 1), airborne * (1 - lying)
    planted, airborne = planted * (flight == 0)[:, None], np.maximum(airborne, flight)
    planted, airborne = np.maximum(planted, standing[:, None]), airborne * (1 - standing)
    steps, step_weights = _strides(pose, planted, velocity * (1 - standing[:, None]))
    steps += (_DEPTH_GAIN - 1) * np.outer(steps @ axis, axis * (1, 0, 1))

    times = pose.times
    walked = np.concatenate([np.zeros((1, 3)), np.cumsum(steps, axis=0)])
    seen = _seen_path(filmed, axis, walked)
    if np.ptp(shift, axis=0).max() > _MAX_CAMERA_SHIFT or _feet_disagree(pose, seen, walked):
        # In place, but with the sway over the feet kept.
        travel = smooth(walked, times, 0.5)
        path, rises = walked - travel, np.diff(airborne - contacts.clearance(pose))
        if len(times) > 1:
            planted = (
                planted * (np.linalg.norm(np.gradient(travel, times, axis=0)[:, ::2], axis=-1) < 0.2)[:, None]
            )
    else:
        path, rises = _fused_path(seen, axis, times, steps, step_weights), np.diff(seen[:, 1])
    path[:, 1] = _heights(pose, planted, airborne, rises)
    motion = _plant(replace(pose, root=path - path[0] * (1, 0, 1)), planted > 0.5)
    # Unless the background was watched, a rise may be the camera's own tilt.
    if keypoints.camera_shift is None or lying.any():
        return motion
    return follow_height(motion, keypoints, _steady_depth(filmed, axis)[0], shift[:, 1])


def find_up(estimate: Estimate) -> rot.Vectors:
    """Which way is up, in the view frame."""
    positions = estimate.motion.positions()
    bodies = positions[:, skeleton.INDEX["Neck"]] - positions[:, skeleton.both("Foot")].mean(axis=1)
    if estimate.up is None:
        return bodies.mean(axis=0)
    # Someone on their feet shows gravity far better than someone lying down.
    on_feet = np.sum(rot.normalize(bodies) * rot.normalize(estimate.up), axis=1) > np.cos(np.radians(30))
    return np.median(estimate.up[on_feet] if on_feet.mean() > 0.1 else estimate.up, axis=0)


def _footwork(
    estimate: Estimate, filmed: Motion, world_from_view: rot.Quaternions
) -> tuple[Contacts, Path, Samples]:
    """Contacts, root velocity and height in the air: the network's, or else what the poses suggest."""
    if estimate.contacts is None or estimate.velocity is None or estimate.airborne is None:
        heights = contacts.sole_points(filmed)[..., 1]
        lowest = heights - heights.min(axis=1, keepdims=True) < 0.015
        return lowest * 0.6, np.zeros_like(filmed.root), np.zeros(len(filmed))
    planted = np.clip(smooth(estimate.contacts, filmed.times, 0.025), 0, 1)
    return planted, rot.rotate(world_from_view, estimate.velocity), np.maximum(estimate.airborne, 0)


def _camera_shift(estimate: Estimate, keypoints: Keypoints) -> Float[np.ndarray, "frames 2"]:
    """How far the background has slid right and down, in metres at the person's distance."""
    if keypoints.camera_shift is None:
        return np.zeros((len(keypoints), 2))
    distance = np.median(-estimate.motion.root[:, 2])
    return keypoints.camera_shift * distance / (estimate.focal * max(keypoints.image_size))


def _steady_depth(filmed: Motion, axis: rot.Vectors) -> tuple[Path, Samples]:
    """The root moved along its ray to a smoothed depth, and that depth."""
    depth = -filmed.root @ axis
    steady = np.exp(smooth(np.log(depth), filmed.times, 0.25))
    return filmed.root * (steady / depth)[:, None], steady


def _flight(filmed: Motion, axis: rot.Vectors, shift: np.ndarray, planted: Contacts) -> Samples:
    root, _ = _steady_depth(filmed, axis)
    hips = root[:, 1] + shift[:, 1]
    lowest = hips + contacts.clearance(filmed) - filmed.root[:, 1]
    # The more the camera looks down on the person, the more an error of depth is one of height.
    doubt = _HEIGHT_DOUBT + _DEPTH_DOUBT * np.median(np.abs(rot.normalize(root)[:, 1]))
    return find_flight(filmed.times, hips, lowest, planted.max(axis=1), doubt)


def _strides(pose: Motion, planted: Contacts, velocity: Path) -> tuple[np.ndarray, np.ndarray]:
    """How far the root moves at each step by the body's own account, and one over the variance of that."""
    seconds = np.diff(pose.times)[:, None]
    grip = (planted[1:] * planted[:-1]) ** 3 * (seconds < _MAX_STANCE_STEP) / (0.04**2 * seconds)
    pushed = -(np.diff(contacts.sole_points(pose), axis=0) * grip[..., None]).sum(axis=1)
    coasting = 1 / ((0.15 + 0.5 * seconds) ** 2 * seconds)
    weights = grip.sum(axis=1, keepdims=True) + coasting
    return (pushed + coasting * seconds * (velocity[1:] + velocity[:-1]) / 2) / weights, weights[:, 0]


def _seconds_apart(motion_times: np.ndarray) -> np.ndarray:
    """Frames about a second apart, from the first to the last."""
    wanted = np.linspace(motion_times[0], motion_times[-1], round(motion_times[-1] - motion_times[0]) + 2)
    return np.unique(np.searchsorted(motion_times, wanted - 1e-9))


def _seen_path(filmed: Motion, axis: rot.Vectors, walked: Path) -> Path:
    """Where the camera saw the root. Depth is as uncertain as the lens, so the strides calibrate it."""
    root, steady = _steady_depth(filmed, axis)
    marks = _seconds_apart(filmed.times)
    by_size, by_feet = np.diff(steady[marks]), np.diff(-walked[marks] @ axis)
    trust = (np.diff(filmed.times[marks]) < 1.6) / 0.2**2
    prior = 1 / 0.4**2
    lens = np.clip((trust @ (by_size * by_feet) + prior * _DEPTH_GAIN) / (trust @ by_size**2 + prior), 0.3, 3)
    return root + (1 - lens) * steady[:, None] * axis


def _feet_disagree(pose: Motion, seen: Path, walked: Path) -> bool:
    """Whether the person crosses the picture otherwise than the feet say, as when the camera pans."""
    times, marks = pose.times, _seconds_apart(pose.times)
    # Across a gap the feet cannot be followed.
    gaps_so_far = np.cumsum(np.diff(times, prepend=times[0]) > _MAX_STANCE_STEP)
    followed = np.diff(gaps_so_far[marks]) == 0
    by_eye, by_feet = (np.diff(path[marks, 0])[followed] for path in (seen, walked))
    # The network also guesses speed from the picture, but nobody travels on legs that keep still.
    swings = np.linalg.norm(np.diff(smooth(contacts.sole_points(pose), times, 0.05), axis=0), axis=-1)
    legwork = 2 * np.diff(np.r_[0, np.cumsum(swings.max(axis=1))][marks])[followed]
    by_feet = np.clip(by_feet, -legwork, legwork)
    allowed = 0.25 * len(by_eye) + 0.5 * np.abs(by_feet).sum()
    return bool(np.abs(by_eye - by_feet).sum() > allowed)


def _fused_path(
    seen: Path, axis: rot.Vectors, times: np.ndarray, steps: np.ndarray, step_weights: np.ndarray
) -> Path:
    # A camera places the person well across its view and poorly along it.
    spread = 0.04 + 0.06 * np.abs(axis) * np.linalg.norm(seen, axis=-1, keepdims=True)
    weights = spans(times, _CAMERA_MEMORY)[:, None] / _CAMERA_MEMORY / spread**2
    return np.stack([fuse(seen[:, a], weights[:, a], steps[:, a], step_weights) for a in range(3)], axis=-1)


def _heights(pose: Motion, planted: Contacts, airborne: Samples, rises: np.ndarray) -> Samples:
    """On the floor while supported; in flight, rising and falling as the camera saw it."""
    support = np.maximum(np.clip(2.5 * planted.max(axis=1) - 0.5, 0, 1), np.exp(-np.square(airborne / 0.012)))
    spread = 0.004 + 0.2 * (1 - support) ** 2
    target = airborne * (1 - support) - contacts.clearance(pose)
    weights = spans(pose.times, 0.1) / 0.1 / spread**2
    seconds = np.diff(pose.times)
    return fuse(target, weights, rises, 1 / (0.05**2 * seconds * (1 + (seconds / 0.1) ** 2)))


def _plant(motion: Motion, planted: contacts.Contacts) -> Motion:
    gaps = np.flatnonzero(np.diff(motion.times) > _MAX_STANCE_STEP) + 1
    pieces = replace(motion, cuts=gaps).split()
    motion = gather(map(contacts.lock_feet, pieces, np.split(planted, gaps)), len(motion))
    for some in blocks(len(motion)):
        motion.rotations[some] = limits.limit_joints(motion.rotations[some])
        joined = slice(max(some.start - 1, 0), some.stop)
        motion.rotations[joined] = rot.align_signs(motion.rotations[joined])
    return replace(motion, root=motion.root - np.minimum(contacts.clearance(motion), 0)[:, None] * rot.Y)
