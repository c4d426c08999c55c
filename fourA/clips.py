"""Finding the labelled clips of a source: class folders, one video, or a list."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fourA.footage import image_files
from skeletal.errors import InputError, naming
from skeletal.files import require_file
from skeletal.foreign_keypoints import looks_like_keypoints, openpose_files
from skeletal.motion_files import is_motion_file

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".flv", ".gif"}
VIDEO_SUFFIXES |= {".3gp", ".mts", ".m2ts", ".ts", ".ogv", ".mxf"}
LIST_SUFFIXES = (".csv", ".tsv", ".txt")
_COLUMNS = ("path", "label", "start", "end", "group", "view")
_SYNONYMS = dict.fromkeys(("file", "filename", "file_name", "video"), "path") | {
    "class": "label",
    "action": "label",
    "start time": "start",
    "end time": "end",
    "start_time": "start",
    "end_time": "end",
}


@dataclass(frozen=True)
class Clip:
    """One labelled stretch of footage, keypoints or motion."""

    path: Path
    label: str
    start: float = 0.0
    end: float | None = None
    group: str = ""
    """Clips of one group, such as one person, belong in one split."""
    view: str = ""
    """Where it is seen from, for accuracy by view."""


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
        wanted = (
            "one folder of videos or BVH for each class"
            if source.is_dir()
            else "a row of path,label for each clip"
        )
        raise InputError(f"{source}: has no videos; it should hold {wanted}")
    return clips


def _text(name: str) -> str:
    """One spelling for accents, which macOS stores in two parts."""
    return unicodedata.normalize("NFC", " ".join(name.split()))


def video_beside(keypoints: Path) -> Path | None:
    """The video that a keypoint file, or OpenPose's folder, is named after."""
    folder, stem = keypoints.parent, keypoints.stem.removeprefix("results_")
    if keypoints.is_dir():
        folder, stem = keypoints, openpose_files(keypoints)[0].stem.rsplit("_", 2)[0]
    spellings = (stem + spelt for suffix in sorted(VIDEO_SUFFIXES) for spelt in (suffix, suffix.upper()))
    return next((folder / name for name in spellings if (folder / name).is_file()), None)


def _footage_under(folder: Path) -> list[Path]:
    """Keypoints stand for the video that they are named after. A motion named after either is left out."""
    if openpose_files(folder):
        return [folder]
    found, motions, replaced = [], {}, set()
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "__MACOSX")) or (path.is_dir() and any(path.glob(".foura-dataset"))):
            continue
        if path.is_dir():
            found += _footage_under(path) or [path] * (len(image_files(path)) > 1)
        elif path.suffix.lower() in VIDEO_SUFFIXES:
            found.append(path)
        elif is_motion_file(path):
            motions[path.stem] = path
        elif looks_like_keypoints(path):
            found.append(path)
            replaced.add(video_beside(path))
    stems = {path.stem for path in found if path.parent == folder}
    found += [path for stem, path in motions.items() if stem not in stems]
    return sorted(path for path in found if path not in replaced)


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The cells of each line, less any empty columns on the left."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError("is not UTF-8 text; save it as CSV UTF-8") from error
    separator = max("\t;,|", key=lambda mark: sum(mark in line for line in text.splitlines()))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}") from error
    margin = min(
        (next(n for n, cell in enumerate(cells) if cell) for _, cells in rows if any(cells)), default=0
    )
    return ((number, cells[margin:]) for number, cells in rows)


def _listed(path: Path) -> Iterator[Clip]:
    columns: list[str] | None = None
    for number, cells in _rows(path):
        if sum(map(bool, cells)) < (1 if columns else 2):
            continue
        names = [_SYNONYMS.get(cell.lower(), cell.lower()) for cell in cells]
        if {"path", "label"} <= set(names) or (not columns and len(set(names) & set(_COLUMNS)) > 1):
            if missing := [name for name in ("path", "label") if name not in names]:
                raise InputError(f"line {number}: the header has no column named {missing[0]}")
            if unread := [n for n in names if n not in _COLUMNS and n.startswith(("start", "end"))]:
                raise InputError(f"line {number}: name the time columns start and end, not {unread[0]!r}")
            if twice := [name for name in _COLUMNS if names.count(name) > 1]:
                raise InputError(f"line {number}: two columns give the {twice[0]}")
            columns = names
            continue
        columns = columns or list(_COLUMNS[:-1])
        row = dict.fromkeys(_COLUMNS, "") | dict(zip(columns, cells, strict=False))
        if not row["path"] or not row["label"] or any(cells[len(columns) :]):
            raise InputError(f"line {number}: each row needs path, label and optionally start, end and group")
        start, end = (_seconds(row[name], number) for name in ("start", "end"))
        file = path.parent / row["path"].replace("\\", "/")
        yield Clip(file, _text(row["label"]), start or 0.0, end, row["group"], _text(row["view"]))


def _seconds(text: str, line: int) -> float | None:
    if not re.fullmatch(r"((\d+:){0,2}\d*[.,]?\d+([eE][-+]?\d\d?)?)?", text):
        raise InputError(f"line {line}: {text!r} is not a time; write seconds or h:mm:ss")
    parts = text.replace(",", ".").split(":")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(parts))) if text else None
