"""The one error that commands show to users as a single line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(ValueError):
    """A file or an option cannot be used. The message names it and the cause, on one line."""


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Put `path` in front of an `InputError` raised by code that does not know its data's file."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(str(path)):
            raise
        raise InputError(f"{path}: {error}") from error
