"""The whole of a benchmark: read the data set, train what is not yet scored, and write the table."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from fourA.benchmarking import tables
from fourA.benchmarking.catalogue import Catalogue
from fourA.benchmarking.figures import figures_of, row_facts
from fourA.benchmarking.options import Overrides
from fourA.benchmarking.planning import Cell, Planner, looking
from fourA.benchmarking.plot import write_plot
from fourA.benchmarking.recipe import MAIN, Recipe, check_model, load_recipe
from fourA.benchmarking.results import result_file
from fourA.benchmarking.settings import made_of
from fourA.benchmarking.splits import divide, names_of_tests
from fourA.benchmarking.tables import Benchmark
from fourA.benchmarking.units import cut_into_units
from fourA.clips import Clip
from fourA.dataset import write_lines
from fourA.options import RecoverOptions
from fourA.recovery import check_recovery
from skeletal.errors import InputError
from skeletal.files import claim_folder, digest
from skeletal.locks import hold_folder
from skeletal.parallel import Progress
from skeletal.shards import parse_shard

STAND_IN = "STAND-IN.txt"
"""A data folder with this file is not the real set. The table quotes it."""


def benchmark(
    recipe: Path | str,
    data: Path | str,
    out: Path | str,
    overrides: Overrides | None = None,
    *,
    rows: Sequence[str] = (),
    models: Sequence[str] = (),
    tests: Sequence[str] = (),
    seeds: Sequence[int] = (),
    keep_weights: bool = False,
    workers: int | None = None,
    shard: str | None = None,
    stage: Callable[[str], Progress | None] = lambda _: None,
) -> Benchmark | None:
    """Run a shipped recipe, or a recipe file, on the data set in `data`, and write its table to `out`.

    `rows` (or their groups), `models`, `tests` and `seeds` pick a part. Scores that `out` has are kept.
    A `shard`, such as "2/8", does its part and returns None; a last run without one writes the table.
    `stage` is called with the name of each long step, and may give a function to report its progress to.
    """
    plan, part, overrides = load_recipe(recipe), parse_shard(shard), overrides or Overrides()
    data, out = Path(data).absolute(), Path(out).absolute()
    names = _rows(
        plan, _picked("row", rows or [MAIN], [*plan.rows, *(r.group for r in plan.rows.values()), "all"])
    )
    tests = _picked("test", tests or names_of_tests(plan), names_of_tests(plan))
    models, seeds = [*dict.fromkeys(map(check_model, models))], [*dict.fromkeys(seeds or range(plan.seeds))]
    if any(not 0 <= seed < 1 << 32 for seed in seeds):
        raise InputError(f"a seed must be from 0 to {(1 << 32) - 1}")
    recovery = made_of(RecoverOptions, plan.augment | looking(plan, overrides))
    check_recovery(recovery)

    def cut(clips: Sequence[Clip], listing: Path) -> list[list[Clip]]:
        return cut_into_units(clips, listing, recovery, workers, stage("Cutting test clips"))

    catalogue = Catalogue(plan, data, out)
    claim_folder(out, "benchmark")
    planner = Planner(plan, catalogue, list(divide(plan, catalogue, tests, cut)), overrides)
    if not (cells := [cell for name in names for cell in planner.cells(name, models, seeds)]):
        raise InputError(f"none of the rows {', '.join(names)} is for {' or '.join(models)}")
    jobs = {job.key: job for cell in cells for splits in cell.jobs for own in splits for job in own}
    with hold_folder(out, part, digest(list(jobs))):
        own = part.of(list(jobs)) if part else list(jobs)
        if waiting := [jobs[key] for key in own if not result_file(out, key).exists()]:
            # Only a run with work to do pays for loading torch.
            from fourA.benchmarking.running import run

            run(waiting, out, keep_weights, workers, part, stage)
        return None if part else _publish(planner, cells, tests, seeds, out)


def _picked(kind: str, names: Iterable[str], known: list[str]) -> list[str]:
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"the recipe has no {kind} {unknown[0]!r}; it has {', '.join(dict.fromkeys(known))}")
    return list(dict.fromkeys(names))


def _rows(recipe: Recipe, picked: list[str]) -> list[str]:
    return [name for name, row in recipe.rows.items() if not {name, row.group, "all"}.isdisjoint(picked)]


def _publish(planner: Planner, cells: list[Cell], tests: list[str], seeds: list[int], out: Path) -> Benchmark:
    recipe, data = planner.recipe, planner.catalogue.data
    result = Benchmark(
        out,
        recipe.title,
        (data / STAND_IN).read_text("utf-8-sig", "replace").strip() if (data / STAND_IN).exists() else None,
        _notes(planner, tests),
        {
            name: value.name if isinstance(value, Path) else str(value)
            for name, value in planner.overrides.given.items()
        },
        seeds,
        planner.classes,
        {test: sum(len(sides.tests.get(test, ())) for sides in planner.splits) for test in tests},
        {cell.row: row_facts(recipe, cell, out) for cell in cells},
        [figure for test in tests for figure in figures_of(planner, cells, test, out)],
    )
    stored = {name: value for name, value in asdict(result).items() if name != "folder"}
    write_lines(out / "table.json", [json.dumps({"version": tables.FORMAT_VERSION} | stored, indent=1)])
    write_lines(out / "table.md", [result.markdown])
    write_plot(result, out / "table.png")
    return result


def _notes(planner: Planner, tests: list[str]) -> list[str]:
    notes = [planner.recipe.note, planner.catalogue.left_out]
    for name, test in {n: t for split in planner.recipe.splits for n, t in split.tests.items()}.items():
        if test.units and name in tests:
            cutter = test.units if (planner.catalogue.data / test.units).exists() else "DSI's segmentation"
            notes.append(f"The test on {name} is cut by {cutter}.")
    return list(filter(None, notes))
