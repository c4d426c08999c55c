from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save_file

import dsi
from dsi.evaluation.measures import joint_error
from dsi.learned import inference, network, windows
from dsi.learned import states as st
from skeletal import blocks, contacts, limits, metrics, skeleton
from skeletal import rotations as rot
from skeletal.errors import InputError
from skeletal.skeleton import both

KEPT = np.r_[0:31:5, 60:91:5]
"""The second that is missing holds nearly a whole stride."""


def test_a_stride_is_carried_through_a_gap(stroll):
    walk = stroll()
    learned, slerp = (dsi.interpolate(walk.take(KEPT), 30, method) for method in ("learned", "slerp"))
    assert joint_error(learned, walk)[30:60].mean() < 0.6 * joint_error(slerp, walk)[30:60].mean()
    assert metrics.foot_slide(learned, walk).mean() < 0.5 * metrics.foot_slide(slerp, walk).mean()
    lead = np.diff(learned.positions()[30:60, both("Foot"), 2], axis=1)
    assert lead.min() < -0.3
    assert lead.max() > 0.3
    assert contacts.clearance(learned).min() > -0.002
    assert rot.angle_between(learned.rotations, limits.limit_joints(learned.rotations)).max() < 1e-4


def test_a_swing_whose_peaks_no_key_shows_is_wider_than_slerps(posed):
    times = np.arange(73) / 30
    swing = posed(times, 70 - 50 * np.cos(2 * np.pi * (times - 0.1) / 0.8))
    keys = swing.take(np.arange(0, 73, 6))
    for method, least, most in (("slerp", 0, 72), ("learned", 77, 115)):
        elbow = dsi.interpolate(keys, 30, method).rotations[:, skeleton.INDEX["LeftForeArm"]]
        assert least < np.degrees(np.ptp(rot.angle_between(rot.IDENTITY, elbow))) < most


@pytest.mark.parametrize(
    "change",
    [
        lambda motion: motion.transformed(rot.about(rot.Y, 2.0), (30, 0, -7)),
        lambda motion: motion.mirrored(),
        lambda motion: replace(motion, times=motion.times + 1000),
    ],
    ids=["moved", "mirrored", "later"],
)
def test_place_side_and_clock_do_not_matter(stroll, change):
    keys = stroll().take(KEPT)
    before, after = dsi.interpolate(change(keys), 30, "learned"), change(dsi.interpolate(keys, 30, "learned"))
    np.testing.assert_allclose(before.positions(), after.positions(), atol=1e-3)


def test_pieces_give_the_same_as_the_whole(stroll, as_lifted, monkeypatch):
    keys = as_lifted(stroll().take(np.r_[:8, 10:31:5, 60:91:5]))
    whole = dsi.interpolate(keys, 50, "learned")
    monkeypatch.setattr(blocks, "FRAMES_AT_ONCE", 7)
    monkeypatch.setattr(inference, "_GAPS_AT_ONCE", 3)
    np.testing.assert_allclose(dsi.interpolate(keys, 50, "learned").positions(), whole.positions(), atol=1e-4)


def test_states_hold_the_pose(stroll, flailing):
    motion = flailing()
    np.testing.assert_allclose(st.mirror(st.to_states(motion)), st.to_states(motion.mirrored()), atol=1e-9)
    ankles = st.ankles(st.to_states(motion)).swapaxes(1, 2) * skeleton.leg_length(motion.offsets)
    np.testing.assert_allclose(ankles, motion.positions()[:, both("Foot")], atol=1e-5)
    walk = stroll().transformed(rot.about(rot.Y, 1.0))
    rotations, root = st.pose_like(st.to_states(walk), walk.take(slice(1)).at(walk.times))
    limbs = replace(walk, rotations=rotations, root=root).positions()[:, skeleton.LIMB_JOINTS]
    np.testing.assert_allclose(limbs, walk.positions()[:, skeleton.LIMB_JOINTS], atol=1e-6)


def test_curves_vanish_at_the_keys_and_can_be_reversed():
    curves = windows.curves(np.linspace(0, 1, 9), np.full(9, 0.7))
    np.testing.assert_allclose(curves[[0, -1]], np.eye(2, 2 + windows.CURVES), atol=1e-6)
    np.testing.assert_allclose(curves @ windows.REVERSAL, curves[::-1], atol=1e-6)


def test_other_files_are_not_taken_for_weights(posed, tmp_path):
    (tmp_path / "text").write_text("not weights")
    save_file({"a": np.zeros(1)}, tmp_path / "newer", {"foura_format": "gap network", "version": "99"})
    save_file({"a": np.zeros(1)}, tmp_path / "part", {"foura_format": "gap network", "version": "1"})
    causes = {"text": "not the weights", "newer": "version 99", "part": "damaged", "absent": "no such file"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            dsi.interpolate(posed([0, 1]), 30, "learned", settings=dsi.Settings(weights=tmp_path / name))
    with pytest.raises(InputError, match="not written by fourA"):
        network.save_weights(tmp_path / "text", {"a": np.zeros(1)})
