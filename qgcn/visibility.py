"""How sure each joint is, and what joints do that the camera never saw."""

from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Float

from skeletal import landmarks, skeleton
from skeletal import rotations as rot
from skeletal.blocks import blocks
from skeletal.keypoints import Keypoints
from skeletal.motion import Motion
from skeletal.skeleton import both
from skeletal.timeline import Times

MAX_CONFIDENCE = 0.9
"""A lifted joint is never trusted like a captured one."""
_SEEN = 0.3
_MEMORY_SECONDS = 0.6
_LEGS = both("UpLeg", "Leg", "Foot", "ToeBase")
_SHOWN_BY = {
    "Arm": landmarks.ELBOWS,
    "ForeArm": landmarks.WRISTS,
    "Hand": landmarks.WRISTS,
    "UpLeg": landmarks.KNEES,
    "Leg": landmarks.ANKLES,
    "Foot": landmarks.ANKLES,
    "ToeBase": landmarks.ANKLES,
}


def _forgotten(seen: Bool[np.ndarray, " frames"], times: Times) -> Float[np.ndarray, " frames"]:
    """0 at and near a sighting, rising smoothly to 1 where the nearest is long ago."""
    sightings = np.r_[-np.inf, times[seen], np.inf]
    after = np.searchsorted(sightings, times)
    wait = np.minimum(sightings[after] - times, times - sightings[after - 1])
    return (1 - np.cos(np.pi * np.clip(2 * wait / _MEMORY_SECONDS - 1, 0, 1))) / 2


def rate_joints(motion: Motion, keypoints: Keypoints) -> Motion:
    """`motion` with each joint's confidence, from that of the points that show it."""
    shown = np.tile(
        np.sort(keypoints.confidence[:, : landmarks.BODY_COUNT])[:, -6:].mean(axis=1, keepdims=True),
        skeleton.JOINT_COUNT,
    )
    for name, points in _SHOWN_BY.items():
        shown[:, both(name)] = keypoints.confidence[:, points]
    # The network's guess at a hidden joint is worth something too.
    return replace(motion, confidence=MAX_CONFIDENCE * (0.4 + 0.6 * shown))


def relax_unseen_hands(motion: Motion, keypoints: Keypoints) -> Motion:
    """Fingers keep their shape through a short loss, and then relax and are unknown."""
    rotations, confidence = motion.rotations.copy(), motion.confidence.copy()
    for side, points in enumerate(landmarks.HAND_POINTS):
        fingers = skeleton.FINGERS[side::2]
        seen = keypoints.confidence[:, points].mean(axis=1) > _SEEN
        sighted = motion.take(np.flatnonzero(seen)) if seen.any() else motion
        forgotten, lost = _forgotten(seen, motion.times)[:, None], np.flatnonzero(~seen)
        for frames in (lost[some] for some in blocks(len(lost)) if len(lost)):
            held = sighted.at(motion.times[frames]).rotations[:, fingers]
            relaxed = rot.slerp(held, skeleton.RELAXED_POSE[fingers], forgotten[frames])
            rotations[frames[:, None], fingers] = relaxed
        confidence[:, fingers] *= seen[:, None]
    return replace(motion, rotations=rotations, confidence=confidence)


def stand_unseen_legs(motion: Motion, keypoints: Keypoints) -> tuple[Motion, Float[np.ndarray, " frames"]]:
    """An upright `motion` on straight legs wherever they are long out of sight, and how far that holds."""
    seen = keypoints.confidence[:, landmarks.KNEES + landmarks.ANKLES].max(axis=1) > _SEEN
    hips = motion.rotations[:, 0]
    standing = _forgotten(seen, motion.times) * np.clip(4 * rot.rotate(hips, rot.Y)[:, 1] - 1, 0, 1)
    left = rot.rotate(hips, rot.X)
    heading = rot.about(rot.Y, np.arctan2(-left[:, 2], left[:, 0]))
    straight = rot.identity(len(motion), len(_LEGS))
    straight[:, :2] = rot.relative(hips, heading)[:, None]
    rotations, confidence = motion.rotations.copy(), motion.confidence.copy()
    rotations[:, _LEGS] = rot.slerp(rotations[:, _LEGS], straight, standing[:, None])
    confidence[:, _LEGS] *= (standing < 1)[:, None]
    return replace(motion, rotations=rotations, confidence=confidence), standing
