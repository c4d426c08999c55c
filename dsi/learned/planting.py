"""Keeping planted feet still between keys that must not move."""

import numpy as np
from jaxtyping import Bool, Float

from dsi.channels import linear
from skeletal import contacts
from skeletal.motion import Motion

_GRIP = 30.0
_MAX_SHIFT = 0.3


def plant_feet(
    motion: Motion, planted: Float[np.ndarray, "steps 4"], is_key: Bool[np.ndarray, " frames"]
) -> Motion:
    """Move each foot's travel between two keys into the steps where it is least likely to be `planted`.

    This is the least-squares balance of the soles' speed, weighted by their chance of being planted,
    against the change to the foot's own speed. No foot sinks further than it does at the keys.
    """
    times, key_times = motion.times, motion.times[is_key]
    soles = contacts.sole_points(motion).reshape(len(motion), 2, 2, 3)
    grip = _GRIP * planted.reshape(-1, 2, 2, 1) ** 3
    give = 1 / (1 + grip.sum(axis=1))
    held = np.cumsum(
        np.pad(-(grip * np.diff(soles, axis=0)).sum(axis=1) * give, ((1, 0), (0, 0), (0, 0))), axis=0
    )
    slack = np.cumsum(np.pad(give[..., 0] * np.diff(times)[:, None], ((1, 0), (0, 0))), axis=0)
    shift = np.stack(
        [held[:, side] - _between_keys(slack[:, side], held[:, side], is_key) for side in range(2)], axis=1
    )
    lowest = soles[..., 1].min(axis=1)
    floor = linear(key_times, np.minimum(lowest[is_key], 0), times)
    shift[..., 1] = np.maximum(floor - lowest, 0)
    shift *= _MAX_SHIFT / np.maximum(np.linalg.norm(shift, axis=-1, keepdims=True), _MAX_SHIFT)
    return contacts.place_feet(motion, contacts.ankle_points(motion) + shift)


def _between_keys(clock: np.ndarray, values: np.ndarray, is_key: np.ndarray) -> np.ndarray:
    return linear(clock[is_key], values[is_key], clock)
