import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fourA
from fourA.footage import open_footage
from skeletal import contacts, landmarks, metrics, skeleton
from skeletal.bvh import write_bvh


def limb_error(motion, truth):
    ours, theirs = (m.positions()[:, skeleton.LIMB_JOINTS] for m in (motion, truth.at(motion.times)))
    return metrics.aligned_error(ours, theirs).mean()


@pytest.fixture(scope="module")
def video(waving, encode, tmp_path_factory):
    return encode(tmp_path_factory.mktemp("footage") / "wave.mp4", waving[2])


def test_detected_points_lie_on_the_person_in_coco_order(waving, video, foura, tmp_path):
    assert foura("detect", video, "--out", tmp_path / "k.npz")["found"] == 30
    keypoints, scene = fourA.Keypoints.load(tmp_path / "k.npz"), waving[1]
    truth = scene.camera.project(landmarks.locate(*scene.motion.forward()))
    seen = keypoints.confidence[:, landmarks.TRACKED] > 0.5
    assert seen[:, :17].mean() > 0.9 and seen[:, landmarks.TRACKED_HANDS[1]].mean() > 0.3
    assert np.linalg.norm(keypoints.points[:, landmarks.TRACKED] - truth, axis=-1)[seen].mean() < 6
    assert np.abs(keypoints.camera_shift).max() < 2
    assert np.array_equal(fourA.detect(video)[0].points, keypoints.points)


def test_a_pan_is_measured(waving, encode, tmp_path):
    backdrop = np.kron(
        np.random.default_rng(0).integers(0, 255, (20, 30, 3), np.uint8), np.ones((16, 16, 1), np.uint8)
    )
    pictures = [
        np.hstack([picture, backdrop[:, 5 * n : 5 * n + 160]]) for n, picture in enumerate(waving[2][:10])
    ]
    assert fourA.detect(encode(tmp_path / "pan.mp4", pictures))[0].camera_shift[-1] == pytest.approx(
        [-45, 0], abs=5
    )


def test_recover_writes_the_motion_and_a_preview(waving, video, foura, tmp_path):
    foura("recover", video, "--out", tmp_path / "m.bvh", "--preview", tmp_path / "p.mp4", "--variants", 2)
    motion, preview = fourA.load_motion(tmp_path / "m.bvh"), open_footage(tmp_path / "p.mp4")
    assert limb_error(motion, waving[0]) < 0.06 and np.abs(contacts.clearance(motion)).max() < 0.02
    assert (preview.size, len(preview.times)) == ((1200, 400), 30)
    assert 0.005 < limb_error(fourA.load_motion(tmp_path / "m_m1.bvh"), motion) < 0.15


def test_every_command_draws_the_same_sparse_frames(waving, video, tmp_path):
    sparse = fourA.RecoverOptions(sparse="res")
    found = fourA.recover(video, sparse, seed=3)
    fourA.detect(video)[0].save(tmp_path / "wave.npz")
    times = found.keypoints.times
    assert len(times) == 3 and found.motion.times[[0, -1]] == pytest.approx(times[[0, -1]])
    assert np.array_equal(fourA.recover(tmp_path / "wave.npz", sparse, seed=3).keypoints.times, times)
    assert limb_error(found.motion, waving[0]) < 0.07


def test_frames_with_gaps_keep_the_duration(waving, tmp_path):
    for number in (0, 4, 8, 20, 24):
        Image.fromarray(waving[2][number]).save(tmp_path / f"{number}.png")
    motion = fourA.recover(tmp_path, fourA.RecoverOptions(source_fps=15)).motion
    assert (motion.duration, motion.fps) == pytest.approx((1.6, 30))


def test_a_long_absence_is_not_invented(waving, encode, foura, tmp_path):
    nobody = [np.full_like(waving[2][0], 120)]
    path = encode(
        tmp_path / "visits.mp4", nobody * 5 + waving[2][:8] + nobody * 50 + waving[2][8:16] + nobody * 5, 10
    )
    files = foura("recover", path, "--out", tmp_path / "m.bvh")["files"]
    assert [Path(file).name for file in files] == ["m.bvh", "m_visit2.bvh"]
    assert [fourA.load_motion(file).duration for file in files] == pytest.approx([0.7, 0.7], abs=0.04)


def test_convert_and_interpolate(stroll, foura, tmp_path):
    walk = stroll()
    write_bvh(walk, tmp_path / "in.bvh", "cm")
    assert foura("convert", tmp_path / "in.bvh", "--out", tmp_path / "m.npz")["unknown_joints"] == []
    foura("interpolate", tmp_path / "m.npz", "--out", tmp_path / "same.bvh")
    assert np.abs(fourA.load_motion(tmp_path / "same.bvh").positions() - walk.positions()).max() < 1e-3
    words = ("--frames", "0,5, 20", "--fps", 60, "--preview", tmp_path / "p.mp4")
    assert foura("interpolate", tmp_path / "in.bvh", "--out", tmp_path / "keys.bvh", *words)["frames"] == 41
    rebuilt = fourA.load_motion(tmp_path / "keys.bvh").positions()
    assert np.abs(rebuilt[[0, 10, 40]] - walk.positions()[[0, 5, 20]]).max() < 1e-3


def test_bad_input_is_one_line_that_names_the_file(stroll, encode, video, foura, tmp_path):
    empty = encode(tmp_path / "empty.mp4", [np.full((64, 64, 3), 90, np.uint8)] * 5)
    (tmp_path / "theirs.bvh").write_text("HIERARCHY\nmine")
    write_bvh(stroll(1), tmp_path / "walk.bvh")
    out = ("--out", tmp_path / "new.bvh")
    cases = {
        "empty.mp4: nobody": ("recover", empty, *out),
        "gone.mp4: no such file": ("recover", tmp_path / "gone.mp4", *out),
        "theirs.bvh: malformed": ("convert", tmp_path / "theirs.bvh", *out),
        "theirs.bvh: exists": ("recover", video, "--out", tmp_path / "theirs.bvh"),
        "wave.mp4: exists": ("recover", video, *out, "--preview", video),
        "walk.bvh: has frames 0 to 30": ("interpolate", tmp_path / "walk.bvh", *out, "--frames", "0,99"),
    }
    for expected, words in cases.items():
        with pytest.raises(SystemExit, match=expected) as stop:
            foura(*words)
        assert "\n" not in stop.value.code
    assert not (tmp_path / "new.bvh").exists()


def test_real_squats_go_down_and_up_on_the_floor(data):
    motion = fourA.recover(data / "clips/squats_5fps.mp4", end=6).motion
    assert motion.root[:, 1].max() > 0.85 and motion.root[:, 1].min() < 0.65
    assert np.abs(contacts.clearance(motion)).mean() < 0.02


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_two_hundred_clips_leave_memory_threads_and_files_flat(waving, encode, tmp_path):
    def usage():
        megabytes = int(Path("/proc/self/statm").read_text().split()[1]) / 256
        return np.array(
            [megabytes, *(len(list(Path("/proc/self", kind).iterdir())) for kind in ("task", "fd"))]
        )

    clip = encode(tmp_path / "a.mp4", waving[2][:1])
    for number in range(200):
        fourA.recover(shutil.copy(clip, tmp_path / f"{number}.mp4"))
        if number == 20:
            before = usage()
    assert (usage() - before < (60, 3, 3)).all()
