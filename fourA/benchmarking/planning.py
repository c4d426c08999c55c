"""From a recipe's rows to the networks to train, each keyed by all that its scores depend on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from fourA import recognition
from fourA.benchmarking.catalogue import Catalogue, Record, library
from fourA.benchmarking.options import Overrides
from fourA.benchmarking.recipe import MATCHERS, Part, Recipe, Row
from fourA.benchmarking.settings import Values, for_model, made_of, synthesis_settings
from fourA.benchmarking.splits import Sides, drawn
from fourA.benchmarking.synthesis import Synthesis, borrows
from fourA.clips import Clip
from fourA.observation import DETECTOR_VERSION
from fourA.options import RecoverOptions
from fourA.recognition.examples import Example
from fourA.recognition.options import FUSIONS, TrainOptions
from skeletal.errors import InputError, naming
from skeletal.files import content_digest, digest, stamp

SCORES_VERSION = 2
"""Raise it when a change between releases makes training or testing give something else."""
FUSED = "fused"
"""The model of a row that fuses others."""


@dataclass(frozen=True, eq=False)
class Material:
    """What one row trains on in one split."""

    sides: Sides
    classes: list[str]
    real: list[Example]
    synthetic: Synthesis | None

    @cached_property
    def key(self) -> str:
        """It also covers the test clips."""
        real = [(_facts(example.clip), example.sparse_seed) for example in self.real]
        tested = [_facts(clip) for clip in self.sides.tested]
        return digest(real, self.synthetic and self.synthetic.key, tested, self.classes)


def _facts(clip: Clip) -> tuple[object, ...]:
    return stamp(clip.path), clip.label, clip.start, clip.end


@dataclass(frozen=True, eq=False)
class Job:
    """One network to train, or one matcher to run, and to score a split's test clips with."""

    material: Material
    model: str
    options: TrainOptions
    recovery: RecoverOptions
    seed: int

    @cached_property
    def key(self) -> str:
        """A model's own file holds its default schedule."""
        code = Path(recognition.__file__).with_name("models") / f"{self.options.model.replace('-', '_')}.py"
        options = replace(self.options, device="auto", precision="auto")
        recovery = replace(self.recovery, device="auto") if self.model == "haa4d" else None
        named = (options.weights, options.hourglass, options.pose_weights, recovery and recovery.lifter)
        files = [stamp(Path(name)) for name in named if name]
        versions = (version("foura"), SCORES_VERSION, DETECTOR_VERSION, content_digest(code))
        return f"{self.model}-{self.seed}-{digest(versions, self.material.key, options, recovery, files)}"


@dataclass(frozen=True, eq=False)
class Cell:
    """One row with one model: a weighted fusion of networks, most often of just one."""

    row: str
    model: str
    jobs: list[list[list[Job]]]
    """By seed, split and network."""
    weights: list[float]


class Planner:
    """Makes the cells of a recipe's table."""

    def __init__(
        self, recipe: Recipe, catalogue: Catalogue, splits: list[Sides], overrides: Overrides
    ) -> None:
        self.recipe, self.catalogue, self.splits, self.overrides = recipe, catalogue, splits, overrides
        clips = (clip for sides in splits for clip in (*(r.clip for r in sides.train), *sides.tested))
        self.classes = sorted({clip.label for clip in clips})
        self._materials: dict[str, list[Material]] = {}

    def cells(self, name: str, models: Sequence[str], seeds: Sequence[int]) -> list[Cell]:
        """Of one row. `models` replace the recipe's, but only pick among those that a row names itself."""
        row = self.recipe.rows[name]
        if row.fuse:
            picked = not models or all(part.model in models for part in row.fuse)
            return [self._cell(name, FUSED, row.fuse, seeds)] if picked else []
        own = [model for model in row.models or () if not models or model in models]
        chosen = own if row.models else models or self.recipe.models
        return [self._cell(name, model, [Part(row=name, model=model)], seeds) for model in chosen]

    def _cell(self, name: str, model: str, parts: Sequence[Part], seeds: Sequence[int]) -> Cell:
        networks = []
        for part in parts:
            members = FUSIONS.get(part.model, {part.model: 1.0})
            networks += [(part.row, n, part.weight * w / sum(members.values())) for n, w in members.items()]
        jobs = [
            [
                [self._job(row, split, network, seed) for row, network, _ in networks]
                for split in range(len(self.splits))
            ]
            for seed in seeds
        ]
        return Cell(name, model, jobs, [weight for _, _, weight in networks])

    def _job(self, name: str, split: int, model: str, seed: int) -> Job:
        recipe, row = self.recipe, self.recipe.rows[name]
        if model == "haa4d" and (row.synthetic or row.sparse):
            raise InputError(f"rows.{name}: haa4d takes only real clips, with all their frames")
        network = "head" if model in MATCHERS else model
        values = for_model(recipe.training, network) | for_model(row.training, network)
        values |= looking(recipe, self.overrides) | {"model": network}
        if model in MATCHERS:
            values, seed = values | {"jitter": False, "mirror": False}, recipe.data_seed
        recovery = made_of(RecoverOptions, recipe.augment | values)
        return Job(self.materials(name)[split], model, made_of(TrainOptions, values), recovery, seed)

    def materials(self, name: str) -> list[Material]:
        """What a row trains on in each split."""
        if name not in self._materials:
            self._materials[name] = self._gather(name)
        return self._materials[name]

    def _gather(self, name: str) -> list[Material]:
        row, seed = self.recipe.rows[name], self.recipe.data_seed
        chosen = [drawn(self.catalogue, sides.train, row, seed) for sides in self.splits]
        with naming(f"rows.{name}"):
            syntheses = self._syntheses(row, chosen) if row.synthetic else [None] * len(chosen)
        frames = seed if row.sparse else None
        return [
            Material(sides, self.classes, [Example(r.clip, frames) for r in records if row.real], synthesis)
            for sides, records, synthesis in zip(self.splits, chosen, syntheses, strict=True)
        ]

    def _syntheses(self, row: Row, chosen: list[list[Record]]) -> Sequence[Synthesis | None]:
        given = looking(self.recipe, replace(self.overrides, size=None))
        given |= {"size": given["video_size"]} if "video_size" in given else {}
        # What a row sets itself is what it is about.
        values = self.recipe.augment | given | row.augment | {"sparse": row.sparse}
        settings = synthesis_settings(values, self.recipe.data_seed)
        sources = [self._sources(row, records) for records in chosen]
        # Clips that borrow nothing from each other can be filmed once for all the splits.
        pool = list(dict.fromkeys(clip for clips, _ in sources for clip in clips))
        return [Synthesis(settings, clips, clips if borrows(settings) else pool, n) for clips, n in sources]

    def _sources(self, row: Row, records: list[Record]) -> tuple[list[Clip], int]:
        """What to film, and how many of the `records` have no motion file."""
        if not (records := self.catalogue.select(records, row.synthetic_where)):
            raise InputError("synthetic_where takes no training clip")
        if row.motions:
            return self.catalogue.motions(row.motions, records)
        if self.overrides.motions:
            return library(self.overrides.motions, self.classes), 0
        return [record.clip for record in records], 0


def looking(recipe: Recipe, overrides: Overrides) -> Values:
    """The settings that all rows share."""
    return {"people": recipe.people, "source_fps": recipe.source_fps} | overrides.given
