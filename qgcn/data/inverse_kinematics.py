"""Joint rotations from 3D COCO-WholeBody points, for data sets that have only positions."""

import numpy as np
from jaxtyping import Float

from skeletal import kinematics, landmarks, limits, skeleton
from skeletal import rotations as rot
from skeletal.motion import Motion
from skeletal.skeleton import INDEX, REST_OFFSETS, both
from skeletal.timeline import Times

Points = Float[np.ndarray, "frames 65 3"]

_REST = landmarks.locate(*kinematics.forward(rot.identity(skeleton.JOINT_COUNT), REST_OFFSETS, np.zeros(3)))
_SPINE = [INDEX[name] for name in ("Spine", "Spine1", "Spine2", "Spine3")]
_NECK = [INDEX["Neck"], INDEX["Neck1"]]
_FACE = [landmarks.NOSE, *landmarks.EYES, *landmarks.EARS]
_KNUCKLES = np.array([0, 5, 9, 13, 17])
_STRAIGHT_LIMB = 0.05
"""The sine of the bend at which a hand or foot says as much about a limb's roll as the bend does."""


def best_rotation(
    source: Float[np.ndarray, "*batch n 3"], target: Float[np.ndarray, "*batch n 3"]
) -> rot.Quaternions:
    """Kabsch's rotation of the points `source` onto `target`, each about its own mean."""
    source, target = (points - points.mean(axis=-2, keepdims=True) for points in (source, target))
    u, _, vt = np.linalg.svd(target.swapaxes(-1, -2) @ source)
    u[..., 2] *= np.sign(np.linalg.det(u @ vt))[..., None]
    return rot.from_matrix(u @ vt)


def solve_motion(points: Points, times: Times) -> Motion:
    """The motion of one person whose tracked points, in metres with Y up, are `points`."""
    offsets = _bone_offsets(points)
    world = rot.identity(len(points), skeleton.JOINT_COUNT)
    hips, shoulders = (points[:, pair].mean(axis=1) for pair in (landmarks.HIPS, landmarks.SHOULDERS))
    across_hips, across_shoulders = (
        rot.normalize(points[:, a] - points[:, b]) for a, b in (landmarks.HIPS, landmarks.SHOULDERS)
    )
    world[:, 0] = rot.aim(rot.X, rot.Y, across_hips, shoulders - hips)
    # No point shows the spine's curve, so it is straight and shares the twist evenly.
    for share, joint in zip(np.linspace(0.25, 1, len(_SPINE)), _SPINE, strict=True):
        world[:, joint] = rot.aim(
            rot.Y, rot.X, shoulders - hips, share * across_shoulders + (1 - share) * across_hips
        )
    chest = world[:, _SPINE[-1]]
    world[:, INDEX["Head"]] = head = best_rotation(_REST[_FACE], points[:, _FACE])
    world[:, _NECK] = rot.slerp(chest[:, None], head[:, None], np.array([0.3, 0.6]))
    root = hips - rot.rotate(world[:, 0], offsets[both("UpLeg")].mean(axis=0))

    collars = kinematics.forward(kinematics.to_local(world), offsets, root)[1][:, both("Shoulder")]
    reach = rot.rotate(chest[:, None], offsets[both("Arm")])
    world[:, both("Shoulder")] = rot.multiply(
        rot.between(reach, points[:, landmarks.SHOULDERS] - collars), chest[:, None]
    )
    for side in range(2):
        _solve_hand(world, points, side)
        foot = [
            group[side]
            for group in (landmarks.ANKLES, landmarks.HEELS, landmarks.BIG_TOES, landmarks.SMALL_TOES)
        ]
        world[:, both("Foot", "ToeBase")[side::2]] = best_rotation(_REST[foot], points[:, foot])[:, None]
    for hinge in limits.ELBOWS + limits.KNEES:
        _solve_limb(world, points, hinge)
    known = np.ones(skeleton.JOINT_COUNT)
    known[both("ToeBase")] = 0
    return Motion(times, kinematics.to_local(world), root, offsets, known)


def _point_at(joint: int) -> int:
    return int(np.flatnonzero((joint == landmarks.JOINTS) & ~landmarks.OFFSETS.any(axis=1))[0])


def _bone_offsets(points: Points) -> skeleton.Offsets:
    def ratio(first: list[int], second: list[int]) -> float:
        seen, rest = (
            np.linalg.norm(p[..., first, :].mean(-2) - p[..., second, :].mean(-2), axis=-1)
            for p in (points, _REST)
        )
        return float(np.median(seen) / rest)

    offsets = REST_OFFSETS * ratio(landmarks.HIPS, landmarks.SHOULDERS)
    offsets[both("UpLeg"), 0] = REST_OFFSETS[both("UpLeg"), 0] * ratio(landmarks.HIPS[:1], landmarks.HIPS[1:])
    collar = both("Shoulder", "Arm")
    offsets[collar, 0] = REST_OFFSETS[collar, 0] * ratio(landmarks.SHOULDERS[:1], landmarks.SHOULDERS[1:])
    for joint in both("ForeArm", "Hand", "Leg", "Foot") + skeleton.FINGERS:
        offsets[joint] = REST_OFFSETS[joint] * ratio([_point_at(joint)], [_point_at(skeleton.PARENTS[joint])])
    return offsets


def _solve_hand(world: skeleton.Pose, points: Points, side: int) -> None:
    palm = landmarks.TRACKED_HANDS[side].start + _KNUCKLES
    world[:, both("Hand")[side]] = best_rotation(_REST[palm], points[:, palm])
    for joint in skeleton.FINGERS[side::2]:
        start, parent = _point_at(joint), world[:, skeleton.PARENTS[joint]]
        straight = rot.rotate(parent, _REST[start + 1] - _REST[start])
        world[:, joint] = rot.multiply(rot.between(straight, points[:, start + 1] - points[:, start]), parent)


def _solve_limb(world: skeleton.Pose, points: Points, hinge: limits.Hinge) -> None:
    top, middle, end = (points[:, _point_at(joint)] for joint in (hinge.upper, hinge.joint, hinge.end))
    upper, lower = rot.normalize(middle - top), rot.normalize(end - middle)
    bend = lower + _STRAIGHT_LIMB * rot.rotate(world[:, hinge.end], hinge.flexion)
    world[:, hinge.upper] = rot.aim(hinge.axis, hinge.flexion, upper, bend)
    world[:, hinge.joint] = rot.multiply(rot.between(upper, lower), world[:, hinge.upper])
