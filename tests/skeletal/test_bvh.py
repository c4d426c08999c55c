import json
import subprocess
from dataclasses import replace

import numpy as np
import pybvh
import pytest

from engine_bridge.blender.environment import command
from skeletal import rotations as rot
from skeletal import skeleton
from skeletal.bvh import read_bvh, write_bvh
from skeletal.errors import InputError
from skeletal.retarget import load_motion

BLENDER = """
import json, sys, bpy
bpy.ops.import_anim.bvh(filepath=sys.argv[1])
rig, frames = bpy.context.object, []
for frame in range(1, 21):
    bpy.context.scene.frame_set(frame)
    frames.append({bone.name: list(rig.matrix_world @ bone.head) for bone in rig.pose.bones})
open(sys.argv[2], "w").write(json.dumps(frames))
"""


@pytest.fixture
def written(flailing, tmp_path):
    motion = flailing(spread=1.6)
    write_bvh(motion, tmp_path / "m.bvh")
    return motion, tmp_path / "m.bvh"


@pytest.mark.parametrize("units", ["m", "cm"])
def test_round_trip(flailing, tmp_path, units):
    motion = flailing(spread=1.6)
    write_bvh(motion, tmp_path / "m.bvh", units)
    back = load_motion(tmp_path / "m.bvh")
    assert np.allclose(back.positions(), motion.positions(), atol=1e-4)
    assert np.allclose(back.times, motion.times)


def test_pybvh_gives_our_joint_positions(written):
    motion, path = written
    theirs = pybvh.read_bvh_file(path, "+y")
    order = [theirs.joint_names.index(name) for name in skeleton.NAMES]
    assert np.abs(theirs.joint_positions()[:, order] - motion.positions()).max() < 1e-3


def test_blender_at_its_defaults_gives_our_joint_positions(written, tmp_path):
    motion, path = written
    subprocess.run([*command(BLENDER), path, tmp_path / "out.json"], check=True, capture_output=True)
    theirs = np.array(
        [[f[name] for name in skeleton.NAMES] for f in json.loads((tmp_path / "out.json").read_text())]
    )
    assert np.abs(theirs[..., [0, 2, 1]] * (1, 1, -1) - motion.positions()).max() < 1e-3


@pytest.mark.parametrize("axis", [rot.X, rot.Y, rot.Z])
def test_two_full_turns_with_flipping_signs_leave_no_jump_in_the_curves(flailing, tmp_path, axis):
    motion = flailing(frames=145, spread=0)
    signs = np.random.default_rng(0).choice([-1, 1], (145, 1, 1))
    turning = np.tile(rot.about(axis, np.radians(5) * np.arange(145) + 0.01)[:, None], (1, 54, 1))
    write_bvh(replace(motion, rotations=turning * signs), tmp_path / "m.bvh")
    curves = np.loadtxt((tmp_path / "m.bvh").read_text().splitlines()[-145:])
    assert np.abs(np.diff(curves[:, 3:], axis=0)).max() < 5.1


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\n\n").replace(" ", "\t"),
        lambda text: text.lower(),
        lambda text: text.replace(".", ","),
        lambda text: text.replace("\t", "").replace("\n{", " {"),
    ],
)
def test_files_as_other_programs_save_them(written, tmp_path, resave):
    other = tmp_path / "é other.BVH"
    other.write_bytes(resave(written[1].read_text()).encode())
    assert np.allclose(read_bvh(other).rotations, read_bvh(written[1]).rotations)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: "", "empty"),
        (lambda text: "hello", "not a BVH"),
        (lambda text: text[: len(text) // 2], "truncated"),
        (lambda text: text[:-30], "frame 19 has"),
        (lambda text: text[:500], "no MOTION"),
        (lambda text: text.replace("}", "", 1), "malformed"),
        (lambda text: text.replace("Zrotation", "Wrotation", 1), "Wrotation"),
        (lambda text: text.replace("0.0333333333", "0"), "Frame Time"),
        (lambda text: text.rsplit(" ", 1)[0] + " nan", "NaN"),
    ],
)
def test_malformed_files_are_named_with_the_cause(written, damage, cause):
    path = written[1]
    path.write_text(damage(path.read_text()))
    with pytest.raises(InputError, match=rf"m\.bvh: .*{cause}"):
        load_motion(path)


def test_random_damage_gives_a_motion_or_an_input_error(written):
    path, rng, refused = written[1], np.random.default_rng(0), 0
    lines = path.read_text().splitlines()
    for _ in range(60):
        damaged = list(lines)
        damaged[rng.integers(len(lines))] = rng.choice([*lines[:300:7], "", "}", "{"])
        path.write_text("\n".join(damaged))
        try:
            assert np.isfinite(load_motion(path).positions()).all()
        except InputError:
            refused += 1
    assert refused > 20


def test_only_our_own_files_are_overwritten(written, tmp_path):
    motion, path = written
    write_bvh(motion.take(slice(3)), path, "cm")
    assert len(load_motion(path)) == 3
    theirs = path.read_text().replace("\t", "  ")
    path.write_text(theirs)
    with pytest.raises(InputError, match="not written by fourA"):
        write_bvh(motion, path)
    assert path.read_text() == theirs
