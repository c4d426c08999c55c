"""Which moments of a clip a network sees."""

import math

import numpy as np

from fourA.recognition.options import Sampling
from skeletal.timeline import Times

_SHORTEST_SHARE = 0.7
_SLACK = 1.25
"""A test clip up to this many times as long as the training clips is still seen whole."""
_MAX_CLIPS = 64


def _spread(kind: Sampling, count: int, times: Times, rng: np.random.Generator | None) -> Times:
    """`count` increasing moments from the first of `times` to the last."""
    if kind == "random":
        assert rng is not None
        return np.sort(rng.choice(times, count, replace=len(times) < count))
    phase = 0.5 if rng is None else rng.random(count if kind == "segment" else 1)
    return times[0] + (times[-1] - times[0]) * (np.arange(count) + phase) / count


def training_times(kind: Sampling, count: int, times: Times, rng: np.random.Generator, jitter: bool) -> Times:
    """One draw from a clip with frames at `times`; with `jitter`, from a random part of it."""
    if jitter and kind == "uniform":
        share = rng.uniform(_SHORTEST_SHARE, 1)
        start = rng.uniform(0, 1 - share)
        times = times[0] + (times[-1] - times[0]) * np.array([start, start + share])
    return _spread(kind, count, times, rng)


def testing_times(kind: Sampling, count: int, times: Times, span: float) -> list[Times]:
    """The draws whose scores are averaged. A clip much longer than `span` seconds is seen in windows."""
    windows, duration = [times], times[-1] - times[0]
    if duration > _SLACK * span > 0:
        number = min(math.ceil(2 * duration / span) - 1, _MAX_CLIPS)
        starts = np.linspace(times[0], times[-1] - span, number)
        windows = [np.r_[t, times[(times > t) & (times < t + span)], t + span] for t in starts]
    if kind != "random":
        return [_spread(kind, count, window, None) for window in windows]
    rng = np.random.default_rng(0)
    return [
        _spread(kind, count, window, rng)
        for window in windows
        for _ in range(min(math.ceil(max(len(window) - count, 0) / count) + 1, _MAX_CLIPS // len(windows)))
    ]


def nearest(times: Times, wanted: Times) -> np.ndarray:
    """For each of the `wanted` moments, the place of the nearest among `times`."""
    return np.searchsorted((times[1:] + times[:-1]) / 2, wanted)
