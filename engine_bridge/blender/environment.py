"""Blender's module exists for one version of Python, so it has an environment of its own inside ours."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

from skeletal.errors import InputError

FOLDER = Path(sys.prefix, "blender")
PYTHON = "3.13"
PACKAGES = (
    "bpy==5.3.1",
    "av==19.2.0",
    "jaxtyping==0.3.11",
    "lazy-loader==0.6",
    "numpy==2.5.5",
    "pillow==13.1.0",
    "platformdirs==4.16.0",
    "pydantic==2.14.4",
)
"""Blender, and what those of our modules import that run beside it."""
_STAMP = "foura.txt"
_INTERPRETER = "Scripts/python.exe" if os.name == "nt" else "bin/python"
# Only these two packages, since the folder that holds them may also hold binaries for our own Python.
_PRELUDE = f"""
import importlib.machinery, importlib.util, sys
for name in ("skeletal", "engine_bridge"):
    spec = importlib.machinery.PathFinder.find_spec(name, [{str(Path(__file__).parents[2])!r}])
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
"""


def command(code: str) -> list[str]:
    """What runs `code` where it can import bpy, skeletal and engine_bridge. Arguments may follow."""
    require_bpy("Blender")
    return [str(FOLDER / _INTERPRETER), "-I", "-c", _PRELUDE + code]


def require_bpy(purpose: str) -> None:
    """Make the environment unless it is ready, or raise."""
    if _is_ready():
        return
    if find_spec("uv") is None:
        raise InputError(f"{purpose} needs the blender extra: pip install 'foura[blender]'")
    try:
        with FileLock(FOLDER.with_suffix(".lock")):
            if not _is_ready():
                _make()
    except (InputError, OSError) as error:
        raise InputError(f"{purpose} needs {PACKAGES[0]} in {FOLDER}: {error}") from error


def _pins() -> str:
    return " ".join([PYTHON, *PACKAGES])


def _is_ready() -> bool:
    stamp = FOLDER / _STAMP
    return (FOLDER / _INTERPRETER).exists() and stamp.exists() and stamp.read_text() == _pins()


def _make() -> None:
    """Build it aside and move it into place, so that a killed run leaves nothing that looks ready."""
    if FOLDER.exists() and not (FOLDER / _STAMP).exists():
        raise InputError("that folder was not written by fourA; move it")
    print(f"Installing Blender into {FOLDER}, once: a download of about 500 MB.", file=sys.stderr)
    scratch = FOLDER.with_name(".foura-blender.partial")
    shutil.rmtree(scratch, ignore_errors=True)
    new = scratch / "new"
    try:
        _uv("venv", "--no-project", "--relocatable", "--python", PYTHON, new)
        _uv("pip", "install", "--compile-bytecode", "--only-binary", ":all:", "--python", new, *PACKAGES)
        (new / _STAMP).write_text(_pins())
        if FOLDER.exists():
            FOLDER.rename(scratch / "old")
        new.rename(FOLDER)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _uv(*words: str | Path) -> None:
    from uv import find_uv_bin

    # A pyenv shim answers only for the version that is selected.
    run = subprocess.run(
        [find_uv_bin(), "--quiet", "--color", "never", *words],
        env=os.environ | {"PYENV_VERSION": PYTHON},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if run.returncode:
        raise InputError(f"uv failed: {' '.join(run.stderr.split()).removeprefix('error: ')}")
