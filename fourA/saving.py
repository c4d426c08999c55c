"""Saving a motion, its variants and its unit motions, in the format that the file's name asks for."""

from collections.abc import Sequence
from pathlib import Path

import dsi
import engine_bridge
from fourA.options import MotionOutput
from skeletal import motion_files
from skeletal.bvh import Units
from skeletal.errors import InputError
from skeletal.motion import Motion
from skeletal.seeds import derive_rng
from skeletal.stream import MotionStream, whole

MAX_VARIANTS = 1000


def check_destination(path: Path) -> None:
    """Raise now, before any long work, if `save_motion` would refuse `path`."""
    if _ending(path) in motion_files.SUFFIXES:
        motion_files.check_destination(path)
    else:
        engine_bridge.check_export(path)


def save_motion(motion: Motion | MotionStream, path: Path | str, units: Units = "m", seed: int = 0) -> None:
    """Write .bvh in `units`, .npz or .ycd.xml; or .glb or .fbx, with a character that `seed` chooses."""
    path = Path(path)
    if _ending(path) in motion_files.SUFFIXES:
        motion_files.save_motion(motion, path, units)
    else:
        engine_bridge.export(whole(motion), path, seed)


def check_variants(variants: int) -> None:
    """Raise unless this many variants can be made."""
    if not 1 <= variants <= MAX_VARIANTS:
        raise InputError(f"variants must be from 1 to {MAX_VARIANTS}, not {variants}")


def _tagged(path: Path, tag: str) -> Path:
    """`path` with `tag` before its ending."""
    cut = len(path.name) - len(_ending(path))
    return path.with_name(path.name[:cut] + tag + path.name[cut:])


def person_files(out: Path, people: int) -> list[Path]:
    """A file for each person: `out` itself for one, or else `<name>_1` and so on."""
    return [_tagged(out, f"_{person}" * (people > 1)) for person in range(1, people + 1)]


def save_recovery(
    visits: Sequence[Sequence[Motion | MotionStream]],
    out: Path | str,
    output: MotionOutput,
    numbered: bool = False,
    seed: int = 0,
) -> list[Path]:
    """Save everyone in `visits`. People are `<name>_1` and so on; later visits add `_visit2` and so on."""
    out, written = Path(out), []
    for visit, motions in enumerate(visits, start=1):
        for motion, file in zip(motions, person_files(out, len(motions) + numbered), strict=False):
            named = _tagged(file, f"_visit{visit}" * (visit > 1))
            written += save_versions(motion, named, seed=seed, **vars(output))
    return written


def save_versions(
    motion: Motion | MotionStream,
    out: Path | str,
    units: Units = "m",
    split: bool = False,
    variants: int = 1,
    mirror: bool = False,
    seed: int = 0,
) -> list[Path]:
    """Save `motion` as `out` and further `variants` as `<name>_m1` and so on.

    With `split`, each unit motion between cuts is a file of its own, `<name>_unit1` and so on.
    """
    check_variants(variants)
    out, written = Path(out), []
    if variants == 1 and not split:
        save_motion(motion, out, units, seed)
        return [out]
    motion = whole(motion)
    for variant in range(variants):
        version = dsi.vary(motion, derive_rng(seed, "variant", variant), mirror=mirror) if variant else motion
        for unit, piece in enumerate(version.split() if split else [version], start=1):
            tag = f"_m{variant}" * (variant > 0) + f"_unit{unit}" * split
            written.append(_tagged(out, tag))
            save_motion(piece, written[-1], units, seed)
    return written


def _ending(path: Path) -> str:
    if path.suffix.lower() in motion_files.SUFFIXES:
        return path.suffix.lower()
    for ending in engine_bridge.EXPORT_SUFFIXES:
        if path.name.lower().endswith(ending):
            return ending
    endings = ", ".join([*motion_files.SUFFIXES, *engine_bridge.EXPORT_SUFFIXES])
    raise InputError(f"{path}: a motion is saved as one of {endings}")
