"""Which way a body faces, in closed form from its hips and shoulders."""

import numpy as np
from jaxtyping import Float

from fourA.matching.bodies import HIPS, SHOULDERS, Points, leftward, middle
from skeletal import rotations as rot


def closed_form(points: Points) -> rot.Quaternions:
    """The turn from a camera's axes to those where the mean trunk is upright and the first pose faces +Z."""
    trunk = (middle(points, SHOULDERS) - middle(points, HIPS)).mean(axis=-2)
    # The camera is not rolled, so a lean across the picture is the body's own.
    level = rot.about(rot.X, -np.arctan2(trunk[..., 2], trunk[..., 1]))
    return rot.multiply(to_front(rot.rotate(level, leftward(points)[..., 0, :])), level)


def to_front(left: Float[np.ndarray, "*batch 3"]) -> rot.Quaternions:
    """The turn about Y after which a body with this `left` faces +Z."""
    return rot.about(rot.Y, np.arctan2(left[..., 2], left[..., 0]))
