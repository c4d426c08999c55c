"""A data set's files as clips with fields, read from their names and from its lists."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fourA.benchmarking.filters import Selection, spelt
from fourA.benchmarking.recipe import Annotations, Clips, Recipe
from fourA.clips import Clip, find_clips
from fourA.footage import open_footage
from skeletal.errors import InputError
from skeletal.files import cache_file, read_npz, write_npz
from skeletal.foreign_keypoints import holds_keypoints
from skeletal.keypoint_files import load_people
from skeletal.motion_files import is_motion_file

Fields = dict[str, str]


@dataclass(frozen=True, eq=False)
class Record:
    """One clip, and what is known about it."""

    clip: Clip
    fields: Fields

    def values(self, names: Iterable[str]) -> tuple[str, ...]:
        """Of these fields, for comparing."""
        return tuple(self.fields.get(name, "").casefold() for name in names)


class Catalogue:
    """The clips under `data` that a recipe takes."""

    def __init__(self, recipe: Recipe, data: Path, out: Path | None = None) -> None:
        """`out`, which may lie inside `data`, is not looked into."""
        advice = " ".join(["", *recipe.source.split()])
        if not data.is_dir():
            raise InputError(f"{data}: no such folder.{advice}")
        if out and data.is_relative_to(out):
            raise InputError(f"{out}: holds the data set; choose a new or empty folder")
        self.data, self._recipe, table = data, recipe, recipe.clips
        found = find_clips(data / table.list if table.list else data)
        found = [clip for clip in found if not (out and clip.path.is_relative_to(out))]
        self._motions = {clip.path for clip in found if is_motion_file(clip.path)}
        records = [
            Record(clip, _plain_fields(clip) | own)
            for clip in found
            if clip.path not in self._motions and (own := self._read(table.pattern, clip.path)) is not None
        ]
        if not records:
            wanted = f"whose name fits {table.pattern.pattern}" if table.pattern else "of real footage"
            raise InputError(f"{data}: has no clip {wanted}.{advice}")
        self._names = {name for record in records for name in record.fields}
        for annotations in table.annotations:
            self._annotate(records, annotations)
        for name, meanings in table.fields.items():
            for value, selection in meanings.items():
                for record in self.select(records, selection):
                    record.fields[name] = value
            self._names.add(name)
        records, self.left_out = self._whole(self._kept(records, table), table)
        self.records = [_labelled(record) for record in records]

    def require(self, names: Iterable[str]) -> None:
        """Raise for a name that is no field's."""
        if unknown := sorted(set(names) - self._names):
            known = ", ".join(sorted(self._names))
            raise InputError(f"the recipe asks for the field {unknown[0]!r}, but its clips have only {known}")

    def lacks(self, purpose: str) -> InputError:
        """The error for a side of a split that is empty."""
        return InputError(f"{self.data}: has no clip for {purpose}. {self.left_out}".rstrip(". "))

    def select(self, records: Sequence[Record], selection: Selection) -> list[Record]:
        """Those of the `records` that the selection takes."""
        self.require(selection.names)
        return [record for record in records if selection.takes(record.fields)]

    def motions(self, name: str, records: Sequence[Record]) -> tuple[list[Clip], int]:
        """The motion files that share their fields with one of the `records`, and how many lack one."""
        pattern = self._recipe.motions[name]
        if not (shared := list(pattern.groupindex)):
            raise InputError(f"motions.{name}: needs a named group, such as (?P<label>[^/]+)")
        self.require(shared)
        files = defaultdict(list)
        for path in sorted(self._motions):
            if (own := self._read(pattern, path)) is not None:
                files[tuple(own[field].casefold() for field in shared)].append(path)
        owners = {record.values(shared): record.clip for record in records}
        clips = [Clip(path, clip.label) for key, clip in owners.items() for path in files.get(key, ())]
        if not clips:
            raise InputError(
                f"{self.data}: has no motion file for a training clip that fits {pattern.pattern}"
            )
        return clips, sum(key not in files for key in owners)

    def _read(self, pattern: re.Pattern[str] | None, path: Path) -> Fields | None:
        """Patterns leave out the file's ending, so converted videos and keypoints fit too."""
        found = self._fields(pattern, path.with_name(_stem(path))) if pattern else {}
        return found and self._renamed(found)

    def _fields(self, pattern: re.Pattern[str], path: Path) -> Fields | None:
        """The pattern must fit the end of the path, from a folder's name on."""
        parts = path.relative_to(self.data).parts if path.is_relative_to(self.data) else path.parts
        for first in reversed(range(len(parts))):
            if found := pattern.fullmatch(unicodedata.normalize("NFC", "/".join(parts[first:]))):
                return _groups(found)
        return None

    def _renamed(self, fields: Fields) -> Fields:
        names = self._recipe.clips.names
        return {name: names.get(name, {}).get(value, value) for name, value in fields.items()}

    def _annotate(self, records: list[Record], table: Annotations) -> None:
        shared = [name for name in (*table.files.groupindex, *table.line.groupindex) if name in self._names]
        if not shared:
            raise InputError(f"clips.annotations: {table.line.pattern} shares no field with the clips")
        about = defaultdict(list)
        for record in records:
            about[record.values(shared)].append(record)
        lines = list(self._lines(table))
        if not lines and not table.optional:
            raise InputError(f"{self.data}: has no list that fits {table.files.pattern}; the recipe needs it")
        self._names |= {name for name in table.gives if "{" not in name}
        for line in lines:
            given = {_filled(name, line): _filled(value, line) for name, value in table.gives.items()}
            self._names |= set(given)
            for record in about.get(tuple(line[name].casefold() for name in shared), ()):
                record.fields.update(self._renamed(given))

    def _lines(self, table: Annotations) -> Iterator[Fields]:
        for folder, _, names in sorted(os.walk(self.data, followlinks=True)):
            for path in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
                if (own := self._fields(table.files, path)) is not None:
                    lines = map(str.strip, path.read_text("utf-8-sig", errors="replace").splitlines())
                    found = filter(None, map(table.line.fullmatch, lines))
                    yield from (self._renamed(own | _groups(line)) for line in found)

    def _kept(self, records: list[Record], table: Clips) -> list[Record]:
        records = self.select(records, table.where)
        if table.prefer:
            better = {record.fields["name"]: record for record in self.select(records, table.prefer)}
            records = [record for record in records if better.get(record.fields["name"], record) is record]
        return records

    def _whole(self, records: list[Record], table: Clips) -> tuple[list[Record], str]:
        """The clips that are long enough and in whole takes, and a sentence about the others."""
        before, causes = len(records), []
        if least := table.least_frames:
            lengths = _lengths([record.clip for record in records])
            records = [record for record, frames in zip(records, lengths, strict=True) if frames >= least]
            causes.append(f"unreadable or under {least} frames")
        if takes := table.whole_takes:
            self.require(takes.by)
            counts = Counter(record.values(takes.by) for record in records)
            records = [record for record in records if counts[record.values(takes.by)] >= takes.clips]
            causes.append(f"in a take with fewer than {takes.clips} clips")
        told = f"{before - len(records)} of {before} clips are left out as {', or '.join(causes)}."
        return records, told * (len(records) < before)


def library(folder: Path, classes: Iterable[str]) -> list[Clip]:
    """The motion files in class folders, each under the data set's own spelling of its class."""
    spellings = {label.casefold(): label for label in classes}
    clips = [clip for clip in find_clips(folder.absolute()) if is_motion_file(clip.path)]
    if not clips:
        raise InputError(f"{folder}: has no BVH or SMPL files")
    if unknown := [clip.label for clip in clips if spelt(clip.label).casefold() not in spellings]:
        raise InputError(f"{folder}: has the class {unknown[0]!r}, which the data set lacks")
    return [replace(clip, label=spellings[spelt(clip.label).casefold()]) for clip in clips]


def _plain_fields(clip: Clip) -> Fields:
    fields = {"name": _stem(clip.path), "label": clip.label, "group": clip.group, "view": clip.view}
    return {name: spelt(value) for name, value in fields.items()}


def _stem(path: Path) -> str:
    return path.name if path.is_dir() else path.stem


def _groups(found: re.Match[str]) -> Fields:
    return {name: spelt(value) for name, value in found.groupdict("").items()}


def _filled(text: str, fields: Fields) -> str:
    return re.sub(r"\{(\w+)\}", lambda name: fields.get(name[1], name[0]), text)


def _labelled(record: Record) -> Record:
    fields = record.fields
    return Record(
        replace(record.clip, label=fields["label"], group=fields["group"], view=fields["view"]), fields
    )


def _lengths(clips: list[Clip]) -> list[int]:
    """In frames. Opening a whole data set takes minutes, so they are cached."""
    file = cache_file("lengths", [clip.path for clip in clips], [(clip.start, clip.end) for clip in clips])
    if not file.exists():
        write_npz(file, "lengths", 1, {"frames": np.array([_length(clip) for clip in clips])})
    return read_npz(file, "lengths", 1, ("frames",))["frames"].tolist()


def _length(clip: Clip) -> int:
    try:
        if holds_keypoints(clip.path):
            return len(load_people(clip.path)[0])
        return len(open_footage(clip.path, clip.start, clip.end).times)
    except InputError:
        return 0
