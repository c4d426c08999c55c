"""The project's one level of parallelism: spawned workers of one thread each."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from typing import Any, Protocol, TypeVar

import loky
import psutil
from loky.process_executor import TerminatedWorkerError

from skeletal.errors import InputError

Job = TypeVar("Job")
Result = TypeVar("Result")
Progress = Callable[[int, int], None]
"""Called with the work done and the work in all."""

TRIES = 3
"""How often a job is started before it is blamed for the deaths of its workers."""
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
# A worker that loads torch after its first job has not sprung a leak.
_ENVIRONMENT = ONE_THREAD | {"LOKY_MAX_MEMORY_LEAK_SIZE": "2e9"}


class WorkerDied(InputError):
    """Every worker that was given one job died."""

    def __init__(self) -> None:
        super().__init__(f"its worker was killed or crashed {TRIES} times; it may need more memory")


class Workers(Protocol):
    """Somewhere to run jobs."""

    def run(
        self, function: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> Iterator[tuple[Job, Result | WorkerDied]]:
        """Each job with its result, as it finishes. The job of a worker that dies is started again."""

    def close(self) -> None:
        """End the workers."""


def worker_count(workers: int | None) -> int:
    """By default one for each CPU that this process may use."""
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}")
    return workers or int(loky.cpu_count())


class Processes:
    """`Workers` on this machine, no more than `most`, started when needed. A single one is this process."""

    def __init__(self, workers: int | None, most: int) -> None:
        self._count = min(worker_count(workers), most)
        # A pool for each worker, since a death breaks the whole of a pool.
        self._idle: list[loky.ProcessPoolExecutor] = []
        self._busy: dict[Future, tuple[loky.ProcessPoolExecutor, Any, int]] = {}

    def run(
        self, function: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> Iterator[tuple[Job, Result | WorkerDied]]:
        if self._count <= 1:
            yield from ((job, function(job)) for job in jobs)
            return
        waiting = deque((job, 1) for job in jobs)
        while waiting or self._busy:
            while waiting and len(self._busy) < self._count:
                self._start(function, *waiting.popleft())
            future = wait(self._busy, return_when=FIRST_COMPLETED).done.pop()
            pool, job, tries = self._busy.pop(future)
            if not isinstance(future.exception(), TerminatedWorkerError):
                self._idle.append(pool)
                yield job, future.result()
            elif tries < TRIES:
                waiting.appendleft((job, tries + 1))
            else:
                yield job, WorkerDied()

    def _start(self, function: Callable[[Job], Result], job: Job, tries: int) -> None:
        # Unlike multiprocessing, loky does not run the caller's script again in each worker.
        pool = (
            self._idle.pop()
            if self._idle
            else loky.ProcessPoolExecutor(1, initializer=_end_with, initargs=(os.getpid(),), env=_ENVIRONMENT)
        )
        try:
            self._busy[pool.submit(function, job)] = pool, job, tries
        except TerminatedWorkerError:  # it was killed while idle
            self._start(function, job, tries)

    def close(self) -> None:
        pools = self._idle + [pool for pool, _, _ in self._busy.values()]
        self._idle, self._busy = [], {}
        for pool in pools:
            pool.shutdown()


def _end_with(parent: int) -> None:
    """The workers of a killed run would otherwise stay for ever."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def run_jobs[Job, Result](
    function: Callable[[Job], Result],
    jobs: Sequence[Job],
    workers: int | None = None,
    progress: Progress | None = None,
) -> Iterator[tuple[Job, Result]]:
    """Each job with its result, as it finishes. A single worker is this process."""
    processes = Processes(workers, len(jobs))
    try:
        for done, (job, result) in enumerate(processes.run(function, jobs), start=1):
            if isinstance(result, WorkerDied):
                raise InputError(f"a job could not be done: {result}")
            if progress:
                progress(done, len(jobs))
            yield job, result
    finally:
        processes.close()
