"""Refinement on its own: the true motion, spoilt in a known way, stands in for a network's answer."""

from dataclasses import replace

import numpy as np
import pytest

from qgcn import refinement
from qgcn.batch import VIEW_FROM_CAMERA
from qgcn.data.views import camera_for, see
from qgcn.estimate import Estimate
from qgcn.refinement import refine
from skeletal import landmarks, skeleton
from skeletal import rotations as rot


@pytest.fixture(params=[0, 1, 2])
def case(request, stroll):
    """The truth in the view frame, a spoilt estimate, exact keypoints, and a generator."""
    walk, rng = stroll(2), np.random.default_rng(request.param)
    camera = camera_for(walk, 0.2, rng)
    view_from_world = rot.inverse(rot.multiply(camera.world_from_camera, VIEW_FROM_CAMERA))
    truth = replace(walk, root=walk.root - camera.position).transformed(view_from_world)
    doubts, spoilt = refinement._DOUBTS[:-1], truth.rotations.copy()
    turns = rot.from_rotvec(rng.normal(size=doubts.shape) * doubts)
    spoilt[:, refinement._JOINTS] = rot.multiply(spoilt[:, refinement._JOINTS], turns)
    guess = Estimate(replace(truth, rotations=spoilt), camera.focal / max(camera.size))
    return truth, guess, see(walk, camera), rng


def radians_off(estimate, truth):
    return rot.angle_between(estimate.motion.rotations, truth.rotations)[:, skeleton.MAJOR].mean()


def shaken(keypoints, metres, guess, rng):
    pixels = metres * guess.focal * max(keypoints.image_size) / -guess.motion.root[:, 2, None, None]
    return replace(keypoints, points=keypoints.points + pixels * rng.normal(size=keypoints.points.shape))


def test_slopes_predict_how_the_misses_change(case):
    truth, guess, keypoints, rng = case
    changes = 1e-4 * rng.normal(size=refinement._DOUBTS.shape)
    steps = changes * refinement._DOUBTS
    moved = replace(truth, rotations=refinement._turned(truth, steps[None, :-1]), root=truth.root + steps[-1])
    (before, slopes), (after, _) = (refinement._linearised(m, keypoints, guess.focal) for m in (truth, moved))
    assert np.abs(after - before).max() > 1e-6
    np.testing.assert_allclose(before - after, slopes @ changes.ravel(), atol=1e-8)


def test_exact_points_mend_the_angles_and_spare_the_truth(case):
    truth, guess, keypoints, _ = case
    assert radians_off(refine(guess, keypoints), truth) < 0.7 * radians_off(guess, truth)
    assert radians_off(refine(replace(guess, motion=truth), keypoints), truth) < 1e-4


def test_the_scatter_grows_with_the_noise(case):
    _, guess, keypoints, rng = case
    detections = (shaken(keypoints, metres, guess, rng) for metres in (0, 0.005, 0.03))
    exact, fine, coarse = (
        refinement._scatter(*refinement._linearised(guess.motion, seen, guess.focal)) for seen in detections
    )
    assert exact < 0.015 and 1.5 * fine < coarse


def test_a_poor_estimate_does_not_make_noisy_points_seem_precise(case):
    _, guess, keypoints, rng = case
    turns = 4 * rng.normal(size=refinement._DOUBTS.shape) * refinement._DOUBTS
    poor = replace(guess.motion, rotations=refinement._turned(guess.motion, turns[None, :-1]))
    noisy = shaken(keypoints, 0.02, guess, rng)
    assert refinement._scatter(*refinement._linearised(poor, noisy, guess.focal)) > refinement._SCATTERS.min()


def test_noisy_points_are_not_followed(case):
    truth, guess, keypoints, rng = case
    refined = refine(replace(guess, motion=truth), shaken(keypoints, 0.02, guess, rng))
    assert radians_off(refined, truth) < 0.006


def test_unseen_points_and_a_wild_one_pull_nothing(case):
    truth, guess, keypoints, _ = case
    keypoints.points[:, landmarks.KNEES], keypoints.confidence[:, landmarks.KNEES] = 0, 0
    keypoints.points[:, landmarks.WRISTS[0], 1] += 0.3 * keypoints.image_size[1]
    assert radians_off(refine(replace(guess, motion=truth), keypoints), truth) < 0.002
    blind = refine(guess, replace(keypoints, confidence=0 * keypoints.confidence))
    np.testing.assert_allclose(blind.motion.rotations, guess.motion.rotations, atol=1e-9)


def test_hands_keep_pointing_the_same_way(case):
    _, guess, keypoints, _ = case
    before, after = (estimate.motion.forward()[0] for estimate in (guess, refine(guess, keypoints)))
    turned = rot.angle_between(before, after)
    assert turned[:, skeleton.HANDS].max() < 1e-5 < 0.01 < turned[:, skeleton.both("ForeArm")].mean()
