"""The shipped network on motions that the tests make, and that it has never seen."""

from dataclasses import replace

import numpy as np
import pytest

import qgcn
from fourA import demo_motions
from qgcn.data.cameras import camera_on
from qgcn.data.views import see
from qgcn.lying import lay_down
from qgcn.smoothing import fuse, smooth
from skeletal import contacts, landmarks, limits, metrics, skeleton
from skeletal import rotations as rot
from skeletal.errors import InputError
from skeletal.motion import Motion
from skeletal.skeleton import INDEX, both

TIMES = np.arange(120) / 30


def filmed(motion, azimuth=0.6, pitch=0.1, roll=0.0, distance=5.0):
    return see(motion, camera_on(motion.root.mean(axis=0), *np.array([azimuth, pitch, distance, 1.0, roll])))


def hidden(keypoints, points, frames=slice(None)):
    confidence = keypoints.confidence.copy()
    confidence[frames, points] = 0
    return replace(keypoints, confidence=confidence)


def degrees_apart(a, b, joints):
    return np.degrees(rot.angle_between(a.rotations[:, joints], b.rotations[:, joints]))


@pytest.mark.parametrize("azimuth", [0.0, 0.8, 1.57])
@pytest.mark.parametrize("legs", [1.0, 1.2])
def test_a_three_metre_walk_travels_three_metres_on_planted_feet(stroll, azimuth, legs):
    # One camera cannot tell size, so the long-legged walker is the one with the shorter trunk.
    offsets = skeleton.REST_OFFSETS / legs
    offsets[both("Leg", "Foot")] *= legs
    walk = stroll(3, offsets)
    motion = qgcn.lift(filmed(walk, azimuth))
    assert np.linalg.norm(motion.root[-1] - motion.root[0]) == pytest.approx(3, rel=0.15)
    assert metrics.foot_slide(motion, walk).mean() / 30 < 0.005


def test_every_jump_leaves_the_floor_and_lands_on_it():
    motion = demo_motions.squat(TIMES)
    phase = TIMES % 1
    flight = np.maximum(9.81 / 2 * (phase - 0.5) * (1 - phase), 0)
    depth = 0.6 * np.sin(np.pi * np.minimum(phase / 0.5, 1))
    frames = np.round(depth * 30).astype(int)
    jumps = replace(
        motion, rotations=motion.rotations[frames], root=motion.root[frames] + flight[:, None] * rot.Y
    )
    clearance = contacts.clearance(qgcn.lift(filmed(jumps))).reshape(4, 30)
    assert np.abs(clearance[:, 20:25].max(axis=1) - flight.max()).max() < 0.1
    assert np.abs(clearance[:, 4:12]).max() < 0.015


@pytest.mark.parametrize(("pitch", "roll"), [(20, 0), (-10, 0), (0, 20), (20, -20)])
def test_a_tilted_camera_leaves_the_person_upright(pitch, roll):
    truth = demo_motions.wave(TIMES)
    motion = qgcn.lift(filmed(truth, 0.6, *np.radians([pitch, roll]), distance=3.5))
    positions = motion.positions()
    axis = rot.normalize((positions[:, INDEX["Neck"]] - positions[:, both("Foot")].mean(axis=1)).mean(axis=0))
    assert np.degrees(np.arccos(axis[1])) < 7


def test_two_full_turns_have_no_snap():
    motion = demo_motions.wave(np.arange(180) / 30)
    motion.rotations[:, 0] = rot.about(rot.Y, np.linspace(0, 4 * np.pi, 180))
    hips = qgcn.lift(filmed(motion)).rotations[:, 0]
    assert np.degrees(rot.angle_between(hips[1:], hips[:-1])).max() < 10
    left = rot.rotate(hips, rot.X)
    assert np.ptp(np.unwrap(np.arctan2(left[:, 2], left[:, 0]))) == pytest.approx(4 * np.pi, abs=0.4)


def test_a_swinging_forearm_twists_the_upper_arm():
    motion, twist = demo_motions.squat(TIMES * 1e-3), 0.9 * np.sin(3 * TIMES)
    motion = replace(motion, times=TIMES)
    motion.rotations[:, INDEX["LeftArm"]] = rot.multiply(rot.about(rot.Z, -1.1), rot.about(rot.X, twist))
    motion.rotations[:, INDEX["LeftForeArm"]] = rot.about(rot.Y, -np.pi / 2)
    lifted = qgcn.lift(filmed(motion))
    found = rot.twist_angle(lifted.rotations[:, INDEX["LeftArm"]], rot.X)
    assert np.polyfit(twist, found, 1)[0] == pytest.approx(1, abs=0.2)
    assert limits.ELBOWS[0].bend(lifted.rotations)[:, 0].min() > 0.8


def test_legs_swapped_for_three_frames_do_not_kick():
    keypoints = filmed(demo_motions.wave(TIMES))
    legs, points = np.arange(13, 23), keypoints.points.copy()
    points[50:53, legs] = points[50:53, landmarks.TRACKED_MIRRORED[legs]]
    ankles = [
        qgcn.lift(k).positions()[:, both("Foot")] for k in (keypoints, replace(keypoints, points=points))
    ]
    assert np.linalg.norm(ankles[0] - ankles[1], axis=-1).max() < 0.06


def test_unseen_legs_stand_and_leave_the_arms_alone():
    truth = demo_motions.wave(TIMES)
    keypoints = hidden(filmed(truth), slice(13, 23))
    junk = keypoints.points.copy()
    junk[:, 13:23] = np.random.default_rng(0).uniform(0, 1000, (120, 10, 2))
    legless, arms = qgcn.lift(replace(keypoints, points=junk)), both("Arm", "ForeArm", "Hand")
    assert degrees_apart(qgcn.lift(keypoints), legless, arms).max() < 0.1
    assert metrics.aligned_error(legless.positions()[:, arms], truth.positions()[:, arms]).mean() < 0.025
    assert np.ptp(legless.positions()[:, both("Foot")], axis=0).max() < 0.02
    assert legless.root[:, 1].min() > 0.85 and not legless.known[both("Leg")].any()


def test_an_unseen_hand_relaxes_and_coincident_points_are_harmless():
    keypoints = hidden(filmed(demo_motions.wave(TIMES)), landmarks.HAND_POINTS[0])
    keypoints.points[:, 8] = keypoints.points[:, 10]
    motion, left, right = qgcn.lift(keypoints), skeleton.FINGERS[::2], skeleton.FINGERS[1::2]
    assert rot.angle_between(motion.rotations[:, left], skeleton.RELAXED_POSE[left]).max() < 1e-5
    assert not motion.known[left].any() and motion.known[right].all()


def test_fingers_follow_an_opening_and_closing_hand():
    motion, curl = demo_motions.wave(TIMES), 0.7 + 0.7 * np.sin(4 * TIMES)
    joints = [INDEX[f"RightHand{finger}{bone}"] for finger in skeleton.FINGER_NAMES[1:] for bone in (1, 2)]
    motion.rotations[:, joints] = rot.about(rot.Z, curl)[:, None]
    found = rot.twist_angle(qgcn.lift(filmed(motion)).rotations[:, joints], rot.Z).mean(axis=1)
    assert np.abs(found - curl).mean() < 0.15


@pytest.mark.parametrize("told", [True, False])
def test_a_panning_camera_does_not_move_a_standing_person(told):
    keypoints = filmed(demo_motions.wave(TIMES))
    pan = np.outer(TIMES - 2, [150, 0])
    panned = replace(keypoints, points=keypoints.points + pan[:, None], camera_shift=pan if told else None)
    assert np.ptp(qgcn.lift(panned).root, axis=0).max() < 0.15


def test_frames_without_the_person_are_left_out(stroll):
    keypoints = filmed(stroll())
    lost = np.r_[:10, 40, 41, 80:91]
    assert np.array_equal(
        qgcn.lift(hidden(keypoints, slice(None), lost)).times, np.delete(keypoints.times, lost)
    )
    for count in (1, 2, 3):
        assert abs(contacts.clearance(qgcn.lift(keypoints.take(slice(count))))).max() < 0.03
    with pytest.raises(InputError, match="nobody"):
        qgcn.lift(hidden(keypoints, slice(None)))


def test_a_long_clip_is_lifted_as_its_pieces_are_and_never_restarts(stroll):
    keypoints = filmed(stroll(24), azimuth=1.57, distance=28)
    whole, piece = qgcn.lift(keypoints), qgcn.lift(keypoints.take(slice(500, 620)))
    assert degrees_apart(whole.take(slice(500, 620)), piece, skeleton.UPPER).mean() < 2
    assert np.linalg.norm(np.diff(whole.root, axis=0), axis=-1).max() < 0.08


def test_a_lying_body_rests_on_its_back_and_a_push_up_on_its_hands(stroll):
    def level(tilt, reach):
        rotations = np.tile(skeleton.RELAXED_POSE, (len(TIMES), 1, 1))
        rotations[:, 0] = rot.about(rot.X, tilt)
        rotations[:, both("Arm")] = rot.about(rot.Y, np.array([-reach, reach]))
        return Motion(TIMES, rotations, np.zeros((len(TIMES), 3)))

    propped, push_up = level(-np.pi / 2, -0.7), level(1.25, np.pi / 2)
    assert (
        contacts.clearance(propped).max() < -0.35 and contacts.clearance(lay_down(propped)[0]).min() > -0.15
    )
    for upheld in (push_up, stroll()):
        assert np.array_equal(lay_down(upheld)[0].rotations, upheld.rotations)


def test_smoothing_spares_lines_and_sparse_samples():
    rng = np.random.default_rng(0)
    times, noise = np.cumsum(rng.uniform(0.01, 0.03, 200)), rng.normal(size=200)
    assert np.allclose(smooth(3 * times + 1, times, 0.2), 3 * times + 1)
    assert smooth(noise, times, 0.2).std() < 0.3
    assert np.allclose(smooth(noise, 100 * times, 0.025), noise, atol=1e-4)


def test_fusion_takes_the_level_from_places_and_the_shape_from_steps():
    fused = fuse(np.full(5, 10.0), np.ones(5), np.ones(4), np.full(4, 1e8))
    assert np.allclose(fused, [8, 9, 10, 11, 12], atol=1e-4)


def test_a_limb_of_someone_lying_may_point_straight_up():
    """Rounding then makes a bone rise by more than its length."""
    rotations = np.tile(skeleton.RELAXED_POSE, (len(TIMES), 1, 1))
    rotations[:, [0, *both("UpLeg")]] = rot.about(rot.X, np.array([0.2, -0.2, -0.2]) - np.pi / 2)
    for size in np.linspace(0.8, 1.2, 9):
        motion = Motion(TIMES, rotations, np.zeros((len(TIMES), 3)), size * skeleton.REST_OFFSETS)
        single, double = (lay_down(motion.astype(kind))[0].positions() for kind in (np.float32, float))
        np.testing.assert_allclose(single, double, atol=2e-3)
