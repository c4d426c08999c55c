"""A few actions written as formulas, so that the demo needs no outside data."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from skeletal import contacts, skeleton
from skeletal import rotations as rot
from skeletal.motion import Motion
from skeletal.skeleton import INDEX

Curve = Float[np.ndarray, " frames"]
Turn = tuple[Curve | float, Curve | float, Curve | float]

FPS = 30
_STANDING: dict[str, Turn] = {
    "Arm": (0, -0.1, -1.3),
    "ForeArm": (0, -0.3, 0),
    "UpLeg": (-0.05, 0.1, 0.05),
    "Leg": (0.1, 0, 0),
}
_FLOOR_LEVEL = float(skeleton.standing_height(skeleton.REST_OFFSETS))


def demo_motions(seconds: float = 6.0) -> dict[str, Motion]:
    """Each action by its name, facing +Z."""
    times = np.arange(round(seconds * FPS)) / FPS
    return {action.__name__: action(times) for action in (wave, squat, jumping_jack, kick)}


def _pulse(times: Curve, period: float) -> Curve:
    """From 0 to 1 and back."""
    return (1 - np.cos(2 * np.pi * times / period)) / 2


def _posed(times: Curve, turns: dict[str, Turn]) -> Motion:
    """Radians about X, then Y, then Z. A name without a side, or a right joint, is given as for the left."""
    pose = np.tile(skeleton.RELAXED_POSE, (len(times), 1, 1))
    for name, (x, y, z) in (_STANDING | turns).items():
        for joint in [INDEX[name]] if name in INDEX else skeleton.both(name):
            sign = -1 if skeleton.NAMES[joint].startswith("Right") else 1
            about_y_x = rot.multiply(rot.about(rot.Y, sign * y), rot.about(rot.X, x))
            pose[:, joint] = rot.multiply(rot.about(rot.Z, sign * z), about_y_x)
    motion = Motion(times, pose, np.zeros((len(times), 3)))
    return replace(motion, root=-contacts.clearance(motion)[:, None] * rot.Y)


def _feet_planted(motion: Motion, hips: tuple[Curve | float, ...], apart: float) -> Motion:
    root = np.stack(np.broadcast_arrays(*hips, motion.times)[:3], axis=-1) + _FLOOR_LEVEL * rot.Y
    height = skeleton.SOLE_THICKNESS - skeleton.REST_OFFSETS[INDEX["LeftToeBase"], 1]
    ankles = np.tile([[apart, height, 0], [-apart, height, 0]], (len(motion), 1, 1))
    return contacts.place_feet(replace(motion, root=root), ankles, rot.about(rot.Y, np.array([0.15, -0.15])))


def wave(times: Curve) -> Motion:
    """Waving the right hand overhead."""
    swing = _pulse(times, 1.2)
    turns: dict[str, Turn] = {
        "RightArm": (-1.4, -0.25, 0.15 + 0.3 * swing),
        "RightForeArm": (0, -0.6 - 0.9 * swing, 0),
    }
    return _feet_planted(
        _posed(times, turns | {"Spine1": (0, 0, -0.06 * swing)}), (0.02 * swing, -0.012, 0), 0.13
    )


def squat(times: Curve) -> Motion:
    """Squatting with the arms reaching forwards."""
    down = _pulse(times, 2.4)
    turns: dict[str, Turn] = {
        "Hips": (0.45 * down, 0, 0),
        "Spine1": (0.15 * down, 0, 0),
        "Neck": (-0.35 * down, 0, 0),
        "Arm": (0, -0.1 - 1.3 * down, -1.3 + 0.3 * down),
        "UpLeg": (-0.05 - 1.5 * down, 0.1, 0.05 + 0.25 * down),
        "Leg": (0.1 + 1.7 * down, 0, 0),
    }
    return _feet_planted(_posed(times, turns), (0, -0.015 - 0.4 * down, -0.2 * down), 0.17)


def jumping_jack(times: Curve) -> Motion:
    """Jumping jacks."""
    wide, in_air = _pulse(times, 1.5), np.maximum(2 * _pulse(times, 0.75) - 1, 0)
    turns: dict[str, Turn] = {
        "Arm": (-1.2 * wide, -0.1, -1.3 + 2.4 * wide),
        "UpLeg": (-0.25 * (1 - in_air), 0.1, 0.03 + 0.3 * np.clip(2 * wide - 0.5, 0, 1)),
        "Leg": (0.5 * (1 - in_air), 0, 0),
        "Foot": (0.5 * in_air - 0.25, 0, 0),
    }
    motion = _posed(times, turns)
    return replace(motion, root=motion.root + 0.09 * in_air[:, None] * rot.Y)


def kick(times: Curve) -> Motion:
    """Kicking forwards with the right leg, guard up."""
    high = _pulse(times, 1.8) ** 1.5
    turns: dict[str, Turn] = {
        "Spine": (-0.2 * high, 0, 0),
        "Arm": (0, -0.5, -1.15 + 0.3 * high),
        "ForeArm": (0, -1.8, 0),
        "RightUpLeg": (-0.05 - 1.35 * high, 0.1, 0.05 + 0.25 * high),
        "RightLeg": (0.1 + 1.2 * np.sin(np.pi * high), 0, 0),
    }
    return _posed(times, turns)
