"""From footage to dense motion: detect, lift, interpolate."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

import dsi
import qgcn
from fourA.clips import Clip
from fourA.detection import check_detection
from fourA.footage import Footage
from fourA.observation import observe
from fourA.options import RecoverOptions
from skeletal import timeline
from skeletal.errors import InputError, naming
from skeletal.keypoint_files import parse_size
from skeletal.keypoints import Keypoints
from skeletal.motion import Motion, concatenate
from skeletal.motion_files import load_motions
from skeletal.parallel import Progress
from skeletal.stream import MotionStream, whole


@dataclass(frozen=True, eq=False)
class Recovery:
    """Recovered motions, and what they were recovered from."""

    footage: Footage | None
    """None where the input was keypoints alone."""
    people: list[Keypoints]
    """The main actor's first."""
    streams: list[list[MotionStream]]
    """`visits`, before their frames are made."""
    timed: bool
    """Whether the motions run on the footage's clock."""

    @cached_property
    def visits(self) -> list[list[Motion]]:
        """For each stretch in which someone is in view, the motions of those in it, in one space and time."""
        return [[*map(whole, motions)] for motions in self.streams]

    @property
    def keypoints(self) -> Keypoints:
        """The main actor's."""
        return self.people[0]

    @property
    def motion(self) -> Motion:
        """The main actor's visits in a row, with a cut between them."""
        return concatenate([motions[0] for motions in self.visits])


def check_recovery(options: RecoverOptions) -> None:
    """Raise now, before any long work, for options that cannot be used."""
    check_detection(options)
    parse_size(options.image_size)
    for rate in (options.fps, options.source_fps):
        if rate is not None:
            timeline.check_fps(rate)
    if options.lifter and not options.lifter.exists():
        raise InputError(f"{options.lifter}: no such file")
    if options.device == "cuda":
        from qgcn.weights import resolve_device

        resolve_device(options.device)


def recover(
    source: Path | str,
    options: RecoverOptions | None = None,
    *,
    start: float = 0.0,
    end: float | None = None,
    untimed: bool = False,
    bridge: bool = False,
    seed: int = 0,
    cache: bool = False,
    progress: Progress | None = None,
) -> Recovery:
    """The main people's motion in a video, a folder of images, or any tool's keypoints.

    With `untimed`, or unnumbered images, the frames are only in order, at unknown times.
    With `bridge`, a single person's visits and unit motions are joined by short transitions.
    With `cache`, what the detector finds is kept in the user's cache, for the next time.
    """
    source, options = Path(source), options or RecoverOptions()
    check_recovery(options)
    footage, people = observe(source, options, start, end, seed, progress, cache=cache)
    timed = not untimed and (footage is None or footage.timed)
    fps = options.fps or max(people[0].fps, timeline.DEFAULT_FPS)
    alone = len(people) == 1

    with naming(source):
        if not (timed or alone):
            raise InputError("has no timestamps, without which several people cannot be kept in step")
        seen = people if timed else [replace(people[0], times=np.arange(len(people[0]), dtype=float))]
        visits = qgcn.lift_visits(seen, options.lifter, options.device)
        if alone and (bridge or not timed):
            visits = [[concatenate([keys for (keys,) in visits])]]
        streams = [
            [dsi.stream(keys, fps, options.method, timed=timed, bridge=bridge and alone) for keys in visit]
            for visit in visits
        ]
    return Recovery(footage, people, [_in_step(motions, fps) for motions in streams], timed)


def read_motions(clip: Clip, options: RecoverOptions) -> list[Motion]:
    """The main people in a clip of a motion file, which needs no recovery."""
    with naming(clip.path):
        people = load_motions(clip.path, options.source_fps)[: options.people]
        fps = options.fps or max(people[0].fps, timeline.DEFAULT_FPS)
        people = [motion.resampled(fps) for motion in people]
        inside = np.flatnonzero(timeline.within(people[0].times, clip.start, clip.end))
        return [motion.take(inside) for motion in people]


def _in_step(motions: list[MotionStream], fps: float) -> list[MotionStream]:
    """On the same frames, since a BVH file has no start time. Whoever is not in view holds still."""
    if len(motions) == 1:
        return motions
    times = timeline.regular_times(min(m.times[0] for m in motions), max(m.times[-1] for m in motions), fps)
    return [motion.at(times) for motion in motions]
