"""The project's one level of parallelism: spawned workers of one thread each."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from typing import TypeVar

import loky

from skeletal.errors import InputError

Job = TypeVar("Job")
Result = TypeVar("Result")
Progress = Callable[[int, int], None]
"""Called with the work done and the work in all."""

_ENVIRONMENT = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
# A worker that loads torch after its first job has not sprung a leak.
_ENVIRONMENT["LOKY_MAX_MEMORY_LEAK_SIZE"] = "2e9"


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
    workers = min(workers or loky.cpu_count(), len(jobs))
    if workers <= 1:
        yield from ((job, function(job)) for job in jobs)
        return
    # Unlike multiprocessing, loky does not run the caller's script again in each worker.
    pool = loky.ProcessPoolExecutor(workers, env=_ENVIRONMENT)
    pending = {pool.submit(function, job): job for job in jobs}
    try:
        for future in as_completed(list(pending)):
            yield pending.pop(future), future.result()
    finally:
        for future in pending:
            future.cancel()
        pool.shutdown()
