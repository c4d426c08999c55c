"""Bodies and poses beyond those that were captured."""

import numpy as np
import roma
import torch
from jaxtyping import Bool, Float
from torch import Tensor

from qgcn.data.dice import Dice, Times
from qgcn.data.pool import MotionPool
from qgcn.data.posing import Windows, rotate, turned
from skeletal import rotations as rot
from skeletal import skeleton
from skeletal.skeleton import FINGERS, both

_ARMS = both("Shoulder", "Arm", "ForeArm", "Hand")
_OTHER_ARMS_SHARE = 0.2
"""Of upright windows, those in which each arm is moved towards another clip's, or all the way."""
_MIRROR = ((1, 1, 1), (1, -1, -1))
# Radians about X, Y and Z by which a person's habitual posture may differ from the captured one.
_POSTURE = {"Spine": (0.05, 0.03, 0.02), "Neck": (0.08, 0.08, 0.04), "Head": (0.1, 0.2, 0.06)}
_POSTURE |= {
    "Arm": (0.15, 0.15, 0.15),
    "Hand": (0.35, 0.15, 0.3),
    "UpLeg": (0.05, 0.1, 0.05),
    "Foot": (0.06, 0.1, 0.04),
}
_POSTURE_SPREAD = np.array(
    [
        _POSTURE.get(n.removeprefix("Left").removeprefix("Right").rstrip("123"), (0, 0, 0))
        for n in skeleton.NAMES
    ]
)
_POSTURED = np.flatnonzero(_POSTURE_SPREAD.any(axis=1))
# Bones whose lengths change together, and by what share.
_BUILDS = (
    (list(range(1, 8)), 0.06),
    (both("Arm"), 0.1),
    (both("UpLeg"), 0.1),
    (both("ForeArm", "Hand"), 0.04),
    (FINGERS, 0.08),
    (both("ToeBase"), 0.1),
)


def vary_proportions(
    dice: Dice, own: Float[Tensor, "batch 54 3"], varied: Bool[Tensor, " batch"]
) -> Float[Tensor, "batch 54 3"]:
    """Where `varied`, bodies between the captured ones and an average adult, with bones of other lengths."""
    count = len(own)
    offsets = dice.constant(skeleton.REST_OFFSETS).lerp(
        own, dice.uniform(-0.7, 1.4, (count, 1, 1)).clamp(0, 1)
    )
    stretch = 0.035 * dice.normal((count, skeleton.JOINT_COUNT))
    stretch = (stretch + stretch[:, skeleton.MIRRORED]) / 2
    for joints, spread in _BUILDS:
        stretch[:, joints] += spread * dice.normal((count, 1))
    offsets = offsets * (stretch * dice.uniform(0, 1.3, (count, 1))).exp()[..., None]
    before, after = (bones[:, both("Leg", "Foot")].norm(dim=-1).sum(-1) for bones in (own, offsets))
    return torch.where(varied[:, None, None], offsets * (before / after)[:, None, None], own)


def vary_poses(dice: Dice, poses: Windows, times: Times, varied: Bool[Tensor, " batch"]) -> None:
    """Change the `varied` of `poses` in place: other arms, other posture and living shoulders."""
    count = len(poses)
    upright = rotate(poses[:, :, 0], dice.constant(rot.Y))[..., 1].amin(1) > 0.7
    mixed = (varied & upright & dice.chance(_OTHER_ARMS_SHARE, (count,))).nonzero()[:, 0]
    arms = poses[:, :, _ARMS]
    own, other = arms[mixed], arms[mixed.roll(1)]
    share = dice.uniform(0, 2, (len(mixed), 1, 2, 1)).clamp_max(1).repeat(1, 1, len(_ARMS) // 2, 1)
    other = torch.where((own * other).sum(-1, keepdim=True) < 0, -other, other)
    arms[mixed] = roma.quat_normalize(own.lerp(other, share))
    poses[:, :, _ARMS] = arms

    amount = (dice.uniform(-0.7, 1.3, (count,)).relu() * varied)[:, None, None, None]
    habit = dice.normal((count, 1, len(_POSTURED), 3)) * dice.constant(_POSTURE_SPREAD[_POSTURED]) * amount
    poses[:, :, _POSTURED] = turned(poses[:, :, _POSTURED], habit)
    bend = dice.wander(times, (2, 3), 1.0) * dice.constant((0, 0.15, 0.35)) * amount
    poses[:, :, both("Hand")] = turned(poses[:, :, both("Hand")], bend)
    _move_shoulders(dice, poses, amount)


def moving_fingers(
    dice: Dice,
    pool: MotionPool,
    own: Float[Tensor, "batch time 30 4"],
    known: Bool[Tensor, " batch"],
    times: Times,
) -> Float[Tensor, "batch time 30 4"]:
    """Each window's `own` fingers where they are `known`, another clip's, or invented ones."""
    invented = _invent_fingers(dice, times)
    if not (captured := len(pool.finger_frames)):
        return invented
    donors = pool.finger_frames[(dice.below(captured, (len(own), 1)) + (30 * times).long()) % captured]
    real = torch.where(known[:, None, None, None], own, pool.rotations[donors][:, :, FINGERS])
    return torch.where(dice.chance(0.45, (len(own), 1, 1, 1)), invented, real)


def _move_shoulders(dice: Dice, poses: Windows, amount: Float[Tensor, "batch 1 1 1"]) -> None:
    """Many captures hold the collar bones still, but real ones follow the arm up and forwards."""
    collars, arms = poses[:, :, both("Shoulder")], poses[:, :, both("Arm")]
    still = (collars[..., 3:] ** 2 > 0.9995).all((1, 2), keepdim=True)
    _, lift, reach = rotate(arms, dice.constant([rot.X, -rot.X])).unbind(-1)
    follow = torch.stack([0 * lift, -0.2 * reach, 0.3 * (lift + 0.4).relu()], -1)
    shrug = dice.normal((len(poses), 1, 1, 3)) * dice.constant((0, 0.07, 0.07))
    turn = roma.rotvec_to_unitquat(
        (follow + shrug) * dice.constant(_MIRROR) * (2 * amount).clamp_max(1) * still
    )
    poses[:, :, both("Shoulder")] = roma.quat_product(collars, turn)
    poses[:, :, both("Arm")] = roma.quat_product(roma.quat_conjugation(turn), arms)


def _invent_fingers(dice: Dice, times: Times) -> Float[Tensor, "batch time 30 4"]:
    """Fists, points and spreads, which captured hands seldom make."""
    together, apart, knuckles, splay, thumb = dice.wander(times, (16, 2), 1.5).split([1, 4, 4, 1, 6], 2)
    curl = (1.5 * together + 1.5 * apart - 0.5).sigmoid()
    turns = times.new_zeros((*times.shape, 5, 3, 2, 3))
    turns[:, :, 1:, 0, :, 2] = -(1.3 * curl - 0.1 + 0.25 * knuckles).clamp(-0.3, 1.6)
    turns[:, :, 1:, 1, :, 2], turns[:, :, 1:, 2, :, 2] = -1.7 * curl, -1.1 * curl
    turns[:, :, 1:, 0, :, 1] = (
        (1 - curl) * (0.5 + 0.6 * splay) * dice.constant([[-0.2], [-0.03], [0.14], [0.33]])
    )
    turns[:, :, 0, 0] = thumb[:, :, :3].mT * dice.constant((0.35, 0.25, 0.15)) + dice.constant(
        (0.35, 0, -0.1)
    )
    turns[:, :, 0, 1:] = (0.3 + 0.3 * thumb[:, :, 3:5, :, None]) * dice.constant((0.1, 1, 0.3))
    return roma.rotvec_to_unitquat((turns * dice.constant(_MIRROR)).flatten(2, 4))
