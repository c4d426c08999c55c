from dataclasses import replace

import numpy as np
import pytest

import dsi
from dsi.segmentation import pose_distance
from skeletal import rotations as rot
from skeletal.motion import concatenate
from skeletal.skeleton import both


@pytest.fixture(scope="module")
def two_shots(stroll):
    """A walk, and from frame 61 the same walk elsewhere, facing the other way."""
    walk = stroll(2)
    other = replace(walk.transformed(rot.about(rot.Y, 3.0), (2, 0, 0)), times=walk.times + 61 / 30)
    return replace(concatenate([walk, other]), cuts=np.zeros(0, int))


def test_distance_ignores_signs_and_unknown_joints(posed):
    keys, pair = posed([0, 1], [0, 90]), (np.array([0]), np.array([1]))
    assert pose_distance(keys, *pair) > 0
    flipped = replace(keys, rotations=keys.rotations * np.array([1, -1])[:, None, None])
    assert pose_distance(flipped, *pair) == pytest.approx(pose_distance(keys, *pair))
    keys.confidence[1, both("ForeArm")] = 0
    assert pose_distance(keys, *pair) == pytest.approx(0)


@pytest.mark.parametrize("timed", [True, False])
def test_a_cut_is_found_on_its_frame(two_shots, as_lifted, timed):
    assert dsi.find_cuts(two_shots, timed=timed).tolist() == [61]
    assert dsi.find_cuts(as_lifted(two_shots), timed=timed).tolist() == [61]


def test_a_gap_is_no_cut_and_keeps_its_duration(stroll):
    result = dsi.interpolate(stroll(5).take(np.r_[:30, 120:151]), 30)
    assert (len(result), len(result.cuts)) == (151, 0)


def test_nothing_is_invented_in_an_over_long_gap(posed):
    keys = posed([0, 0.5, 5, 5.5])
    first, second = dsi.interpolate(keys, 30).split()
    np.testing.assert_allclose([first.times[-1], second.times[0], second.times[-1]], [0.5, 5, 5.5])
    assert len(dsi.interpolate(keys, 30, settings=dsi.Settings(max_gap=5)).cuts) == 0


@pytest.mark.parametrize("method", ["dsi", "learned"])
def test_each_unit_is_rebuilt_as_if_alone(two_shots, method):
    keys = two_shots.take(np.r_[0:61:5, 61:122:5])
    units = dsi.interpolate(keys, 30, method).split()
    assert len(units) == 2
    for unit, alone in zip(units, (slice(13), slice(13, None)), strict=True):
        np.testing.assert_allclose(
            unit.positions(), dsi.interpolate(keys.take(alone), 30, method).positions(), atol=1e-5
        )


@pytest.mark.parametrize("timed", [True, False])
def test_a_lifter_s_glitch_is_no_cut(stroll, as_lifted, timed):
    keys = as_lifted(stroll())
    keys.rotations[40:43, 0] = rot.about(rot.Y, 2.5)
    keys.root[40:43] += 0.3
    assert len(dsi.find_cuts(keys, timed=timed)) == 0
    assert dsi.find_cuts(replace(keys, confidence=np.array(1.0)), timed=timed).tolist() == [40, 43]


def test_untimed_keys_are_spaced_by_delta(stroll):
    keys = stroll().take(np.arange(0, 51, 5))
    shuffled_clock = replace(keys, times=np.cumsum(np.random.default_rng(0).uniform(0.01, 9, len(keys))))
    for delta, frames in ((0.2, 51), (0.5, 21)):
        result = dsi.interpolate(shuffled_clock, 30, timed=False, settings=dsi.Settings(delta=delta))
        np.testing.assert_allclose(result.times, np.arange(frames) / 30)


def test_a_bridge_has_the_paper_s_length_and_does_not_glide(two_shots):
    settings, jump = dsi.Settings(eta=6), pose_distance(two_shots, np.array([60]), np.array([61]))[0]
    result = dsi.interpolate(two_shots, 30, bridge=True, settings=settings)
    assert len(result.cuts) == 0
    assert len(result) == len(two_shots) + int(6 * jump / settings.delta)
    assert np.linalg.norm(np.diff(result.root, axis=0), axis=1).max() < 0.05
    assert rot.angle_between(result.rotations[1:], result.rotations[:-1]).max() < 0.5
