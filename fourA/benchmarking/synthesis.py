"""A row's synthetic clips: made from one split's training clips, and from nothing else."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from fourA.augmentation import augment
from fourA.clips import Clip
from fourA.dataset import Dataset, plan_entries
from fourA.planning import Plan, Settings
from fourA.recognition.examples import Example, synthetic_examples
from skeletal.errors import InputError
from skeletal.files import digest
from skeletal.parallel import Progress
from skeletal.shards import Shard


def borrows(settings: Settings) -> bool:
    """Whether a clip's videos may show another clip's motion or background."""
    return settings.source_backgrounds or settings.rendering.preset == "surreact" or settings.variants > 2


@dataclass(frozen=True, eq=False)
class Synthesis:
    """The videos of the `sources`, in a data set of all the clips in `pool`."""

    settings: Settings
    sources: list[Clip]
    pool: list[Clip]
    missing: int
    """Training clips for which the user has no motion file."""

    def __post_init__(self) -> None:
        if self.settings.rendering.engine == "fivem":
            raise InputError("a benchmark cannot wait for the fivem engine; use raster or blender")

    @cached_property
    def key(self) -> str:
        """It changes with the sources' files, the settings, and the weights that recover motion."""
        return Plan(self.sources, plan_entries(self.sources, Path()), self.settings).key

    @cached_property
    def name(self) -> str:
        """Of the data set's folder, in which `augment` redoes whatever else has changed."""
        rendering = self.settings.rendering
        settings = replace(
            self.settings,
            recovery=replace(self.settings.recovery, device="auto"),
            rendering=replace(rendering, scene=rendering.scene and Path(rendering.scene.name)),
        )
        return digest(settings, [(clip.path.name, clip.label, clip.start, clip.end) for clip in self.pool])

    def examples(self, dataset: Dataset) -> tuple[list[Example], int]:
        """Its videos in the pool's `dataset`, and how many training clips gave none."""
        entries = dict(zip(self.pool, dataset.entries, strict=True))
        own = replace(dataset, entries=[entries[clip] for clip in self.sources])
        return synthetic_examples(own), len(self.sources) - len(own.listed) + self.missing


def make_datasets(
    syntheses: Sequence[Synthesis],
    folder: Path,
    workers: int | None,
    shard: Shard | None,
    stage: Callable[[str], Progress | None],
) -> dict[str, Dataset]:
    """Each data set by its name. A shard films its part, waits for the others, then films what is left."""
    wanted = {synthesis.name: synthesis for synthesis in syntheses}

    def make(name: str, part: Shard | None, locks: Sequence[int]) -> Dataset:
        pool, settings = wanted[name].pool, wanted[name].settings
        with ExitStack() as held:
            for index in locks:
                held.enter_context(FileLock(folder / ".locks" / f"{name}.{index}"))
            return augment(
                pool,
                folder / name,
                **vars(settings),
                workers=workers,
                shard=f"{part.index}/{part.count}" if part else None,
                progress=stage(f"Synthetic set {list(wanted).index(name) + 1} of {len(wanted)}"),
            )

    if shard:
        for name in wanted:
            make(name, shard, [shard.index])
    return {name: make(name, None, range(1, shard.count + 1) if shard else ()) for name in wanted}
