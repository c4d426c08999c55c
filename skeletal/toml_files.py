"""TOML files that users write: tables with known keys, and their first fault on one line."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from skeletal.errors import InputError
from skeletal.files import require_file

T = TypeVar("T")
Several = Annotated[
    tuple[T, ...], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v]), Field(min_length=1)
]
"""One value, or a list of them."""


def check_keys(table: dict[str, Any], valid: list[str]) -> None:
    """Raise for a key that is not among the `valid` ones."""
    if unknown := [key for key in table if key not in valid]:
        raise ValueError(f"unknown key {unknown[0]!r}; the valid ones are {', '.join(valid)}")


class Table(BaseModel):
    """A table that refuses keys it does not know."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        if isinstance(table, dict):
            check_keys(table, list(cls.model_fields))
        return table


def read_toml(path: Path) -> dict[str, Any]:
    """The file's tables."""
    require_file(path)
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error


def first_problem(error: ValidationError, version: int) -> InputError:
    """The first fault in a file whose format should have this `version`, with the keys that lead to it."""
    problem = error.errors()[0]
    keys = ".".join(key for key in problem["loc"] if isinstance(key, str) and "[" not in key)
    if keys == "version":
        return InputError(f"has format version {problem['input']!r}; this fourA reads version {version}")
    message = problem["msg"].removeprefix("Value error, ")
    return InputError(f"{keys}: {message}" if keys else message)
