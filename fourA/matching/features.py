"""What is compared: directions and speeds, which survive a lifter's errors better than positions do."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float
from scipy.ndimage import gaussian_filter1d

from fourA.matching import bodies
from fourA.matching.bodies import ANKLES, ELBOWS, HIPS, KNEES, SHOULDERS, WRISTS, Body
from fourA.matching.facing import closed_form, to_front
from fourA.matching.options import Alignment
from skeletal import rotations as rot

SAMPLES = 16
Features = Float[np.ndarray, "samples features"]

_STARTS, _ENDS = HIPS + KNEES + SHOULDERS + ELBOWS, KNEES + ANKLES + ELBOWS + WRISTS
_LEGS, _ARMS, _TRUNK = slice(4), slice(4, 8), slice(8, 9)
_BONE_WEIGHTS = np.repeat([1.3, 1.0, 2.5], [4, 4, 1])[:, None]
# Features are measured from an ordinary, mildly active body, so that what is unusual counts most.
_USUAL_BONES = np.repeat([-0.75, -0.8, -0.67, -0.3, 0.9], [2, 2, 2, 2, 1])[:, None] * rot.Y
_USUAL_EFFORT, _USUAL_HANDS = np.array([0.95, 1.0, 0.75]), 0.53
_SWING, _EFFORT, _TRAVEL, _RISE, _HANDS = 0.25, 1.5, 0.5, 1.1, 1.5
_JITTER_SECONDS, _SPEED_SECONDS, _SLOW_SECONDS = 0.03, 0.09, 0.2


def describe(body: Body, alignment: Alignment) -> Features:
    """`SAMPLES` evenly spread moments of the aligned body."""
    step = np.ptp(body.times) / (len(body.times) - 1)

    def smooth(values: np.ndarray, seconds: float) -> np.ndarray:
        return gaussian_filter1d(values, seconds / step, axis=0, mode="nearest")

    def speed(values: np.ndarray) -> np.ndarray:
        return np.gradient(smooth(values, _SPEED_SECONDS), step, axis=0)

    points = smooth(bodies.in_leg_lengths(_turned(body, alignment).points), _JITTER_SECONDS)
    hips, neck = bodies.middle(points, HIPS), bodies.middle(points, SHOULDERS)
    turn = (
        to_front(smooth(bodies.leftward(points), _SLOW_SECONDS)) if alignment == "running" else rot.IDENTITY
    )
    bones = np.concatenate([points[:, _ENDS] - points[:, _STARTS], (neck - hips)[:, None]], axis=1)
    bones = rot.rotate(turn[..., None, :], rot.normalize(bones))
    swings = speed(bones * _BONE_WEIGHTS)
    effort = np.stack(
        [np.linalg.norm(swings[:, part], axis=-1).mean(1) for part in (_LEGS, _ARMS, _TRUNK)], 1
    )
    # What was not seen falls back to the usual.
    seen = np.c_[body.seen[:, _ENDS], body.seen[:, SHOULDERS].mean(axis=1)][..., None]
    parts = (
        seen * _BONE_WEIGHTS * (bones - _USUAL_BONES),
        seen * _SWING * _tamed(swings, 0.5),
        _EFFORT * (np.sqrt(smooth(effort, _SLOW_SECONDS)) - _USUAL_EFFORT),
        _TRAVEL * _tamed(rot.rotate(turn, speed(hips))[:, ::2], 0.3),
        _RISE * _tamed(speed(neck)[:, 1:2], 0.1),
        _HANDS * (np.linalg.norm(np.diff(points[:, WRISTS], axis=1), axis=-1) - _USUAL_HANDS),
    )
    moments = np.linspace(0, len(points) - 1, SAMPLES).round().astype(int)
    return np.concatenate([part[moments].reshape(SAMPLES, -1) for part in parts], axis=1, dtype=np.float32)


def _tamed(velocities: Float[np.ndarray, "*batch n"], slow: float) -> Float[np.ndarray, "*batch n"]:
    """Speeds above `slow` grow only as their root, so that one glitch does not decide a match."""
    return velocities / np.sqrt(np.linalg.norm(velocities, axis=-1, keepdims=True) + slow)


def _turned(body: Body, alignment: Alignment) -> Body:
    """Upright, and facing +Z at the start."""
    if alignment == "none":
        return body
    if body.upright and alignment != "network":
        return replace(body, points=rot.rotate(to_front(bodies.leftward(body.points)[0]), body.points))
    if alignment == "closed-form":
        turn = closed_form(body.points)
    else:
        from fourA.matching.aligner import load_aligner  # motion files are matched without torch

        turn = load_aligner().turn(body.points[None])[0]
    if body.upright:
        return replace(body, points=rot.rotate(rot.about(rot.Y, rot.twist_angle(turn, rot.Y)), body.points))
    # Such skeletons are centred on their hips; a floor under them brings back their rise and fall.
    points = rot.rotate(turn, body.points)
    return replace(body, points=points - points[..., 1].min(axis=1)[:, None, None] * rot.Y, upright=True)
