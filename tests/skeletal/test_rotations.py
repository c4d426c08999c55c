import numpy as np
import pytest
from pyquaternion import Quaternion
from scipy.spatial.transform import Rotation

from skeletal import limits, skeleton
from skeletal import rotations as rot
from skeletal.skeleton import INDEX


def oracle(q):
    return Quaternion(q[3], *q[:3])


@pytest.fixture(params=[1e-9, 1e-3, 1.0, np.pi])
def pairs(request):
    """Rotations of about this angle: tiny ones and half turns are where formulas break."""
    axes = rot.normalize(np.random.default_rng(0).normal(size=(2, 40, 3)))
    return rot.about(axes, np.full((2, 40), request.param))


def test_products_and_rotated_vectors_match_pyquaternion(pairs):
    v = np.array([0.3, -1.2, 2.0])
    for a, b in zip(*pairs, strict=True):
        assert np.allclose(np.roll(rot.multiply(a, b), 1), (oracle(a) * oracle(b)).elements)
        assert np.allclose(rot.rotate(a, v), oracle(a).rotate(v))
        assert np.allclose(rot.to_matrix(a), oracle(a).rotation_matrix)


def test_conversions_round_trip(pairs):
    for back in (rot.from_rotvec(rot.to_rotvec(pairs)), rot.from_matrix(rot.to_matrix(pairs))):
        assert rot.angle_between(back, pairs).max() < 1e-6


def test_distance_and_slerp_ignore_the_sign(pairs):
    a, b = pairs
    whole = (Rotation.from_quat(a).inv() * Rotation.from_quat(b)).magnitude()
    assert np.allclose(rot.angle_between(a, -b), whole)
    assert np.allclose(rot.angle_between(a, rot.slerp(a, -b, 0.25)), whole / 4)


def test_between_handles_equal_and_opposite_directions():
    source = np.concatenate([np.eye(3), rot.normalize(np.random.default_rng(1).normal(size=(20, 3)))])
    for target in (source, -source, np.roll(source, 1, axis=0)):
        assert np.allclose(rot.rotate(rot.between(source, target), source), target)


def test_limits_keep_possible_poses_and_are_symmetric(stroll, flailing):
    possible = stroll().rotations
    assert rot.angle_between(limits.limit_joints(possible), possible).max() < 1e-6
    wild = flailing(spread=1.5).rotations
    limited = limits.limit_joints(wild)
    assert rot.angle_between(limited, wild).max() > 0.5
    assert (
        rot.angle_between(
            limits.limit_joints(skeleton.mirror_pose(wild)), skeleton.mirror_pose(limited)
        ).max()
        < 1e-6
    )


def test_limited_hinges_never_bend_backwards(flailing):
    limited = limits.limit_joints(flailing(spread=1.5, frames=60).rotations)
    assert min(hinge.bend(limited)[:, 0].min() for hinge in limits.ELBOWS + limits.KNEES) > -1e-9


def test_the_skeleton_is_the_documented_one():
    assert len(skeleton.NAMES) == 54
    assert all(parent < joint for joint, parent in enumerate(skeleton.PARENTS))
    assert np.allclose(skeleton.REST_OFFSETS[skeleton.MIRRORED] * (-1, 1, 1), skeleton.REST_OFFSETS)
    assert skeleton.REST_OFFSETS[INDEX["LeftHand"], 0] > 0 < skeleton.REST_OFFSETS[INDEX["LeftToeBase"], 2]
