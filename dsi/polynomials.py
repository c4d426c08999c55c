"""Polynomials through key poses: one for all, one for each step, and DSI's damped local ones."""

import numpy as np
from jaxtyping import Float, Int
from numpy.polynomial import chebyshev

from dsi.channels import Channels, linear, locate
from skeletal.timeline import Times

MAX_DEGREE = 12
_MOMENTUM_SECONDS = 0.7


def single(known: Times, values: Channels, times: Times) -> Channels:
    """PI: one polynomial through all keys; beyond `MAX_DEGREE` it would overflow, so there it is a fit."""
    degree = min(len(known) - 1, MAX_DEGREE)
    given, wanted = (
        chebyshev.chebvander(np.interp(t, known[[0, -1]], (-1, 1)), degree) for t in (known, times)
    )
    return np.tensordot(wanted @ np.linalg.pinv(given), values, axes=1)


def pointwise(known: Times, values: Channels, times: Times) -> Channels:
    """PW-PI: at each time, the Lagrange cubic through the two keys before it and the two after."""
    before, _, _ = locate(known, times)
    return _lagrange(known, values, times, before[:, None] + np.arange(-1, 3))


def damped(known: Times, values: Channels, times: Times) -> Channels:
    """Local Lagrange cubics that do not overshoot in a long gap.

    Outer keys very near the gap are passed over, since their slope would be mostly noise, and the
    curve flattens to a straight line as the gap outlasts the body's momentum.
    """
    before, after, _ = locate(known, times)
    gap = known[after] - known[before]
    earlier = np.searchsorted(known, known[before] - gap / 6, side="right") - 1
    later = np.searchsorted(known, known[after] + gap / 6)
    cubic = _lagrange(known, values, times, np.stack([earlier, before, after, later], axis=1))
    line = linear(known, values, times)
    return line + (cubic - line) / (1 + (gap / _MOMENTUM_SECONDS) ** 4)[:, None, None]


def _lagrange(known: Times, values: Channels, times: Times, windows: Int[np.ndarray, "frames n"]) -> Channels:
    """The polynomial through each time's window of keys. Keys beyond the ends drop out of it."""
    exists = (windows >= 0) & (windows < len(known))
    windows = np.clip(windows, 0, len(known) - 1)
    nodes = known[windows]
    others = exists[:, None] & exists[:, :, None] & ~np.eye(windows.shape[1], dtype=bool)
    spans = np.where(others, nodes[:, :, None] - nodes[:, None], 1)
    factors = np.where(others, (times[:, None] - nodes)[:, None] / spans, 1)
    weights: Float[np.ndarray, "frames n"] = factors.prod(axis=-1) * exists
    return np.einsum("fn,fnjc->fjc", weights, values[windows])
