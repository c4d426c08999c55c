from dataclasses import replace

import numpy as np
import pytest

from skeletal import contacts, limits, metrics, skeleton
from skeletal import rotations as rot
from skeletal.motion import Motion
from skeletal.skeleton import both

ANKLES = both("Foot")


def standing(frames=10):
    root = np.tile(skeleton.standing_height(skeleton.REST_OFFSETS) * rot.Y, (frames, 1))
    return Motion(np.arange(frames) / 30, rot.identity(frames, skeleton.JOINT_COUNT), root)


def test_the_rest_pose_stands_on_the_floor():
    motion = standing()
    np.testing.assert_allclose(contacts.sole_points(motion)[..., 1], 0, atol=1e-9)
    assert contacts.foot_contacts(motion).all()
    assert contacts.foot_contacts(motion.take(slice(1))).all()
    assert contacts.floor_height(motion.transformed(rot.IDENTITY, 0.3 * rot.Y)) == pytest.approx(0.3)


def test_a_lying_body_rests_on_its_trunk():
    lying = standing().transformed(rot.about(rot.X, np.pi / 2), (0, 1, 0))
    lying = replace(lying, rotations=lying.rotations.copy())
    lying.rotations[:, both("Leg")] = rot.about(rot.X, 1.5)
    np.testing.assert_allclose(contacts.clearance(lying), 1 - contacts.RADII[0])


def test_feet_that_glide_or_hover_are_not_planted():
    motion = standing()
    assert not contacts.foot_contacts(replace(motion, root=motion.root + np.outer(motion.times, rot.Z))).any()
    assert not contacts.foot_contacts(replace(motion, root=motion.root + 0.2 * rot.Y)).any()


def test_a_walk_plants_each_foot_for_its_stance(stroll):
    planted = contacts.foot_contacts(stroll(6))
    np.testing.assert_allclose(planted.mean(axis=0), 0.62, atol=0.07)
    assert planted.any(axis=1).all()


def test_runs():
    assert contacts.runs(np.array([1, 1, 0, 0, 1, 0, 1], bool)) == [slice(0, 2), slice(4, 5), slice(6, 7)]
    assert contacts.runs(np.zeros(3, bool)) == []


def test_feet_reach_their_places_with_knees_bent_forwards():
    motion = standing(50)
    shifts = np.random.default_rng(0).uniform((-0.1, 0.06, -0.2), (0.1, 0.4, 0.2), (50, 2, 3))
    targets = motion.positions()[:, ANKLES] + shifts
    placed = contacts.place_feet(motion, targets)
    world, positions = placed.forward()
    np.testing.assert_allclose(positions[:, ANKLES], targets, atol=1e-6)
    assert rot.angle_between(world[:, ANKLES], rot.IDENTITY).max() < 1e-6
    assert all((knee.bend(placed.rotations)[:, 0] > 0).all() for knee in limits.KNEES)


def test_feet_placed_where_they_are_change_nothing(flailing):
    for motion in (flailing(), standing()):
        placed = contacts.place_feet(motion, motion.positions()[:, ANKLES])
        assert rot.angle_between(placed.rotations, motion.rotations).max() < 1e-6


def test_a_place_out_of_reach_straightens_the_leg(stroll):
    walk = stroll(1)
    positions = contacts.place_feet(walk, walk.positions()[:, ANKLES] - rot.Y).positions()
    reach = np.linalg.norm(positions[:, ANKLES] - positions[:, both("UpLeg")], axis=-1)
    np.testing.assert_allclose(reach, skeleton.leg_length(walk.offsets))


@pytest.mark.parametrize("legs", [1.0, 1.2])
def test_locking_stops_a_slide(stroll, legs):
    offsets = skeleton.REST_OFFSETS.copy()
    offsets[both("Leg", "Foot")] *= legs
    walk = stroll(3, offsets)
    skating = replace(walk, root=walk.root * (1, 1, 1.15) + 0.02 * rot.Y)
    locked = contacts.lock_feet(skating, contacts.foot_contacts(walk))
    assert metrics.foot_slide(skating, walk).mean() > 0.1
    assert metrics.foot_slide(locked, walk).mean() < 0.01
    assert np.abs(contacts.clearance(locked)).max() < 0.005


def test_matching_puts_back_the_planted_feet_and_leaves_the_hips(stroll):
    walk = stroll()
    moved = replace(walk, root=walk.root - 0.02 * np.abs(np.sin(walk.times[:, None] * (3, 4, 5))))
    matched, planted = contacts.match_feet(moved, walk), contacts.foot_contacts(walk)
    np.testing.assert_allclose(
        contacts.sole_points(matched)[planted], contacts.sole_points(walk)[planted], atol=4e-3
    )
    np.testing.assert_array_equal(matched.root, moved.root)
