"""Choosing clips by their fields."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import PlainValidator

_LONGEST_RANGE = 100_000


def spelt(value: str | int) -> str:
    """One spelling for a field's value: numbers lose their leading zeros, and accents are joined."""
    text = unicodedata.normalize("NFC", " ".join(str(value).split()))
    return text.lstrip("0") or "0" if text.isdecimal() else text


@dataclass(frozen=True)
class Choice:
    """Clips that have one of the `values` in each field, and are not among those `left_out`."""

    values: Mapping[str, frozenset[str]]
    left_out: "Selection"


@dataclass(frozen=True)
class Selection:
    """The clips that any of its choices takes."""

    choices: tuple[Choice, ...] = ()

    def takes(self, fields: Mapping[str, str]) -> bool:
        """Whether it takes the clip with these fields, whatever their letter case."""
        return any(
            all(fields.get(name, "").casefold() in values for name, values in choice.values.items())
            and not choice.left_out.takes(fields)
            for choice in self.choices
        )

    @property
    def names(self) -> set[str]:
        """The fields that it reads."""
        return {name for choice in self.choices for name in (*choice.values, *choice.left_out.names)}


def _selection(tables: Any) -> Selection:
    tables = tables if isinstance(tables, list) else [tables]
    if not all(isinstance(table, dict) for table in tables):
        raise ValueError('must be a table such as { part = "train" }, or a list of them')
    return Selection(tuple(map(_choice, tables)))


def _choice(table: dict[str, Any]) -> Choice:
    values = {name: frozenset(_values(name, value)) for name, value in table.items() if name != "not"}
    return Choice(values, _selection(table.get("not", [])))


def _values(name: str, values: Any) -> Iterable[str]:
    for value in values if isinstance(values, list) else [values]:
        if isinstance(value, bool) or not isinstance(value, str | int):
            raise ValueError(f"{name} must be text, a whole number, or a list of those")
        if ends := re.fullmatch(r"(\d{1,9})\.\.(\d{1,9})", str(value)):
            numbers = range(int(ends[1]), int(ends[2]) + 1)
            if not 0 < len(numbers) <= _LONGEST_RANGE:
                raise ValueError(f"{name} = {value!r} must span from 1 to {_LONGEST_RANGE:,} numbers")
            yield from map(str, numbers)
        else:
            yield spelt(value).casefold()


EVERY = _selection({})
Filter = Annotated[Selection, PlainValidator(_selection)]
