"""Timestamps: checking them, reading a rate from them, and dropping frames as the paper does."""

import numpy as np
from jaxtyping import Bool, Float, Int

from skeletal.errors import InputError

Times = Float[np.ndarray, " frames"]

DEFAULT_FPS = 30.0
MAX_FPS = 1000.0
MAX_FRAMES = 2_000_000


class Timed:
    """What follows from having `times`."""

    times: Times

    def __len__(self) -> int:
        return len(self.times)

    @property
    def fps(self) -> float:
        """The usual rate of the frames."""
        return frame_rate(self.times)

    @property
    def duration(self) -> float:
        """Seconds from the first frame to the last."""
        return float(self.times[-1] - self.times[0])


def check_times(times: Times) -> None:
    """Raise unless there are timestamps, all finite and increasing."""
    if times.ndim != 1 or len(times) == 0:
        raise InputError("there are no frames")
    if not np.isfinite(times).all():
        raise InputError(f"the timestamp of frame {np.argmin(np.isfinite(times))} is not a finite number")
    if len(late := np.flatnonzero(np.diff(times) <= 0)):
        raise InputError(f"timestamps must increase, but frame {late[0] + 1} is not after frame {late[0]}")


def check_fps(fps: float) -> float:
    """`fps`, if it is a possible frame rate."""
    if not 0 < fps <= MAX_FPS:
        raise InputError(f"the frame rate must be above 0 and at most {MAX_FPS:g}, not {fps:g}")
    return fps


def frame_rate(times: Times) -> float:
    """The usual rate of these frames; gaps do not lower it, nor do rounded timestamps shift it."""
    steps = np.diff(times)
    if len(steps) == 0:
        return DEFAULT_FPS
    usual = np.quantile(steps, 0.5, method="lower")
    return float(1 / steps[np.abs(steps - usual) < 0.25 * usual].mean())


def within(times: Times, start: float, end: float | None) -> Bool[np.ndarray, " frames"]:
    """The frames from `start` up to, but not at, `end`; there must be some."""
    if not 0 <= start < (np.inf if end is None else end):
        raise InputError(f"the start ({start:g} s) must be at least 0 and before the end")
    inside = (times >= start - 1e-6) & (times < (np.inf if end is None else end - 1e-6))
    if not inside.any():
        raise InputError(f"has no frames in the range from {start:g} s; its last is at {times[-1]:.2f} s")
    return inside


def regular_times(start: float, end: float, fps: float) -> Times:
    """Frames at `fps` from `start` to the one nearest `end`."""
    count = round((end - start) * check_fps(fps)) + 1
    if count > MAX_FRAMES:
        raise InputError(f"{end - start:g} s at {fps:g} fps is more than {MAX_FRAMES:,} frames")
    return start + np.arange(count) / fps


def same_times(times: Times, others: Times) -> bool:
    """Whether they differ only by rounding."""
    return len(times) == len(others) and bool(np.abs(times - others).max() < 1e-7)


def res_frames(count: int, rng: np.random.Generator) -> Int[np.ndarray, " kept"]:
    """The Random Extracting Strategy: half of every fifth frame, in runs of two or more.

    That is a tenth of `count` frames, and never fewer than two.
    """
    slots = (count + 4) // 5
    if slots < 2:
        return np.unique([0, count - 1])
    kept = max(2, round(count / 10))
    # Runs average three frames; what is left over beyond two a run goes to runs at random.
    runs = max(1, round(kept / 3))
    lengths = 2 + rng.multinomial(kept - 2 * runs, np.full(runs, 1 / runs))
    dropped_before = np.sort(rng.choice(slots - kept + 1, size=runs, replace=False))
    return 5 * (np.arange(kept) + np.repeat(dropped_before, lengths))
