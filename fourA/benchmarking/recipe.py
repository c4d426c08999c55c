"""The recipe file: how a data set's files are named, how it is split, and the rows of its table."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, Field, PlainValidator, ValidationError, model_validator

from fourA.benchmarking.filters import EVERY, Filter
from fourA.benchmarking.settings import AugmentTable, TrainingTable
from fourA.options import Sparse
from fourA.recognition.options import ModelName
from skeletal.errors import InputError, naming
from skeletal.toml_files import Several, Table, first_problem, read_toml

FORMAT_VERSION = 1
MATCHERS = ("nearest", "haa4d")
"""Models that need no training."""
MAIN = "main"
"""The group of rows that runs by default."""
_LAID_OVER = ("clips", "training", "augment")

Metric = Literal["top1", "top5", "mean_class"]


def check_model(name: str) -> str:
    """The `name`, if it is a model's."""
    if name not in (names := (*get_args(ModelName), *MATCHERS)):
        raise InputError(f"there is no model {name!r}; there are {', '.join(names)}")
    return name


def _compiled(text: Any) -> re.Pattern[str]:
    try:
        return re.compile(text, re.IGNORECASE)
    except (re.error, TypeError, RecursionError, OverflowError) as error:
        raise ValueError(f"is not a regular expression: {error}") from error


Model = Annotated[str, AfterValidator(check_model)]
Pattern = Annotated[re.Pattern[str], PlainValidator(_compiled)]
Count = Annotated[int, Field(ge=1)]


class Annotations(Table):
    """Text files that say more about the clips. A line is about those that share its fields."""

    files: Pattern
    line: Pattern
    gives: dict[str, str]
    optional: bool = False


class Takes(Table):
    """Recordings that belong together."""

    by: Several[str]
    clips: Count


class Clips(Table):
    """Which files are clips, and their fields."""

    list: Path | None = None
    pattern: Pattern | None = None
    names: dict[str, dict[str, str]] = Field(default={})
    annotations: tuple[Annotations, ...] = ()
    fields: dict[str, dict[str, Filter]] = Field(default={})
    where: Filter = EVERY
    prefer: Filter | None = None
    least_frames: Annotated[int, Field(ge=0)] = 0
    whole_takes: Takes | None = None


class Test(Table):
    """One test set."""

    where: Filter = EVERY
    each: str | None = None
    units: Path | None = None


class Split(Table):
    """Clips to train on, and either test sets or a number of folds."""

    train: Filter = EVERY
    tests: dict[str, Test] = Field(default={})
    folds: Annotated[int, Field(ge=2)] | None = None

    @model_validator(mode="after")
    def _tested_one_way(self) -> Self:
        if bool(self.tests) == bool(self.folds):
            raise ValueError("give either tests or folds")
        return self


class Part(Table):
    """One model of one row, in a fusion."""

    row: str
    model: Model
    weight: Annotated[float, Field(gt=0)] = 1.0


class Row(Table):
    """One training set, or a fusion of other rows."""

    title: str = ""
    group: str = MAIN
    real: bool = False
    synthetic: bool = False
    fuse: tuple[Part, ...] = ()
    sparse: Sparse | None = None
    one_of: Several[str] | None = None
    share: Annotated[float, Field(gt=0, le=1)] = 1.0
    shots: Count | None = None
    synthetic_where: Filter = EVERY
    motions: str | None = None
    augment: AugmentTable = Field(default={})
    training: TrainingTable = Field(default={})
    models: Several[Model] | None = None
    baseline: Several[str] | None = None
    published: dict[str, dict[str, float]] = Field(default={})

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.fuse) == (self.real or self.synthetic):
            raise ValueError("set real = true, synthetic = true or both; or else fuse")
        if (self.motions or self.augment) and not self.synthetic:
            raise ValueError("motions and augment need synthetic = true")
        return self


class Recipe(Table):
    """A whole recipe file. docs/recipes.md explains each key."""

    version: Literal[1] = 1
    title: str
    source: str = ""
    note: str = ""
    metrics: Several[Metric] = ("top1", "top5", "mean_class")
    models: Several[Model] = ("fusion",)
    seeds: Annotated[int, Field(ge=1, le=1000)] = 3
    data_seed: int = 0
    people: Count = 1
    source_fps: Annotated[float, Field(gt=0)] | None = None
    clips: Clips = Clips()
    motions: dict[str, Pattern] = Field(default={})
    splits: Several[Split]
    augment: AugmentTable = Field(default={})
    training: TrainingTable = Field(default={})
    rows: Annotated[dict[str, Row], Field(min_length=1)]

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        for name, row in self.rows.items():
            for other in (*(row.baseline or ()), *(part.row for part in row.fuse)):
                if other not in self.rows:
                    raise ValueError(
                        f"rows.{name}: there is no row {other!r}; there are {', '.join(self.rows)}"
                    )
            if any(self.rows[part.row].fuse for part in row.fuse):
                raise ValueError(f"rows.{name}: fuses a row that is itself a fusion")
            if row.motions and row.motions not in self.motions:
                raise ValueError(f"rows.{name}: the table motions has no {row.motions!r}")
        return self


def shipped_recipes() -> dict[str, Path]:
    """By name. A wheel has them inside this package, and a checkout in `datasets/`."""
    inside = Path(__file__).with_name("recipes")
    folder = inside if inside.is_dir() else Path(__file__).parents[2] / "datasets"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def load_recipe(recipe: Path | str) -> Recipe:
    """A shipped recipe by its name, or a TOML file."""
    path = _find(str(recipe), Path())
    tables, chain = read_toml(path), [path]
    with naming(path):
        while (base := tables.pop("base", None)) is not None:
            if (found := _find(str(base), chain[-1].parent)).resolve() in map(Path.resolve, chain):
                raise InputError("its bases go round in a circle")
            chain.append(found)
            tables = _laid_over(read_toml(found), tables)
        try:
            return Recipe.model_validate({"title": path.stem} | tables, context=[p.parent for p in chain])
        except ValidationError as error:
            raise first_problem(error, FORMAT_VERSION) from error


def _find(name: str, folder: Path) -> Path:
    shipped = shipped_recipes()
    if name in shipped:
        return shipped[name]
    if not (folder / name).is_file():
        raise InputError(f"{name}: is no file, and none of the recipes {', '.join(shipped)}")
    return folder / name


def _laid_over(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    both = (
        name for name in _LAID_OVER if isinstance(base.get(name), dict) and isinstance(own.get(name), dict)
    )
    return base | own | {name: base[name] | own[name] for name in both}
