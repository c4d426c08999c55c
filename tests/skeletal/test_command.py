import io
import subprocess
import sys

import pytest

from skeletal.command import Outcome, run


def greet(*, name: str) -> Outcome:
    """Greet someone 100%."""
    return Outcome(f"hello {name}", {"name": name})


def test_names_that_the_output_cannot_encode_do_not_end_in_a_traceback(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    run("tool", "", {"say-hello": greet}, ["say_hello", "--name", "Zoë"])
    assert sys.stdout.buffer.getvalue().strip() == rb"hello Zo\xeb"


def test_help_lists_the_commands(capsys):
    with pytest.raises(SystemExit, match="0"):
        run("tool", "", {"greet": greet}, ["--help"])
    assert "Greet someone 100%." in capsys.readouterr().out


def test_help_imports_nothing_heavy():
    line = [sys.executable, "-X", "importtime", "-c", "from fourA.cli import main; main()", "--help"]
    log = subprocess.run(line, capture_output=True, text=True, check=True).stderr
    imported = {row.rpartition("|")[2].strip() for row in log.splitlines()}
    assert "tyro" in imported and not imported & {"numpy", "loky", "rich", "typeguard", "pydantic"}
