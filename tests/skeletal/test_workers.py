import os
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from skeletal.cluster import Cluster
from skeletal.errors import InputError
from skeletal.locks import hold_folder
from skeletal.parallel import TRIES, Processes, WorkerDied, run_jobs


@pytest.fixture
def fragile(tmp_path):
    """Job n ends its process the first n times. It is local, so that workers need not import this file."""

    def work(deaths):
        if deaths < 0:
            raise InputError("refused")
        with (tmp_path / str(deaths)).open("a") as tally:
            tally.write("x")
        if len((tmp_path / str(deaths)).read_text()) <= deaths:
            os._exit(9)
        return 10 * deaths

    return work


def test_a_dead_worker_costs_only_a_job_that_keeps_killing_it(fragile, tmp_path):
    with closing(Processes(2, 3)) as workers:
        results = dict(workers.run(fragile, [0, 1, 99]))
    assert isinstance(results.pop(99), WorkerDied) and results == {0: 0, 1: 10}
    assert [len((tmp_path / name).read_text()) for name in ("0", "1", "99")] == [1, 2, TRIES]


def test_ray_starts_a_job_again_and_passes_errors_on(fragile):
    pytest.importorskip("ray")
    with closing(Cluster("local", 1)) as workers:
        assert dict(workers.run(fragile, [0, 1])) == {0: 0, 1: 10}
        with pytest.raises(InputError, match=r"^refused$"):
            list(workers.run(fragile, [-1]))
        started = [" ".join(child.cmdline()) for child in psutil.Process().children()]
    # That server would ask for cloud metadata.
    assert any("raylet" in line for line in started) and not any("dashboard.py" in line for line in started)


def test_run_jobs_raises_for_a_job_that_cannot_be_done(fragile):
    with pytest.raises(InputError, match="crashed 3 times"):
        list(run_jobs(fragile, [0, 99], 2))


def test_a_killed_run_leaves_no_worker_and_no_lock(tmp_path):
    code = """import os, pathlib, sys, time
from skeletal.locks import hold_folder
from skeletal.parallel import run_jobs
with hold_folder(pathlib.Path(sys.argv[1])):
    list(run_jobs(lambda n: (os.write(1, b"%d\\n" % os.getpid()), time.sleep(n)), [90, 90], 2))"""
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], stdout=subprocess.PIPE) as run:
        workers = [int(run.stdout.readline()) for _ in range(2)]
        with pytest.raises(InputError, match="another run"), hold_folder(tmp_path):
            pass
        run.kill()
        # The pipe ends when the last process that has it does.
        assert run.communicate(timeout=30)[0] == b"" and len(set(workers)) == 2
    with hold_folder(tmp_path):
        pass
