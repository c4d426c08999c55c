"""Work on motion files: converting, rebuilding, filming and saving them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

import dsi
import engine_bridge
from skeletal import timeline
from skeletal.bvh import Units
from skeletal.errors import InputError, naming
from skeletal.motion import Motion
from skeletal.motion_files import check_destination, save_motion
from skeletal.parallel import Progress
from skeletal.retarget import load_motion
from skeletal.seeds import derive_rng

MAX_VARIANTS = 1000


def convert(source: Path | str, out: Path | str, units: Units = "m") -> Motion:
    """Put any humanoid BVH on the 54 joints, upright and life-size, and save it as `out` asks."""
    check_destination(Path(out))
    motion = load_motion(source)
    save_motion(motion, out, units)
    return motion


def interpolate(
    source: Path | str | Motion,
    frames: Sequence[int] | None = None,
    method: dsi.Method = dsi.DEFAULT_METHOD,
    fps: float | None = None,
    untimed: bool = False,
    bridge: bool = False,
) -> Motion:
    """Rebuild a motion from the `frames` to trust, counted from 0; by default from all.

    With `untimed` the poses are only in order, at unknown times. With `bridge`, a transition joins each cut.
    """
    motion = source if isinstance(source, Motion) else load_motion(source)
    with naming("the motion" if isinstance(source, Motion) else source):
        fps = max(motion.fps, timeline.DEFAULT_FPS) if fps is None else fps
        return dsi.interpolate(trusted(motion, frames), fps, method, timed=not untimed, bridge=bridge)


def trusted(motion: Motion, frames: Sequence[int] | None) -> Motion:
    """The key poses that `frames` names."""
    if frames is None:
        return motion
    if outside := [frame for frame in frames if not 0 <= frame < len(motion)]:
        raise InputError(f"has frames 0 to {len(motion) - 1}, so there is no frame {outside[0]}")
    return motion.take(np.unique(np.array(frames, int)))


def render(
    sources: Path | str | Sequence[Path | str],
    out: Path | str,
    options: engine_bridge.RenderOptions | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress | None = None,
) -> "list[engine_bridge.View]":
    """Film a motion file into the folder `out`. Several files are several people, filmed together."""
    paths = [sources] if isinstance(sources, Path | str) else sources
    return engine_bridge.render([load_motion(path) for path in paths], out, options, seed, workers, progress)


def check_variants(variants: int) -> None:
    """Raise unless this many variants can be made."""
    if not 1 <= variants <= MAX_VARIANTS:
        raise InputError(f"variants must be from 1 to {MAX_VARIANTS}, not {variants}")


def save_versions(
    motion: Motion,
    out: Path,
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
    written = []
    for variant in range(variants):
        version = dsi.vary(motion, derive_rng(seed, "variant", variant), mirror=mirror) if variant else motion
        for unit, piece in enumerate(version.split() if split else [version], start=1):
            written.append(out.with_stem(out.stem + f"_m{variant}" * (variant > 0) + f"_unit{unit}" * split))
            save_motion(piece, written[-1], units)
    return written
