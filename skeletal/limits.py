"""What human joints can do: hinges that bend one way, and a range for the rest."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from skeletal import rotations as rot
from skeletal import skeleton
from skeletal.blocks import in_blocks
from skeletal.skeleton import INDEX, Pose


@dataclass(frozen=True, eq=False)
class Hinge:
    """An elbow or a knee, between the joints above and below it."""

    upper: int
    joint: int
    end: int
    axis: rot.Vectors
    """Along the limb at rest."""
    flexion: rot.Vectors
    """Where the lower bone goes as the hinge bends."""

    def bend(self, pose: Pose) -> Float[np.ndarray, "*batch 2"]:
        """How far the lower bone leaves the limb's line: in the direction of flexion, and sideways."""
        bone = rot.rotate(pose[..., self.joint, :], self.axis)
        return np.stack([bone @ self.flexion, bone @ np.cross(self.axis, self.flexion)], axis=-1)

    def roll(self, pose: Pose, radians: Float[np.ndarray, "*batch"] | float, carry_end: bool = False) -> None:
        """Roll both bones about their length, in place. No joint moves, unless the end is carried along."""
        turn = rot.about(self.axis, radians)
        pose[..., self.upper, :] = rot.multiply(pose[..., self.upper, :], turn)
        pose[..., self.joint, :] = rot.relative(turn, rot.multiply(pose[..., self.joint, :], turn))
        end = pose[..., self.end, :]
        pose[..., self.end, :] = rot.relative(turn, rot.multiply(end, turn) if carry_end else end)


def _hinge(side: str, parts: tuple[str, str, str], flexion: rot.Vectors) -> Hinge:
    upper, joint, end = (INDEX[side + part] for part in parts)
    return Hinge(upper, joint, end, rot.normalize(skeleton.REST_OFFSETS[joint]), flexion)


ELBOWS = [_hinge(side, ("Arm", "ForeArm", "Hand"), rot.Z) for side in skeleton.SIDES]
KNEES = [_hinge(side, ("UpLeg", "Leg", "Foot"), -rot.Z) for side in skeleton.SIDES]

# Degrees about X, Y and Z for the left side, generous enough for dancers. The range about a bone's own
# axis bounds its twist and the other two its swing. Later rows override earlier ones.
_RANGES = {
    "Spine": ((-50, 75), (-45, 45), (-40, 40)),
    "Neck": ((-50, 55), (-50, 50), (-40, 40)),
    "Head": ((-70, 60), (-80, 80), (-50, 50)),
    "LeftShoulder": ((-30, 30), (-40, 40), (-35, 50)),
    "LeftArm": ((-140, 140), (-150, 90), (-120, 120)),
    "LeftForeArm": ((-110, 110), (-160, 0), (-20, 20)),
    "LeftHand": ((-130, 130), (-60, 60), (-90, 90)),
    "LeftHandThumb": ((-70, 85), (-50, 80), (-60, 45)),
    **{f"LeftHand{finger}": ((-25, 25), (-35, 35), (-120, 35)) for finger in skeleton.FINGER_NAMES[1:]},
    "LeftUpLeg": ((-150, 70), (-90, 100), (-60, 120)),
    "LeftLeg": ((0, 165), (-45, 45), (-15, 15)),
    "LeftFoot": ((-75, 80), (-65, 65), (-45, 45)),
    "LeftToeBase": ((-70, 45), (-20, 20), (-20, 20)),
}
_TWIST_AXES = np.array(
    [rot.X if any(p in n for p in ("Arm", "Hand", "Shoulder")) else rot.Y for n in skeleton.NAMES]
)


def _bounds() -> Float[np.ndarray, "54 3 2"]:
    bounds = np.tile([-np.inf, np.inf], (skeleton.JOINT_COUNT, 3, 1))
    for prefix, (x, y, z) in _RANGES.items():
        for joint in (joint for name, joint in INDEX.items() if name.startswith(prefix)):
            bounds[skeleton.MIRRORED[joint]] = np.radians([x, (-y[1], -y[0]), (-z[1], -z[0])])
            bounds[joint] = np.radians([x, y, z])
    return bounds


_LOWEST, _HIGHEST = np.moveaxis(_bounds(), -1, 0)


def limit_joints(pose: Pose) -> Pose:
    """The nearest pose that a person can take; one that already is such a pose stays as it is."""
    frames = pose.reshape(-1, *pose.shape[-2:])
    return in_blocks(lambda some: _limited(frames[some]), len(frames)).reshape(pose.shape)


def _limited(pose: Pose) -> Pose:
    twist = rot.twist_angle(pose, _TWIST_AXES)
    swing = rot.to_rotvec(rot.multiply(pose, rot.about(_TWIST_AXES, -twist)))
    angles = swing + twist[..., None] * _TWIST_AXES
    allowed = np.clip(angles, _LOWEST, _HIGHEST)
    beyond, limited = np.nonzero((allowed != angles).any(axis=-1)), pose.copy()
    allowed, axes = allowed[beyond], _TWIST_AXES[beyond[1]]
    limited[beyond] = rot.multiply(rot.from_rotvec(allowed * (1 - axes)), rot.from_rotvec(allowed * axes))
    return limited
