"""The steps of a run, each keyed by all that its result depends on. This imports neither torch nor Numba."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import dsi
import qgcn
from engine_bridge.options import RenderOptions
from engine_bridge.staging.settings import load_settings
from fourA.clips import Clip, video_beside
from fourA.dataset import Entry
from fourA.observation import DETECTOR_VERSION
from fourA.options import RecoverOptions
from fourA.records import Step
from skeletal.files import content_digest, digest, stamp
from skeletal.foreign_keypoints import holds_keypoints
from skeletal.seeds import derive_rng

RECOVERY_VERSION, FILMING_VERSION = 2, 1
"""Raise one when a change between releases makes its stage give something else."""


@dataclass(frozen=True)
class Settings:
    """What a data set is made with."""

    recovery: RecoverOptions
    rendering: RenderOptions
    variants: int
    mirror: bool
    source_backgrounds: bool
    min_quality: float
    seed: int


@dataclass(frozen=True)
class Job:
    """What a worker does for one clip: its `steps`, in order, until one fails."""

    clip: Clip
    entry: Entry
    steps: tuple[Step, ...]
    partner: Entry | None = None
    """Another clip of the class, to blend with."""
    plates: tuple[str, ...] = ()
    """The backgrounds to draw from."""
    lender: Entry | None = None
    """The other clip that one of them is from."""


class Plan:
    """The jobs that make a data set of `clips`. Clips are known by their place in that list."""

    def __init__(self, clips: Sequence[Clip], entries: list[Entry], settings: Settings) -> None:
        self.settings = settings
        self.recoveries = [self._recovery(clip, entry) for clip, entry in zip(clips, entries, strict=True)]
        self._classes: dict[str, list[int]] = {}
        self._ranks = []
        for place, entry in enumerate(entries):
            kin = self._classes.setdefault(entry.label, [])
            self._ranks.append(len(kin))
            kin.append(place)

    @property
    def key(self) -> str:
        """The same for all the shards of one run."""
        steps = [(job.entry.label, job.steps) for job in self.recoveries]
        return digest(steps, self._filming_key, self.settings.min_quality)

    def partners(self, place: int) -> Iterator[int]:
        """The clips to blend this one with, of which the first usable one is taken."""
        kin, rank = self._classes[self.recoveries[place].entry.label], self._ranks[place]
        return (kin[rank - back] for back in range(1, len(kin) if self.settings.variants > 2 else 0))

    def lenders(self, place: int) -> Iterator[int]:
        """The clips to borrow a background from, of which the first usable one is taken."""
        if self.settings.source_backgrounds:
            count, name = len(self.recoveries), self.recoveries[place].entry.name
            first = int(derive_rng(self.settings.seed, name, "background").integers(count))
            yield from ((first + ahead) % count for ahead in range(count))

    def filming(
        self, recovered: dict[int, Entry], place: int, partner: int | None, lender: int | None
    ) -> Job:
        """The job that films a recovered clip."""
        # The views name the sources that they borrow from.
        others = [
            None if n is None else (self.recoveries[n].steps, recovered[n].source) for n in (partner, lender)
        ]
        sources = [self.recoveries[place].steps, *others]
        entry, lenders = recovered[place], [recovered[n] for n in (place, lender) if n is not None]
        return Job(
            self.recoveries[place].clip,
            entry,
            (Step(entry.name, "views", digest(self._filming_key, sources)),),
            None if partner is None else recovered[partner],
            tuple(lender.plate for lender in lenders if lender.plate in lender.files),
            None if lender is None else recovered[lender],
        )

    def _recovery(self, clip: Clip, entry: Entry) -> Job:
        # Stamps leave out the folder, which other machines may know by another name.
        files = sorted(clip.path.glob("[!.]*")) if clip.path.is_dir() else [clip.path]
        if holds_keypoints(clip.path) and (video := video_beside(clip.path)):
            files.append(video)
        stamps = [stamp(path) for path in files]
        key = digest(self._recovery_key, entry.name, stamps, float(clip.start), clip.end and float(clip.end))
        steps = Step(entry.name, "motion", key), Step(entry.name, "plate", key)
        return Job(clip, entry, steps[: 1 + self.settings.source_backgrounds])

    @cached_property
    def _recovery_key(self) -> str:
        options = self.settings.recovery
        lifter, pose = Path(options.lifter or Path(qgcn.__file__).parent), Path(options.pose_weights or "")
        weights = [lifter] if lifter.is_file() else sorted(lifter.glob("*.safetensors"))
        weights += sorted(Path(dsi.__file__).parent.rglob("*.safetensors"))
        return digest(
            (version("foura"), DETECTOR_VERSION, RECOVERY_VERSION),
            replace(options, device="auto", lifter=None, pose_weights=None),
            stamp(pose) if pose.is_file() else options.pose_weights,
            [content_digest(path) for path in weights],
            self.settings.seed if options.sparse else None,
        )

    @cached_property
    def _filming_key(self) -> str:
        settings, scene = self.settings, load_settings(self.settings.rendering)
        described: dict[str, Any] = scene.model_dump()
        for kind in ("pictures", "panoramas"):
            described["place"][kind] = [stamp(path) for path in described["place"][kind]]
        rendering = asdict(settings.rendering) | {"scene": described}
        return digest(FILMING_VERSION, rendering, settings.variants, settings.mirror, settings.seed)
