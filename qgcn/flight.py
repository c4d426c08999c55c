"""Jumps, as the camera saw them. They are rare in motion capture, so a network alone plays them down."""

import numpy as np
from jaxtyping import Float
from scipy import ndimage

from qgcn.smoothing import Samples
from skeletal import contacts
from skeletal.timeline import Times

_LONGEST_FLIGHT = 1.0
_RATE = 60
_LONGEST_STEP = 0.2
"""Seconds. Gaps are closed to this, so that sparse frames have neighbours to be compared with."""
_LEAST_GRAVITY = 3.0
"""Metres a second squared: a third of the true value, since size and speed are uncertain."""
_TAKE_OFF = 0.25
"""The share of a jump's height below which the feet count as still down."""


def above_surroundings(heights: Samples, times: Times, seconds: float = _LONGEST_FLIGHT) -> Samples:
    """What is left of `heights` over a level that follows slopes and drift, but no rise within `seconds`."""
    clock = np.r_[0, np.cumsum(np.minimum(np.diff(times), _LONGEST_STEP))]
    grid = np.arange(0, clock[-1] + 1 / _RATE, 1 / _RATE)
    level = ndimage.grey_opening(np.interp(grid, clock, heights), round(seconds * _RATE) | 1)
    return heights - np.interp(clock, grid, level)


def _falls(times: Times, hips: Samples, seen_whole: bool) -> bool:
    """Whether the hips follow an arc. With too few frames to tell, a rise that comes down will do."""
    if len(times) < 4 or np.diff(times).max() > _LONGEST_STEP:
        return seen_whole
    return bool(2 * np.polyfit(times - times[0], hips, 2)[0] < -_LEAST_GRAVITY)


def find_flight(
    times: Times,
    hips: Samples,
    lowest: Samples,
    planted: Float[np.ndarray, " frames"],
    doubt: float,
) -> Samples:
    """The body's height in the air, from those of its `hips` and its `lowest` point over any fixed level.

    `planted` is the probability that a foot is down, and `doubt` the metres by which heights may be wrong.
    """
    lift, rise = above_surroundings(lowest, times), above_surroundings(hips, times)
    flight = np.zeros(len(times))
    for run in contacts.runs(lift > doubt / 2):
        peak = run.start + int(lift[run].argmax())
        high = run.start + np.flatnonzero(lift[run] > _TAKE_OFF * lift[peak])
        # Feet that the detector misplaces, or that swing from a chair, do not take the hips with them.
        carried = rise[peak] > lift[peak] / 2
        falling = _falls(times[high], hips[high], seen_whole=run.start > 0 and run.stop < len(times))
        if carried and falling and lift[peak] > doubt * (1 + 3 * planted[high].mean() ** 2):
            flight[run] = lift[run]
    return flight
