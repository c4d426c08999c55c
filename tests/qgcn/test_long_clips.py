import tracemalloc

import numpy as np
import pytest

import dsi
import qgcn
from qgcn.data.views import camera_for, see
from skeletal import blocks, landmarks
from skeletal import rotations as rot
from skeletal.bvh import write_bvh
from skeletal.motion import Motion
from skeletal.motion_files import save_motion


def test_blocks_change_nothing(stroll, tmp_path, monkeypatch):
    """On a walker who spins, falls flat, loses a hand and is long out of sight."""
    walk, rng = stroll(9), np.random.default_rng(0)
    fall = rot.about(rot.X, -np.pi / 2 * np.clip(walk.times - 7, 0, 1))
    walk.rotations[:, 0] = rot.multiply(rot.about(rot.Y, 2 * walk.times), fall)
    keypoints = see(walk, camera_for(walk, 0.2, rng), rng)
    keypoints.confidence[20:70, landmarks.HAND_POINTS[0]] = 0
    keypoints = keypoints.take(np.r_[:20, 20:70:5, 200 : len(walk) : 2])

    def recovered(name):
        motion = dsi.interpolate(qgcn.lift(keypoints), 30)
        write_bvh(motion, tmp_path / name)
        return motion, np.loadtxt((tmp_path / name).read_text().split("Frame Time")[1].splitlines()[1:])

    whole, rows = recovered("whole.bvh")
    monkeypatch.setattr(blocks, "FRAMES_AT_ONCE", 16)
    pieced, pieced_rows = recovered("pieced.bvh")
    assert len(whole.cuts) and np.array_equal(whole.cuts, pieced.cuts) and np.ptp(rows[:, 3]) > 360
    np.testing.assert_allclose(pieced.positions(), whole.positions(), atol=1e-4)
    np.testing.assert_allclose(pieced_rows, rows, atol=0.02)


@pytest.mark.parametrize("name", ["m.bvh", "m.npz"])
def test_a_longer_motion_is_saved_in_no_more_memory(stroll, tmp_path, monkeypatch, name):
    monkeypatch.setattr(blocks, "FRAMES_AT_ONCE", 32)
    stride = stroll().take(slice(0, 90, 30))

    def peak(count):
        frames = np.arange(count) % 3
        keys = Motion(np.arange(count) / 2, stride.rotations[frames], stride.root[0 * frames])
        motion = dsi.stream(keys, 4)
        tracemalloc.start()
        save_motion(motion, tmp_path / name)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(2)  # loads the network
    assert peak(200) - peak(80) < 0.2 * 240 * stride.rotations[0].nbytes
