from dataclasses import replace

import numpy as np
import pytest

from skeletal import rotations as rot
from skeletal import skeleton
from skeletal.motion import Motion


@pytest.fixture(scope="session")
def posed(stroll):
    """Makes a person who stands still but for one joint, turned about `axis` by an angle at each time."""

    def make(times, degrees=0.0, joint="LeftForeArm", axis=-rot.Y):
        first = stroll(0.1).take(np.array([0])).at(np.asarray(times, float))
        first.rotations[:, skeleton.INDEX[joint]] = rot.about(axis, np.radians(degrees))
        return first

    return make


@pytest.fixture(scope="session")
def as_lifted():
    """Makes keys as a lifter gives them: a trembling upper body on planted feet, and fingers unseen."""

    def make(motion: Motion, confidence=0.8, tremor=0.03):
        turns = np.zeros((len(motion), skeleton.JOINT_COUNT, 3))
        turns[:, skeleton.UPPER] = np.random.default_rng(0).normal(0, tremor, turns[:, skeleton.UPPER].shape)
        confidences = np.full(skeleton.JOINT_COUNT, confidence)
        confidences[skeleton.FINGERS] = 0
        rotations = rot.multiply(motion.rotations, rot.from_rotvec(turns))
        return replace(motion, rotations=rotations, confidence=confidences)

    return make
