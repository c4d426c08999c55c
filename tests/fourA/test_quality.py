from dataclasses import replace

import numpy as np
import pytest

from fourA.options import MIN_QUALITY
from fourA.quality import assess
from fourA.recovery import Recovery
from skeletal import landmarks
from skeletal.camera import Camera
from skeletal.keypoints import Keypoints
from skeletal.stream import MotionStream


def filmed(motion, position=(2, 1.5, 7), noise=2.0):
    camera = Camera.looking_at(np.array(position, float), np.array([0, 1, 1.5]), 700, (640, 480))
    points, confidence = np.zeros((len(motion), 133, 2)), np.zeros((len(motion), 133))
    points[:, landmarks.TRACKED] = camera.project(landmarks.locate(*motion.forward()))
    confidence[:, landmarks.TRACKED] = 0.9
    return Keypoints(motion.times, np.random.default_rng(0).normal(points, noise), confidence, camera.size)


def score(keypoints, motion):
    return assess(Recovery(None, [keypoints], [[MotionStream.of(motion)]], True))


@pytest.mark.parametrize("position", [(0, 1, 7), (4, 1.5, 6), (0, 5, 6)])
@pytest.mark.parametrize("frames", [slice(None), [5, 10, 40], [7]])
def test_the_true_motion_scores_high_and_another_is_left_out(stroll, flailing, position, frames):
    keypoints = filmed(stroll(), position).take(frames)
    span = slice(*np.searchsorted(stroll().times, keypoints.times[[0, -1]]) + np.array([0, 1]))
    assert score(keypoints, stroll().take(span)) > 0.85
    assert score(keypoints, flailing(frames=91, spread=0.6).take(span)) < MIN_QUALITY


def test_a_bridged_gap_does_not_count_against_a_motion(flailing):
    motion, kept = flailing(frames=120, spread=0.5), np.r_[:30, 95:120]
    bridged = replace(motion.take(kept), times=motion.times[: len(kept)])
    assert score(filmed(motion).take(kept), bridged) > 0.8


def test_doubt_lowers_the_score_but_hidden_legs_and_absence_keep_a_clip_in(stroll):
    keypoints = filmed(stroll())
    confidence = keypoints.confidence.copy()
    confidence[:, landmarks.KNEES + landmarks.ANKLES], confidence[10:] = 0, 0
    scarce = score(replace(keypoints, confidence=confidence), stroll().take(slice(10)))
    assert MIN_QUALITY + 0.1 < scarce < score(keypoints, stroll()) - 0.2
