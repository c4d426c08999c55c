from dataclasses import replace

import numpy as np
import pytest

from skeletal import blocks
from skeletal.motion import Motion
from skeletal.stream import MotionStream, whole


@pytest.fixture
def broken(flailing, monkeypatch):
    """With gaps, and with cuts inside and between its blocks."""
    monkeypatch.setattr(blocks, "FRAMES_AT_ONCE", 8)
    motion = flailing(frames=120).take(np.r_[3:11, 50:70, 75:120:4])
    return replace(motion, cuts=np.array([8, 13, 28])).astype(np.float32)


@pytest.mark.parametrize("seed", range(5))
def test_a_stream_is_resampled_as_its_motion_is(broken, seed):
    rng = np.random.default_rng(seed)
    times = np.union1d(rng.uniform(-1, 5, 4**seed + 1), np.arange(0, 130, seed + 1) / 30)
    streamed, expected = whole(MotionStream.of(broken).at(times)), broken.at(times)
    for name, array in vars(expected).items():
        np.testing.assert_allclose(getattr(streamed, name), array, atol=1e-6)


def test_a_saved_stream_is_its_motion(broken, tmp_path):
    MotionStream.of(broken).save(tmp_path / "m.npz")
    with np.load(tmp_path / "m.npz") as stored:
        assert all(stored[name].dtype == array.dtype for name, array in vars(broken).items())
    for name, array in vars(Motion.load(tmp_path / "m.npz")).items():
        np.testing.assert_array_equal(array, getattr(broken, name))


def test_a_stream_that_fails_leaves_the_last_file(broken, tmp_path):
    def pieces():
        yield broken.take(slice(8))
        raise KeyboardInterrupt

    broken.save(tmp_path / "m.npz")
    with pytest.raises(KeyboardInterrupt):
        replace(MotionStream.of(broken), pieces=pieces).save(tmp_path / "m.npz")
    assert [path.name for path in tmp_path.iterdir()] == ["m.npz"]
    assert len(Motion.load(tmp_path / "m.npz")) == len(broken)
