"""`MotionStream`: a motion that is made a piece at a time, so that it can be saved without being held."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from jaxtyping import Int

from skeletal import skeleton, timeline
from skeletal.blocks import blocks
from skeletal.files import write_npz
from skeletal.motion import FORMAT_VERSION, PER_FRAME, Motion, gather


@dataclass(frozen=True, eq=False)
class MotionStream(timeline.Timed):
    """What is known of a `Motion` before its poses are."""

    times: timeline.Times
    offsets: skeleton.Offsets
    cuts: Int[np.ndarray, " cuts"]
    pieces: Callable[[], Iterable[Motion]]
    """The frames in order, made anew at each call."""

    @staticmethod
    def of(motion: "Motion | MotionStream") -> "MotionStream":
        """`motion` in blocks."""
        if isinstance(motion, MotionStream):
            return motion
        return MotionStream(motion.times, motion.offsets, motion.cuts, partial(_in_blocks, motion))

    def at(self, times: timeline.Times) -> "MotionStream":
        """As `Motion.at`."""
        if timeline.same_times(times, self.times):
            return self
        shots = np.searchsorted(self.times[self.cuts] - 1e-7, times)
        return MotionStream(times, self.offsets, np.flatnonzero(np.diff(shots)) + 1, partial(self._at, times))

    def _at(self, times: timeline.Times) -> Iterator[Motion]:
        done, before, starts = 0, list[Motion](), self.times[self.cuts]
        for piece in self.pieces():
            joined = gather([*before, piece], len(piece) + 1)
            joined = replace(joined, cuts=np.flatnonzero(np.isin(joined.times[1:], starts)) + 1)
            reached = np.searchsorted(times, piece.times[-1] if piece.times[-1] < self.times[-1] else np.inf)
            if len(due := times[done:reached]):
                yield from (joined.at(due[some]) for some in blocks(len(due)))
            done, before = int(reached), [piece.take(slice(-1, None))]

    def save(self, path: Path | str) -> None:
        """Write the file that `Motion.save` would."""
        rows = ({name: getattr(piece, name) for name in PER_FRAME} for piece in self.pieces())
        write_npz(Path(path), "motion", FORMAT_VERSION, {"offsets": self.offsets, "cuts": self.cuts}, rows)


def whole(motion: Motion | MotionStream) -> Motion:
    """`motion`, for work that needs all of it at once."""
    if isinstance(motion, Motion):
        return motion
    return replace(gather(motion.pieces(), len(motion)), cuts=motion.cuts)


def _in_blocks(motion: Motion) -> Iterator[Motion]:
    return map(motion.take, blocks(len(motion)))
