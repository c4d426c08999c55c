"""Work on motion files: converting, rebuilding and filming them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

import dsi
import engine_bridge
from fourA.saving import check_destination, save_motion
from skeletal import timeline
from skeletal.bvh import Units
from skeletal.errors import InputError, naming
from skeletal.motion import Motion
from skeletal.motion_files import load_motion, load_motions
from skeletal.parallel import Progress


def convert(source: Path | str, out: Path | str, units: Units = "m", seed: int = 0) -> Motion:
    """Put any humanoid BVH on the 54 joints, upright and life-size, and save it as `out` asks."""
    check_destination(Path(out))
    motion = load_motion(source)
    save_motion(motion, out, units, seed)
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
    motion, keys = _with_keys(source, frames)
    fps = max(motion.fps, timeline.DEFAULT_FPS) if fps is None else fps
    return dsi.interpolate(keys, fps, method, timed=not untimed, bridge=bridge)


def plot_angles(
    source: Path | str | Motion,
    out: Path | str,
    frames: Sequence[int] | None = None,
    joint: str | None = None,
) -> None:
    """Plot a joint's angle over time, as `source` has it and as each method rebuilds it from `frames`."""
    motion, keys = _with_keys(source, frames)
    dsi.plot_angles(keys, out, original=motion, joint=joint)


def _with_keys(source: Path | str | Motion, frames: Sequence[int] | None) -> tuple[Motion, Motion]:
    motion = source if isinstance(source, Motion) else load_motion(source)
    if frames is None:
        return motion, motion
    with naming("the motion" if isinstance(source, Motion) else source):
        if outside := [frame for frame in frames if not 0 <= frame < len(motion)]:
            raise InputError(f"has frames 0 to {len(motion) - 1}, so there is no frame {outside[0]}")
        return motion, motion.take(np.unique(np.array(frames, int)))


def collect(
    folder: Path | str, captures: Path | str, progress: Progress | None = None, workers: int | None = None
) -> "engine_bridge.Collection":
    """Make the videos of a `folder` that was written with the fivem engine, from the game's `captures`."""
    return engine_bridge.collect(folder, captures, progress, workers)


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
    people = [motion for path in paths for motion in load_motions(path)]
    return engine_bridge.render(people, out, options, seed, workers, progress)
