"""The Blender process that `process.Worker` starts."""

import os
import pickle
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from engine_bridge.blender.messages import RenderRequest


def _answers(request: RenderRequest, scratch: Path) -> Iterator[Any]:
    try:
        from engine_bridge.blender import rendering

        yield from rendering.render(request, scratch)
        yield None
    except Exception as error:
        yield " ".join(f"{type(error).__name__}: {error}".split())


def serve(requests: BinaryIO, answers: BinaryIO) -> None:
    """Answer until either pipe closes."""
    with tempfile.TemporaryDirectory() as scratch, suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        while True:
            for answer in _answers(pickle.load(requests), Path(scratch)):
                pickle.dump(answer, answers)
                answers.flush()


def main() -> None:
    """Serve over standard input and output."""
    # Blender prints its progress on standard output, which must carry only the answers.
    pipe = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    serve(sys.stdin.buffer, pipe)
    # Blender's own shutdown can hang, and has nothing left to save.
    os._exit(0)
