"""glTF and FBX, read back by Blender and by Khronos's validator."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pygltflib
import pytest

from engine_bridge import EXPORT_SUFFIXES, check_export, export
from engine_bridge.blender import environment
from engine_bridge.exports import fbx
from engine_bridge.exports.fitting import fitted_character
from engine_bridge.people.skinning import skin, skin_transforms
from skeletal import rotations as rot
from skeletal import skeleton
from skeletal.errors import InputError
from skeletal.motion import Motion
from skeletal.retarget import load_motion

needs_blender = pytest.mark.skipif(find_spec("uv") is None, reason="the blender extra is not installed")

# Imports a file at the importer's defaults, samples it, and exports it again as a user would.
IMPORT = """
import json, os, sys, bpy, numpy as np
source, seconds, names = sys.argv[1], json.loads(sys.argv[2]), json.loads(sys.argv[3])
bpy.ops.wm.read_factory_settings(use_empty=True)
kind = "fbx" if source.endswith("fbx") else "gltf"
(bpy.ops.wm.fbx_import if kind == "fbx" else bpy.ops.import_scene.gltf)(filepath=source)
scene, body, rig = bpy.context.scene, bpy.data.objects["Body"], bpy.data.objects["Armature"]
fps, (first, last) = scene.render.fps / scene.render.fps_base, rig.animation_data.action.frame_range
joints, boxes = [], []
for second in seconds:
    frame = first + second * fps
    scene.frame_set(int(frame), subframe=frame % 1)
    joints.append([rig.matrix_world @ rig.pose.bones[name].head for name in names])
    mesh = body.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    points = np.array([body.matrix_world @ vertex.co for vertex in mesh.vertices])[:, [0, 2, 1]] * (1, 1, -1)
    boxes.append([points.min(axis=0), points.max(axis=0)])
pictures = {tuple(np.round(image.pixels[:3], 3)) for image in bpy.data.images if image.size[0]}
np.savez(source + ".npz", joints=np.array(joints)[..., [0, 2, 1]] * (1, 1, -1), boxes=boxes,
         duration=(last - first) / fps, bones=len(rig.data.bones), pictures=len(pictures))
getattr(bpy.ops.export_scene, kind)(filepath=source + ".again" + source[-4:])
os._exit(0)
"""
VALIDATE = """
const bytes = new Uint8Array(require("fs").readFileSync(process.argv[1]));
require("gltf-validator").validateBytes(bytes).then(report => console.log(JSON.stringify(report)));
"""


@pytest.fixture(scope="module")
def awkward(flailing):
    """Starts late, has a gap and a cut, travels, and is on unusual bones."""
    motion = flailing(frames=24, spread=0.6)
    offsets = skeleton.REST_OFFSETS * np.random.default_rng(0).uniform(0.85, 1.15, (54, 1))
    signs = np.random.default_rng(1).choice([-1, 1], (24, 54, 1))
    root = motion.root + np.outer(np.arange(24) / 10 + 2 * (np.arange(24) >= 16), rot.Z)
    motion = Motion(
        7.5 + np.arange(24) * 1.001 / 30, motion.rotations * signs, root, offsets, cuts=np.array([16])
    )
    return motion.take(np.delete(np.arange(24), [5, 6, 7, 14, 15]))


@needs_blender
@pytest.mark.parametrize("suffix", [".glb", ".fbx"])
def test_blender_imports_the_same_joints_and_skin(suffix, awkward, tmp_path):
    path = tmp_path / f"dansé 1{suffix}"
    export(awkward, path, seed=3)
    # The regular frames also fall in the gap, and in the hold before the cut.
    expected = awkward.resampled(awkward.fps)
    seconds = (expected.times - expected.times[0]).tolist()
    if suffix == ".glb":
        # Within the gap Blender blends components, where glTF asks for SLERP.
        kept = np.delete(np.arange(len(expected)), [5, 6, 7])
        expected, seconds = expected.take(kept), np.take(seconds, kept).tolist()
    words = [path, json.dumps(seconds), json.dumps(skeleton.NAMES)]
    subprocess.run([*environment.command(IMPORT), *words], check=True, stdout=subprocess.DEVNULL)
    seen = np.load(f"{path}.npz")

    error = np.linalg.norm(seen["joints"] - expected.positions(), axis=-1).max()
    print(f"{suffix}: largest joint error {1000 * error:.3f} mm")
    assert error < 0.001
    assert seen["bones"] == 54
    assert seen["duration"] == pytest.approx(awkward.duration, abs=1e-4)
    person = fitted_character(awkward, 3)
    posed = skin(skin_transforms(person, expected), person.vertices, person.joints, person.weights, True)
    np.testing.assert_allclose(seen["boxes"], np.stack([posed.min(axis=1), posed.max(axis=1)], 1), atol=0.001)
    assert seen["pictures"] == len(np.unique(person.materials))

    check_export(path)
    with pytest.raises(InputError, match="not written by fourA"):
        check_export(tmp_path / f"{path.name}.again{suffix}")


@pytest.mark.parametrize("frames", [slice(None), slice(1)])
def test_the_khronos_validator_finds_nothing(frames, awkward, tmp_path):
    variables = os.environ | {"NODE_PATH": str(Path(sys.prefix, "node_modules"))}
    probe = ["node", "-e", "require.resolve('gltf-validator')"]
    if not shutil.which("node") or subprocess.run(probe, env=variables, capture_output=True).returncode:
        pytest.skip("needs node, and: npm install --prefix .venv gltf-validator")
    for seed in range(2):
        export(awkward.take(frames), tmp_path / "a.glb", seed)
        output = subprocess.check_output(["node", "-e", VALIDATE, tmp_path / "a.glb"], env=variables)
        report = json.loads(output)
        assert report["issues"]["messages"] == []
        assert (report["info"]["animationCount"], report["info"]["hasSkins"]) == (1, True)


def test_gltf_keeps_each_timestamp_and_the_name(awkward, tmp_path):
    export(awkward, tmp_path / 'a "b" é.GLB')
    file = pygltflib.GLTF2.load_binary(tmp_path / 'a "b" é.GLB')
    clock = file.accessors[file.animations[0].samplers[0].input]
    times = np.frombuffer(
        file.binary_blob(), "<f4", clock.count, file.bufferViews[clock.bufferView].byteOffset
    )
    # One more key holds the pose up to the cut.
    np.testing.assert_allclose(np.delete(times, awkward.cuts), awkward.times - 7.5, atol=1e-6)
    assert file.animations[0].name == 'a "b" é'
    assert tuple(file.nodes[joint].name for joint in file.skins[0].joints) == skeleton.NAMES


def test_one_seed_gives_one_person(awkward, tmp_path):
    files = []
    for seed in (1, 1, 2):
        export(awkward, tmp_path / "a.glb", seed)
        files.append((tmp_path / "a.glb").read_bytes())
    assert files[0] == files[1] != files[2]


def assert_fits(motion, seed):
    person = fitted_character(motion, seed)
    size = skeleton.body_scale(motion.offsets)
    np.testing.assert_allclose(person.offsets[1:], motion.offsets[1:], atol=1e-9)
    assert abs(person.vertices[:, 1].min()) < 0.02 * size
    # Elbows, knees and knuckles lie in the middle of the flesh that bends around them.
    for joint, reach in zip(
        skeleton.both("ForeArm", "Leg", "HandMiddle2"), np.repeat([0.035, 0.06, 0.01], 2), strict=True
    ):
        shares = [(person.weights * (person.joints == j)).sum(axis=1) for j in (joint, joint - 1)]
        ring = person.vertices[np.min(shares, axis=0) > 0.2]
        assert np.linalg.norm(ring.mean(axis=0) - person.rest[joint]) < reach * size
    seat_and_waist = np.isin(person.joints[person.faces[:, 0], 0], [0, 1, 2])
    assert (person.materials[seat_and_waist] > 0).all()


@pytest.mark.parametrize("size", [0.5, 1.0, 1.5])
def test_a_clothed_body_fits_bones_of_any_size(size, awkward):
    assert_fits(replace(awkward, offsets=awkward.offsets * size), round(10 * size))


def test_a_clothed_body_fits_other_producers_rigs(data):
    for seed, name in enumerate(["pybvh/cmu_12_01_walk", "genoview/Geno_stance", "animated_drawings/dab"]):
        assert_fits(load_motion(data / "bvh" / f"{name}.bvh"), seed)


@pytest.mark.parametrize("suffix", EXPORT_SUFFIXES)
def test_other_files_are_left_alone(suffix, awkward, tmp_path):
    path = tmp_path / f"mine{suffix.upper()}"
    path.write_text("about fourA")
    with pytest.raises(InputError, match="not written by fourA"):
        export(awkward, path)
    assert [(item, item.read_text()) for item in tmp_path.iterdir()] == [(path, "about fourA")]


def test_what_cannot_be_written_is_refused_first(awkward, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"a\.xml: .*\.glb, \.fbx, \.ycd\.xml"):
        check_export(tmp_path / "a.xml")
    with pytest.raises(InputError, match=r"a\.glb: .*no length"):
        export(replace(awkward, offsets=np.zeros((54, 3))), tmp_path / "a.glb")
    monkeypatch.setattr(environment, "FOLDER", tmp_path / "blender")
    monkeypatch.setattr(environment, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"a\.fbx: .*foura\[blender\]"):
        check_export(tmp_path / "a.fbx")
    assert not any(tmp_path.iterdir())


@needs_blender
@pytest.mark.parametrize("status", [0, 3])
def test_a_blender_that_writes_nothing_is_an_error(status, awkward, tmp_path, monkeypatch):
    script = tmp_path / "failing.py"
    script.write_text(f"import sys; sys.stderr.write('starting\\nno memory\\n'); sys.exit({status})")
    monkeypatch.setattr(fbx, "_WORKER", script)
    with pytest.raises(InputError, match=rf"a\.fbx: Blender ended early.* {status}: no memory$"):
        export(awkward, tmp_path / "a.fbx")
    assert list(tmp_path.iterdir()) == [script]
