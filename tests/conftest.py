import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from skeletal import contacts, skeleton
from skeletal import rotations as rot
from skeletal.motion import Motion
from skeletal.skeleton import both


@pytest.fixture(scope="session")
def data():
    """Other people's footage and motion capture, which the project does not carry."""
    if not os.environ.get("FOURA_TEST_DATA"):
        pytest.skip("FOURA_TEST_DATA is not set")
    return Path(os.environ["FOURA_TEST_DATA"])


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FOURA_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def stroll():
    """Makes a walk along +Z at 1 m/s, with planted feet and swinging arms."""

    def make(metres=3.0, offsets=skeleton.REST_OFFSETS, fps=30):
        times = np.arange(round(metres * fps) + 1) / fps
        period, stance = 1.15, 0.62
        cycles = times[:, None] / period + (0, 0.5)
        swing = np.clip((cycles % 1 - stance) / (1 - stance), 0, 1)
        ankles = np.zeros((len(times), 2, 3))
        ankles[..., 0] = (0.08, -0.08)
        ankles[..., 1] = skeleton.SOLE_THICKNESS - offsets[both("ToeBase"), 1] + 0.1 * np.sin(np.pi * swing)
        ankles[..., 2] = period * (cycles // 1 + (1 - np.cos(np.pi * swing)) / 2 + stance / 2 - (0, 0.5))
        pose = np.tile(skeleton.RELAXED_POSE, (len(times), 1, 1))
        hanging = rot.about(rot.Z, np.array([-1.35, 1.35]))
        pose[:, both("Arm")] = rot.multiply(rot.about(rot.X, 0.3 * np.cos(2 * np.pi * cycles)), hanging)
        pose[:, both("ForeArm")] = rot.about(rot.Y, np.array([-0.4, 0.4]))
        height = skeleton.standing_height(offsets) - 0.055 - 0.03 * np.cos(4 * np.pi * (cycles[:, 0] - 0.06))
        motion = Motion(times, pose, np.stack([0 * times, height, times], axis=-1), offsets)
        return contacts.place_feet(motion, ankles)

    return make


@pytest.fixture(scope="session")
def flailing():
    """Makes a smooth random motion of every joint, `spread` radians wide."""

    def make(seed=0, frames=20, spread=0.3):
        rng = np.random.default_rng(seed)
        times = np.arange(frames) / 30
        phases = 4 * times[:, None, None] + rng.uniform(0, 2 * np.pi, (skeleton.JOINT_COUNT, 3))
        motion = Motion(times, rot.from_rotvec(spread * np.sin(phases)), 0.3 * np.sin(phases[:, 0]))
        return replace(motion, root=motion.root - contacts.floor_height(motion) * rot.Y)

    return make
