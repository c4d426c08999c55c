"""A motion as plain curves that polynomials and filters can work on."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from skeletal import rotations as rot
from skeletal.motion import Motion
from skeletal.timeline import Times

Channels = Float[np.ndarray, "frames 55 4"]
"""The 54 quaternions with aligned signs, then the root's position and a zero."""


def to_channels(motion: Motion) -> Channels:
    """The curves of `motion`."""
    root = np.pad(motion.root, ((0, 0), (0, 1)))
    return np.concatenate([rot.align_signs(motion.rotations), root[:, None]], axis=1, dtype=float)


def from_channels(channels: Channels, keys: Motion, times: Times) -> Motion:
    """The motion that has these curves at `times`, with the body and the confidence of `keys`."""
    return replace(
        keys,
        times=times,
        rotations=rot.normalize(channels[:, :-1]),
        root=channels[:, -1, :3].copy(),
        confidence=linear(keys.times, keys.confidence, times),
    )


def locate(known: Times, times: Times) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each of `times`: the known frames before and after it, and the fraction of the way between them."""
    place = np.interp(times, known, np.arange(len(known)))
    before = np.minimum(np.floor(place + 1e-6).astype(int), max(len(known) - 2, 0))
    fraction = place - before
    # A frame that misses a key by a rounding error is on that key.
    fraction = np.where(np.abs(fraction - np.round(fraction)) < 1e-6, np.round(fraction), fraction)
    return before, np.minimum(before + 1, len(known) - 1), fraction


def linear(known: Times, values: Float[np.ndarray, "frames *n"], times: Times) -> np.ndarray:
    """Straight lines between `values`, held beyond the ends."""
    before, after, fraction = locate(known, times)
    return values[before] + (values[after] - values[before]) * fraction.reshape(-1, *[1] * (values.ndim - 1))
