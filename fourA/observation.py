"""The people in any source: read from its keypoint file, detected, or remembered from the last time."""

from pathlib import Path

import numpy as np

from fourA.clips import video_beside
from fourA.detection import NobodyFound, detect_in, kept_frames
from fourA.footage import Footage, image_files, open_footage
from fourA.options import DetectOptions, RecoverOptions
from skeletal import timeline
from skeletal.files import cache_file, read_npz, write_npz
from skeletal.foreign_keypoints import holds_keypoints
from skeletal.keypoint_files import load_people, parse_size
from skeletal.keypoints import Keypoints
from skeletal.parallel import Progress

DETECTOR_VERSION = 2
"""Raise it when a change makes the detector find something else."""


def observe(
    source: Path,
    options: DetectOptions,
    start: float = 0.0,
    end: float | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    *,
    cache: bool = True,
) -> tuple[Footage | None, list[Keypoints]]:
    """The footage, if there is any, and each person's keypoints, the main actor's first."""
    if holds_keypoints(source):
        return _stored(source, options, start, end, seed)
    footage = open_footage(source, start, end, options.source_fps)
    return footage, (_remembered if cache else detect_in)(footage, options, seed, progress)


def _remembered(
    footage: Footage, options: DetectOptions, seed: int, progress: Progress | None
) -> list[Keypoints]:
    files = sorted(image_files(footage.path)) if footage.path.is_dir() else [footage.path]
    files += [Path(name) for name in [options.pose_weights] if name and Path(name).is_file()]
    times = footage.times[kept_frames(len(footage.times), options.sparse, seed, footage.path)]
    settings = (DETECTOR_VERSION, times.tolist(), options.people, options.pose, options.pose_weights)
    index = cache_file("keypoints", files, *settings)
    if not index.exists():
        try:
            people, cause = detect_in(footage, options, seed, progress), ""
        except NobodyFound as error:
            people, cause = [], str(error).removeprefix(f"{footage.path}: ")
        for number, person in enumerate(people):
            person.save(index.with_suffix(f".{number}.npz"))
        write_npz(index, "detection", 1, {"people": len(people), "cause": cause})
    found = read_npz(index, "detection", 1, ("people", "cause"))
    if not found["people"]:
        raise NobodyFound(f"{footage.path}: {found['cause']}")
    return [Keypoints.load(index.with_suffix(f".{number}.npz")) for number in range(found["people"])]


def _stored(
    path: Path, options: DetectOptions, start: float, end: float | None, seed: int
) -> tuple[Footage | None, list[Keypoints]]:
    """The video beside a keypoint file supplies the rate and size that the file lacks."""
    footage = open_footage(video) if (video := video_beside(path)) else None

    def choose(times: timeline.Times) -> list[int]:
        inside = np.flatnonzero(timeline.within(times, start, end))
        return inside[list(kept_frames(len(inside), options.sparse, seed, path))].tolist()

    fps = options.source_fps or (footage.fps if footage else None)
    given = options.image_size if isinstance(options, RecoverOptions) else None
    size = parse_size(given) or (footage.size if footage else None)
    people = load_people(path, options.people, fps, size, choose)
    return footage if footage and people[0].times[-1] < footage.times[-1] + 1 / footage.fps else None, people
