"""Calling one function in a Blender that ends with it."""

import pickle
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from engine_bridge.blender.environment import command
from engine_bridge.blender.process import ended_early

# Blender's own shutdown can hang, and has nothing left to save.
_CALL = """
import os, pathlib, pickle, runpy, sys
script, function, answer = sys.argv[1:]
result = runpy.run_path(script)[function](*pickle.load(sys.stdin.buffer))
pathlib.Path(answer).write_bytes(pickle.dumps(result))
os._exit(0)
"""


def call(script: Path, function: str, *arguments: object) -> Any:
    """What the `function` in the file `script` returns. That file may import bpy."""
    with tempfile.TemporaryDirectory() as scratch:
        answer = Path(scratch, "answer")
        blender = subprocess.run(
            [*command(_CALL), script, function, answer],
            input=pickle.dumps(arguments),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            check=False,
        )
        if blender.returncode or not answer.exists():
            raise ended_early(blender.returncode, blender.stderr)
        return pickle.loads(answer.read_bytes())
