from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from skeletal import contacts, kinematics, limits, skeleton
from skeletal import rotations as rot
from skeletal.corpus import load_corpus, without_glitches
from skeletal.errors import InputError
from skeletal.retarget import load_motion
from skeletal.skeleton import INDEX, PARENTS, both


def foreign_bvh(path, motion, order="ZXY", up="Y", rest=None, unit=0.01, joints=range(54)):
    """`motion` as another program might write it, under names that say nothing."""
    turn = rot.about(rot.X, np.pi / 2 if up == "Z" else 0)
    rest_world = rot.multiply(
        turn, kinematics.forward(rot.identity(54) if rest is None else rest, motion.offsets, np.zeros(3))[0]
    )
    local = kinematics.to_local(
        rot.multiply(rot.multiply(turn, motion.forward()[0]), rot.inverse(rest_world))
    )
    offsets = rot.rotate(rest_world[PARENTS], motion.offsets) / unit

    def block(joint):
        channels = ["Xposition", "Yposition", "Zposition"] * (joint == 0) + [
            axis + "rotation" for axis in order
        ]
        lines = [
            f"{'JOINT' if joint else 'ROOT'} bone {joint}",
            "{",
            "OFFSET {} {} {}".format(*offsets[joint]),
        ]
        lines.append(f"CHANNELS {len(channels)} {' '.join(channels)}")
        children = [child for child in joints if PARENTS[child] == joint]
        for child in children:
            lines += block(child)
        if not children:
            tip = (
                rot.rotate(rest_world[joint], skeleton.TIP_OFFSETS.get(joint, motion.offsets[joint] / 2))
                / unit
            )
            lines += ["End Site", "{", "OFFSET {} {} {}".format(*tip), "}"]
        return [*lines, "}"]

    angles = [
        Rotation.from_quat(local[:, j]).as_euler(order, degrees=True, suppress_warnings=True) for j in joints
    ]
    rows = [" ".join(map(str, row)) for row in np.hstack([rot.rotate(turn, motion.root) / unit, *angles])]
    path.write_text(
        "\n".join(["HIERARCHY", *block(0), "MOTION", f"Frames: {len(rows)}", "Frame Time: 0.04", *rows])
    )
    return path


def rest_pose(kind):
    pose = rot.identity(54)
    if kind == "A":
        pose[both("Arm")] = rot.about(rot.Z, np.array([-0.8, 0.8]))
    if kind == "heap":  # every bone along its parent's X, as some exporters leave it
        pose[both("UpLeg")] = rot.about(rot.Z, np.pi)
    return pose


@pytest.mark.parametrize("order", ["".join(axes) for axes in permutations("XYZ")])
@pytest.mark.parametrize(
    ("up", "rest", "unit"), [("Y", "T", 1), ("Z", "A", 0.01), ("Y", "A", 0.0254), ("Z", "T", 0.001)]
)
def test_one_motion_in_any_convention_gives_the_same_joints(stroll, tmp_path, order, up, rest, unit):
    motion = stroll(1)
    back = load_motion(foreign_bvh(tmp_path / "m.bvh", motion, order, up, rest_pose(rest), unit))
    assert back.known.all()
    assert np.abs(back.positions() - motion.positions()).max() < 1e-3
    assert rot.angle_between(back.rotations, motion.rotations).max() < 0.02


def test_a_rest_pose_that_is_no_pose_is_read_from_the_motion(stroll, tmp_path):
    motion = stroll(2)
    back = load_motion(foreign_bvh(tmp_path / "m.bvh", motion, rest=rest_pose("heap")))
    assert np.abs(back.positions() - motion.positions())[:, skeleton.LIMB_JOINTS].max() < 0.04
    assert min(hinge.bend(back.rotations)[:, 0].mean() for hinge in limits.ELBOWS + limits.KNEES) > 0.2


def test_someone_lying_down_stays_down(stroll, tmp_path):
    lying = stroll(1).transformed(rot.about(rot.X, -np.pi / 2))
    lying = replace(lying, root=np.tile([0.0, 0, 1.7], (len(lying), 1)))
    lying = replace(lying, root=lying.root - contacts.clearance(lying)[:, None] * rot.Y)
    assert np.allclose(load_motion(foreign_bvh(tmp_path / "m.bvh", lying)).root, lying.root, atol=1e-3)


def test_missing_joints_are_unknown(stroll, tmp_path):
    present = [joint for joint in skeleton.BODY if joint not in both("ToeBase")]
    back = load_motion(foreign_bvh(tmp_path / "m.bvh", stroll(1), joints=present))
    assert np.flatnonzero(back.known).tolist() == present
    assert np.allclose(back.rotations[:, skeleton.FINGERS], skeleton.RELAXED_POSE[skeleton.FINGERS])


def test_a_skeleton_without_arms_is_refused(stroll, tmp_path):
    path = foreign_bvh(tmp_path / "m.bvh", stroll(1), joints=[*range(8), *range(INDEX["LeftUpLeg"], 54)])
    with pytest.raises(InputError, match=r"m\.bvh: not a humanoid"):
        load_motion(path)


def test_files_of_many_producers_are_upright_and_life_size(data):
    paths = [path for path in (data / "bvh").rglob("*.bvh") if path.name != "rotation_first_root.bvh"]
    assert len(paths) >= 8
    for path in paths:
        motion = load_motion(path)
        assert 1.3 < np.quantile(motion.positions()[:, INDEX["Head"], 1], 0.9) < 1.85, path
        assert abs(contacts.floor_height(motion)) < 0.04, path
        assert min(hinge.bend(motion.rotations)[:, 0].mean() for hinge in limits.KNEES) > -0.05, path


def test_a_corpus_follows_its_list_skips_bad_files_and_sees_changes(stroll, tmp_path, caplog):
    for name in "ab":
        foreign_bvh(tmp_path / f"{name}.bvh", stroll(1))
    (tmp_path / "bad.bvh").write_text("no")
    (tmp_path / "clips.tsv").write_text(
        "File\tSplit\r\na.bvh\ttrain\r\n\r\nb.bvh\tTest\r\nbad.bvh\ttrain\r\n"
    )
    assert list(load_corpus(tmp_path, "train")) == ["a.bvh"]
    assert list(load_corpus(tmp_path, "test")) == ["b.bvh"]
    assert "bad.bvh: skipped" in caplog.text
    foreign_bvh(tmp_path / "a.bvh", stroll(2))
    assert len(load_corpus(tmp_path, "train")["a.bvh"]) == 61


def test_a_glitch_parts_a_clip_but_a_gap_does_not(stroll):
    motion = stroll(2)
    motion.rotations[30:, INDEX["Head"]] = rot.about(rot.Y, 1.5)
    assert [len(piece) for piece in without_glitches(motion)] == [30, 31]
    assert len(without_glitches(motion.take(slice(None, None, 10)))) == 1
