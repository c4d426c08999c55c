"""Ways of dropping frames, and sequences spliced from several clips."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from jaxtyping import Int

from skeletal import rotations as rot
from skeletal.errors import InputError
from skeletal.motion import Motion, concatenate
from skeletal.timeline import res_frames

Sampler = Callable[[int, np.random.Generator], Int[np.ndarray, " kept"]]

SAMPLERS: dict[str, Sampler] = {
    "all": lambda count, _: np.arange(count),
    "fifth": lambda count, _: np.arange(0, count, 5),
    "res": res_frames,
    "uniform": lambda count, rng: np.sort(rng.choice(count, max(2, round(count / 10)), replace=False)),
}

_CLIPS_SPLICED = 5
_PIECE_SECONDS = (2.0, 6.0)
_FPS = 24.0


def splices(motions: list[Motion], count: int, rng: np.random.Generator, matched: bool) -> Iterator[Motion]:
    """Sequences of 2 to 6 s from each of five different clips, with `cuts` at the joins.

    If `matched`, each piece starts where, and facing as, the last one ended, so only its pose gives it away.
    """
    long_enough = [motion for motion in motions if motion.duration >= _PIECE_SECONDS[0]]
    if len(long_enough) < _CLIPS_SPLICED:
        raise InputError(f"splicing needs {_CLIPS_SPLICED} clips of {_PIECE_SECONDS[0]:g} s or more")
    for _ in range(count):
        pieces: list[Motion] = []
        for index in rng.choice(len(long_enough), _CLIPS_SPLICED, replace=False):
            clip = long_enough[index]
            times = np.arange(0, min(rng.uniform(*_PIECE_SECONDS), clip.duration), 1 / _FPS)
            piece = clip.at(clip.times[0] + rng.uniform(0, clip.duration - times[-1]) + times)
            if pieces and matched:
                piece = _following(piece, pieces[-1])
            pieces.append(replace(piece, times=times + sum(map(len, pieces)) / _FPS))
        yield concatenate(pieces)


def _following(piece: Motion, last: Motion) -> Motion:
    turn = rot.twist_angle(last.rotations[-1, 0], rot.Y) - rot.twist_angle(piece.rotations[0, 0], rot.Y)
    turned = piece.transformed(rot.about(rot.Y, turn))
    return turned.transformed(rot.IDENTITY, (last.root[-1] - turned.root[0]) * (1, 0, 1))


def without_cuts(keys: Motion) -> Motion:
    """`keys` with the answer hidden."""
    return replace(keys, cuts=keys.cuts[:0])
