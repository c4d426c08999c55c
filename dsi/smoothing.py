"""Weighing key poses by their confidence, and Friedman's supersmoother."""

import numpy as np
from jaxtyping import Float
from scipy.linalg import solve_banded

from dsi.channels import Channels, from_channels, to_channels
from dsi.constraints import settled
from skeletal.motion import Motion
from skeletal.timeline import Times

_NOISE_RADIANS = 0.12
_LEAST_CONFIDENCE = 0.02
# In half-radians or metres a second squared, kept up for a thirtieth of a second.
_USUAL_ACCELERATION = 15.0
_ACCELERATION_SECONDS = 1 / 30
_SPAN_FRAMES = np.array([5, 9, 15])


def noise_level(confidence: Float[np.ndarray, "*batch"]) -> Float[np.ndarray, "*batch"]:
    """The error to expect of a rotation, in radians about each axis: none at 1, 2.3° at 0.9, 7° at 0.5."""
    confidence = np.maximum(confidence, _LEAST_CONFIDENCE, dtype=np.float32)
    return _NOISE_RADIANS * np.sqrt((1 - confidence) / confidence)


def denoise(keys: Motion) -> Motion:
    """Move each key, by as much as its confidence allows, towards the path of least acceleration.

    A second pass allows the accelerations that survived the first, which keeps fast motion sharp.
    Trusted keys and stand-ins stay where they are, and keys far apart hardly pull on each other.
    """
    variances = np.square(noise_level(keys.confidence) / 2) * (keys.confidence > 0)
    doubted = np.flatnonzero(variances.any(axis=0))
    if len(keys) < 3 or len(doubted) == 0:
        return keys
    channels, steps = to_channels(keys), np.diff(keys.times)
    widths = (steps[:-1] + steps[1:]) / 2
    stencil = np.array([1 / steps[:-1], -1 / steps[:-1] - 1 / steps[1:], 1 / steps[1:]]) / widths
    # The root's position, the last curve, is as sure as its orientation.
    for curve in [*doubted, -1]:
        variance, acceleration = variances[:, max(curve, 0)], np.zeros(len(widths))
        for _ in range(2):
            stiffness = widths / _ACCELERATION_SECONDS / (_USUAL_ACCELERATION**2 + 4 * acceleration**2)
            smooth = _stiffened(channels[:, curve], variance, stencil, stiffness)
            bends = sum(stencil[tap, :, None] * smooth[tap : len(widths) + tap] for tap in range(3))
            acceleration = np.linalg.norm(bends, axis=-1)
        channels[:, curve] = smooth
    return settled(from_channels(channels, keys, keys.times), keys)


def _stiffened(
    values: Float[np.ndarray, "frames n"],
    variance: Float[np.ndarray, " frames"],
    stencil: Float[np.ndarray, "3 inner"],
    stiffness: Float[np.ndarray, " inner"],
) -> Float[np.ndarray, "frames n"]:
    """The x with the least Σ (x - values)² / variance + Σ stiffness · (stencil * x)², for variance ≥ 0."""
    bands, inner = np.zeros((5, len(values))), len(stiffness)
    bands[2] = 1
    for row, column in np.ndindex(3, 3):
        entries = variance[row : inner + row] * stiffness * stencil[row] * stencil[column]
        bands[2 + row - column, column : inner + column] += entries
    return solve_banded((2, 2), bands, values, check_finite=False)


def supersmooth(times: Times, channels: Channels) -> Channels:
    """Friedman's supersmoother over each curve, with spans in frames and not in shares of the clip."""
    from supersmoother import SuperSmoother

    if len(times) <= _SPAN_FRAMES[-1]:
        return channels
    spans = (_SPAN_FRAMES + 0.5) / len(times)
    smoother = SuperSmoother(primary_spans=spans, middle_span=spans[1], final_span=spans[0])
    curves = channels.reshape(len(times), -1).copy()
    for curve in np.flatnonzero(np.ptp(curves, axis=0) > 1e-6):
        curves[:, curve] = smoother.fit(times - times[0], curves[:, curve], presorted=True).predict(
            times - times[0]
        )
    return curves.reshape(channels.shape)
