"""A PyTorch data set that films every sample afresh, with no disk."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from jaxtyping import UInt8
from torch import Tensor

import engine_bridge
from engine_bridge import RenderOptions
from fourA.clips import find_clips
from fourA.dataset import MANIFEST, load_dataset
from skeletal import timeline
from skeletal.errors import InputError
from skeletal.motion import Motion
from skeletal.motion_files import is_motion_file, load_motions
from skeletal.seeds import derive_rng

_KEPT_MOTIONS = 1024


class LiveClips(torch.utils.data.Dataset[tuple[Tensor, int]]):
    """Item `n` is motion `n` on a new person, in a new place, from a new side, with its class's number.

    Like torchvision's transforms it draws on torch's random numbers, so every epoch and worker differs,
    and `torch.manual_seed` repeats a run. Each rank differs even under one seed.
    """

    def __init__(
        self,
        source: Path | str,
        frames: int = 16,
        seconds: float = 2.0,
        rendering: RenderOptions | None = None,
    ) -> None:
        """`source` is a folder that `augment` wrote, or class folders or a list of motion files.

        A clip is `frames` pictures over a random `seconds` of its motion, or over all of a shorter one.
        """
        self.rendering = rendering or RenderOptions(size="112x112", in_place=True)
        if self.rendering.engine != "raster":
            raise InputError("live clips are filmed by the raster engine")
        if frames < 2 or not seconds > 0:
            raise InputError(f"a clip needs 2 frames or more and some seconds, not {frames} and {seconds:g}")
        engine_bridge.check_options(self.rendering)
        self.frames, self.seconds, self._rank = frames, seconds, _rank(0)
        self._motions, labels = _labelled_motions(Path(source))
        self.classes = sorted(set(labels))
        self.labels = [self.classes.index(label) for label in labels]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[UInt8[Tensor, "3 frames height width"], int]:
        rng = derive_rng(int(torch.randint(1 << 62, ())), _rank(self._rank), index)
        files, start, end = self._motions[index]
        people = read_people(files)
        first, last = people[0].times[timeline.within(people[0].times - people[0].times[0], start, end)][
            [0, -1]
        ]
        span = min(self.seconds, last - first)
        times = first + rng.random() * (last - first - span) + np.linspace(0, max(span, 0.1), self.frames)
        scene = fresh_scene([motion.at(times) for motion in people], self.rendering, rng)
        if len(scene) != self.frames:  # the scene file sets a frame rate
            scene = scene.at(np.linspace(0, len(scene) - 1, self.frames))
        return torch.from_numpy(np.stack(list(engine_bridge.frames(scene)))).movedim(-1, 0), self.labels[
            index
        ]

    def __getstate__(self) -> dict[str, Any]:
        # A spawned loader worker is in no process group.
        return vars(self) | {"_rank": _rank(self._rank)}


def _rank(otherwise: int) -> int:
    joined = torch.distributed.is_available() and torch.distributed.is_initialized()
    return torch.distributed.get_rank() if joined else int(os.environ.get("RANK", otherwise))


def _labelled_motions(source: Path) -> tuple[list[tuple[tuple[Path, ...], float, float | None]], list[str]]:
    """Each clip's files, with the range of them that it covers, and each clip's label."""
    if (source / MANIFEST).is_file():
        entries = load_dataset(source).listed
        motions = [tuple(source / name for name in entry.motions()) for entry in entries]
        return [(files, 0.0, None) for files in motions], [entry.label for entry in entries]
    clips = find_clips(source)
    if other := next((clip.path for clip in clips if not is_motion_file(clip.path)), None):
        raise InputError(f"{other}: is not a motion; run foura augment on footage first, and name its folder")
    return [((clip.path,), clip.start, clip.end) for clip in clips], [clip.label for clip in clips]


@lru_cache(maxsize=_KEPT_MOTIONS)
def read_people(files: tuple[Path, ...]) -> list[Motion]:
    """Everyone in these motion files."""
    return [motion for path in files for motion in load_motions(path)]


def fresh_scene(
    people: Sequence[Motion], rendering: RenderOptions, rng: np.random.Generator
) -> engine_bridge.Scene:
    """A scene like any one of those that `augment` would film."""
    seed, view = int(rng.integers(1 << 62)), int(rng.integers(rendering.views))
    return engine_bridge.sample_scene(people, replace(rendering, synchronised=False), seed, (), view)
