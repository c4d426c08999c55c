"""Other people's ways of doing the same action."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from jaxtyping import Float
from scipy.ndimage import gaussian_filter1d

from dsi.blending import blend
from skeletal import contacts, limits, skeleton, timeline
from skeletal import rotations as rot
from skeletal.motion import Motion, concatenate
from skeletal.skeleton import both

_OFFSET_DEGREES = np.full(skeleton.JOINT_COUNT, 2.0)
_OFFSET_DEGREES[both("Arm", "ForeArm", "Hand")] = 6.0
_OFFSET_DEGREES[[skeleton.INDEX["Head"], *skeleton.FINGERS, *both("Leg")]] = 4.0
_OFFSET_DEGREES[[0, *both("Foot", "ToeBase")]] = 0.0
_SCALED_TOGETHER = (
    list(range(1, skeleton.INDEX["Head"] + 1)),
    both("Shoulder", "Arm"),
    both("ForeArm", "Hand"),
    both("UpLeg"),
    both("Leg", "Foot"),
)
_WARP_SECONDS = 1.5


@dataclass(frozen=True, eq=False)
class _Style:
    """What is drawn once for a whole clip: noise that changes from frame to frame harms a recogniser."""

    offsets: Float[np.ndarray, "54 4"]
    amplitude: float
    speed: float
    bone_scales: Float[np.ndarray, "54 1"]
    partner_share: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        turns = (
            np.clip(rng.normal(size=(skeleton.JOINT_COUNT, 3)), -2, 2) * np.radians(_OFFSET_DEGREES)[:, None]
        )
        for hinge in limits.ELBOWS + limits.KNEES:
            turns[hinge.joint] *= np.abs(np.cross(hinge.axis, hinge.flexion))
        turns[skeleton.FINGERS] *= rot.Z
        scales = np.ones((skeleton.JOINT_COUNT, 1))
        for joints in _SCALED_TOGETHER:
            scales[joints] = rng.uniform(0.92, 1.08)
        amplitude, speed = np.exp(rng.uniform(-1, 1, 2) * (0.15, 0.2))
        return cls(rot.from_rotvec(turns), amplitude, speed, scales, rng.uniform(0.25, 0.5))


def vary(
    motion: Motion, rng: np.random.Generator, *, mirror: bool = False, partner: Motion | None = None
) -> Motion:
    """One variant of a dense motion, at the same frame rate, that keeps its label.

    It differs in posture, amplitude, speed, rhythm and body proportions, and keeps floor contact and joint
    limits. With `mirror`, half of all variants change sides. `partner` is another clip of the same action
    to blend with.
    """
    style = _Style.draw(rng)
    if rng.random() < 0.5 and mirror:
        motion = motion.mirrored()
    units, fps, start = [], motion.fps, motion.times[0]
    for unit in motion.split():
        source = _retimed(unit, fps, style.speed, rng)
        posed = source if partner is None else blend(source, partner, style.partner_share)
        varied = _grounded(_restyled(posed, style), source)
        units.append(replace(varied, times=start + varied.times))
        start += len(varied) / fps
    return concatenate(units)


def _retimed(motion: Motion, fps: float, speed: float, rng: np.random.Generator) -> Motion:
    """From time zero and `speed` times as fast, hurrying here and lingering there."""
    times = timeline.regular_times(0, motion.duration / speed, fps)
    knots = np.linspace(0, times[-1], 3 + int(times[-1] / _WARP_SECONDS))
    pace = np.exp(np.interp(times, knots, rng.uniform(-0.2, 0.2, len(knots))))
    progress = np.cumsum(pace) - pace[0]
    return replace(
        motion.at(motion.times[0] + motion.duration * progress / max(progress[-1], 1)), times=times
    )


def _restyled(motion: Motion, style: _Style) -> Motion:
    signed = rot.align_signs(motion.rotations)
    usual = rot.normalize(signed.mean(axis=0) + 1e-9 * signed[0])
    swings = rot.to_rotvec(rot.relative(usual, signed))
    # The gain fades towards half a turn, where a swing's direction flips.
    gain = (style.amplitude - 1) * np.cos(np.linalg.norm(swings, axis=-1, keepdims=True) / 2)
    changed = rot.multiply(rot.multiply(usual, rot.from_rotvec(swings * (1 + gain))), style.offsets)
    changed[:, 0] = signed[:, 0]
    rotations = np.where(motion.known[:, None], limits.limit_joints(changed), signed)
    root = motion.root + (motion.root - motion.root[0]) * (style.amplitude - 1) * (1, 0, 1)
    return replace(motion, rotations=rotations, root=root).with_offsets(motion.offsets * style.bone_scales)


def _grounded(motion: Motion, source: Motion) -> Motion:
    """`motion` on the floor when `source` is, with the same feet planted."""
    planted = contacts.foot_contacts(source)
    stance = (planted[1:] & planted[:-1])[..., None]
    slips = (np.diff(contacts.sole_points(motion), axis=0) * stance).sum(axis=1) / np.maximum(
        stance.sum(axis=1), 1
    )
    # The body goes where its planted feet carry it; the legs then only take up the rest.
    shift = -np.cumsum(np.pad(slips, ((1, 0), (0, 0))), axis=0)
    shift[:, 1] = np.maximum(contacts.clearance(source), 0) - contacts.clearance(motion)
    motion = replace(
        motion, root=motion.root + gaussian_filter1d(shift, 0.05 * motion.fps, axis=0, mode="nearest")
    )
    if motion.known[both("UpLeg", "Leg")].all():
        motion = contacts.lock_feet(motion, planted)
        motion = replace(motion, rotations=limits.limit_joints(motion.rotations))
    return replace(motion, root=motion.root - np.minimum(contacts.clearance(motion), 0)[:, None] * rot.Y)
