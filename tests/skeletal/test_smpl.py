import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from skeletal import contacts
from skeletal.errors import InputError
from skeletal.keypoints import Keypoints
from skeletal.motion_files import is_motion_file, load_motion, load_motions, save_motion
from skeletal.skeleton import INDEX, LIMB_JOINTS

# SMPL's own order, written out apart from the reader's table.
SMPL = [
    "Hips",
    "LeftUpLeg",
    "RightUpLeg",
    "Spine",
    "LeftLeg",
    "RightLeg",
    "Spine2",
    "LeftFoot",
    "RightFoot",
    "Spine3",
    "LeftToeBase",
    "RightToeBase",
    "Neck",
    "LeftShoulder",
    "RightShoulder",
    "Head",
    "LeftArm",
    "RightArm",
    "LeftForeArm",
    "RightForeArm",
    "LeftHand",
    "RightHand",
]
Z_UP, CAMERA = Rotation.from_euler("x", 90, degrees=True), Rotation.from_euler("x", 180, degrees=True)


def poses_of(motion, axes, joints=24):
    poses = np.zeros((len(motion), joints, 3))
    for index, name in enumerate(SMPL):
        turn = Rotation.from_quat(motion.rotations[:, INDEX[name]])
        poses[:, index] = (turn if index else axes * turn).as_rotvec()
    return poses.reshape(len(motion), -1).astype(np.float32)


def vibe_track(motion, first=0):
    shift = CAMERA.apply(motion.root)[:, :2]
    return {
        "pred_cam": np.ones((len(motion), 3), np.float32),
        "orig_cam": np.c_[np.ones_like(shift), shift],
        "verts": np.zeros((len(motion), 6890, 3), np.float32),
        "pose": np.asfortranarray(poses_of(motion, CAMERA)),
        "joints2d": None,
        "frame_ids": first + np.arange(len(motion)),
    }


def gap(a, b):
    return np.linalg.norm(a.positions() - b.positions(), axis=-1)[:, LIMB_JOINTS].max()


@pytest.fixture(scope="module")
def walk(stroll):
    """Across the picture of a camera that looks along Z."""
    return stroll(1.5).transformed(Rotation.from_euler("y", 90, degrees=True).as_quat())


@pytest.mark.parametrize(
    ("joints", "rate_key", "axes"),
    [(52, "mocap_framerate", Z_UP), (55, "mocap_frame_rate", Rotation.identity()), (24, "other", CAMERA)],
)
def test_archives_keep_pose_path_rate_and_fingers(tmp_path, walk, joints, rate_key, axes):
    poses = poses_of(walk, axes, joints)
    if joints > 24:
        poses[:, 3 * (joints - 30) + 2] = -1.2  # the left index finger's first joint
    np.savez(tmp_path / "a.npz", poses=poses, trans=axes.apply(walk.root), gender="male", **{rate_key: 60.0})
    motion = load_motion(tmp_path / "a.npz")
    assert gap(motion, walk) < 0.08
    assert motion.fps == pytest.approx(30 if rate_key == "other" else 60)
    assert motion.known[INDEX["LeftHandIndex1"]] == (joints > 24)
    if joints > 24:
        bent = Rotation.from_quat(motion.rotations[0, [INDEX["LeftHandIndex1"], INDEX["LeftHandRing1"]]])
        assert np.allclose(bent.as_rotvec(), [(0, 0, -1.2), (0, 0, 0)], atol=1e-5)


def test_vibe_gives_those_who_act_together_on_one_clock(tmp_path, walk):
    other = walk.transformed(np.array([0, 0, 0, 1.0]), np.array([1.0, 0, 0]))
    main = {key: a if a is None else np.delete(a, [9, 10], 0) for key, a in vibe_track(walk).items()}
    tracks = {
        3: vibe_track(other.take(slice(5, 40)), 5),
        np.int64(55): main,
        7: vibe_track(walk.take([0]), 90),
    }
    joblib.dump(tracks, tmp_path / "vibe_output.pkl")
    first, second = load_motions(tmp_path / "vibe_output.pkl")
    assert gap(first, walk) < 0.08
    assert gap(second.take(slice(5, 40)), other.take(slice(5, 40))) < 0.08
    assert load_motion(tmp_path / "vibe_output.pkl", fps=15).duration == pytest.approx(2 * walk.duration)


def test_in_a_picture_a_jump_leaves_the_floor_and_a_slow_rise_does_not(tmp_path, stroll):
    track = vibe_track(walk := stroll(3))
    track["orig_cam"][:, 3] -= 0.1 * walk.times + np.maximum(0.4 - 4.9 * (walk.times - 1.5) ** 2, 0)
    joblib.dump({1: track}, tmp_path / "v.pkl")
    height = contacts.clearance(load_motion(tmp_path / "v.pkl"))
    assert height[45] == pytest.approx(0.4, abs=0.06)
    assert np.abs(height[np.abs(walk.times - 1.5) > 0.3]).max() < 0.05


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_hmmr_matrices_further_people_and_crops(tmp_path, walk, protocol):
    matrices = Rotation.from_rotvec(poses_of(walk, CAMERA).reshape(-1, 3)).as_matrix().reshape(-1, 24, 3, 3)
    track = {"cams": np.tile([0.9, 0, 0], (len(walk), 1)), "poses": matrices}
    # The picture is zoomed, padded by 224 pixels, and cropped to 224 around the hips.
    hips = 240 + CAMERA.apply(walk.root)[:, :2] * 0.9 * 112 / 1.5
    crops = [{"start_pt": at * 1.5 + 224 - 112, "scale": np.float64(1.5)} for at in hips]
    for name, data in {"output": track, "bbox": crops, "output_1": track}.items():
        (tmp_path / f"hmmr_{name}.pkl").write_bytes(pickle.dumps(data, protocol))
    moving, in_place = load_motions(tmp_path / "hmmr_output.pkl")
    assert gap(moving, walk) < 0.08
    assert np.abs(in_place.root[:, ::2]).max() < 1e-9
    assert np.abs(contacts.clearance(in_place)).max() < 1e-6
    assert [path.name for path in tmp_path.iterdir() if is_motion_file(path)] == ["hmmr_output.pkl"]


def test_motion_files_are_told_from_keypoints(tmp_path, walk):
    save_motion(walk, tmp_path / "yes.BVH")
    save_motion(walk, tmp_path / "yes.npz")
    np.savez(tmp_path / "yes-amass.npz", poses=poses_of(walk, Z_UP))
    joblib.dump({1: vibe_track(walk.take([0]))}, tmp_path / "yes.pkl")
    Keypoints(np.zeros(1), np.zeros((1, 133, 2)), np.ones((1, 133)), (9, 9)).save(tmp_path / "ours.npz")
    np.savez(tmp_path / "theirs.npz", keypoints=np.zeros((1, 17, 3)))
    np.savez(tmp_path / "shape.npz", betas=np.zeros(16))
    (tmp_path / "labels.pkl").write_bytes(pickle.dumps(["compose"]))
    (tmp_path / "folder.bvh").mkdir()
    assert all(is_motion_file(path) == path.name.startswith("yes") for path in tmp_path.iterdir())


@pytest.mark.parametrize("dump", [joblib.dump, lambda data, path: path.write_bytes(pickle.dumps(data))])
def test_a_pickle_runs_no_code_and_bad_ones_get_a_cause(tmp_path, dump):
    class Call:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    path = tmp_path / "bad.pkl"
    for data, cause in [
        ({"poses": Call()}, "is not data"),
        ({"poses": np.array([Call()])}, "not data|objects"),
        ({}, "nobody"),
        ([1], "no SMPL poses"),
        ({"poses": np.zeros((3, 70))}, "shape"),
        ({"poses": np.full((3, 72), np.nan)}, "finite"),
        ({"poses": np.zeros((3, 72)), "trans": np.zeros((2, 3))}, "shape"),
        ({"poses": "text"}, "not SMPL"),
    ]:
        dump(data, path)
        with pytest.raises(InputError, match=rf"bad\.pkl: .*({cause})"):
            load_motion(path)
    assert not (tmp_path / "ran").exists()
    dump({"poses": np.zeros((30, 72))}, path)
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InputError, match="cannot be read"):
        load_motion(path)
