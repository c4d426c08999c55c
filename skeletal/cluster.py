"""`Workers` on a Ray cluster, whose nodes all see the same folders."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any
from unittest.mock import patch

from skeletal.errors import InputError
from skeletal.parallel import ONE_THREAD, TRIES, Job, Result, WorkerDied, worker_count

LOCAL = "local"
_AT_ONCE = 2000


@contextmanager
def on_loopback() -> Iterator[None]:
    """Ray nodes that start within this listen on loopback only, and call nothing beyond it."""
    private = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with (
        patch.dict(os.environ, private),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # Even with the dashboard and statistics off, that server asks three clouds' metadata addresses.
        patch("ray._private.node.Node.start_api_server"),
    ):
        yield


class Cluster:
    """The cluster at `address`, or a `local` one. It is reached when there first is work."""

    def __init__(self, address: str, workers: int | None) -> None:
        if find_spec("ray") is None:
            raise InputError("--ray needs the ray extra: pip install 'foura[ray]'")
        self._address, self._cpus, self._at_once = address, worker_count(workers), workers or _AT_ONCE
        self._connection = ExitStack()

    def run(
        self, function: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> Iterator[tuple[Job, Result | WorkerDied]]:
        if not jobs:
            return
        import ray
        from ray import exceptions

        if not ray.is_initialized():
            self._connect()
        remote = ray.remote(num_cpus=1, max_retries=TRIES - 1, runtime_env={"env_vars": ONE_THREAD})
        task: Any = remote(_work_in)
        running: dict[ray.ObjectRef, Job] = {}
        waiting = iter(jobs)
        while True:
            for job in islice(waiting, self._at_once - len(running)):
                running[task.remote(Path.cwd(), function, job)] = job
            if not running:
                return
            (done,), _ = ray.wait(list(running))
            try:
                result = ray.get(done)
            except exceptions.RayTaskError as error:
                raise error.cause from error
            except (exceptions.WorkerCrashedError, exceptions.NodeDiedError, exceptions.OutOfMemoryError):
                result = WorkerDied()
            yield running.pop(done), result

    def _connect(self) -> None:
        import ray

        own: dict[str, Any] = {}
        if self._address == LOCAL:
            self._connection.enter_context(on_loopback())
            own = {"num_cpus": self._cpus, "include_dashboard": False}
        try:
            ray.init(self._address, log_to_driver=False, logging_level=logging.ERROR, **own)
        except (ConnectionError, ValueError) as error:
            raise InputError(f"no Ray cluster at {self._address}: {str(error).splitlines()[0]}") from error
        self._connection.callback(ray.shutdown)

    def close(self) -> None:
        self._connection.close()


def _work_in(folder: Path, function: Callable[[Job], Result], job: Job) -> Result:
    """Paths may be from the folder that the run was started in."""
    with chdir(folder):
        return function(job)
