"""Reading any file of motion, and saving one in the format that its name asks for."""

from pathlib import Path

import numpy as np

from skeletal import retarget, smpl, timeline
from skeletal.bvh import Units, is_our_bvh, write_bvh
from skeletal.errors import InputError
from skeletal.files import is_our_npz, require_writable
from skeletal.motion import Motion
from skeletal.stream import MotionStream

_SIGNATURES = {".bvh": is_our_bvh, ".npz": is_our_npz}
SUFFIXES = tuple(_SIGNATURES)


def is_motion_file(path: Path) -> bool:
    """Whether `path` is BVH, a fourA motion or SMPL poses, rather than keypoints or footage. It is quick."""
    return path.is_file() and (
        path.suffix.lower() == ".bvh"
        or {"foura_format", "rotations"} <= smpl.array_names(path)
        or smpl.looks_like_smpl(path)
    )


def load_motions(path: Path | str, fps: float | None = None) -> list[Motion]:
    """Everyone in a motion file, the main actor first, on the same evenly spaced frames if it is SMPL.

    `fps`, by default 30, is for SMPL files that state no rate.
    """
    path = Path(path)
    if path.suffix.lower() not in smpl.PICKLE_SUFFIXES and not smpl.looks_like_smpl(path):
        return [retarget.load_motion(path)]
    main, *others = smpl.read_smpl(path, fps)
    # Trackers also leave scraps of the main actor at other times, and of passers-by.
    company = [other for other in others if np.isin(main.times, other.times).mean() >= 0.5]
    times = timeline.regular_times(main.times[0], main.times[-1], main.fps)
    return [person.at(times) for person in (main, *company)]


def load_motion(path: Path | str, fps: float | None = None) -> Motion:
    """The main actor of any humanoid BVH file, a fourA NPZ file, or SMPL poses from AMASS, VIBE or HMMR."""
    return load_motions(path, fps)[0]


def check_destination(path: Path) -> None:
    """Raise now, before any long work, if `save_motion` would refuse `path`."""
    if path.suffix.lower() not in _SIGNATURES:
        raise InputError(f"{path}: a motion is saved as .bvh or .npz")
    require_writable(path, _SIGNATURES[path.suffix.lower()])


def save_motion(motion: Motion | MotionStream, path: Path | str, units: Units = "m") -> None:
    """Write BVH in `units`, or NPZ."""
    path = Path(path)
    check_destination(path)
    if path.suffix.lower() == ".npz":
        motion.save(path)
    else:
        write_bvh(motion, path, units)
