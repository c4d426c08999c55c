"""The folder that `augment` writes: its names, and the lists that other tools read."""

import json
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from fourA.clips import Clip
from skeletal.errors import InputError
from skeletal.files import atomic_write

FORMAT_VERSION = 1
MANIFEST = "dataset.json"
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
    """Each with its `video`, `motion`, `variant`, `view`, camera angles and `files`."""
    files: list[str] = field(default_factory=list)
    """What was written for it, besides the views."""

    @property
    def source_video(self) -> str:
        """The source with its keypoints. Not named .mp4, so that no loader takes it for a sample."""
        return f"sources/{self.name}.m4v"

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

    @property
    def videos(self) -> list[Path]:
        """Every synthetic video."""
        return [self.folder / view["video"] for entry in self.entries for view in entry.views]

    @property
    def failures(self) -> list[Entry]:
        """The clips that gave no videos."""
        return [entry for entry in self.entries if entry.error]


def plan_entries(clips: list[Clip], base: Path) -> list[Entry]:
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
    try:
        stored = json.loads(path.read_bytes())
        if stored["version"] > FORMAT_VERSION:
            raise ValueError(f"it has format version {stored['version']}; upgrade fourA")
        return Dataset(Path(folder), stored["classes"], [Entry(**entry) for entry in stored["clips"]])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: cannot be read as a fourA data set: {error}") from error


def write_lists(dataset: Dataset, settings: dict[str, Any]) -> None:
    """The manifest, MMAction2's lists and Hugging Face's metadata."""
    rows = [
        {
            "file_name": view["video"].removeprefix("videos/"),
            "label": entry.label,
            "label_id": dataset.classes.index(entry.label),
            "source": entry.source,
            "group": entry.group or entry.source,
        }
        | {key: view[key] for key in ("variant", "view", "azimuth", "elevation")}
        for entry in dataset.entries
        for view in entry.views
    ]
    manifest = {"version": FORMAT_VERSION, "settings": settings, "classes": dataset.classes}
    manifest |= {"clips": [asdict(entry) for entry in dataset.entries]}
    # Hugging Face would take a list named train.txt for the whole of the training split.
    write_lines(dataset.folder / "annotations.txt", (f"{row['file_name']} {row['label_id']}" for row in rows))
    write_lines(dataset.folder / "classes.txt", dataset.classes)
    write_lines(dataset.folder / "videos/metadata.jsonl", map(json.dumps, rows))
    write_lines(
        dataset.folder / MANIFEST, [json.dumps(manifest, indent=1, default=lambda path: Path(path).name)]
    )


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """A UTF-8 text file inside the data set."""
    with atomic_write(path) as partial:
        partial.write_text("".join(f"{line}\n" for line in lines), "utf-8", "replace", newline="\n")


def remove_stale(earlier: Dataset, current: Dataset) -> None:
    """Delete what an earlier run wrote and this one did not, so that the folder matches its lists."""
    before, now = (
        {name for entry in dataset.entries for name in entry.written()} for dataset in (earlier, current)
    )
    for path in (current.folder / name for name in before - now):
        if path.resolve().is_relative_to(current.folder.resolve()):
            path.unlink(missing_ok=True)
