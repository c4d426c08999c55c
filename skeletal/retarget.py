"""Any humanoid BVH onto the 54 joints, keeping its bone lengths so that its joints stay where they were."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from jaxtyping import Float

from skeletal import contacts, kinematics, limits, skeleton
from skeletal import rotations as rot
from skeletal.bvh import BvhClip, is_our_bvh, read_bvh
from skeletal.damage import refusing_damage
from skeletal.errors import InputError, naming
from skeletal.humanoid import find_joints
from skeletal.motion import Motion
from skeletal.skeleton import INDEX, NAMES, PARENTS, REST_OFFSETS

_METRES_PER_UNIT = (1.0, 0.01, 0.001, 0.1, 0.0254)
_HUMAN_LEG = (0.6, 1.1)
_FLOOR_TOLERANCE = 0.04
_FOOT_SLOPE_DEGREES = 26
_AXES = np.concatenate([np.eye(3), -np.eye(3)])
_BONE_ENDS = {"Arm": "ForeArm", "ForeArm": "Hand", "UpLeg": "Leg", "Leg": "Foot"}

Places = dict[str, rot.Vectors]


def load_motion(path: Path | str) -> Motion:
    """A motion from any humanoid BVH file, or from a fourA NPZ file."""
    path = Path(path)
    if path.suffix.lower() == ".npz":
        with naming(path), refusing_damage("is damaged"):
            return Motion.load(path)
    clip = read_bvh(path)
    with naming(path):
        return _unchanged(clip) if is_our_bvh(path) else retarget(clip)


def _unchanged(clip: BvhClip) -> Motion:
    offsets = clip.translations[0, ~clip.is_end]
    offsets[0] = 0
    scale = 0.01 if _checked_leg(float(skeleton.leg_length(offsets))) > 10 else 1.0
    times = np.arange(len(clip.rotations)) * clip.frame_time
    return Motion(times, clip.rotations[:, ~clip.is_end], clip.translations[:, 0] * scale, offsets * scale)


def retarget(clip: BvhClip) -> Motion:
    """The clip upright, life-size and on the floor. Joints that it lacks get confidence 0."""
    world, positions = kinematics.forward(
        clip.rotations, clip.translations, clip.translations[:, 0], clip.parents
    )
    with np.errstate(invalid="ignore"):  # a finger may have no length
        nodes = find_joints(clip, positions)
    reference, reference_positions = _reference_pose(clip, nodes, world, positions)
    body = _body_frame({name: reference_positions[node] for name, node in nodes.items()})
    places = {name: rot.rotate(rot.inverse(body), reference_positions[node]) for name, node in nodes.items()}
    scale = _metres_per_unit(places)
    places = {name: place * scale for name, place in places.items()}
    bones = _bone_frames(places)
    offsets, hips_shift = _offsets(places, bones)

    ours = np.empty((len(world), skeleton.JOINT_COUNT, 4))
    for joint, name in enumerate(NAMES):
        if name in nodes:
            node_from_bone = rot.relative(reference[nodes[name]], rot.multiply(body, bones[joint]))
            ours[:, joint] = rot.multiply(world[:, nodes[name]], node_from_bone)
        else:
            ours[:, joint] = rot.multiply(ours[:, PARENTS[joint]], skeleton.RELAXED_POSE[joint])
    motion = Motion(
        times=np.arange(len(world)) * clip.frame_time,
        rotations=rot.align_signs(_square_hinges(kinematics.to_local(ours), nodes)),
        root=positions[:, nodes["Hips"]] * scale + rot.rotate(ours[:, 0], hips_shift),
        offsets=offsets,
        confidence=np.array([float(name in nodes) for name in NAMES]),
    )
    motion = _upright(motion, body)
    floor = contacts.floor_height(motion)
    return motion if abs(floor) < _FLOOR_TOLERANCE else replace(motion, root=motion.root - floor * rot.Y)


def _middle(places: Places, name: str) -> rot.Vectors:
    return (places["Left" + name] + places["Right" + name]) / 2


def _across(places: Places, name: str) -> rot.Vectors:
    return places["Left" + name] - places["Right" + name]


def _standing_score(places: Places) -> Float[np.ndarray, "*frames"]:
    """1 for a straight body with its shoulders square to its hips, and less the further it is from that."""
    up = _middle(places, "Arm") - _middle(places, "UpLeg")
    pairs = [(_across(places, "Arm"), _across(places, "UpLeg"))]
    for side in skeleton.SIDES:
        pairs += [(up, places[side + top] - places[side + _BONE_ENDS[top]]) for top in ("UpLeg", "Leg")]
    return np.min([np.sum(rot.normalize(a) * rot.normalize(b), axis=-1) for a, b in pairs], axis=0)


def _reference_pose(
    clip: BvhClip, nodes: dict[str, int], world: np.ndarray, positions: np.ndarray
) -> tuple[Float[np.ndarray, "nodes 4"], Float[np.ndarray, "nodes 3"]]:
    """A standing pose to compare with ours: the rest pose or, if that is a heap, the best frame."""
    offsets = np.median(clip.translations, axis=0)
    rest = kinematics.forward(rot.identity(len(offsets)), offsets, np.zeros(3), clip.parents)
    if _standing_score({name: rest[1][node] for name, node in nodes.items()}) > 0.85:
        return rest
    frame = np.argmax(_standing_score({name: positions[:, node] for name, node in nodes.items()}))
    return world[frame], positions[frame]


def _nearest_axis(direction: rot.Vectors) -> rot.Vectors:
    return _AXES[np.argmax(_AXES @ direction)]


def _body_frame(places: Places) -> rot.Quaternions:
    """From our axes to those of the reference pose."""
    up, left = rot.normalize(
        np.array([_middle(places, "Arm") - _middle(places, "Foot"), _across(places, "UpLeg")])
    )
    if min(up @ _nearest_axis(up), left @ _nearest_axis(left)) > 0.98:
        up, left = _nearest_axis(up), _nearest_axis(left)
    return rot.aim(rot.Y, rot.X, up, left)


def _leg_length(places: Places) -> float:
    bones = [
        places[side + top] - places[side + _BONE_ENDS[top]]
        for side in skeleton.SIDES
        for top in ("UpLeg", "Leg")
    ]
    return float(np.linalg.norm(bones, axis=-1).sum() / 2)


def _checked_leg(length: float) -> float:
    if length < 1e-6:
        raise InputError("not a humanoid skeleton: its legs have no length")
    return length


def _metres_per_unit(places: Places) -> float:
    """The usual unit that makes this a person of human size, or else the scale of an average one."""
    leg = _checked_leg(_leg_length(places))
    fitting = [unit for unit in _METRES_PER_UNIT if _HUMAN_LEG[0] < leg * unit < _HUMAN_LEG[1]]
    return fitting[0] if fitting else float(skeleton.leg_length(REST_OFFSETS)) / leg


def _bone_frames(places: Places) -> skeleton.Pose:
    """World rotations that bring our T-pose into the reference pose."""
    frames = rot.identity(skeleton.JOINT_COUNT)
    for joint, name in enumerate(NAMES[1:], start=1):
        frames[joint] = inherited = frames[PARENTS[joint]]
        side = "Left" if name.startswith("Left") else "Right"
        part = name.removeprefix(side)
        if name not in places:
            continue
        if part in _BONE_ENDS or joint in skeleton.FINGERS:
            end = side + _BONE_ENDS[part] if part in _BONE_ENDS else f"{name[:-1]}{int(name[-1]) + 1}"
            if end not in places:
                continue
            axis = REST_OFFSETS[INDEX[end]] if end in INDEX else skeleton.TIP_OFFSETS[joint]
            bone = rot.normalize(places[end] - places[name])
            frames[joint] = rot.multiply(rot.between(rot.rotate(inherited, axis), bone), inherited)
        elif part == "Hand" and {name + "Index1", name + "Pinky1"} <= places.keys():
            ours = REST_OFFSETS[[INDEX[name + "Index1"], INDEX[name + "Pinky1"]]]
            theirs = np.array([places[name + "Index1"], places[name + "Pinky1"]]) - places[name]
            frames[joint] = rot.aim(ours.sum(axis=0), ours[0], theirs.sum(axis=0), theirs[0])
        elif part in ("Foot", "ToeBase"):
            frames[joint] = _foot_frame(places, side, part, frames[INDEX[side + "Leg"]])
    return frames


def _foot_frame(places: Places, side: str, part: str, shin: rot.Quaternions) -> rot.Quaternions:
    """A standing foot is flat, unless its leg is splayed or its toe is not where a flat foot has it."""
    flat = shin if rot.angle_between(shin, rot.IDENTITY) > np.radians(12) else rot.IDENTITY
    if side + "ToeBase" not in places:
        return flat
    x, y, z = rot.rotate(rot.inverse(flat), places[side + "ToeBase"] - places[side + "Foot"])
    flat = rot.multiply(flat, rot.about(rot.Y, np.arctan2(x, max(z, 0.05))))
    slope = np.degrees(np.arctan2(-y, np.hypot(x, z)))
    is_flat = part == "ToeBase" or 10 < slope < 55
    return flat if is_flat else rot.multiply(flat, rot.about(rot.X, np.radians(slope - _FOOT_SLOPE_DEGREES)))


def _offsets(places: Places, frames: skeleton.Pose) -> tuple[skeleton.Offsets, rot.Vectors]:
    """Our bone offsets for this body, and the way from its own root to our `Hips`."""
    typical = REST_OFFSETS * _leg_length(places) / skeleton.leg_length(REST_OFFSETS)
    placed = np.empty((skeleton.JOINT_COUNT, 3))
    usual_hips = _middle(places, "UpLeg") - typical[skeleton.both("UpLeg")].mean(axis=0)
    # Some rigs hang the legs from a node on the floor.
    placed[0] = places["Hips"] if np.linalg.norm(places["Hips"] - usual_hips) < 0.2 else usual_hips
    for joint in range(1, len(NAMES)):
        start = placed[PARENTS[joint]]
        # Joints are listed depth first, so a run of consecutive parents is one chain.
        end = joint
        while NAMES[end] not in places and end + 1 < len(NAMES) and PARENTS[end + 1] == end:
            end += 1
        if NAMES[end] in places:
            lengths = np.linalg.norm(typical[joint : end + 1], axis=-1)
            placed[joint] = start + (places[NAMES[end]] - start) * lengths[0] / lengths.sum()
        else:
            placed[joint] = start + rot.rotate(frames[PARENTS[joint]], typical[joint])
    offsets = rot.rotate(rot.inverse(frames[PARENTS]), placed - placed[PARENTS])
    offsets[0] = 0
    return offsets, placed[0] - places["Hips"]


def _square_hinges(pose: skeleton.Pose, nodes: dict[str, int]) -> skeleton.Pose:
    """Roll each limb so that it bends as ours do. A straight rest pose hides this roll."""
    for hinge in limits.ELBOWS + limits.KNEES:
        bends = hinge.bend(pose)
        ahead, aside = bends.mean(axis=0)
        roll = np.arctan2(aside, ahead)
        is_clear = np.hypot(ahead, aside) > max(0.15, 0.9 * np.linalg.norm(bends, axis=-1).mean())
        if is_clear and abs(roll) > np.radians(5):
            # A hand without fingers shows no roll of its own.
            hinge.roll(
                pose, roll, carry_end=hinge in limits.ELBOWS and NAMES[hinge.end] + "Index1" not in nodes
            )
    return pose


def _upright(motion: Motion, body: rot.Quaternions) -> Motion:
    """Turn the file's vertical to +Y. A rest pose may lie along another axis than the motion stands on."""
    rest_up = _nearest_axis(rot.rotate(body, rot.Y))
    usual_up = _nearest_axis(rot.rotate(motion.rotations[:, 0], rot.Y).mean(axis=0))
    by_rest = motion.transformed(rot.between(rest_up, rot.Y))
    if np.array_equal(rest_up, usual_up):
        return by_rest
    # Either the person lies down or the axes differ; the floor is at zero along the true vertical.
    by_use = motion.transformed(rot.between(usual_up, rot.Y))
    rest_error, use_error = (np.abs(contacts.clearance(option)).mean() for option in (by_rest, by_use))
    return by_use if rest_error > 0.1 and use_error < rest_error / 2 else by_rest
