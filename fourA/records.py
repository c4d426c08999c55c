"""What is done in a data set's folder, and from what, so that a rerun does only the rest.

A step's record is removed before its first file is written, and written after its last. Until a run ends,
a list of leftovers names every file that may be half of another result.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock

import engine_bridge
from fourA.dataset import LISTS, MANIFEST, RECORDS, Dataset, read_manifest, write_lines
from skeletal.errors import InputError
from skeletal.files import PARTIAL

FORMAT_VERSION = 1
_EARLIER = "earlier-manifest"

Stage = Literal["motion", "plate", "views", "lists"]
Result = dict[str, Any]
"""What a step adds to its clip's `Entry`."""


@dataclass(frozen=True)
class Step:
    """One stage of one clip."""

    name: str
    stage: Stage
    key: str
    """A digest of its input and settings."""


@dataclass(frozen=True)
class Records:
    """The records of the data set in `folder`."""

    folder: Path

    def result(self, step: Step) -> Result | None:
        """What the step gave, if it was done with this key and its files are still there."""
        for ending in ("done", "failed"):
            record = _read(self._path(step, ending))
            if record.get("key") == step.key and all(map(self._exists, record["files"])):
                return dict(record["result"])
        return None

    def lock(self, step: Step) -> FileLock:
        """Shards may need the same step, which only one of them should do."""
        return FileLock(self._path(step, "lock"))

    def begin(self, step: Step, planned: Iterable[str]) -> None:
        """Call this before writing the `planned` files. The lists go too, as they are about to be wrong."""
        self.withdraw_lists()
        done, leftovers = self._path(step, "done"), self._path(step, "leftovers")
        names = {name for name in planned if not self._exists(name)}
        _write(leftovers, {"files": sorted(names.union(_files(done), _files(leftovers)))})
        done.unlink(missing_ok=True)

    def finish(self, step: Step, result: Result, files: Iterable[str]) -> None:
        """Record that the step is done."""
        _write(self._path(step, "done"), {"key": step.key, "files": sorted(files), "result": result})

    def fail(self, step: Step, cause: str) -> None:
        """Record a failure that trying again would not mend. An earlier result stays until `tidy`."""
        _write(self._path(step, "failed"), {"key": step.key, "files": [], "result": {"error": cause}})

    def withdraw_lists(self) -> None:
        """Remove the lists. The manifest is put aside, for `tidy` to know its files."""
        for name in LISTS:
            (self.folder / name).unlink(missing_ok=True)
        (self.folder / RECORDS).mkdir(exist_ok=True)
        with suppress(FileNotFoundError):
            (self.folder / MANIFEST).replace(self.folder / RECORDS / _EARLIER)

    def tidy(self, dataset: Dataset, steps: Iterable[Step]) -> None:
        """Delete what other runs wrote and `dataset` lacks, and all records but those of `steps`."""
        keys = {self._path(step, ending): step.key for step in steps for ending in ("done", "failed")}
        stale, names = [], set()
        for path in (self.folder / RECORDS).rglob("*"):
            if path.is_file() and (path not in keys or _read(path).get("key") != keys[path]):
                stale.append(path)
                names.update(_files(path))
        with suppress(InputError):
            for entry in read_manifest(self.folder / RECORDS / _EARLIER).entries:
                names |= entry.written()
        for entry in dataset.entries:
            names -= entry.written()
        ours = filter(self._may_delete, (self.folder / name for name in names))
        for path in (*ours, *self.folder.rglob(PARTIAL), *stale):
            path.unlink(missing_ok=True)
            with suppress(OSError):
                path.parent.rmdir()

    def _may_delete(self, path: Path) -> bool:
        inside = path.resolve().is_relative_to(self.folder.resolve()) and path.is_file()
        return inside and (path.suffix != ".blend" or engine_bridge.is_our_blend(path))

    def _exists(self, name: str) -> bool:
        """A power cut can leave a finished file empty."""
        try:
            return (self.folder / name).stat().st_size > 0
        except (FileNotFoundError, NotADirectoryError):
            return False

    def _path(self, step: Step, ending: str) -> Path:
        return self.folder / RECORDS / f"{step.name}.{step.stage}.{ending}"


def _read(path: Path) -> dict[str, Any]:
    """A record that is missing, damaged or of another version says nothing."""
    try:
        record = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return record if isinstance(record, dict) and record.get("version") == FORMAT_VERSION else {}


def _files(path: Path) -> list[str]:
    return list(_read(path).get("files", []))


def _write(path: Path, record: dict[str, Any]) -> None:
    write_lines(path, [json.dumps({"version": FORMAT_VERSION} | record)])
