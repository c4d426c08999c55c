"""`report.html`: each source clip beside its views, and why any clip has none."""

from itertools import groupby

import jinja2

from fourA.dataset import Dataset, write_lines

REPORT = "report.html"


def write_report(dataset: Dataset) -> None:
    """Write the report into the data set's folder. It needs no network."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("fourA"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    filmed = sorted((entry for entry in dataset.entries if entry.views), key=lambda entry: entry.label)
    classes = {label: list(entries) for label, entries in groupby(filmed, lambda entry: entry.label)}
    page = templates.get_template(REPORT).render(dataset=dataset, filmed=filmed, classes=classes)
    write_lines(dataset.folder / REPORT, [page])
