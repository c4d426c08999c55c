"""From footage to dense motion: detect, lift, interpolate."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import dsi
import qgcn
from fourA.detection import detect_in, kept_frames
from fourA.footage import Footage, open_footage
from fourA.options import RecoverOptions
from skeletal import timeline
from skeletal.errors import naming
from skeletal.keypoints import Keypoints
from skeletal.motion import Motion
from skeletal.parallel import Progress


@dataclass(frozen=True, eq=False)
class Recovery:
    """A recovered motion, and the steps on the way to it."""

    footage: Footage | None
    """None where the input was keypoints."""
    keypoints: Keypoints
    keys: Motion
    """A pose for each frame that showed the person."""
    motion: Motion
    timed: bool
    """Whether `motion` runs on the footage's clock."""


def recover(
    source: Path | str,
    options: RecoverOptions | None = None,
    *,
    start: float = 0.0,
    end: float | None = None,
    untimed: bool = False,
    bridge: bool = False,
    seed: int = 0,
    progress: Progress | None = None,
) -> Recovery:
    """The main person's motion in a video, a folder of images or a keypoint file.

    With `untimed`, or unnumbered images, the frames are only in order, at unknown times.
    With `bridge`, the unit motions on either side of a cut are joined by a short transition.
    """
    source, options = Path(source), options or RecoverOptions()
    if options.fps is not None:
        timeline.check_fps(options.fps)
    if source.suffix.lower() == ".npz":
        footage, keypoints = None, _stored_keypoints(source, options, start, end, seed)
    else:
        footage = open_footage(source, start, end, options.source_fps)
        keypoints = detect_in(footage, options.pose, options.sparse, seed, progress)
    timed = not untimed and (footage is None or footage.timed)
    fps = options.fps or max(keypoints.fps, timeline.DEFAULT_FPS)

    seen = keypoints if timed else replace(keypoints, times=np.arange(len(keypoints), dtype=float))
    with naming(source):
        keys = qgcn.lift(seen, options.lifter, options.device)
        motion = dsi.interpolate(keys, fps, options.method, timed=timed, bridge=bridge)
    return Recovery(footage, keypoints, keys, motion, timed)


def _stored_keypoints(
    path: Path, options: RecoverOptions, start: float, end: float | None, seed: int
) -> Keypoints:
    keypoints = Keypoints.load(path)
    with naming(path):
        keypoints = keypoints.take(timeline.within(keypoints.times, start, end))
    return keypoints.take(np.array(kept_frames(len(keypoints), options.sparse, seed, path)))
