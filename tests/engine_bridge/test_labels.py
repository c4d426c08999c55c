import zipfile
from dataclasses import replace

import cv2
import numpy as np
import pytest

from engine_bridge import PARTS, frames, read_labels, studio_scene
from skeletal import rotations as rot
from skeletal.errors import InputError
from skeletal.skeleton import INDEX

MOVING = '[place]\nkinds = "indoor"\n[camera]\nmovement = "handheld"\n'


def test_only_the_kinds_asked_for_are_stored_and_numpy_reads_them(staged, labels_of, tmp_path):
    assert set(labels_of(staged(), ["boxes", "depth"])) == {"times", "boxes", "depth"}
    with zipfile.ZipFile(tmp_path / "labels.npz") as archive:
        assert archive.testzip() is None
    with np.load(tmp_path / "labels.npz") as stored:
        assert (stored["version"], stored["depth/3"].dtype, stored["depth/3"].shape) == (
            1,
            np.uint16,
            (120, 160),
        )
        np.savez(tmp_path / "later.npz", **dict(stored) | {"version": 2})
    with pytest.raises(InputError, match="format version 2"):
        read_labels(tmp_path / "later.npz")


def test_joints_are_where_opencv_projects_them(staged, labels_of):
    labels = labels_of(staged(MOVING + "distortion = -0.3"))
    for frame, view in enumerate(labels["camera_from_world"]):
        camera = cv2.Rodrigues(view[:, :3])[0], view[:, 3], labels["intrinsics"], labels["distortion"]
        expected = cv2.projectPoints(labels["joints_3d"][frame, 0].astype(float), *camera)[0][:, 0]
        assert np.abs(expected - labels["joints_2d"][frame, 0]).max() < 0.01


def test_parts_boxes_and_depth_fit_the_joints(stroll, labels_of):
    labels = labels_of(studio_scene(stroll(0)))
    joints, view = labels["joints_2d"][0, 0], labels["camera_from_world"][0]
    bones = {"head": ("Head", "Head"), "torso": ("Spine", "Spine2"), "left_thigh": ("LeftUpLeg", "LeftLeg")}
    for part, ends in (bones | {"right_forearm": ("RightForeArm", "RightHand")}).items():
        ends = [INDEX[name] for name in ends]
        x, y = joints[ends].mean(axis=0).astype(int)
        assert PARTS[labels["parts"][0, y, x]] == part
        assert (
            0 < view[2] @ (*labels["joints_3d"][0, 0, ends].mean(axis=0), 1) - labels["depth"][0, y, x] < 0.2
        )
    rows, columns = np.nonzero(labels["masks"][0])
    assert labels["boxes"][0, 0].tolist() == [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert np.array_equal(labels["parts"] > 0, labels["masks"] > 0)
    floor = np.linalg.solve(labels["intrinsics"], (5.5, 235.5, 1)) * labels["depth"][0, 235, 5]
    assert abs((floor - view[:, 3]) @ view[:, 1]) < 0.002
    assert labels["depth"][0, 0, 0] == 0


def test_joints_behind_a_body_or_outside_the_picture_are_not_visible(stroll, labels_of):
    walk = stroll(0)
    trunk = [INDEX[name] for name in ("Hips", "Spine2", "Head")]
    labels = labels_of(studio_scene([walk, replace(walk, root=walk.root - rot.Z)], elevation=0))
    assert labels["visible"][0, 0, trunk].all() and not labels["visible"][0, 1, trunk[:2]].any()
    assert np.sum(labels["masks"] == 1) > 3 * np.sum(labels["masks"] == 2)

    from_the_left = studio_scene(walk, np.pi / 2)
    visible = labels_of(from_the_left)["visible"][0, 0]
    assert visible[INDEX["LeftArm"]] and not visible[INDEX["RightArm"]]

    camera = replace(from_the_left.camera, position=from_the_left.camera.position + 9 * rot.Z)
    labels = labels_of(replace(from_the_left, camera=camera))
    assert not labels["visible"].any() and not labels["masks"].any() and np.isnan(labels["boxes"]).all()


@pytest.mark.parametrize("lens", ["", "distortion = -0.3"])
def test_warping_by_the_flow_gives_the_next_frame(staged, labels_of, stroll, lens):
    scene = staged(MOVING + lens, stroll(0.2, fps=15), view=2, size="320x240")
    labels, (now, following, *_) = labels_of(scene), np.float32(list(frames(scene)))
    places = np.dstack(np.meshgrid(np.arange(320), np.arange(240))).astype(np.float32) + labels["flow"][0]
    back = cv2.remap(following, places, None, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)
    for where in (labels["masks"][0] > 0, labels["masks"][0] == 0):
        assert np.abs(back - now)[where].mean() < 0.5 * np.abs(following - now)[where].mean()
    assert not labels["flow"][-1].any()
