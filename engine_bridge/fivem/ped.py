"""The skeleton of a GTA V ped, and motions retargeted to it.

The game's axes are Z up, with a ped facing +Y. Each bone runs along its own X and bends about its own Z.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from skeletal import contacts, kinematics, skeleton
from skeletal import rotations as rot
from skeletal.motion import Motion
from skeletal.skeleton import INDEX, both

GAME_FROM_OURS = rot.aim(rot.Y, rot.Z, rot.Z, rot.Y)
"""(x, y, z) becomes (-x, z, y)."""
ORIGIN_HEIGHT = 1.0
"""A standing ped's position is this far above its soles."""
ROOT_REST = np.array([0, 0.0071, -0.0187])
_TOE_HEIGHT = 0.0423


class Bone(NamedTuple):
    """A bone at rest, in its parent's frame."""

    name: str
    tag: int
    parent: str
    joint: str
    """The joint of ours that it follows."""
    place: tuple[float, float, float]
    turn: tuple[float, float, float, float] = (0, 0, 0, 1)


_TRUNK = [
    Bone("ROOT", 0, "", "Hips", (0, 0, 0)),
    Bone("Pelvis", 11816, "ROOT", "Hips", (0, 0, 0), (0, 0.7071, 0, 0.7071)),
    Bone("Spine_Root", 57597, "ROOT", "Hips", (0, 0, 0), (0, -0.7071, 0, 0.7071)),
    Bone("Spine0", 23553, "Spine_Root", "Spine", (0.0187, -0.0101, 0), (0, 0, -0.0476, 0.9989)),
    Bone("Spine1", 24816, "Spine0", "Spine1", (0.0849, 0, 0), (0, 0, 0.0444, 0.999)),
    Bone("Spine2", 24817, "Spine1", "Spine2", (0.0859, 0, 0), (0, 0, -0.0238, 0.9997)),
    Bone("Spine3", 24818, "Spine2", "Spine3", (0.1129, 0, 0), (0, 0, 0.0333, 0.9994)),
    Bone("Neck_1", 39317, "Spine3", "Neck1", (0.2485, 0, 0), (0, 0, 0.1091, 0.994)),
    Bone("Head", 31086, "Neck_1", "Head", (0.1131, 0, 0), (0, 0, -0.1197, 0.9928)),
]
# The left side, each bone with the tag of its twin.
_LIMBS = [
    (
        Bone("Thigh", 58271, "Pelvis", "UpLeg", (0.0735, -0.0002, -0.0961), (-0.0203, 0.039, -0.02, 0.9988)),
        51826,
    ),
    (Bone("Calf", 63931, "Thigh", "Leg", (0.4065, 0, 0), (0, 0, -0.021, 0.9998)), 36864),
    (Bone("Foot", 14201, "Calf", "Foot", (0.413, 0, 0), (-0.0218, -0.0328, 0.6188, 0.7846)), 52301),
    (Bone("Toe0", 2108, "Foot", "ToeBase", (0.1615, 0, 0), (0.9843, 0.1764, 0, 0)), 20781),
    (
        Bone(
            "Clavicle",
            64729,
            "Spine3",
            "Shoulder",
            (0.218, 0.0364, 0.0319),
            (0.1195, -0.779, -0.1009, 0.6072),
        ),
        10706,
    ),
    (Bone("UpperArm", 45509, "Clavicle", "Arm", (0.1819, 0, 0)), 40269),
    (Bone("Forearm", 61163, "UpperArm", "ForeArm", (0.2742, 0, 0)), 28252),
    (Bone("Hand", 18905, "Forearm", "Hand", (0.2592, 0, 0)), 57005),
]
# The tags of each finger's middle bone, left and right. The last bone's is one higher.
_FINGER_TAGS = ((4089, 64016), (4169, 64096), (4185, 64112), (4137, 64064), (4153, 64080))


def _bones() -> list[Bone]:
    limbs = list(_LIMBS)
    # Only rotations are animated, so the fingers' places do not matter.
    for number, (finger, (left, right)) in enumerate(zip(skeleton.FINGER_NAMES, _FINGER_TAGS, strict=True)):
        for part, tags in enumerate([(26610 + number, 58866 + number), (left, right), (left + 1, right + 1)]):
            parent = f"Finger{number}{part - 1}" if part else "Hand"
            limbs.append(
                (
                    Bone(f"Finger{number}{part}", tags[0], parent, f"Hand{finger}{part + 1}", (0, 0, 0)),
                    tags[1],
                )
            )
    bones, trunk = list(_TRUNK), {bone.name for bone in _TRUNK}
    for side, sign in zip(skeleton.SIDES, (1, -1), strict=True):
        for (name, tag, parent, joint, (x, y, z), (i, j, k, w)), twin in limbs:
            bones.append(
                Bone(
                    f"{side[0]}_{name}",
                    tag if sign > 0 else twin,
                    parent if parent in trunk else f"{side[0]}_{parent}",
                    side + joint,
                    (x, y, sign * z),
                    (sign * i, sign * j, k, w),
                )
            )
    return bones


BONES = _bones()
"""The 55 bones whose names in the game start with `SKEL_`, parents first."""
NUMBER = {bone.name: number for number, bone in enumerate(BONES)}
_PARENTS = np.array([NUMBER.get(bone.parent, -1) for bone in BONES])
_JOINTS = np.array([INDEX[bone.joint] for bone in BONES])
_PLACES = np.array([bone.place for bone in BONES], float)


def _parent_relative(world: Float[np.ndarray, "*batch 55 4"]) -> Float[np.ndarray, "*batch 55 4"]:
    return np.concatenate(
        [world[..., :1, :], rot.relative(world[..., _PARENTS[1:], :], world[..., 1:, :])], -2
    )


def _t_pose() -> Float[np.ndarray, "55 4"]:
    """Each bone's rotation, in our axes, when the ped stands as our skeleton does at rest."""
    at_rest = kinematics.forward(
        rot.normalize(np.array([b.turn for b in BONES])), _PLACES, ROOT_REST, _PARENTS
    )[0]
    pose = rot.relative(GAME_FROM_OURS, at_rest)
    for number, (bone, joint) in enumerate(zip(BONES, _JOINTS.tolist(), strict=True)):
        palm = rot.Y if bone.joint.startswith("Right") else -rot.Y
        if joint in both("UpLeg", "Leg"):
            pose[number] = rot.aim(rot.X, rot.Z, -rot.Y, -rot.X)
        elif joint in both("Arm", "ForeArm", "Hand"):
            pose[number] = rot.aim(rot.X, rot.Z, np.cross(rot.Z, palm), palm)
        elif joint in skeleton.FINGERS:
            along = skeleton.TIP_OFFSETS[joint + 3 - int(bone.joint[-1])]
            pose[number] = rot.aim(rot.X, rot.Z, along, palm if "Thumb" in bone.joint else rot.Z)
    return pose


_T_POSE = _t_pose()


def _our_offsets() -> skeleton.Offsets:
    """The ped's proportions as bones of ours, with `Hips` at its root."""
    places = kinematics.forward(_parent_relative(_T_POSE), _PLACES, np.zeros(3), _PARENTS)[1]
    joints = np.zeros((skeleton.JOINT_COUNT, 3))
    joints[_JOINTS] = places
    joints[INDEX["Neck"]] = joints[INDEX["Neck1"]]
    # Floor contact is measured from the toe joints, which a ped has higher above its soles than we do.
    joints[both("ToeBase"), 1] -= _TOE_HEIGHT - skeleton.SOLE_THICKNESS
    offsets = joints - joints[np.maximum(skeleton.PARENTS, 0)]
    offsets[skeleton.FINGERS] = skeleton.REST_OFFSETS[skeleton.FINGERS]
    return offsets


OFFSETS = _our_offsets()


@dataclass(frozen=True, eq=False)
class PedMotion:
    """A ped's poses, in the game's axes with the floor at z = 0."""

    rotations: Float[np.ndarray, "frames 55 4"]
    """Parent-relative, and in place of the rest rotations."""
    root: Float[np.ndarray, "frames 3"]

    def positions(self) -> Float[np.ndarray, "frames 55 3"]:
        """Where the bones start. Fingers are at their wrists."""
        return kinematics.forward(self.rotations, _PLACES, self.root, _PARENTS)[1]


def stride(motion: Motion) -> float:
    """How much longer a ped's steps are than the motion's own."""
    return float(skeleton.leg_length(OFFSETS) / skeleton.leg_length(motion.offsets))


def retarget(motion: Motion, scale: float) -> PedMotion:
    """Limbs that point as the motion's do, on a path `scale` times as long and as high above the floor."""
    world, positions = motion.forward()
    # The two roots sit differently in the pelvis, so it is the hip joints that follow each other.
    sockets = both("UpLeg")
    root = scale * positions[:, sockets].mean(axis=1) - rot.rotate(world[:, 0], OFFSETS[sockets].mean(axis=0))
    root[:, 1] += scale * contacts.clearance(motion) - contacts.clearance(
        replace(motion, root=root, offsets=OFFSETS)
    )
    # A ped's one neck bone does the work of our two.
    world[:, INDEX["Neck1"]] = rot.slerp(world[:, INDEX["Neck"]], world[:, INDEX["Neck1"]], 0.5)
    bones = rot.multiply(GAME_FROM_OURS, rot.multiply(world[:, _JOINTS], _T_POSE))
    return PedMotion(rot.normalize(_parent_relative(bones)), rot.rotate(GAME_FROM_OURS, root))
