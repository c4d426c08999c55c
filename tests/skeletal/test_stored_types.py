from dataclasses import replace

import numpy as np
import pytest

from skeletal import metrics, timeline
from skeletal import rotations as rot
from skeletal.camera import Camera
from skeletal.errors import InputError
from skeletal.files import atomic_write, claim_folder, write_npz
from skeletal.keypoints import Keypoints
from skeletal.motion import Motion
from skeletal.seeds import derive_rng


def test_motions_and_keypoints_come_back_whole(flailing, tmp_path):
    rng = np.random.default_rng(0)
    motion = replace(flailing(), confidence=rng.random((20, 54)), cuts=np.array([7])).take(
        np.array([0, 1, 9, 15])
    )
    keypoints = Keypoints(
        motion.times,
        rng.random((4, 133, 2)),
        rng.random((4, 133)),
        (64, 48),
        25,
        "mediapipe",
        rng.random((4, 133)),
    )
    for stored in (motion, keypoints):
        stored.save(tmp_path / "file.npz")
        back = type(stored).load(tmp_path / "file.npz")
        assert all(np.array_equal(getattr(back, name), value) for name, value in vars(stored).items())
    assert motion.cuts.tolist() == [2]


def test_other_npz_files_are_neither_read_nor_overwritten(flailing, tmp_path):
    np.savez(tmp_path / "theirs.npz", a=np.array([{}], dtype=object))
    write_npz(tmp_path / "newer.npz", "motion", 99, {})
    write_npz(tmp_path / "pickled.npz", "motion", 1, {"times": np.array([{}], dtype=object)})
    for name, cause in (
        ("theirs", "not a fourA motion"),
        ("newer", "version 99"),
        ("pickled", "cannot be read"),
    ):
        with pytest.raises(InputError, match=cause):
            Motion.load(tmp_path / f"{name}.npz")
    with pytest.raises(InputError, match="holds motion, not keypoints"):
        Keypoints.load(tmp_path / "newer.npz")
    with pytest.raises(InputError, match="not written by fourA"):
        flailing().save(tmp_path / "theirs.npz")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(RuntimeError), atomic_write(tmp_path / "a") as partial:
        partial.write_text("new")
        raise RuntimeError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    with pytest.raises(InputError, match="new or empty folder"):
        claim_folder(tmp_path, "dataset")


def test_sampling_holds_the_pose_up_to_a_cut_and_beyond_the_ends(flailing):
    motion = replace(flailing(frames=4), cuts=np.array([2]))
    sampled = motion.at(np.array([-1, 0.5, 1.5, 2, 9]) / 30)
    assert np.allclose(sampled.root, [motion.root[0], motion.root[:2].mean(axis=0), *motion.root[1:]])
    assert sampled.cuts.tolist() == [3]


def test_a_mirrored_motion_is_the_mirror_image(flailing):
    motion = flailing()
    assert np.allclose(np.sort(motion.mirrored().positions()[..., 0]), np.sort(-motion.positions()[..., 0]))


@pytest.mark.parametrize("times", [[], [0, 0], [1, 0], [0, np.nan]])
def test_bad_timestamps_are_refused(times):
    with pytest.raises(InputError):
        timeline.check_times(np.array(times, float))


def test_the_rate_survives_gaps_and_millisecond_stamps():
    times = np.delete(np.arange(300) / 30, np.r_[50:120]).round(3)
    assert timeline.frame_rate(times) == pytest.approx(30, abs=0.01)


@pytest.mark.parametrize("count", [2, 5, 6, 15, 24, 40, 100, 1001])
def test_res_keeps_a_tenth_in_runs_of_every_fifth_frame(count):
    for seed in range(30):
        kept = timeline.res_frames(count, derive_rng(seed))
        assert (
            len(kept) == max(2, round(count / 10))
            and (np.diff(kept) > 0).all()
            and 0 <= kept[0] < kept[-1] < count
        )
        if count > 5:
            assert all(frame % 5 == 0 and {frame - 5, frame + 5} & set(kept) for frame in kept)


def test_a_camera_sees_up_as_up_and_right_as_right():
    camera = Camera.looking_at(np.array([0.0, 1, 4]), np.array([0.0, 1, 0]), 400.0, (320, 240))
    assert np.allclose(camera.project(np.array([[0.0, 1, 0], [1, 2, 0]])), [[160, 120], [260, 20]])


def test_procrustes_undoes_a_similarity_but_not_a_mirror():
    points = np.random.default_rng(0).normal(size=(5, 12, 3))
    assert metrics.aligned_error(3 * rot.rotate(rot.about(rot.X, 2.0), points) + 7, points).max() < 1e-9
    assert metrics.aligned_error(points * (-1, 1, 1), points).min() > 0.3
