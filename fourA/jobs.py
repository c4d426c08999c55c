"""Doing a clip's job: what is recorded is not done again, and a failure costs only that clip."""

import errno
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from fourA.dataset import Entry
from fourA.planning import Job, Settings
from fourA.records import Records, Result, Step
from skeletal.errors import InputError

_DISK_FAULTS = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG)]


def recall(records: Records, job: Job) -> Entry | None:
    """What became of the job, unless some of it is still to do."""
    entry = job.entry
    for step in job.steps:
        if (result := records.result(step)) is None:
            return None
        if (entry := _with(entry, result)).error:
            break
    return entry


def perform(records: Records, settings: Settings, job: Job) -> Entry:
    """Do the rest of the job. Only a fault of the disk is raised."""
    for step in job.steps:
        with records.lock(step):
            result = records.result(step)
            if result is None:
                result = _attempt(records, settings, job, step)
        job = replace(job, entry=_with(job.entry, result))
        if job.entry.error:
            break
    return job.entry


def _with(entry: Entry, result: Result) -> Entry:
    return replace(entry, **result | {"files": entry.files + result.get("files", [])})


def _attempt(records: Records, settings: Settings, job: Job, step: Step) -> Result:
    # Only a run with work to do pays for loading Numba.
    from fourA.stages import STAGES

    try:
        result = STAGES[step.stage](job, settings, records.folder, partial(records.begin, step))
    except Exception as error:  # whatever it is, one clip must not end a night's run
        causes = list(_causes(error))
        # By their words, which are all that comes back from Blender's process.
        if faults := [fault for fault in _DISK_FAULTS for cause in causes if fault in str(cause)]:
            raise InputError(f"{records.folder}: {faults[0]}; mend that and run again to go on") from error
        text = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        line = " ".join(text.removeprefix(f"{job.clip.path}: ").split())
        # Any other failure may be the machine's, so the next run tries again.
        if text.startswith(f"{job.clip.path}: ") and not any(map(_is_the_machines, causes)):
            records.fail(step, line)
        return {"error": line}
    records.finish(step, result, _with(replace(job.entry, files=[]), result).written())
    return result


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__context__


def _is_the_machines(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno is not None)
