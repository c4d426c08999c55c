"""Talking to Blender in a process of its own, so that its crash costs one clip and nothing more."""

import atexit
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from engine_bridge.blender.lens import Rgba
from engine_bridge.scene import Scene
from skeletal.errors import InputError


class BlenderError(InputError):
    """Blender failed on one request. The next one starts it again."""


@dataclass(frozen=True)
class RenderRequest:
    """Answered by one RGBA picture a frame."""

    scene: Scene
    samples: int
    blend: Path | None = None


def require_bpy(purpose: str) -> None:
    """Raise unless Blender's module is installed."""
    if find_spec("bpy") is None:
        raise InputError(f"{purpose} needs the blender extra, on Python 3.11: pip install 'foura[blender]'")


class Worker:
    """One Blender. It answers each request with pictures and then None, or with an error's text."""

    def __init__(
        self, command: tuple[str, ...] = (sys.executable, "-P", "-m", "engine_bridge.blender.worker")
    ) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log
        )
        self._parent = os.getpid()
        atexit.register(self.close)

    @property
    def usable(self) -> bool:
        """Whether it still runs, and belongs to this process and not to one that it was forked from."""
        return self._parent == os.getpid() and self.process.poll() is None

    def ask(self, request: RenderRequest) -> Iterator[Rgba]:
        """The answers. Unless they are read to the end, Blender is stopped."""
        assert self.process.stdin and self.process.stdout
        finished = False
        try:
            self._log.seek(0)
            self._log.truncate()
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()
            while (answer := pickle.load(self.process.stdout)) is not None:
                if isinstance(answer, str):
                    raise BlenderError(f"Blender failed: {answer}")
                yield answer
            finished = True
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            status = self.process.wait()
            self._log.seek(0)
            last = self._log.read().decode(errors="replace").strip().splitlines()[-1:]
            raise BlenderError(": ".join([f"Blender ended early, with status {status}", *last])) from error
        finally:
            if not finished:
                self.close()

    def close(self) -> None:
        """End the process. Closed pipes let it tidy up by itself."""
        atexit.unregister(self.close)
        if self._parent != os.getpid():
            return
        for stream in (self.process.stdin, self.process.stdout, self._log):
            with suppress(OSError):
                assert stream
                stream.close()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout=5)
        self.process.kill()
        self.process.wait()


_idle: list[Worker] = []


def ask(request: RenderRequest) -> Iterator[Rgba]:
    """`Worker.ask` on a Blender that an earlier request left, or on a new one."""
    while _idle and not _idle[-1].usable:
        _idle.pop().close()
    worker = _idle.pop() if _idle else Worker()
    yield from worker.ask(request)
    _idle.append(worker)
