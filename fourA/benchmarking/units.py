"""Cutting long test clips into unit actions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from dsi.segmentation import pose_distance
from fourA.clips import Clip, find_clips
from fourA.options import RecoverOptions
from fourA.planning import RECOVERY_VERSION
from fourA.recovery import recover
from skeletal.errors import InputError
from skeletal.files import cache_file, read_npz, write_npz
from skeletal.motion import Motion
from skeletal.parallel import Progress, run_jobs

_KEY_SECONDS, _SHORTEST = 0.5, 0.9
# Interpolation's own threshold is fitted to find edits, and leaves an unbroken performance whole.
_THRESHOLD = 0.4
"""Radians. It gives units of about four seconds on motion capture."""


def cut_into_units(
    clips: Sequence[Clip],
    listing: Path,
    options: RecoverOptions,
    workers: int | None,
    progress: Progress | None,
) -> list[list[Clip]]:
    """Each clip's units: the rows of the user's `listing` if it exists, or else DSI's segments."""
    if listing.exists():
        listed = defaultdict(list)
        for unit in find_clips(listing):
            listed[unit.path.resolve()].append(unit)
        if not any(clip.path.resolve() in listed for clip in clips):
            raise InputError(f"{listing}: names none of the test clips")
        return [
            [replace(clip, label=u.label, start=u.start, end=u.end) for u in listed[clip.path.resolve()]]
            for clip in clips
        ]
    waiting = [clip for clip in clips if not _file(clip, options).exists()]
    list(run_jobs(partial(_segment, options), waiting, workers, progress))
    cuts = (read_npz(_file(clip, options), "units", 1, ("cuts",))["cuts"].tolist() for clip in clips)
    return [
        [replace(clip, start=start or 0.0, end=end) for start, end in pairwise([clip.start, *own, clip.end])]
        for clip, own in zip(clips, cuts, strict=True)
    ]


def unit_starts(motion: Motion) -> list[float]:
    """In seconds, after the first: where the paper's distance between key poses passes a threshold."""
    keys = motion.at(np.arange(motion.times[0], motion.times[-1] + 1e-6, _KEY_SECONDS))
    after, starts = np.arange(1, len(keys)), [motion.times[0]]
    changes = keys.times[after][pose_distance(keys, after - 1, after) > _THRESHOLD]
    for time in np.union1d(changes, motion.times[motion.cuts]):
        if min(time - starts[-1], motion.times[-1] - time) >= _SHORTEST:
            starts.append(float(time))
    return starts[1:]


def _segment(options: RecoverOptions, clip: Clip) -> None:
    try:
        cuts = unit_starts(recover(clip.path, options, start=clip.start, end=clip.end, cache=True).motion)
    except InputError as error:
        if not str(error).startswith(str(clip.path)):
            raise
        cuts = []  # it stays in the test set, whole
    write_npz(_file(clip, options), "units", 1, {"cuts": np.array(cuts)})


def _file(clip: Clip, options: RecoverOptions) -> Path:
    files = [clip.path, *filter(None, [options.lifter])]
    return cache_file(
        "units", files, RECOVERY_VERSION, _THRESHOLD, clip.start, clip.end, replace(options, device="auto")
    )
