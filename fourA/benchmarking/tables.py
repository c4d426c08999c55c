"""A finished benchmark, and its Markdown."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from fourA.benchmarking.figures import Figure, RowFacts
from fourA.benchmarking.intervals import Estimate

FORMAT_VERSION = 1
METRIC_NAMES = {"top1": "top-1 accuracy", "top5": "top-5 accuracy", "mean_class": "mean class accuracy"}


@dataclass(frozen=True)
class Benchmark:
    """The table of one run. Accuracies are fractions."""

    folder: Path
    title: str
    stand_in: str | None
    """What the data says about itself, if it only stands in for the real set."""
    notes: list[str]
    overrides: dict[str, str]
    seeds: list[int]
    classes: list[str]
    tests: dict[str, int]
    """The clips of each, over all its splits."""
    rows: dict[str, RowFacts]
    figures: list[Figure]

    @property
    def heading(self) -> str:
        """A stand-in is never shown under the real set's name alone."""
        return self.title if self.stand_in is None else f"STAND-IN, not the real data: {self.title}"

    @property
    def markdown(self) -> str:
        """The whole page."""
        seeds = f"{'Seeds' if len(self.seeds) > 1 else 'Seed'} {', '.join(map(str, self.seeds))}"
        method = (
            f"{len(self.classes)} classes. {seeds}. Figures are percent, with 95% bootstrap intervals over"
            " test clips and seeds. A gain is paired with the same model in the baseline row."
        )
        words = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in self.overrides.items())
        texts = [self.stand_in, *self.notes, method, words and f"Changed from the recipe: {words}"]
        blocks = [f"# {_plain(self.heading)}", *(_plain(text) for text in texts if text)]
        for test in self.tests:
            blocks += self._test(test)
        trained = [
            (r.title, r.real, r.synthetic, r.failed) for r in self.rows.values() if r.real or r.synthetic
        ]
        header = ("Row", "Real clips", "Synthetic videos", "Clips that gave no video")
        return "\n\n".join(
            [*blocks, *["## Training sets, for one split", _grid(header, trained)] * bool(trained)]
        )

    def _test(self, test: str) -> Iterator[str]:
        figures = [figure for figure in self.figures if figure.test == test]
        kind = "clips" if self.stand_in is None else "stand-in clips"
        yield f"## Tested on {_plain(test)} ({self.tests[test]} {kind})"
        groups = dict.fromkeys(row.group for row in self.rows.values())
        for group in groups:
            own = [figure for figure in figures if self.rows[figure.row].group == group]
            for number, metric in enumerate(dict.fromkeys(figure.metric for figure in own)):
                shown = [figure for figure in own if figure.metric == metric]
                corner = f"{group}: " * (len(groups) > 1) + METRIC_NAMES[metric]
                published = "Published, on the real set" * (number == 0)
                yield self._table(corner, shown, lambda f: _cell(f.accuracy, ""), published, self._published)
                if number == 0 and (gains := [figure for figure in shown if figure.gain]):
                    yield self._table("gain", gains, lambda f: _cell(f.gain, "+"), "Over", self._over)
        if unscored := {figure.model: figure.unscored for figure in figures if figure.unscored}:
            counts = ", ".join(f"{count} for {model}" for model, count in unscored.items())
            yield f"Test clips that could not be used, and count as wrong: {counts}."

    def _table(
        self,
        corner: str,
        figures: list[Figure],
        cell: Callable[[Figure], str],
        last: str,
        remark: Callable[[list[Figure]], str],
    ) -> str:
        """Rows by models, and a `last` column if any row has a `remark` for it."""
        shown, lines = {figure.model for figure in figures}, []
        models = [model for model in dict.fromkeys(figure.model for figure in self.figures) if model in shown]
        for row in dict.fromkeys(figure.row for figure in figures):
            own = {figure.model: figure for figure in figures if figure.row == row}
            cells = [cell(own[model]) if model in own else "" for model in models]
            lines.append([self.rows[row].title, *cells, remark(list(own.values()))])
        width = 1 + len(models) + bool(last and any(line[-1] for line in lines))
        return _grid(
            [corner[0].upper() + corner[1:], *models, last][:width], [line[:width] for line in lines]
        )

    def _published(self, figures: list[Figure]) -> str:
        known = self.rows[figures[0].row].published.get(figures[0].test, {})
        return ", ".join(f"{model} {value:.1f}" for model, value in known.items())

    def _over(self, figures: list[Figure]) -> str:
        titles = list(
            dict.fromkeys(self.rows[figure.baseline].title for figure in figures if figure.baseline)
        )
        return titles[0] if len(titles) == 1 else f"the better of: {'; '.join(titles)}"


def _cell(value: Estimate | None, sign: str) -> str:
    if value is None:
        return ""
    return f"{100 * value.mean:{sign}.1f} ({round(100 * value.low)} to {round(100 * value.high)})"


def _grid(header: Sequence[object], lines: Sequence[Sequence[object]]) -> str:
    cells = [[_plain(str(cell)) for cell in line] for line in (header, *lines)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in cells)


def _plain(text: str) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"([\\`*_\[\]<>|&#~])", r"\\\1", " ".join(text.split()))
