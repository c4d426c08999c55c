"""The folder that `augment` writes: its names, and what became of each clip."""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fourA.clips import Clip
from skeletal.errors import InputError
from skeletal.files import atomic_write

FORMAT_VERSION = 2
MANIFEST, RECORDS = "dataset.json", ".records"
# Hugging Face would take a list named train.txt for the whole of the training split.
VIDEO_LIST, CLASS_LIST, POSE_LIST = "annotations.txt", "classes.txt", "poses.pkl"
METADATA = "videos/metadata.jsonl"
LISTS = (VIDEO_LIST, CLASS_LIST, POSE_LIST, METADATA, "report.html")
_MAX_NAME = 80
# Hugging Face takes any of these words in a path for the name of a split, and then drops the other files.
_SPLIT_WORDS = re.compile(
    r"(?<![a-zA-Z])(train(ing)?|val(id(ation)?)?|dev|test(ing)?|eval(uation)?)(?![a-zA-Z])"
)


@dataclass
class Entry:
    """What became of one source clip. Paths are from the data set's folder."""

    source: str
    label: str
    name: str
    """`<class>/<clip>`, as it appears in file names."""
    start: float = 0.0
    end: float | None = None
    group: str = ""
    error: str | None = None
    frames_looked_at: int = 0
    frames_found: int = 0
    people: int = 1
    views: list[dict[str, Any]] = field(default_factory=list)
    """Each with its `video`, `poses`, `motion`, `variant`, `view`, camera angles and `files`, and the other
    sources that it `borrows` a motion or a background from."""
    files: list[str] = field(default_factory=list)
    """What was written for it, besides the views."""
    quality: float | None = None
    """From 0, a plainly wrong recovery, to 1. A motion file has none."""

    @property
    def source_video(self) -> str:
        """The source with its keypoints. Not named .mp4, so that no loader takes it for a sample."""
        return f"sources/{self.name}.m4v"

    @property
    def skeletons(self) -> str:
        """The data of the report's 3D view."""
        return f"sources/{self.name}.js"

    @property
    def plate(self) -> str:
        """The source's background, if that was asked for."""
        return f"sources/{self.name}.png"

    def scores_under(self, quality: float) -> bool:
        """Whether the recovery is worse than this."""
        return self.quality is not None and self.quality < quality

    def motions(self, ending: str = ".npz") -> list[str]:
        """A file for each person; by default their motion as recovered, with its confidence."""
        return [f"motions/{self.name}{f'.{n + 1}' * (n > 0)}{ending}" for n in range(self.people)]

    def written(self) -> set[str]:
        """All its files."""
        return {*self.files, *(name for view in self.views for name in view["files"])}


@dataclass(frozen=True)
class Dataset:
    """A synthetic training set on disk."""

    folder: Path
    classes: list[str]
    """A class's number is its place here."""
    entries: list[Entry]
    """In the order of the source's clips."""
    min_quality: float = 0.0
    seed: int = 0

    @property
    def listed(self) -> list[Entry]:
        """The clips that are in the training lists."""
        return [entry for entry in self.entries if entry.views and not entry.scores_under(self.min_quality)]

    @property
    def doubtful(self) -> list[Entry]:
        """The clips that were not filmed because their recovery scores under `min_quality`."""
        return [entry for entry in self.entries if not entry.error and entry.scores_under(self.min_quality)]

    @property
    def videos(self) -> list[Path]:
        """Every video in the training lists."""
        return [self.folder / view["video"] for entry in self.listed for view in entry.views]

    @property
    def failures(self) -> list[Entry]:
        """The clips that an error left without videos."""
        return [entry for entry in self.entries if entry.error]


def plan_entries(clips: Sequence[Clip], base: Path) -> list[Entry]:
    """An entry for each clip, with a name that is its own on any file system."""
    taken: set[str] = set()

    def unique(folder: str, text: str) -> str:
        plain = re.sub(r"[^\w-]+", "_", unicodedata.normalize("NFC", text)).strip("_-") or "unnamed"
        plain = plain.encode()[:_MAX_NAME].decode(errors="ignore")
        first = name = folder + _SPLIT_WORDS.sub(lambda word: word[0].capitalize(), plain)
        copy = 1
        while name.casefold() in taken:
            copy += 1
            name = f"{first}-{copy}"
        taken.add(name.casefold())
        return name

    folders = {label: unique("", label) for label in sorted({clip.label for clip in clips})}
    return [
        Entry(
            # Only the part below the source is recorded: a data set is often passed on.
            clip.path.relative_to(base).as_posix() if clip.path.is_relative_to(base) else clip.path.name,
            clip.label,
            unique(f"{folders[clip.label]}/", clip.path.stem + (f"_{clip.start:g}s" if clip.start else "")),
            clip.start,
            clip.end,
            clip.group,
        )
        for clip in clips
    ]


def load_dataset(folder: Path | str) -> Dataset:
    """The data set that `augment` wrote to `folder`."""
    path = Path(folder) / MANIFEST
    if not path.exists() and path.with_name(RECORDS).is_dir():
        raise InputError(f"{folder}: is unfinished; run augment again, without --shard, to finish it")
    return read_manifest(path)


def read_manifest(path: Path) -> Dataset:
    """The data set that this manifest describes."""
    try:
        stored = json.loads(path.read_bytes())
        if stored["version"] > FORMAT_VERSION:
            raise ValueError(f"it has format version {stored['version']}; upgrade fourA")
        entries = [Entry(**entry) for entry in stored["clips"]]
        settings = {name: stored.get("settings", {}).get(name, 0) for name in ("min_quality", "seed")}
        return Dataset(path.parent, stored["classes"], entries, **settings)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: cannot be read as a fourA data set: {error}") from error


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """A UTF-8 text file inside the data set."""
    with atomic_write(path) as partial, partial.open("w", -1, "utf-8", "replace", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)
