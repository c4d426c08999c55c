"""A recipe's `training` and `augment` tables, and the options that they make."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import AfterValidator, Field, TypeAdapter, ValidationInfo

from engine_bridge.options import RenderOptions
from fourA.options import MIN_QUALITY, DetectOptions, RecoverOptions
from fourA.planning import Settings
from fourA.recognition.options import ModelName, TrainOptions
from skeletal.toml_files import check_keys

Values = dict[str, Any]


@dataclass(frozen=True)
class _Making:
    variants: Annotated[int, Field(ge=1)] = 1
    mirror: bool = False
    source_backgrounds: bool = False
    min_quality: float = MIN_QUALITY


def _names(kind: type) -> list[str]:
    return [field.name for field in fields(kind)]


# A recipe is data. It may not name a pose model, whose configuration file is code.
_TRAINING_KEYS = [n for n in _names(TrainOptions) if n not in (*_names(DetectOptions), "model", "processes")]
_AUGMENT_KEYS = [*_names(_Making), *_names(RenderOptions), "method", "fps", "image_size"]


def made_of[Options](kind: type[Options], values: Values) -> Options:
    """The options of this `kind`, from those of the `values` that it has."""
    return kind(**{name: values[name] for name in _names(kind) if name in values})


def synthesis_settings(values: Values, seed: int) -> Settings:
    """What `augment` is to be run with."""
    making = vars(made_of(_Making, values))
    return Settings(made_of(RecoverOptions, values), made_of(RenderOptions, values), **making, seed=seed)


def for_model(table: Values, model: str) -> Values:
    """A `training` table, with this model's own table laid over it."""
    return table | table.get(model, {})


def _typed(kind: type, table: Values) -> Values:
    own = {name: value for name, value in table.items() if name in _names(kind)}
    options: Any = TypeAdapter(kind).validate_python(own)
    return {name: getattr(options, name) for name in own}


def _training(table: Values) -> Values:
    models = {name: own for name, own in table.items() if isinstance(own, dict)}
    check_keys(models, list(get_args(ModelName)))
    check_keys({name: value for name, value in table.items() if name not in models}, _TRAINING_KEYS)
    return _typed(TrainOptions, table) | {name: _training(own) for name, own in models.items()}


def _augment(table: Values, info: ValidationInfo) -> Values:
    """A scene file is looked for beside the recipe, then beside its bases."""
    check_keys(table, _AUGMENT_KEYS)
    table = _typed(_Making, table) | _typed(RenderOptions, table) | _typed(RecoverOptions, table)
    if "scene" in table:
        places: list[Path] = [folder / table["scene"] for folder in info.context or [Path()]]
        table["scene"] = next(filter(Path.is_file, places), places[0])
    return table


TrainingTable = Annotated[Values, AfterValidator(_training)]
AugmentTable = Annotated[Values, AfterValidator(_augment)]
