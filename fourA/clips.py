"""Finding the labelled clips of a source: class folders, one video, or a list."""

import csv
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fourA.footage import image_files
from skeletal.errors import InputError, naming
from skeletal.files import require_file

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".flv", ".gif"}
VIDEO_SUFFIXES |= {".3gp", ".mts", ".m2ts", ".ts", ".ogv", ".mxf"}
LIST_SUFFIXES = (".csv", ".tsv", ".txt")
_COLUMNS = ("path", "label", "start", "end", "group")
_SYNONYMS = dict.fromkeys(("file", "filename", "file_name", "video"), "path") | {
    "class": "label",
    "action": "label",
}


@dataclass(frozen=True)
class Clip:
    """One labelled stretch of footage."""

    path: Path
    label: str
    start: float = 0.0
    end: float | None = None
    group: str = ""
    """Clips of one group, such as one person, belong in one split."""


def find_clips(source: Path) -> list[Clip]:
    """The clips of `source`. A video that lies in no class folder is labelled by the folder it is in."""
    if source.is_dir():
        clips = [
            Clip(path, _text((path.relative_to(source).parts[:-1] or (source.resolve().name,))[0]))
            for path in _footage_under(source)
        ]
    else:
        require_file(source)
        with naming(source):
            is_list = source.suffix.lower() in LIST_SUFFIXES
            clips = list(_listed(source)) if is_list else [Clip(source, _text(source.resolve().parent.name))]
    if not clips:
        raise InputError(f"{source}: has no videos; it should hold one folder of videos for each class")
    return clips


def _text(name: str) -> str:
    """One spelling for accents, which macOS stores in two parts."""
    return unicodedata.normalize("NFC", " ".join(name.split()))


def _footage_under(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "__MACOSX")) or (path.is_dir() and any(path.glob(".foura-dataset"))):
            continue
        if path.is_dir():
            yield from list(_footage_under(path)) or [path] * (len(image_files(path)) > 1)
        elif path.suffix.lower() in VIDEO_SUFFIXES:
            yield path


def _listed(path: Path) -> Iterator[Clip]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise InputError("is not UTF-8 text; save it as CSV UTF-8") from error
    separator = max("\t;,|", key=lambda mark: sum(mark in line for line in lines))
    columns: list[str] | None = None
    for number, cells in enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True), start=1):
        cells = [cell.strip() for cell in cells]
        if sum(map(bool, cells)) < (1 if columns else 2):
            continue
        names = [_SYNONYMS.get(cell.lower(), cell.lower()) for cell in cells]
        if {"path", "label"} <= set(names):
            if unread := [
                name for name in names if name not in _COLUMNS and name.startswith(("start", "end"))
            ]:
                raise InputError(f"line {number}: name the time columns start and end, not {unread[0]!r}")
            columns = names
            continue
        columns = columns or list(_COLUMNS)
        row = dict.fromkeys(_COLUMNS, "") | dict(zip(columns, cells, strict=False))
        if not row["path"] or not row["label"] or any(cells[len(columns) :]):
            raise InputError(f"line {number}: each row needs path, label and optionally start, end and group")
        start, end = (_seconds(row[name], number) for name in ("start", "end"))
        yield Clip(
            path.parent / row["path"].replace("\\", "/"), _text(row["label"]), start or 0.0, end, row["group"]
        )


def _seconds(text: str, line: int) -> float | None:
    if not re.fullmatch(r"((\d+:){0,2}\d*[.,]?\d+)?", text):
        raise InputError(f"line {line}: {text!r} is not a time; write seconds or h:mm:ss")
    parts = text.replace(",", ".").split(":")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(parts))) if text else None
