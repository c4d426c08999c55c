from dataclasses import replace

import numpy as np
import pytest

import dsi
from dsi.blending import blend, warp_path
from dsi.evaluation.measures import joint_error
from fourA.demo_motions import demo_motions
from skeletal import contacts, limits, skeleton
from skeletal import rotations as rot
from skeletal.motion import concatenate
from skeletal.seeds import derive_rng
from skeletal.skeleton import INDEX, both

ACTIONS = demo_motions(3)


def variants(motion, count=6, **options):
    return [dsi.vary(motion, derive_rng(seed, "variant"), **options) for seed in range(count)]


def raised_hand(motion):
    return motion.positions()[:, both("Hand"), 1].mean(axis=0).argmax()


def test_a_seed_gives_one_variant_and_seeds_differ(stroll):
    walk = stroll()
    some = variants(walk)
    np.testing.assert_allclose(some[0].rotations, variants(walk, 1)[0].rotations, atol=1e-12)
    assert np.ptp([variant.duration for variant in some]) > 0.3
    assert np.ptp([skeleton.leg_length(variant.offsets) for variant in some]) > 0.02
    for variant in some:
        assert variant.fps == pytest.approx(30)
        assert 0.01 < joint_error(variant.take(slice(1)), walk.take(slice(1)))[0] < 0.1


@pytest.mark.parametrize("name", ACTIONS)
@pytest.mark.parametrize("blended", [False, True])
def test_variants_keep_the_floor_and_joint_limits(name, blended):
    motion = ACTIONS[name]
    partner = variants(motion.take(slice(20, None)), 1)[0] if blended else None
    for variant in variants(motion, 3, partner=partner):
        clearance = contacts.clearance(variant)
        assert -1e-9 < clearance.min() < 0.005
        assert clearance.max() == pytest.approx(contacts.clearance(motion).max(), abs=0.025)
        assert rot.angle_between(variant.rotations, limits.limit_joints(variant.rotations)).max() < 1e-6


def test_a_varied_walk_keeps_its_feet_planted(stroll):
    for variant in variants(stroll()):
        speeds = np.linalg.norm(np.diff(contacts.sole_points(variant), axis=0), axis=-1) * variant.fps
        assert speeds.min(axis=1).mean() < 0.01
        assert variant.root[-1, 2] - variant.root[0, 2] == pytest.approx(3, rel=0.25)


def test_a_still_pose_gets_no_noise(posed):
    for variant in variants(posed(np.arange(30) / 30, 30)):
        assert np.ptp(variant.positions(), axis=0).max() < 1e-6


def test_mirroring_is_opt_in():
    wave = ACTIONS["wave"]
    assert {raised_hand(variant) for variant in variants(wave)} == {1}
    assert {raised_hand(variant) for variant in variants(wave, partner=wave.mirrored())} == {1}
    assert {raised_hand(variant) for variant in variants(wave, 10, mirror=True)} == {0, 1}


def test_cuts_unknown_joints_and_tiny_clips_survive(stroll, as_lifted):
    walk = as_lifted(stroll(1))
    variant = variants(concatenate([walk, replace(walk, times=walk.times + 9)]), 1, partner=walk)[0]
    assert len(variant.cuts) == 1
    assert rot.angle_between(variant.rotations, skeleton.RELAXED_POSE)[:, skeleton.FINGERS].max() < 1e-6
    for frames in (1, 2):
        assert len(variants(walk.take(slice(frames)), 1, partner=walk)[0]) == frames


def test_time_warping_finds_a_shifted_and_slowed_copy():
    ours, theirs = np.linspace(0.3, 0.8, 20), np.linspace(0, 1, 60)
    path, _ = warp_path(10 * np.abs(ours[:, None] - theirs))
    np.testing.assert_allclose(theirs[path], ours, atol=0.02)


def test_a_blend_lines_its_clips_up_before_mixing(posed):
    times = np.arange(90) / 30
    ours, theirs = (
        posed(times, 20 + height * np.exp(-np.square((times - peak) / 0.3)))
        for height, peak in ((60, 1.2), (100, 1.8))
    )
    degrees = np.degrees(
        rot.angle_between(rot.IDENTITY, blend(ours, theirs, 0.5).rotations[:, INDEX["LeftForeArm"]])
    )
    assert times[degrees.argmax()] == pytest.approx(1.2, abs=0.15)
    assert 80 < degrees.max() < 120
    assert degrees[times > 1.9].max() < 25
