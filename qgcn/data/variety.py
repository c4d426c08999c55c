"""Bodies and poses beyond those that were captured."""

import numpy as np
from jaxtyping import Bool, Float

from qgcn.data.pool import MotionPool
from skeletal import rotations as rot
from skeletal import skeleton
from skeletal.skeleton import FINGERS, both

Windows = Float[np.ndarray, "batch time 54 4"]
Times = Float[np.ndarray, "batch time"]

_ARMS = both("Shoulder", "Arm", "ForeArm", "Hand")
_MIRROR = np.array([[1, 1, 1], [1, -1, -1]])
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


def wander(rng: np.random.Generator, times: Times, shape: tuple[int, ...], seconds: float) -> np.ndarray:
    """Unit Gaussian noise of `shape` at each of `times`, which forgets itself in about `seconds`."""
    noise = rng.standard_normal((*times.shape, *shape), dtype=np.float32)
    memory = np.exp(-np.diff(times) / seconds).astype(np.float32)[:, :, *[None] * len(shape)]
    for frame in range(1, times.shape[1]):
        kept = memory[:, frame - 1]
        noise[:, frame] = kept * noise[:, frame - 1] + np.sqrt(1 - kept**2) * noise[:, frame]
    return noise


def vary_proportions(
    rng: np.random.Generator, own: Float[np.ndarray, "batch 54 3"]
) -> Float[np.ndarray, "batch 54 3"]:
    """Bodies between the captured ones and an average adult, with bones of other lengths."""
    count = len(own)
    share = np.clip(rng.uniform(-0.7, 1.4, (count, 1, 1)), 0, 1)
    offsets = share * own + (1 - share) * skeleton.REST_OFFSETS
    stretch = rng.normal(0, 0.035, (count, skeleton.JOINT_COUNT))
    stretch = (stretch + stretch[:, skeleton.MIRRORED]) / 2
    groups = [(range(1, 8), 0.06), (both("Arm"), 0.1), (both("UpLeg"), 0.1), (both("ForeArm", "Hand"), 0.04)]
    for joints, spread in [*groups, (FINGERS, 0.08), (both("ToeBase"), 0.1)]:
        stretch[:, joints] += rng.normal(0, spread, (count, 1))
    offsets = offsets * np.exp(stretch * rng.uniform(0, 1.3, (count, 1)))[..., None]
    return offsets / skeleton.body_scale(offsets)[:, None, None]


def vary_poses(
    rng: np.random.Generator,
    pool: MotionPool,
    poses: Windows,
    known: Bool[np.ndarray, "batch time 54"],
    times: Times,
) -> None:
    """Change `poses` and `known` in place: other arms, other posture, living shoulders and moving fingers."""
    count = len(poses)
    upright = rot.rotate(poses[:, :, 0], rot.Y)[..., 1].min(axis=1) > 0.7
    swapped = np.flatnonzero(upright & (rng.random(count) < 0.2))
    poses[swapped[:, None], :, _ARMS] = poses[rng.permutation(swapped)[:, None], :, _ARMS]

    amount = np.maximum(rng.uniform(-0.7, 1.3, (count, 1, 1, 1)), 0)
    habit = rng.normal(size=(count, 1, len(_POSTURED), 3)) * _POSTURE_SPREAD[_POSTURED] * amount
    poses[:, :, _POSTURED] = rot.multiply(poses[:, :, _POSTURED], rot.from_rotvec(habit).astype(np.float32))
    bend = wander(rng, times, (2, 3), 1.0) * (0, 0.15, 0.35) * amount
    poses[:, :, both("Hand")] = rot.multiply(poses[:, :, both("Hand")], rot.from_rotvec(bend))
    _move_shoulders(rng, poses, amount)

    frames, fingers = np.arange(poses.shape[1]), np.array(FINGERS)
    invented = rng.random(count) < (0.45 if len(pool.finger_frames) else 1)
    grafted = np.flatnonzero(~invented & ~known[:, :, FINGERS].all(axis=(1, 2)))
    if len(grafted):
        places = rng.integers(len(pool.finger_frames), size=(len(grafted), 1)) + (30 * times[grafted]).astype(
            int
        )
        donors = pool.finger_frames[places % len(pool.finger_frames)]
        poses[np.ix_(grafted, frames, fingers)] = pool.rotations[donors[..., None], fingers]
    poses[np.ix_(invented, frames, fingers)] = _invent_fingers(rng, times[invented])
    known[:, :, FINGERS] = True


def _move_shoulders(
    rng: np.random.Generator, poses: Windows, amount: Float[np.ndarray, "batch 1 1 1"]
) -> None:
    """Many captures hold the collar bones still, but real ones follow the arm up and forwards."""
    collars, arms = poses[:, :, both("Shoulder")], poses[:, :, both("Arm")]
    still = (collars[..., 3] ** 2 > 0.9995).all(axis=(1, 2))[:, None, None, None]
    _, lift, reach = np.moveaxis(rot.rotate(arms, rot.X * [[1], [-1]]), -1, 0)
    follow = np.stack([0 * lift, -0.2 * reach, 0.3 * np.maximum(lift + 0.4, 0)], axis=-1)
    shrug = rng.normal(0, 0.07, (len(poses), 1, 1, 3)) * (0, 1, 1)
    turn = rot.from_rotvec((follow + shrug) * _MIRROR * np.minimum(2 * amount, 1) * still)
    poses[:, :, both("Shoulder")], poses[:, :, both("Arm")] = (
        rot.multiply(collars, turn),
        rot.relative(turn, arms),
    )


def _invent_fingers(rng: np.random.Generator, times: Times) -> Float[np.ndarray, "batch time 30 4"]:
    """Fists, points and spreads, which captured hands seldom make."""
    drive = wander(rng, times, (16, 2), 1.5)
    together, apart, knuckles, splay, thumb = np.split(drive, [1, 5, 9, 10], axis=2)
    curl = 1 / (1 + np.exp(0.5 - 1.5 * together - 1.5 * apart))
    turns = np.zeros((*times.shape, 5, 3, 2, 3), np.float32)
    turns[:, :, 1:, 0, :, 2] = -np.clip(1.3 * curl - 0.1 + 0.25 * knuckles, -0.3, 1.6)
    turns[:, :, 1:, 1, :, 2], turns[:, :, 1:, 2, :, 2] = -1.7 * curl, -1.1 * curl
    turns[:, :, 1:, 0, :, 1] = (1 - curl) * (0.5 + 0.6 * splay) * np.array([[-0.2], [-0.03], [0.14], [0.33]])
    turns[:, :, 0, 0] = np.moveaxis(thumb[:, :, :3], 2, -1) * (0.35, 0.25, 0.15) + (0.35, 0, -0.1)
    turns[:, :, 0, 1:] = (0.3 + 0.3 * thumb[:, :, 3:5, :, None]) * (0.1, 1, 0.3)
    return rot.from_rotvec((turns * _MIRROR).reshape(*times.shape, len(FINGERS), 3).astype(np.float32))
