"""Writing files without losing any, and the versioned NPZ container."""

import hashlib
import os
import shutil
import uuid
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
import platformdirs

from skeletal.damage import refusing_damage
from skeletal.errors import InputError, naming

MAX_NPZ_BYTES = 4 << 30
PARTIAL = f".{'[0-9a-f]' * 32}.partial"
"""The pattern of what `atomic_write` leaves when its process is killed."""


def cache_folder() -> Path:
    """Where work that can be redone is kept: `FOURA_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("FOURA_CACHE") or platformdirs.user_cache_dir("foura"))


def cache_file(kind: str, sources: list[Path], *settings: object) -> Path:
    """The name under which to cache what is made of `sources`; it changes when they or the `settings` do."""
    stamps = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in sources]
    return cache_folder() / kind / f"{digest(settings, stamps)}.npz"


def digest(*values: object) -> str:
    """A short name that changes when the `repr` of any of the values does."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:20]


def content_digest(path: Path) -> str:
    """For files that are small, or whose dates differ from machine to machine."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def stamp(path: Path) -> tuple[str, int, int] | None:
    """What tells one state of a file from the next, without reading it."""
    if not path.exists():
        return None
    state = path.stat()
    return path.name, state.st_size, state.st_mtime_ns


def require_file(path: Path) -> None:
    """Raise unless `path` is a file with something in it."""
    if not path.exists():
        raise InputError(f"{path}: no such file")
    if path.is_dir():
        raise InputError(f"{path}: is a folder, not a file")
    if path.stat().st_size == 0:
        raise InputError(f"{path}: the file is empty")


def require_writable(path: Path, is_ours: Callable[[Path], bool]) -> None:
    """Raise if writing `path` would destroy something that fourA did not write."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder; name a file to write")
    if path.exists() and path.stat().st_size > 0 and not is_ours(path):
        raise InputError(f"{path}: exists and was not written by fourA; move it or choose another name")


@contextmanager
def atomic_write(path: Path, is_ours: Callable[[Path], bool] = lambda _: True) -> Iterator[Path]:
    """Yield a temporary name that becomes `path` only if the block succeeds.

    Pass `is_ours` wherever the user chose the name; it may be left out inside a claimed folder.
    """
    require_writable(path, is_ours)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def claim_folder(folder: Path, kind: str) -> None:
    """Make `folder` an output folder of this `kind`, unless it already holds something else."""
    marker = folder / f".foura-{kind}"
    if folder.is_file():
        raise InputError(f"{folder}: is a file; name a folder to write")
    if not marker.exists() and any(not item.name.startswith(".") for item in folder.glob("*")):
        raise InputError(f"{folder}: holds files that are not a fourA {kind}; choose a new or empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    marker.touch()


def is_our_npz(path: Path) -> bool:
    """Whether `write_npz` made this file."""
    with suppress(InputError), refusing_damage("no archive"), zipfile.ZipFile(path) as archive:
        return "foura_format.npy" in archive.namelist()
    return False


def write_npz(
    path: Path, kind: str, version: int, arrays: dict[str, Any], rows: Iterable[dict[str, np.ndarray]] = ()
) -> None:
    """Store `arrays`, and others that come a few `rows` at a time, with their format's name and version."""
    with atomic_write(path, is_our_npz) as partial:
        with partial.open("wb") as stream:
            np.savez(stream, foura_format=kind, version=version, **arrays)
        _append_rows(partial, rows)


def _append_rows(path: Path, rows: Iterable[dict[str, np.ndarray]]) -> None:
    """An archive takes one array after another, so the rows wait on disk until all have come."""
    with ExitStack() as stack:
        waiting: dict[str, tuple[IO[bytes], np.ndarray]] = {}
        for name, part in (item for parts in rows for item in parts.items()):
            if name not in waiting:
                waiting[name] = stack.enter_context(TemporaryFile(dir=path.parent)), part[0].copy()
            file, row = waiting[name]
            file.write(part.astype(row.dtype).tobytes())
        for name, (file, row) in waiting.items():
            header = {
                "descr": row.dtype.str,
                "fortran_order": False,
                "shape": (file.tell() // row.nbytes, *row.shape),
            }
            with (
                zipfile.ZipFile(path, "a") as archive,
                archive.open(f"{name}.npy", "w", force_zip64=True) as npy,
            ):
                np.lib.format.write_array_header_1_0(npy, header)
                file.seek(0)
                shutil.copyfileobj(file, npy)


def read_npz(path: Path, kind: str, version: int, keys: tuple[str, ...]) -> dict[str, np.ndarray]:
    """The arrays of a `write_npz` file of this `kind`, which must include `keys`."""
    require_file(path)
    if not is_our_npz(path):
        raise InputError(f"{path}: not a fourA {kind} file")
    with naming(path), refusing_damage("cannot be read"):
        with np.load(path, allow_pickle=False) as archive:
            if sum(item.file_size for item in archive.zip.infolist()) > MAX_NPZ_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_NPZ_BYTES >> 30} GiB")
            arrays = dict(archive)
        found_kind, found_version = str(arrays.pop("foura_format")), int(arrays.pop("version"))
    if found_kind != kind:
        raise InputError(f"{path}: holds {found_kind}, not {kind}")
    if found_version > version:
        raise InputError(f"{path}: has format version {found_version}; upgrade fourA to read it")
    if missing := [key for key in keys if key not in arrays]:
        raise InputError(f"{path}: damaged {kind} file, without {', '.join(missing)}")
    return arrays
