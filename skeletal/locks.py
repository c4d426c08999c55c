"""Keeping runs on one folder apart, with locks that the system lifts when their process ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from skeletal.errors import InputError
from skeletal.shards import Shard

_LOCKS = ".locks"


@contextmanager
def hold_folder(folder: Path, shard: Shard | None = None, settings: str = "") -> Iterator[None]:
    """Be the only run in `folder`, but for the other shards that have the same `settings`, a digest."""
    gate = FileLock(folder / _LOCKS / "gate")
    name = f"{settings}-{shard.index}-{shard.count}.lock" if shard else "whole.lock"
    own = FileLock(folder / _LOCKS / name)
    with gate:
        for other in (folder / _LOCKS).glob("*.lock"):
            if not _is_held(other):
                other.unlink(missing_ok=True)
            elif not shard or other.name in (name, "whole.lock"):
                raise InputError(f"{folder}: another run is writing to it; wait for that to end")
            elif not other.name.startswith(f"{settings}-"):
                raise InputError(f"{folder}: a shard with other clips or settings is writing to it")
        own.acquire()
    try:
        yield
    finally:
        own.release()


def _is_held(path: Path) -> bool:
    try:
        with FileLock(path, blocking=False):
            return False
    except Timeout:
        return True
