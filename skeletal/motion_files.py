"""Saving a motion in the format that its file name asks for."""

from pathlib import Path

from skeletal.bvh import Units, is_our_bvh, write_bvh
from skeletal.errors import InputError
from skeletal.files import is_our_npz, require_writable
from skeletal.motion import Motion

_SIGNATURES = {".bvh": is_our_bvh, ".npz": is_our_npz}
SUFFIXES = tuple(_SIGNATURES)


def check_destination(path: Path) -> None:
    """Raise now, before any long work, if `save_motion` would refuse `path`."""
    if path.suffix.lower() not in _SIGNATURES:
        raise InputError(f"{path}: a motion is saved as .bvh or .npz")
    require_writable(path, _SIGNATURES[path.suffix.lower()])


def save_motion(motion: Motion, path: Path | str, units: Units = "m") -> None:
    """Write BVH in `units`, or NPZ."""
    path = Path(path)
    check_destination(path)
    if path.suffix.lower() == ".npz":
        motion.save(path)
    else:
        write_bvh(motion, path, units)
