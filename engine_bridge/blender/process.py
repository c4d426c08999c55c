"""Talking to Blender in a process of its own, so that its crash costs one clip and nothing more."""

import atexit
import os
import pickle
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress

from engine_bridge.blender import environment
from engine_bridge.blender.messages import RenderRequest, Rgba
from skeletal.errors import InputError


class BlenderError(InputError):
    """Blender failed on one request. The next one starts it again."""


def ended_early(status: int, log: bytes) -> BlenderError:
    """The error for a Blender that gave no answer, with the last line that it printed."""
    last = log.decode(errors="replace").strip().splitlines()[-1:]
    return BlenderError(": ".join([f"Blender ended early, with status {status}", *last]))


class Worker:
    """One Blender. It answers each request with pictures and then None, or with an error's text."""

    def __init__(self, code: str = "from engine_bridge.blender.worker import main; main()") -> None:
        command = environment.command(code)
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
            raise ended_early(status, self._log.read()) from error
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
