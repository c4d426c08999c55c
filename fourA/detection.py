"""From footage to one person's keypoints."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from fourA.footage import Footage, Picture, open_footage
from fourA.options import Sparse
from fourA.pose import PoseName, open_detector
from fourA.pose.detector import track
from skeletal import timeline
from skeletal.errors import InputError
from skeletal.keypoints import Keypoints
from skeletal.parallel import Progress
from skeletal.seeds import derive_rng

_LONGEST_SIDE = 1280
"""Enough pixels for the hands of a person who fills the frame."""
_SHORTEST_SIGHTING = 0.25
"""Seconds. Less than this in all is a detector's mistake, or too little to act in."""


def detect(
    video: Path | str,
    *,
    pose: PoseName = "mediapipe",
    sparse: Sparse | None = None,
    start: float = 0.0,
    end: float | None = None,
    source_fps: float | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Keypoints:
    """The main person's keypoints in a video or a folder of images, from `start` to `end` seconds."""
    return detect_in(open_footage(Path(video), start, end, source_fps), pose, sparse, seed, progress)


def kept_frames(count: int, sparse: Sparse | None, seed: int, clip: Path) -> Sequence[int]:
    """The frames to look at. They depend on the clip's name, not its folder, so all commands agree."""
    if sparse not in (None, "res"):
        raise InputError(f"sparse must be res or none, not {sparse!r}")
    return timeline.res_frames(count, derive_rng(seed, "res", clip.stem)).tolist() if sparse else range(count)


def detect_in(
    footage: Footage, pose: PoseName, sparse: Sparse | None, seed: int, progress: Progress | None = None
) -> Keypoints:
    """`detect`, on footage that is already open."""
    frames = kept_frames(len(footage.times), sparse, seed, footage.path)

    def pictures() -> Iterator[tuple[float, Picture]]:
        for done, (frame, picture) in enumerate(footage.read(frames, _LONGEST_SIDE), start=1):
            yield footage.times[frame], picture
            if progress:
                progress(done, len(frames))

    with closing(open_detector(pose)) as detector:
        keypoints = track(detector, pictures(), footage.size, footage.fps)
    found = keypoints.times[keypoints.found]
    if len(found) == 0:
        raise InputError(f"{footage.path}: nobody was found in it")
    if (
        len(found) < len(frames) / 2
        and min(np.ptp(found), len(found) * np.ptp(footage.times) / len(frames)) < _SHORTEST_SIGHTING
    ):
        raise InputError(
            f"{footage.path}: nobody was found in it, except in {len(found)} of {len(frames)} frames"
        )
    return keypoints
