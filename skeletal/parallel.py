"""The project's one level of parallelism: spawned workers of one thread each."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from typing import TypeVar
from unittest.mock import patch

from skeletal.errors import InputError

Job = TypeVar("Job")
Result = TypeVar("Result")
Progress = Callable[[int, int], None]
"""Called with the work done and the work in all."""

_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}


def allotted_cpus() -> int:
    """The CPUs that this process may use, which a scheduler may have made fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_jobs(
    function: Callable[[Job], Result],
    jobs: Sequence[Job],
    workers: int | None = None,
    progress: Progress | None = None,
) -> Iterator[tuple[Job, Result]]:
    """Each job with its result, as it finishes. A single worker is this process."""
    for done, finished in enumerate(_finished(function, jobs, workers), start=1):
        if progress:
            progress(done, len(jobs))
        yield finished


def _finished(
    function: Callable[[Job], Result], jobs: Sequence[Job], workers: int | None
) -> Iterator[tuple[Job, Result]]:
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}")
    workers = min(workers or allotted_cpus(), len(jobs))
    if workers <= 1:
        yield from ((job, function(job)) for job in jobs)
        return
    pool = ProcessPoolExecutor(workers, mp_context=multiprocessing.get_context("spawn"))
    try:
        # Workers start on submission, and numeric libraries read these variables on import.
        with patch.dict(os.environ, _ONE_THREAD):
            pending = {pool.submit(function, job): job for job in jobs}
        for future in as_completed(list(pending)):
            yield pending.pop(future), future.result()
    finally:
        pool.shutdown(cancel_futures=True)
