"""The `foura` command. Each subcommand reaches its work through the lazy `fourA`, so `--help` is quick."""

from collections.abc import Callable

from fourA.cli import benchmark, fewshot, filming, flow, motion, recognition
from skeletal.command import Outcome, run

_COMMANDS: tuple[Callable[..., Outcome], ...] = (
    *filming.COMMANDS,
    *recognition.COMMANDS,
    *fewshot.COMMANDS,
    *flow.COMMANDS,
    *benchmark.COMMANDS,
    *motion.COMMANDS,
)


def main(words: list[str] | None = None) -> None:
    """The entry point."""
    by_name = {command.__name__.replace("_", "-"): command for command in _COMMANDS}
    run("foura", "Turn a few action videos into a labelled multi-view training set.", by_name, words)
