from dataclasses import replace

import numpy as np
import pytest

from fourA.demo_motions import demo_motions
from qgcn.elevation import follow_height
from skeletal import contacts, landmarks
from skeletal import rotations as rot
from skeletal.keypoints import Keypoints

CAMERA = np.array([0, 1.0, 4.0])


def follow(motion, rise, legs=1.0, shift=0.0, path=None):
    """`motion` after its root has been seen `rise` metres higher than it is."""
    confidence = np.ones((len(motion), 133))
    confidence[:, landmarks.KNEES + landmarks.ANKLES] = legs
    keypoints = Keypoints(motion.times, np.zeros((len(motion), 133, 2)), confidence, (320, 240))
    seen = (motion.root if path is None else path) - CAMERA + rise[:, None] * rot.Y
    return follow_height(motion, keypoints, seen, shift + 0 * rise)


@pytest.fixture(scope="module")
def standing():
    return demo_motions(2.0)["wave"]


def bump(motion, height):
    return height * np.sin(np.pi * motion.times / motion.times[-1]) ** 2


def test_a_pull_up_leaves_the_floor(standing):
    rise = bump(standing, 0.4)
    assert np.abs(follow(standing, rise).root[:, 1] - standing.root[:, 1] - rise).max() < 0.02


def test_sitting_down_on_unseen_legs_bends_them(standing):
    sat = follow(standing, -bump(standing, 0.3), legs=0.0)
    assert np.ptp(sat.root[:, 1]) == pytest.approx(0.3, abs=0.03)
    assert np.abs(contacts.ankle_points(sat) - contacts.ankle_points(standing)).max() < 0.01


def test_small_errors_and_a_tilting_camera_lift_nobody(standing):
    assert np.array_equal(follow(standing, bump(standing, 0.07)).root, standing.root)
    tilt = bump(standing, 0.5)
    assert np.array_equal(follow(standing, 1.3 * tilt, shift=-tilt).root, standing.root)


def test_a_walk_on_a_misjudged_floor_stays_on_it_but_stairs_rise(stroll):
    walk = stroll(2.0)
    assert np.array_equal(follow(walk, 0.1 * walk.root[:, 2]).root, walk.root)
    assert np.ptp(follow(walk, 0.6 * walk.root[:, 2]).root[:, 1]) > 1.0


def test_a_squat_judged_too_shallow_keeps_its_feet_down():
    squat = demo_motions(4.8)["squat"]
    deeper = replace(squat, root=squat.root * (1, 1.35, 1))
    assert np.array_equal(follow(squat, 0 * squat.times, path=deeper.root).root, squat.root)
