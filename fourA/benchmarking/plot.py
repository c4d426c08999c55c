"""A benchmark's first measure as a picture: a panel for each test set, and a dot for each row and model."""

import textwrap
from itertools import pairwise
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from fourA.benchmarking.tables import METRIC_NAMES, Benchmark
from skeletal.files import atomic_write

_MARKERS = "osD^vPX<>"
_DOT, _GAP = 0.13, 0.2
"""Inches for each dot, and between rows."""


@matplotlib.rc_context({"text.parse_math": False})
def write_plot(result: Benchmark, path: Path) -> None:
    """Write a PNG file."""
    figures = [figure for figure in result.figures if figure.metric == result.figures[0].metric]
    models = list(dict.fromkeys(figure.model for figure in figures))
    places: dict[tuple[str, str], float] = {}
    edges = [0.0]
    for row in result.rows:
        own = dict.fromkeys(figure.model for figure in figures if figure.row == row)
        places |= {(row, model): edges[-1] + _GAP / 2 + _DOT * (n + 0.5) for n, model in enumerate(own)}
        edges.append(edges[-1] + _GAP + _DOT * len(own))

    size = (4.5 + 3.5 * len(result.tests), 1.7 + edges[-1])
    page = Figure(figsize=size, dpi=110, layout="constrained")
    panels = page.subplots(1, len(result.tests), sharex=True, sharey=True, squeeze=False)[0]
    marks = {}
    for axes, test in zip(panels, result.tests, strict=True):
        for top, bottom in zip(edges[::2], edges[1::2], strict=False):
            axes.axhspan(top, bottom, color="0.95", linewidth=0)
        for figure in (figure for figure in figures if figure.test == test):
            value, place, number = (
                figure.accuracy,
                places[figure.row, figure.model],
                models.index(figure.model),
            )
            colour, marker = f"C{number}", _MARKERS[number % len(_MARKERS)]
            axes.plot([100 * value.low, 100 * value.high], [place, place], color=colour, linewidth=1.2)
            (marks[figure.model],) = axes.plot(
                100 * value.mean, place, marker, color=colour, ms=5, clip_on=False
            )
        axes.axvline(100 / len(result.classes), color="0.4", linestyle=":", linewidth=1)
        axes.set(title=f"Tested on {test}", xlim=(0, 100), ylim=(edges[-1], 0))
        axes.set_xlabel(f"{METRIC_NAMES[figures[0].metric]}, % (dotted: chance)")
        axes.grid(axis="x", color="0.85", linewidth=0.5)
        axes.tick_params(axis="y", length=0)
    middles = [(top + bottom) / 2 for top, bottom in pairwise(edges)]
    panels[0].set_yticks(
        middles, [textwrap.shorten(row.title, 56) for row in result.rows.values()], fontsize=9
    )
    page.suptitle(result.heading, color="black" if result.stand_in is None else "firebrick", wrap=True)
    page.legend(
        marks.values(), marks.keys(), loc="outside lower center", ncols=min(len(marks), 6), frameon=False
    )
    with atomic_write(path) as partial:
        page.savefig(partial, format="png")
