"""`python -m dsi`: train the learned method, and measure all of them."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, get_args

from dsi.options import DEFAULT_SETTINGS, Method, Recipe, Settings
from skeletal.command import Outcome, run

Part = Literal["res", "uniform", "gaps", "cuts", "trusted"]

_DEFAULT_RECIPE = Recipe()


def train(mocap: Path, out: Path, recipe: Recipe = _DEFAULT_RECIPE) -> Outcome:
    """Train the network of the learned method. Run it again to resume.

    Args:
        mocap: A folder of BVH files, or of tar archives of them.
        out: The folder for the checkpoint, the logs and weights.safetensors.
    """
    from dsi.learned import training

    weights = training.train(mocap, out, recipe)
    return Outcome(f"Wrote {weights}", {"weights": weights})


def evaluate(
    mocap: Path,
    split: Literal["val", "test"] = "val",
    parts: tuple[Part, ...] = get_args(Part),
    methods: tuple[Method, ...] = get_args(Method),
    seed: int = 0,
    settings: Settings = DEFAULT_SETTINGS,
) -> Outcome:
    """Measure the methods on motion capture.

    Args:
        mocap: A folder of BVH files, or of tar archives of them.
        parts: A tenth of the frames kept (res, uniform), single gaps, spliced clips, all frames trusted.
        seed: Decides the frames kept and the clips spliced.
    """
    from dsi.evaluation import scores
    from skeletal.corpus import load_corpus

    motions = load_corpus(mocap, split)
    measure = {
        "res": lambda: scores.sparse(motions, "res", methods, settings, seed),
        "uniform": lambda: scores.sparse(motions, "uniform", methods, settings, seed),
        "gaps": lambda: scores.in_between(motions, methods, settings),
        "cuts": lambda: scores.cuts(motions, settings, seed),
        "trusted": lambda: scores.trusted(motions, methods, settings),
    }
    tables: dict[str, scores.Table] = {}
    for part in parts:
        print(f"measuring {part}", file=sys.stderr, flush=True)
        tables[part] = measure[part]()
    return Outcome("\n\n".join(_markdown(part, table) for part, table in tables.items()), tables)


def _markdown(title: str, table: Mapping[str, Mapping[str, float]]) -> str:
    columns = list(next(iter(table.values()), {}))
    rows = [[title, *columns], ["---"] * (len(columns) + 1)]
    rows += [
        [name, *(f"{value:.3f}" if value < 10 else f"{value:.1f}" for value in row.values())]
        for name, row in table.items()
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def main(words: list[str] | None = None) -> None:
    """Run the command that `words`, or the process's arguments, name."""
    run("python -m dsi", "Dynamic Skeletal Interpolation.", {"train": train, "evaluate": evaluate}, words)


if __name__ == "__main__":
    main()
