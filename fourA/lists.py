"""The lists through which other tools read a data set."""

import json
import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fourA.dataset import (
    CLASS_LIST,
    FORMAT_VERSION,
    MANIFEST,
    METADATA,
    POSE_LIST,
    VIDEO_LIST,
    Dataset,
    Entry,
    write_lines,
)
from fourA.poses import Poses
from skeletal.files import atomic_write


def write_lists(dataset: Dataset, settings: dict[str, Any]) -> list[str]:
    """Write MMAction2's lists, Hugging Face's metadata and last the manifest. Returns those not empty."""
    folder = dataset.folder
    write_lines(folder / VIDEO_LIST, (f"{row['file_name']} {row['label_id']}" for row in _rows(dataset)))
    write_lines(folder / CLASS_LIST, dataset.classes)
    write_lines(folder / METADATA, map(json.dumps, _rows(dataset)))
    _write_poses(dataset)
    manifest = {"version": FORMAT_VERSION, "settings": settings, "classes": dataset.classes}
    with (
        atomic_write(folder / MANIFEST) as partial,
        partial.open("w", encoding="utf-8", newline="\n") as file,
    ):
        json.dump(manifest | {"clips": dataset.entries}, file, indent=1, default=_as_json)
    return [MANIFEST, CLASS_LIST, POSE_LIST, *[VIDEO_LIST, METADATA] * bool(dataset.listed)]


def _as_json(value: Entry | Path) -> object:
    return vars(value) if isinstance(value, Entry) else Path(value).name


def _views(dataset: Dataset) -> Iterator[tuple[Entry, int, dict[str, Any]]]:
    numbers = {label: number for number, label in enumerate(dataset.classes)}
    return ((entry, numbers[entry.label], view) for entry in dataset.listed for view in entry.views)


def _file_name(view: dict[str, Any]) -> str:
    return str(view["video"]).removeprefix("videos/")


def _rows(dataset: Dataset) -> Iterator[dict[str, Any]]:
    for entry, number, view in _views(dataset):
        row = {"file_name": _file_name(view), "label": entry.label, "label_id": number}
        row |= {"source": entry.source, "group": entry.group or entry.source}
        yield row | {key: view[key] for key in ("variant", "view", "azimuth", "elevation")}


@dataclass(frozen=True)
class _Streamed:
    """Pickles as a plain list, without ever being one: a large set's points would fill the memory."""

    items: Iterator[object]

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (), None, self.items


def _write_poses(dataset: Dataset) -> None:
    names = (_file_name(view).removesuffix(".mp4") for _, _, view in _views(dataset))
    annotations = (_annotation(dataset.folder, number, view) for _, number, view in _views(dataset))
    with atomic_write(dataset.folder / POSE_LIST) as partial, partial.open("wb") as file:
        pickler = pickle.Pickler(file, protocol=4)
        pickler.fast = True  # or it would keep all that it has written
        pickler.dump({"split": {"train": _Streamed(names)}, "annotations": _Streamed(annotations)})


def _annotation(folder: Path, label: int, view: dict[str, Any]) -> dict[str, Any]:
    poses = Poses.load(folder / view["poses"])
    return {
        "frame_dir": _file_name(view).removesuffix(".mp4"),
        "label": label,
        "total_frames": len(poses.times),
        "img_shape": poses.image_size[::-1],
        "original_shape": poses.image_size[::-1],
        "keypoint": poses.points,
        "keypoint_score": poses.confidence.astype(np.float16),
    }
