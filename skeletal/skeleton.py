"""The 54-joint skeleton: a T-pose facing +Z with palms down and the left hand at +X, in metres."""

import numpy as np
from jaxtyping import Float

from skeletal import rotations as rot

Offsets = Float[np.ndarray, "*batch 54 3"]
Pose = Float[np.ndarray, "*batch 54 4"]
_Row = tuple[str, str, tuple[float, float, float]]

SIDES = ("Left", "Right")
FINGER_NAMES = ("Thumb", "Index", "Middle", "Ring", "Pinky")

_TRUNK: list[_Row] = [
    ("Hips", "", (0, 0, 0)),
    ("Spine", "Hips", (0, 0.08, -0.01)),
    ("Spine1", "Spine", (0, 0.10, 0)),
    ("Spine2", "Spine1", (0, 0.10, 0)),
    ("Spine3", "Spine2", (0, 0.11, 0)),
    ("Neck", "Spine3", (0, 0.15, -0.005)),
    ("Neck1", "Neck", (0, 0.05, 0.012)),
    ("Head", "Neck1", (0, 0.05, 0.013)),
]
_ARM: list[_Row] = [
    ("Shoulder", "Spine3", (0.025, 0.08, 0.015)),
    ("Arm", "Shoulder", (0.15, -0.015, -0.02)),
    ("ForeArm", "Arm", (0.28, 0, 0)),
    ("Hand", "ForeArm", (0.25, 0, 0)),
]
_LEG: list[_Row] = [
    ("UpLeg", "Hips", (0.09, -0.025, 0)),
    ("Leg", "UpLeg", (0, -0.42, 0)),
    ("Foot", "Leg", (0, -0.41, 0)),
    ("ToeBase", "Foot", (0, -0.06, 0.125)),
]
# For each finger: where it leaves the hand, its direction, and the lengths of its three bones.
_FINGERS = {
    "Thumb": ((0.028, -0.012, 0.026), (0.76, -0.25, 0.6), (0.038, 0.033, 0.027)),
    "Index": ((0.094, 0, 0.026), (1, 0, 0), (0.038, 0.024, 0.022)),
    "Middle": ((0.096, 0, 0.003), (1, 0, 0), (0.042, 0.028, 0.023)),
    "Ring": ((0.091, -0.002, -0.017), (1, 0, 0), (0.039, 0.026, 0.022)),
    "Pinky": ((0.083, -0.006, -0.035), (1, 0, 0), (0.030, 0.019, 0.020)),
}


def _table() -> tuple[list[_Row], dict[str, np.ndarray]]:
    hand: list[_Row] = []
    left_tips = {"ToeBase": np.array([0, 0, 0.065])}
    for finger, (base, direction, lengths) in _FINGERS.items():
        first, second, tip = np.outer(lengths, rot.normalize(np.array(direction, float)))
        name = f"Hand{finger}"
        hand += [
            (f"{name}1", "Hand", base),
            (f"{name}2", f"{name}1", first),
            (f"{name}3", f"{name}2", second),
        ]
        left_tips[f"{name}3"] = tip
    rows, tips = list(_TRUNK), {"Head": np.array([0, 0.15, 0])}
    trunk = {name for name, _, _ in _TRUNK}
    for limb in (_ARM + hand, _LEG):
        for side, sign in zip(SIDES, (1, -1), strict=True):
            for name, parent, (x, y, z) in limb:
                rows.append((side + name, parent if parent in trunk else side + parent, (sign * x, y, z)))
                if name in left_tips:
                    tips[side + name] = left_tips[name] * (sign, 1, 1)
    return rows, tips


_ROWS, _TIPS = _table()

NAMES = tuple(name for name, _, _ in _ROWS)
"""Depth first, as in a BVH file, so a parent always comes before its children."""
JOINT_COUNT = len(NAMES)
INDEX = {name: index for index, name in enumerate(NAMES)}
PARENTS = np.array([INDEX.get(parent, -1) for _, parent, _ in _ROWS])
ANCESTRY = np.linalg.inv(np.eye(JOINT_COUNT) - (PARENTS[:, None] == np.arange(JOINT_COUNT))).round()
"""1 where the column's joint is the row's or above it."""
REST_OFFSETS = np.array([offset for _, _, offset in _ROWS], dtype=float)
"""Each joint's place in its parent's frame, for an adult of 1.72 m."""
TIP_OFFSETS = {INDEX[name]: tip for name, tip in _TIPS.items()}
"""Where the head, fingers and toes end, from their last joints."""
MIRRORED = np.array(
    [INDEX[n.replace("Left", "Right") if "Left" in n else n.replace("Right", "Left")] for n in NAMES]
)
"""Each joint's twin on the other side."""
SOLE_THICKNESS = 0.015
"""From a `ToeBase` joint down to the floor."""


def both(*names: str) -> list[int]:
    """The left and then the right joint of each name."""
    return [INDEX[side + name] for name in names for side in SIDES]


FINGERS = both(*(f"Hand{finger}{bone}" for finger in FINGER_NAMES for bone in (1, 2, 3)))
BODY = [joint for joint in range(JOINT_COUNT) if joint not in FINGERS]
UPPER = [*range(INDEX["Spine"], INDEX["Head"] + 1), *both("Shoulder", "Arm", "ForeArm")]
LOWER = [INDEX["Hips"], *both("UpLeg", "Leg")]
MAJOR = UPPER + LOWER
HANDS = both("Hand") + FINGERS
LIMB_JOINTS = both("Arm", "ForeArm", "Hand", "UpLeg", "Leg", "Foot")
"""Shoulders, elbows, wrists, hips, knees and ankles, in COCO's order."""


def leg_length(offsets: Offsets) -> Float[np.ndarray, "*batch"]:
    """Hip to knee to ankle, the mean of both sides."""
    return np.linalg.norm(offsets[..., both("Leg", "Foot"), :], axis=-1).sum(axis=-1) / 2


def body_scale(offsets: Offsets) -> Float[np.ndarray, "*batch"]:
    """Size relative to the rest skeleton, judged by the legs, which set the stride."""
    return leg_length(offsets) / leg_length(REST_OFFSETS)


def standing_height(offsets: Offsets) -> Float[np.ndarray, "*batch"]:
    """The height of `Hips` in the rest pose with the soles on the floor."""
    return SOLE_THICKNESS - offsets[..., both("UpLeg", "Leg", "Foot", "ToeBase"), 1].sum(axis=-1) / 2


def mirror_pose(pose: Pose) -> Pose:
    """The pose reflected in the plane x = 0, with left and right exchanged."""
    return pose[..., MIRRORED, :] * np.array([1, -1, -1, 1], dtype=pose.dtype)


def _relaxed_pose() -> Pose:
    pose = rot.identity(JOINT_COUNT)
    for finger, curl in zip(FINGER_NAMES[1:], (0.28, 0.36, 0.42, 0.46), strict=True):
        for bone, share in enumerate((1.0, 1.3, 0.7), start=1):
            pose[INDEX[f"LeftHand{finger}{bone}"]] = rot.about(rot.Z, -curl * share)
    pose[INDEX["LeftHandThumb1"]] = rot.about(rot.X, 0.35)
    pose[[INDEX["LeftHandThumb2"], INDEX["LeftHandThumb3"]]] = rot.about(rot.Y, 0.25)
    right = [INDEX[name] for name in NAMES if name.startswith("Right")]
    pose[right] = mirror_pose(pose)[right]
    return pose


RELAXED_POSE = _relaxed_pose()
"""What stands in for an unknown joint: the rest pose with softly curled fingers."""
