"""From footage to the main people's keypoints."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import get_args

import numpy as np

from fourA.footage import Footage, Picture, open_footage
from fourA.options import DetectOptions, Sparse
from fourA.pose import PoseName, topdown
from skeletal import timeline, tracking
from skeletal.errors import InputError
from skeletal.keypoints import Keypoints
from skeletal.parallel import Progress
from skeletal.seeds import derive_rng

_LONGEST_SIDE = 1280
"""Enough pixels for the hands of a person who fills the frame."""
_SHORTEST_SIGHTING = 0.25
"""Seconds. Less than this in all is a detector's mistake, or too little to act in."""


class NobodyFound(InputError):
    """The footage can be read, but shows no person."""


def detect(
    video: Path | str,
    options: DetectOptions | None = None,
    *,
    start: float = 0.0,
    end: float | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> list[Keypoints]:
    """Each person's keypoints in a video or a folder of images, the main actor's first."""
    options = options or DetectOptions()
    return detect_in(open_footage(Path(video), start, end, options.source_fps), options, seed, progress)


def check_detection(options: DetectOptions) -> None:
    """Raise now, before any long work, for options that cannot be used."""
    tracking.check_people(options.people)
    if options.pose not in get_args(PoseName):
        raise InputError(f"pose must be one of {', '.join(get_args(PoseName))}, not {options.pose!r}")
    if options.pose != "mediapipe":
        topdown.check_model(options.pose, options.pose_weights)
    elif options.pose_weights:
        raise InputError("mediapipe takes no weights; name their model with --pose hrnet, rtmw or mmpose")


def kept_frames(count: int, sparse: Sparse | None, seed: int, clip: Path) -> Sequence[int]:
    """The frames to look at. They depend on the clip's name, not its folder, so all commands agree."""
    if sparse not in (None, "res"):
        raise InputError(f"sparse must be res or none, not {sparse!r}")
    return timeline.res_frames(count, derive_rng(seed, "res", clip.stem)).tolist() if sparse else range(count)


def detect_in(
    footage: Footage, options: DetectOptions, seed: int, progress: Progress | None = None
) -> list[Keypoints]:
    """`detect`, on footage that is already open."""
    if find_spec("ai_edge_litert") is None:
        raise InputError("finding people in footage needs LiteRT, and so Python 3.14")
    from fourA.pose.tracks import track

    check_detection(options)
    frames, done = kept_frames(len(footage.times), options.sparse, seed, footage.path), count(1)

    def pictures() -> Iterator[tuple[float, Picture]]:
        for frame, picture in footage.read(frames, _LONGEST_SIDE):
            yield footage.times[frame], picture
            if progress:
                progress(next(done), 2 * len(frames))

    people = [k for k in track(pictures, len(frames), footage.size, footage.fps, options) if k.found.any()]
    if not people:
        raise NobodyFound(f"{footage.path}: nobody was found in it")
    found = people[0].times[people[0].found]
    seconds = min(np.ptp(found), len(found) * np.ptp(footage.times) / len(frames))
    if len(found) < len(frames) / 2 and seconds < _SHORTEST_SIGHTING:
        raise NobodyFound(
            f"{footage.path}: nobody was found in it, except in {len(found)} of {len(frames)} frames"
        )
    return people
