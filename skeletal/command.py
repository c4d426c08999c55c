"""What the `foura` and `qgcn` commands share: parsing, progress, JSON output and one-line errors."""

import argparse
import json
import logging
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import tyro

from skeletal.errors import InputError

if TYPE_CHECKING:
    from skeletal.parallel import Progress


@dataclass(frozen=True)
class Outcome:
    """What a command reports: a text for people, and the same as data for `--json`."""

    text: str
    data: Mapping[str, Any]


def run(
    program: str, description: str, commands: dict[str, Callable[..., Outcome]], words: list[str] | None
) -> None:
    """Run the command that `words`, or the process's arguments, name."""
    words = sys.argv[1:] if words is None else words
    logging.basicConfig(format=f"{program}: %(message)s")
    given = [word for word in words if word != "--json"]
    name = _named(program, description, commands, given)
    try:
        style = (tyro.conf.OmitArgPrefixes, tyro.conf.FlagCreatePairsOff)
        outcome = tyro.cli(commands[name], prog=f"{program} {name}", args=given[1:], config=style)
    except (InputError, OSError, MemoryError) as error:
        cause = _cause(error)
        if "--json" in words:
            print(json.dumps({"error": cause}))
        sys.exit(f"{program}: {cause}")
    except KeyboardInterrupt:
        sys.exit(130)
    text = json.dumps(outcome.data, default=str) if "--json" in words else outcome.text
    # A log's encoding may lack the letters of a user's names.
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def _named(
    program: str, description: str, commands: dict[str, Callable[..., Outcome]], words: list[str]
) -> str:
    """The command in the first word. tyro's own subcommands would double the time of `--help`."""
    parser = argparse.ArgumentParser(
        program,
        description=description,
        epilog="Each command has its own --help, and with --json prints one JSON object on standard output.",
    )
    choices = parser.add_subparsers(title="commands", dest="name", metavar="COMMAND", required=True)
    for name, command in commands.items():
        choices.add_parser(name, help=(command.__doc__ or "").partition("\n")[0].replace("%", "%%"))
    return parser.parse_args([word.replace("_", "-") for word in words[:1]]).name


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory; try a shorter part of the input, or fewer workers"
    return (
        f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
    )


@contextmanager
def progress_bar(what: str) -> Iterator["Progress"]:
    """A bar on the standard error stream, or where that is a log, a line at each tenth of long work."""
    from rich import console, progress

    terminal = console.Console(stderr=True)
    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    with progress.Progress(
        *columns, console=terminal, transient=True, disable=not terminal.is_terminal
    ) as bar:
        task = bar.add_task(what, total=None)

        def update(done: int, total: int) -> None:
            state = bar.tasks[task]
            if (
                bar.disable
                and (state.elapsed or 0) > 3
                and 10 * done // total > 10 * state.completed // total
            ):
                print(f"{what}: {done} of {total}", file=sys.stderr, flush=True)
            bar.update(task, completed=done, total=total)

        yield update
