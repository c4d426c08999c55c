"""The clips on each side of a recipe's splits, and the part of them that a row trains on."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from fourA.benchmarking.catalogue import Catalogue, Record
from fourA.benchmarking.recipe import Recipe, Row, Test
from fourA.clips import Clip
from skeletal.errors import InputError
from skeletal.files import digest

HELD_OUT = "held-out groups"
"""The test set of cross-validation."""

Cutter = Callable[[Sequence[Clip], Path], list[list[Clip]]]
"""Gives each clip's unit actions, by the list at this path if there is one."""


@dataclass(frozen=True)
class Trial:
    """One test clip."""

    clip: Clip
    whole: Clip
    """The clip that it is a unit of, or itself."""
    stratum: tuple[int, str]
    """A test set's accuracy is the mean over its strata: its splits, and the values of its `each`."""


@dataclass(frozen=True, eq=False)
class Sides:
    """One split, or one fold of it."""

    train: list[Record]
    tests: dict[str, list[Trial]]

    @cached_property
    def tested(self) -> dict[Clip, int]:
        """Each test clip's place in a table of scores."""
        clips = dict.fromkeys(trial.clip for trials in self.tests.values() for trial in trials)
        return {clip: place for place, clip in enumerate(clips)}


def names_of_tests(recipe: Recipe) -> list[str]:
    """Of all its test sets."""
    return list(dict.fromkeys(name for split in recipe.splits for name in split.tests or [HELD_OUT]))


def divide(recipe: Recipe, catalogue: Catalogue, tests: Sequence[str], cut: Cutter) -> Iterator[Sides]:
    """The splits and folds that have one of these `tests`."""
    for number, split in enumerate(recipe.splits):
        if set(tests).isdisjoint(split.tests or [HELD_OUT]):
            continue
        if not (train := catalogue.select(catalogue.records, split.train)):
            raise catalogue.lacks(f"split {number + 1} to train on")
        if split.folds:
            for held in _folds(train, split.folds, recipe.data_seed):
                trials = [Trial(record.clip, record.clip, (number, "")) for record in train if record in held]
                yield Sides([record for record in train if record not in held], {HELD_OUT: trials})
        else:
            trials_of = {
                n: _trials(catalogue, n, test, number, train, cut) for n, test in split.tests.items()
            }
            yield Sides(train, trials_of)


def _trials(
    catalogue: Catalogue, name: str, test: Test, number: int, train: list[Record], cut: Cutter
) -> list[Trial]:
    if not (records := catalogue.select(catalogue.records, test.where)):
        raise catalogue.lacks(f"the test {name!r} of split {number + 1}")
    clips = [record.clip for record in records]
    if shared := {record.clip for record in train}.intersection(clips):
        first = min(clip.path for clip in shared)
        raise InputError(f"{first}: split {number + 1} both trains on it and has it in the test {name!r}")
    each = [test.each] if test.each else []
    catalogue.require(each)
    pieces = cut(clips, catalogue.data / test.units) if test.units else [[clip] for clip in clips]
    return [
        Trial(piece, record.clip, (number, "".join(record.values(each))))
        for record, own in zip(records, pieces, strict=True)
        for piece in own
    ]


def _folds(records: list[Record], count: int, seed: int) -> list[set[Record]]:
    """Whole groups, the largest first, each to the fold that has the least of its classes."""
    groups = defaultdict(list)
    for record in records:
        groups[record.clip.group or str(record.clip.path)].append(record)
    if len(groups) < count:
        raise InputError(f"{count} folds need as many groups or recordings, but there are {len(groups)}")
    folds: list[set[Record]] = [set() for _ in range(count)]
    labels: list[Counter[str]] = [Counter() for _ in range(count)]
    for group in sorted(groups.values(), key=lambda group: (-len(group), _lot(group[0], seed))):
        own = [record.clip.label for record in group]
        _, _, fold = min((sum(labels[n][label] for label in own), len(folds[n]), n) for n in range(count))
        folds[fold].update(group)
        labels[fold].update(own)
    return folds


def drawn(catalogue: Catalogue, records: list[Record], row: Row, seed: int) -> list[Record]:
    """The training clips that a row may use. A smaller share is part of a larger one."""
    if row.one_of:
        catalogue.require(row.one_of)
        records = _some(records, row.one_of, seed, lambda _: 1)
    if row.shots or row.share < 1:
        records = _some(records, ["label"], seed, lambda count: row.shots or max(1, round(row.share * count)))
    return records


def _some(
    records: list[Record], by: Sequence[str], seed: int, how_many: Callable[[int], int]
) -> list[Record]:
    kinds = defaultdict(list)
    for record in sorted(records, key=lambda record: _lot(record, seed, *by)):
        kinds[record.values(by)].append(record)
    kept = {record for kind in kinds.values() for record in kind[: how_many(len(kind))]}
    return [record for record in records if record in kept]


def _lot(record: Record, seed: int, *purpose: str) -> str:
    """A random place in line, which does not depend on where the data set lies."""
    return digest(seed, purpose, sorted(record.fields.items()), record.clip.start)
