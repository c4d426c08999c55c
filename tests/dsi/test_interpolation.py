import subprocess
import sys
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from pyquaternion import Quaternion
from scipy.interpolate import barycentric_interpolate

import dsi
from dsi import polynomials, smoothing
from dsi.evaluation.measures import joint_error
from skeletal import contacts, metrics, skeleton
from skeletal import rotations as rot
from skeletal.errors import InputError
from skeletal.skeleton import INDEX, both

METHODS = get_args(dsi.Method)
WEIGHING = ("dsi", "learned")
ELBOW = INDEX["LeftForeArm"]
SPARSE = np.array([0, 5, 10, 30, 35, 55, 60, 65, 90])


def assert_same(ours, theirs):
    assert rot.angle_between(ours.rotations, theirs.rotations).max() < 1e-5
    np.testing.assert_allclose(ours.root, theirs.root, atol=1e-6)
    np.testing.assert_allclose(ours.times, theirs.times, atol=1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_trusted_frames_come_back_unchanged(flailing, method):
    motion = flailing(frames=40)
    assert_same(dsi.interpolate(motion, 30, method), motion)


@pytest.mark.parametrize("method", METHODS)
def test_the_motion_passes_through_trusted_keys(stroll, flailing, method):
    for motion in (stroll(), flailing(frames=91)):
        keys = motion.take(SPARSE)
        result = dsi.interpolate(keys, 30, method)
        assert len(result) == len(motion)
        assert_same(result.take(SPARSE), keys)


@pytest.mark.parametrize("method", ["slerp", "learned"])
def test_single_precision_keys_give_the_same_motion_in_half_the_memory(stroll, method):
    keys = stroll().take(SPARSE)
    double, single = (dsi.interpolate(keys.astype(kind), 30, method) for kind in (np.float64, np.float32))
    assert 2 * single.rotations.nbytes == double.rotations.nbytes
    assert 2 * single.confidence.nbytes == double.confidence.nbytes
    np.testing.assert_allclose(single.positions(), double.positions(), atol=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_one_key_is_one_frame(posed, method):
    key = posed([2.0], 40)
    assert_same(dsi.interpolate(key, 30, method), key)
    assert len(dsi.interpolate(key, 30, method, timed=False, bridge=True)) == 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("confidence", [1.0, 0.7])
def test_two_keys_give_the_way_from_one_to_the_other(posed, method, confidence):
    keys = replace(posed([0, 0.5], [20, 80]), confidence=np.array(confidence))
    degrees = np.degrees(
        rot.angle_between(rot.IDENTITY, dsi.interpolate(keys, 30, method).rotations[:, ELBOW])
    )
    assert len(degrees) == 16
    np.testing.assert_allclose(degrees[[0, -1]], (20, 80), atol=6)
    assert np.diff(degrees).min() > -1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("confidence", [1.0, 0.7])
def test_a_still_pose_stays_still(posed, method, confidence):
    keys = replace(posed([0, 0.2, 0.4, 1.4, 1.6, 4.6], 30), confidence=np.array(confidence))
    result = dsi.interpolate(keys, 30, method)
    assert np.abs(result.positions() - keys.positions()[0]).max() < 1e-4


@pytest.mark.parametrize("method", METHODS)
def test_nothing_runs_on_after_the_last_key(posed, method):
    result = dsi.interpolate(posed([0, 0.2, 0.4, 0.62], [0, 25, 50, 80]), 30, method)
    assert result.times[-1] > 0.62
    assert np.degrees(rot.angle_between(rot.IDENTITY, result.rotations[-1, ELBOW])) == pytest.approx(80)


@pytest.mark.parametrize("method", METHODS)
def test_two_full_turns_with_flipped_signs_do_not_snap(posed, method):
    keys = posed(np.linspace(0, 4, 21), np.linspace(0, 720, 21), "Hips", rot.Y)
    signs = np.random.default_rng(0).choice([-1, 1], (21, skeleton.JOINT_COUNT, 1))
    hips = dsi.interpolate(replace(keys, rotations=keys.rotations * signs), 30, method).rotations[:, 0]
    steps = np.degrees(rot.twist_angle(rot.relative(hips[:-1], hips[1:]), rot.Y))
    assert steps.sum() == pytest.approx(720, abs=2)
    assert 0 < steps.min() <= steps.max() < 12


@pytest.mark.parametrize("fps", [25, 60, 29.97])
def test_any_rate_keeps_the_duration(stroll, fps):
    keys = stroll().at(np.sort(np.r_[0, np.random.default_rng(0).uniform(0, 3, 20), 3]))
    result = dsi.interpolate(keys, fps)
    assert result.duration == pytest.approx(3, abs=0.5 / fps)
    np.testing.assert_allclose(np.diff(result.times), 1 / fps)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda keys: {"times": np.array([0, 1, 1.0])}, "frame 2 is not after frame 1"),
        (lambda keys: {"times": np.array([1, 0, 2.0])}, "frame 1 is not after frame 0"),
        (lambda keys: {"times": np.array([0, np.nan, 2])}, "frame 1 is not a finite"),
        (lambda keys: {"rotations": keys.rotations * np.nan}, "rotations must be finite"),
        (lambda keys: {"root": keys.root * np.nan}, "root must be finite"),
        (lambda keys: {"rotations": keys.rotations * 0}, "zero length"),
        (lambda keys: {"confidence": np.array(1.5)}, "between 0 and 1"),
        (lambda keys: {"cuts": np.array([3])}, "cuts must be"),
        (lambda keys: {"times": np.array([0, 1, 1e9])}, "more than 2,000,000 frames"),
    ],
)
def test_bad_keys_are_named(posed, change, cause):
    keys = posed([0, 1, 2])
    with pytest.raises(InputError, match=cause):
        dsi.interpolate(replace(keys, **change(keys)), 30)


def test_bad_options_are_named(posed):
    with pytest.raises(InputError, match="choose from learned"):
        dsi.interpolate(posed([0, 1]), 30, "cubic")
    with pytest.raises(InputError, match="frame rate"):
        dsi.interpolate(posed([0, 1]), 0)
    with pytest.raises(InputError, match="max_gap must be above 0"):
        dsi.Settings(max_gap=np.nan)


def test_slerp_agrees_with_pyquaternion(flailing):
    keys = flailing(spread=1).take(np.array([0, 12]))
    ours = dsi.interpolate(keys, 30, "slerp").rotations[3]
    for joint, (first, last) in enumerate(np.roll(keys.rotations, 1, axis=-1).swapaxes(0, 1)):
        theirs = np.roll(Quaternion.slerp(Quaternion(first), Quaternion(last), 0.25).elements, -1)
        assert rot.angle_between(ours[joint], theirs) < 1e-4


def test_the_polynomials_are_lagrange_s():
    known, times = np.array([0, 0.3, 0.5, 1.1, 1.2, 2]), np.linspace(0.5, 1.1, 7)
    values = np.random.default_rng(0).normal(size=6)
    for through, used in ((polynomials.single, slice(6)), (polynomials.pointwise, slice(1, 5))):
        ours = through(known, values[:, None, None], times).ravel()
        np.testing.assert_allclose(ours, barycentric_interpolate(known[used], values[used], times), atol=1e-8)


def test_dsi_does_not_overshoot_in_a_long_gap_as_a_cubic_does(posed):
    keys = posed([0, 0.1, 0.2, 2.7, 2.8], [20, 35, 50, 50, 35])
    peaks = {
        method: np.degrees(
            rot.angle_between(rot.IDENTITY, dsi.interpolate(keys, 30, method).rotations[:, ELBOW])
        ).max()
        for method in ("pw-pi", "dsi")
    }
    assert peaks["dsi"] < 55 < 100 < peaks["pw-pi"]


@pytest.mark.parametrize("frames", [16, 40, 300])
def test_the_supersmoother_removes_noise_from_clips_of_any_length(frames):
    times = np.arange(frames) / 30
    truth = np.sin(2 * times)[:, None, None]
    noisy = truth + np.random.default_rng(0).normal(0, 0.05, (frames, 2, 4))
    assert (smoothing.supersmooth(times, noisy) - truth).std() < 0.7 * (noisy - truth).std()


@pytest.mark.parametrize(("method", "fps"), [("dsi", 30), ("learned", 30), ("learned", 50)])
def test_dense_lifted_keys_get_calmer_and_keep_their_footing(stroll, as_lifted, method, fps):
    keys, truth = as_lifted(stroll()), stroll().resampled(fps)
    result, plain = dsi.interpolate(keys, fps, method), keys.resampled(fps)
    assert len(result.cuts) == 0
    assert metrics.jitter(result).mean() < 0.7 * metrics.jitter(plain).mean()
    assert joint_error(result, truth).mean() < joint_error(plain, truth).mean()
    # The rest are the steps on which a foot lands, which smoothing moves by part of a frame.
    assert np.quantile(metrics.foot_slide(result, truth), 0.95) < 0.005
    assert contacts.clearance(result).min() > contacts.clearance(keys).min() - 1e-6


@pytest.mark.parametrize("method", WEIGHING)
def test_a_key_is_weighed_by_its_confidence(posed, method):
    keys = posed(np.arange(15) / 30, np.where(np.arange(15) == 7, 60, 30))
    peaks = []
    for confidence in (1, 0.9, 0.2):
        keys.confidence[7, ELBOW] = confidence
        peaks.append(
            np.degrees(rot.angle_between(rot.IDENTITY, dsi.interpolate(keys, 30, method).rotations[7, ELBOW]))
        )
    assert peaks[0] == pytest.approx(60)
    assert 29 < peaks[2] < 35 < peaks[1] < 59


@pytest.mark.parametrize("method", WEIGHING)
@pytest.mark.parametrize("kept", [SPARSE, slice(None)], ids=["sparse", "dense"])
def test_unseen_joints_stay_as_given(stroll, as_lifted, method, kept):
    keys = as_lifted(stroll().take(kept))
    legs = both("UpLeg", "Leg", "Foot", "ToeBase")
    keys.confidence[np.ix_(keys.times > 1.1, legs)] = 0
    result = dsi.interpolate(keys, 30, method)
    plain, late = keys.at(result.times), result.times > 1.2
    assert rot.angle_between(result.rotations, plain.rotations)[:, skeleton.FINGERS].max() < 1e-6
    assert rot.angle_between(result.rotations, plain.rotations)[late][:, [0, *legs]].max() < 1e-6
    assert not result.confidence[:, skeleton.FINGERS].any()


@pytest.mark.parametrize("method", WEIGHING)
def test_sparse_lifted_keys_never_sink(stroll, as_lifted, method):
    keys = as_lifted(stroll().take(SPARSE), confidence=0.5)
    assert (
        contacts.clearance(dsi.interpolate(keys, 30, method)).min()
        > min(contacts.clearance(keys).min(), 0) - 1e-6
    )


def test_the_default_method_needs_no_torch():
    script = (
        "import sys, numpy as np, dsi; from skeletal import rotations; from skeletal.motion import Motion;"
        "dsi.interpolate(Motion(np.arange(3.0), rotations.identity(3, 54), np.eye(3)), 30);"
        "sys.exit(any(name in sys.modules for name in ('torch', 'numba', 'matplotlib')))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
