"""COCO-WholeBody's 133 points, and where those that the skeleton moves lie on it."""

import numpy as np
from jaxtyping import Float

from skeletal import rotations as rot
from skeletal import skeleton
from skeletal.skeleton import INDEX

POINT_COUNT = 133
NOSE = 0
EYES, EARS, SHOULDERS, ELBOWS, WRISTS, HIPS, KNEES, ANKLES = ([left, left + 1] for left in range(1, 17, 2))
BIG_TOES, SMALL_TOES, HEELS = [17, 20], [18, 21], [19, 22]
LIMBS = list(range(5, 17))
"""The 12 points that match `skeleton.LIMB_JOINTS`."""
BODY_COUNT = 23
FACE = slice(23, 91)
HAND_POINTS = (slice(91, 112), slice(112, 133))

TRACKED = np.r_[:BODY_COUNT, 91:133]
"""The 65 points of body, feet and hands. Body points have the same index here as among the 133."""
TRACKED_HANDS = (slice(23, 44), slice(44, 65))
TRACKED_MIRRORED = (
    np.r_[0, np.arange(16) ^ 1, 20:23, 17:20, 44:65, 23:44] + np.r_[0, np.ones(16, int), [0] * 48]
)
"""Each tracked point's twin on the other side."""

_BODY_LINKS = [
    (0, 1),
    (0, 2),
    (1, 3),
    (2, 4),
    (5, 6),
    (5, 7),
    (7, 9),
    (6, 8),
    (8, 10),
    (5, 11),
    (6, 12),
    (11, 12),
]
_LEG_LINKS = [
    (11, 13),
    (13, 15),
    (12, 14),
    (14, 16),
    (15, 17),
    (15, 19),
    (17, 19),
    (16, 20),
    (16, 22),
    (20, 22),
]
_HAND_LINKS = [(h.start + (p - 1) * (p % 4 != 1), h.start + p) for h in HAND_POINTS for p in range(1, 21)]
LINKS = _BODY_LINKS + _LEG_LINKS + _HAND_LINKS
"""Pairs of the 133 points to join in a drawing."""


def _attachments() -> tuple[np.ndarray, np.ndarray]:
    def pair(joint: str, x: float, y: float, z: float) -> list[tuple[int, np.ndarray]]:
        joints = [INDEX[joint]] * 2 if joint in INDEX else skeleton.both(joint)
        return [(joints[0], np.array([x, y, z])), (joints[1], np.array([-x, y, z]))]

    rows = [
        *pair("Head", 0, 0.005, 0.115)[:1],
        *pair("Head", 0.032, 0.04, 0.085),
        *pair("Head", 0.074, 0.02, -0.005),
    ]
    rows += [(joint, np.zeros(3)) for joint in skeleton.LIMB_JOINTS]
    foot = [pair("ToeBase", -0.02, 0, 0.05), pair("ToeBase", 0.04, 0, 0.02), pair("Foot", 0, -0.05, -0.05)]
    rows += [point[side] for side in range(2) for point in foot]
    for side in skeleton.SIDES:
        rows.append((INDEX[side + "Hand"], np.zeros(3)))
        for finger in skeleton.FINGER_NAMES:
            joints = [INDEX[f"{side}Hand{finger}{bone}"] for bone in (1, 2, 3)]
            rows += [(joint, np.zeros(3)) for joint in joints] + [
                (joints[2], skeleton.TIP_OFFSETS[joints[2]])
            ]
    return np.array([joint for joint, _ in rows]), np.array([offset for _, offset in rows])


JOINTS, OFFSETS = _attachments()
"""For each tracked point, the joint that carries it and its place in that joint's frame."""


def locate(
    world: skeleton.Pose,
    positions: Float[np.ndarray, "*batch 54 3"],
    offsets: Float[np.ndarray, "*batch 65 3"] = OFFSETS,
) -> Float[np.ndarray, "*batch 65 3"]:
    """The tracked points of a body with these world rotations and joint positions."""
    return positions[..., JOINTS, :] + rot.rotate(world[..., JOINTS, :], offsets)
