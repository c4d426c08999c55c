"""H3WB is gated, so these files have its exact structure but hold motion of the tests' own."""

import json
import os

import numpy as np
import pytest

import qgcn
from fourA.demo_motions import demo_motions
from qgcn.data.h3wb import load_h3wb
from qgcn.data.inverse_kinematics import solve_motion
from skeletal import landmarks, skeleton
from skeletal import rotations as rot
from skeletal.errors import InputError
from skeletal.retarget import load_motion

FRAME_IDS = np.array([75, 80, 85, 100, 105, 150, 155, 160, 210, 215, 240, 290])
SUBJECTS = {"S1": "squat", "S5": "kick", "S7": "wave", "S8": "jumping_jack"}


@pytest.fixture(scope="module")
def takes(data):
    """For each subject: the motion, its points in the world, and each real camera's view of them."""
    calibration = json.loads((data / "formats/h36m/camera-parameters.json").read_text())
    made = {}
    for subject, action in SUBJECTS.items():
        motion = demo_motions()[action].at(FRAME_IDS / 50)
        tracked = landmarks.locate(*motion.forward())
        points = np.repeat(tracked[:, :1], 133, axis=1)
        points[:, landmarks.TRACKED] = tracked
        world, views = 1000 * points[..., [0, 2, 1]] * (1, -1, 1), {}
        for name, camera in calibration["extrinsics"][subject].items():
            turned, shift = world @ np.transpose(camera["R"]), np.ravel(camera["t"])
            projected = (turned + shift) @ np.transpose(calibration["intrinsics"][name]["calibration_matrix"])
            views[name] = turned, shift, projected[..., :2] / projected[..., 2:]
        made[subject] = motion, world, views
    return made


def write_npz(folder, takes):
    def nested(subjects):
        return {
            subject: {
                "Directions 1": {"global_3d": world, "frame_id": np.array([f"{i:04d}" for i in FRAME_IDS])}
                | {
                    name: {
                        "camera_3d": (turned + shift)[:, None],
                        "pose_2d": pixels,
                        "sample_id": np.arange(12),
                    }
                    for name, (turned, shift, pixels) in views.items()
                }
            }
            for subject, (_, world, views) in takes.items()
            if subject in subjects
        }

    np.savez(
        folder / "h3wb_train.npz", train_data=nested(("S1", "S5", "S7")), metadata={"body": list(range(17))}
    )
    np.savez_compressed(folder / "task1_test_3d.npz", data=nested(("S8",)))


def write_json(folder, takes):
    def keyed(points):
        return {str(n): dict(zip("xyz", map(float, point), strict=False)) for n, point in enumerate(points)}

    lifting, images = {}, {}
    for subject in ("S1", "S5", "S7"):
        for index, frame in enumerate(FRAME_IDS):
            for name, (turned, _, pixels) in takes[subject][2].items():
                number, in_3d = str(len(lifting)), {"keypoints_3d": keyed(turned[index])}
                lifting[number] = {"keypoints_2d": keyed(pixels[index])} | in_3d
                box = {"x_min": 0, "y_min": 0, "x_max": 9, "y_max": 9}
                images[number] = {
                    "image_path": f"{subject}/Images/Directions 1.{name}/frame_{frame:04d}.jpg",
                    "bbox": box,
                } | in_3d
    (folder / "2Dto3D_train.json").write_text(json.dumps(lifting))
    (folder / "RGBto3D_train.json").write_text(json.dumps(images))


def test_rotations_are_solved_from_real_capture(data):
    truth = load_motion(data / "bvh/animated_drawings/jesse_dance.bvh").take(slice(None, None, 20))
    solved = solve_motion(landmarks.locate(*truth.forward()), truth.times)
    assert (
        np.linalg.norm(solved.positions() - truth.positions(), axis=-1)[:, skeleton.LIMB_JOINTS].mean() < 0.02
    )
    limbs = skeleton.both("Arm", "Hand", "UpLeg", "Leg", "Foot")
    assert np.degrees(rot.angle_between(solved.forward()[0], truth.forward()[0]))[:, limbs].mean() < 10


@pytest.mark.parametrize("write", [write_npz, write_json])
def test_both_forms_give_the_motion_its_times_and_its_cameras(takes, tmp_path, write):
    write(tmp_path, takes)
    assert len(load_h3wb(tmp_path, "train")) == 2
    (take,), truth = load_h3wb(tmp_path, "val"), takes["S7"][0]
    assert np.allclose(take.motion.times, FRAME_IDS / 50)
    assert np.abs(take.motion.positions() - truth.positions())[..., 1].max() < 0.05
    assert np.degrees(rot.angle_between(take.motion.rotations, truth.rotations))[:, 1:].mean() < 3
    assert len(take.views) == 4
    for camera, keypoints in take.views:
        seen = camera.project(take.motion.positions()[:, skeleton.LIMB_JOINTS])
        assert np.abs(seen - keypoints.points[:, landmarks.LIMBS]).mean() < 2


def test_samples_without_paths_are_unrelated_poses(takes, tmp_path):
    write_json(tmp_path, takes)
    (take,) = load_h3wb(tmp_path / "2Dto3D_train.json", "train")
    assert len(take.motion) == 36 and np.diff(take.motion.times).min() > 3


def test_mmposes_fixture_opens(data):
    path = data / "formats/h3wb/h3wb_train_bbox_subset.npz"
    found = [take for split in ("train", "val", "test") for take in load_h3wb(path, split)]
    assert found and all(take.views for take in found)


def test_pickled_code_is_refused_and_never_runs(tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    np.savez(tmp_path / "h3wb_train.npz", train_data={"S1": Call()})
    with pytest.raises(InputError, match="mkdir, which is not data"):
        load_h3wb(tmp_path, "train")
    assert not (tmp_path / "ran").exists()


def test_training_and_scoring_on_h3wb_alone(takes, tmp_path):
    write_npz(tmp_path, takes)
    qgcn.train(qgcn.TrainConfig(h3wb=tmp_path, out=tmp_path / "run", preset="paper", steps=2, batch=2))
    untrained, shipped = (
        qgcn.evaluate(h3wb=tmp_path, lifter=lifter, conditions=("h3wb",))["h3wb"]
        for lifter in (tmp_path / "run", None)
    )
    assert shipped["lifter"]["pa_mpjpe_mm"] < 60 < untrained["lifter"]["pa_mpjpe_mm"]
    assert "maad_hands" not in shipped["lifter"]  # these fingers do not move
