"""From the jobs' scores to the figures of the table."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fourA.benchmarking.intervals import Bootstrap, Estimate, estimate
from fourA.benchmarking.planning import FUSED, Cell, Planner
from fourA.benchmarking.recipe import Recipe
from fourA.benchmarking.results import Result, result_file
from fourA.recognition.metrics import Scores, fuse, hits


@dataclass(frozen=True)
class Figure:
    """One row with one model, on one test set."""

    row: str
    model: str
    test: str
    metric: str
    accuracy: Estimate
    seeds: list[float]
    """The accuracy with each."""
    baseline: str | None
    gain: Estimate | None
    unscored: int
    """Test clips that it could not use, and that count as wrong."""


@dataclass(frozen=True)
class RowFacts:
    """What a row trained on, in the mean over its splits."""

    title: str
    group: str
    real: int
    synthetic: int
    failed: int
    """Training clips that gave no synthetic video."""
    published: dict[str, dict[str, float]]
    """By test and model: the paper's figure, in percent."""


def row_facts(recipe: Recipe, cell: Cell, out: Path) -> RowFacts:
    """Of the row that this cell is in."""
    row, jobs = recipe.rows[cell.row], [networks[0] for networks in cell.jobs[0]]
    results = [Result.load(result_file(out, job.key)) for job in jobs]
    counts = [(len(job.material.real), r.synthetic, r.failed) for job, r in zip(jobs, results, strict=True)]
    real, synthetic, failed = (np.ceil(np.mean(counts, axis=0)) * (not row.fuse)).astype(int).tolist()
    return RowFacts(row.title or cell.row, row.group, real, synthetic, failed, row.published)


def figures_of(planner: Planner, cells: Sequence[Cell], test: str, out: Path) -> list[Figure]:
    """Every cell's figures on one test set."""
    recipe, classes = planner.recipe, {label: number for number, label in enumerate(planner.classes)}
    trials = [trial for sides in planner.splits for trial in sides.tests.get(test, ())]
    labels = np.array([classes[trial.clip.label] for trial in trials])
    bootstrap = Bootstrap(trials, len(cells[0].jobs))
    measured, unscored = {}, {}
    for cell in cells:
        scores = [_scores(cell, seed, test, out) for seed in range(len(cell.jobs))]
        unscored[cell] = int(np.isnan(scores[0][:, 0]).sum())
        for metric in recipe.metrics:
            right = np.array([hits(own, labels, 5 if metric == "top5" else 1) for own in scores])
            measured[cell, metric] = bootstrap.accuracies(right, by_class=metric == "mean_class")

    figures = []
    for (cell, metric), (draws, seeds) in measured.items():
        rivals = _baselines(recipe, cells, cell)
        best = max(rivals, key=lambda rival: measured[rival, metric][0][0], default=None)
        gain = estimate(draws - measured[best, metric][0]) if best else None
        baseline = best.row if best else None
        figures += [
            Figure(cell.row, cell.model, test, metric, estimate(draws), seeds, baseline, gain, unscored[cell])
        ]
    return figures


def _baselines(recipe: Recipe, cells: Sequence[Cell], cell: Cell) -> list[Cell]:
    """A network is compared with its like, and a fusion of rows with anything."""
    rows = recipe.rows[cell.row].baseline or ()
    return [c for c in cells if c.row in rows and (c.model == cell.model or FUSED in (c.model, cell.model))]


def _scores(cell: Cell, seed: int, test: str, out: Path) -> Scores:
    parts = []
    for jobs in cell.jobs[seed]:
        if test in (sides := jobs[0].material.sides).tests:
            fused = fuse([Result.load(result_file(out, job.key)).scores for job in jobs], cell.weights)
            parts.append(fused[[sides.tested[trial.clip] for trial in sides.tests[test]]])
    return np.concatenate(parts)
