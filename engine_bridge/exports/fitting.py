"""A person built around a motion's own bones, so that an export has the same joints as the BVH."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float
from scipy.interpolate import RBFInterpolator

from engine_bridge.people.casting import sized_for, stride
from engine_bridge.people.character import Character, dress
from engine_bridge.staging.settings import People
from engine_bridge.staging.wardrobe import sample_look
from skeletal import kinematics, skeleton
from skeletal import rotations as rot
from skeletal.errors import InputError
from skeletal.motion import Motion
from skeletal.seeds import derive_rng
from skeletal.skeleton import INDEX, both

# No skirts or long hair: they hang free, and an animator would expect cloth to move them.
_PEOPLE = People(bottoms=("trousers", "jeans", "shorts"), hair=("cropped", "short", "full", "bob"))
_SKULL = 0.09 * np.concatenate([np.eye(3), -np.eye(3)[::2]]) + 0.05 * rot.Y


def fitted_character(motion: Motion, seed: int) -> Character:
    """A clothed adult whose joints, in the T-pose, are exactly the motion's."""
    if skeleton.leg_length(motion.offsets) == 0:
        raise InputError("the motion's legs have no length, so no body fits it")
    look = sized_for(motion, sample_look(derive_rng(seed, "export"), _PEOPLE), 1.0)
    character, size = dress(look), 1 / stride(motion, look)
    hips = skeleton.standing_height(motion.offsets) * rot.Y
    rest = kinematics.forward(rot.identity(skeleton.JOINT_COUNT), motion.offsets, hips)[1]
    own, wanted = (_landmarks(joints, size) for joints in (character.rest * size, rest))
    shift = RBFInterpolator(own, wanted - own, kernel="linear")
    vertices = character.vertices * size
    return replace(character, vertices=vertices + shift(vertices), rest=rest)


def _landmarks(joints: Float[np.ndarray, "54 3"], size: float) -> Float[np.ndarray, "landmarks 3"]:
    """What steers the mesh. The spine is left out, because every rig spaces its joints differently."""
    limbs = joints[skeleton.LIMB_JOINTS + skeleton.FINGERS]
    soles = joints[both("Foot", "ToeBase")] * (1, 0, 1)
    return np.concatenate([limbs, soles, joints[INDEX["Head"]] + _SKULL * size])
