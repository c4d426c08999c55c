"""Long clips a few frames at a time, so that temporary arrays do not grow with them."""

from collections.abc import Callable

import numpy as np

FRAMES_AT_ONCE = 512


def blocks(count: int) -> list[slice]:
    """`count` frames in order."""
    return [slice(start, start + FRAMES_AT_ONCE) for start in range(0, max(count, 1), FRAMES_AT_ONCE)]


def in_blocks(work: Callable[[slice], np.ndarray], count: int) -> np.ndarray:
    """What `work` gives for all `count` frames, where no frame depends on another."""
    first, *others = blocks(count)
    start = work(first)
    if not others:
        return start
    whole = np.empty((count, *start.shape[1:]), start.dtype)
    whole[first] = start
    for some in others:
        whole[some] = work(some)
    return whole
