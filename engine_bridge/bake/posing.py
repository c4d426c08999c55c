"""From MakeHuman's A-pose to the skeleton's T-pose."""

import numpy as np
from jaxtyping import Float

from engine_bridge.bake import makehuman
from engine_bridge.bake.surface import Surface, Vertices, neighbour_mean, ramp
from engine_bridge.people.body import Zone, vertex_normals
from skeletal import kinematics, skeleton
from skeletal import rotations as rot
from skeletal.skeleton import INDEX, PARENTS, REST_OFFSETS


def t_posed(
    mesh: Surface, shapes: Float[np.ndarray, "people base 3"]
) -> Float[np.ndarray, "people points 3"]:
    """Each shape's vertices and then its joints, one metre tall, standing on the floor."""
    mean, trunk = neighbour_mean(mesh.faces, len(mesh.vertices)), _trunk(mesh)
    results = []
    for shape in shapes:
        vertices = mesh.vertices + mesh.follows @ (shape - makehuman.template())
        vertices = _draped(vertices, vertex_normals(vertices, mesh.faces) * trunk[:, None], mean)
        joints, tips = makehuman.joints_and_tips(shape)
        sole = vertices[mesh.kinds == Zone.SKIN, 1].min()
        joints[skeleton.both("ToeBase"), 1] = sole + 0.6 * skeleton.SOLE_THICKNESS
        hips = joints[skeleton.both("UpLeg")].mean(axis=0)
        joints[0] = hips - REST_OFFSETS[INDEX["LeftUpLeg"]] * rot.Y

        turns = _a_pose(joints, tips)
        offsets = rot.rotate(rot.inverse(turns[PARENTS]), joints - joints[PARENTS])
        rest = kinematics.forward(rot.identity(skeleton.JOINT_COUNT), offsets, np.zeros(3))[1]
        # Inverse skinning: lowering the arms then gives back the sculpted shoulders, not twice-bent ones.
        blend = np.einsum("vj,jab->vab", mesh.weights, rot.to_matrix(turns), optimize=True)
        shift = mesh.weights @ (joints - rot.rotate(turns, rest))
        points = np.concatenate([np.linalg.solve(blend, (vertices - shift)[..., None])[..., 0], rest])
        heights = points[: len(vertices)][mesh.kinds == Zone.SKIN, 1]
        results.append((points - heights.min() * rot.Y) / np.ptp(heights))
    return np.array(results, dtype=np.float32)


def _trunk(mesh: Surface) -> Float[np.ndarray, " vertices"]:
    x, y, _ = mesh.vertices.T
    inside = (
        ramp(y, 0.55, 0.5) * ramp(y, -0.06, 0.0) * np.maximum(ramp(np.abs(x), 0.15, 0.11), ramp(y, 0.3, 0.25))
    )
    return inside * (np.abs(x) < 0.25) * (mesh.kinds == Zone.SKIN)


def _draped(vertices: Vertices, normals: Vertices, mean: np.ndarray) -> Vertices:
    """Cloth spans the hollows of the trunk, where `normals` are not zero."""
    for step in range(40):
        hollow = np.sum((mean @ vertices - vertices) * normals, axis=1, keepdims=True)
        vertices = vertices + 0.7 * normals * (hollow if step < 2 else np.maximum(hollow, 0))
    return vertices


def _a_pose(joints: Float[np.ndarray, "54 3"], tips: dict[int, np.ndarray]) -> Float[np.ndarray, "54 4"]:
    """The world rotations that take the T-pose to these `joints`."""
    turns = rot.identity(skeleton.JOINT_COUNT)
    for side, out in zip(skeleton.SIDES, (rot.X, -rot.X), strict=True):
        names = ("Arm", "ForeArm", "Hand", "HandIndex1", "HandMiddle1", "HandPinky1", "UpLeg", "Leg", "Foot")
        arm, elbow, hand, index, middle, pinky, hip, knee, ankle = (INDEX[side + name] for name in names)
        upper, lower = joints[elbow] - joints[arm], joints[hand] - joints[elbow]
        turns[arm] = rot.aim(out, rot.Z, upper, lower)
        across = joints[index] - joints[pinky]
        turns[hand] = rot.aim(out, rot.Z, joints[middle] - joints[hand], across)
        hinged = rot.multiply(rot.between(upper, lower), turns[arm])
        turns[elbow] = rot.slerp(hinged, rot.aim(out, rot.Z, lower, across), 0.5)
        for joint in sorted(joint for joint in skeleton.FINGERS if skeleton.NAMES[joint].startswith(side)):
            rest = skeleton.TIP_OFFSETS[joint] if joint in tips else REST_OFFSETS[joint + 1]
            bone = tips.get(joint, joints[joint + 1]) - joints[joint]
            above = turns[PARENTS[joint]]
            turns[joint] = rot.multiply(rot.between(rot.rotate(above, rest), bone), above)
        turns[hip] = rot.aim(-rot.Y, rot.Z, joints[knee] - joints[hip], rot.Z)
        turns[knee] = rot.aim(-rot.Y, rot.Z, joints[ankle] - joints[knee], rot.Z)
        turns[[ankle, ankle + 1]] = rot.between(rot.Z, (joints[ankle + 1] - joints[ankle]) * (1, 0, 1))
    return turns
