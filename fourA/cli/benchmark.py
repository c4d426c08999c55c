"""The command that runs a recipe."""

from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from tyro.conf import Positional

import fourA
from fourA.benchmarking.options import Overrides
from skeletal.command import Outcome, progress_bar
from skeletal.errors import InputError

if TYPE_CHECKING:
    from skeletal.parallel import Progress

_NONE = Overrides()


def benchmark(
    recipe: Positional[str],
    *,
    data: Path,
    out: Path,
    rows: tuple[str, ...] = (),
    models: tuple[str, ...] = (),
    tests: tuple[str, ...] = (),
    seeds: tuple[str, ...] = (),
    keep_weights: bool = False,
    workers: int | None = None,
    shard: str | None = None,
    overrides: Overrides = _NONE,
) -> Outcome:
    """Go from a data set as distributed to its table of accuracies. Run it again to resume.

    Args:
        recipe: A TOML file, or a shipped recipe such as jhmdb-views, ntu-4a or h36m-4a.
        data: The data set's folder.
        out: A new or empty folder, or one that benchmark wrote before.
        rows: Rows, groups of rows, or all; by default the group main.
        models: In place of the recipe's.
        tests: Test sets; by default all.
        seeds: Of the trainings, such as 0 1 2; by default the recipe's.
        keep_weights: Keep the networks that this run trains, and not only their scores.
        workers: Processes; by default one for each CPU.
        shard: I/N: do only part I of N, in a job array. A last run without it writes the table.
    """
    if not all(word.isdecimal() for word in _words(seeds)):
        raise InputError(f"seeds must be whole numbers, such as 0 1 2, not {' '.join(seeds)}")
    with ExitStack() as bar:

        def stage(name: str) -> "Progress":
            bar.close()
            return bar.enter_context(progress_bar(name))

        result = fourA.benchmark(
            recipe,
            data,
            out,
            overrides,
            rows=_words(rows),
            models=_words(models),
            tests=_words(tests),
            seeds=[int(word) for word in _words(seeds)],
            keep_weights=keep_weights,
            workers=workers,
            shard=shard,
            stage=stage,
        )
    if result is None:
        return Outcome(
            "When all shards are done, run this again without --shard.", {"folder": out, "shard": shard}
        )
    return Outcome(f"{result.markdown}\n\nWrote table.md, table.json and table.png in {out}.", asdict(result))


def _words(given: tuple[str, ...]) -> list[str]:
    """Lists may also be written with commas."""
    return [word.strip() for text in given for word in text.split(",") if word.strip()]


COMMANDS = (benchmark,)
