"""Other tools' keypoints, recognised by content: mmpose, OpenPose, AlphaPose and plain arrays."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from skeletal import landmarks, timeline
from skeletal.damage import refusing_damage
from skeletal.errors import InputError, naming
from skeletal.files import MAX_NPZ_BYTES, require_file

SUFFIXES = (".json", ".npy", ".npz")
MAX_JSON_BYTES = 1 << 30
MAX_CROWD = 500
MAX_PIXELS = 100_000
"""A point further than this from the picture's corner is a stand-in for a missing one."""

Person = Float[np.ndarray, "133 3"]
"""x, y and confidence, in COCO-WholeBody order."""
Frames = dict[int, list[Person]]

_SIGNATURE = re.compile(
    rb'"(keypoint_scores|keypoint_id2name|instances|image_id)"|keypoints\.npy|k\0\0\0e\0\0\0y\0\0\0p'
    rb"|'shape': \((\d+, ){2,3}[23]\)"
)
"""JSON's keys, an archive's names, fourA's own label (in UTF-32), or an array's header."""
_HALPE = [*range(17), 20, 22, 24, 21, 23, 25]
_LAYOUTS = {
    17: [*range(17)],
    18: [0, 15, 14, 17, 16, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10],
    23: [*range(23)],
    25: [0, 16, 15, 18, 17, 5, 2, 6, 3, 7, 4, 12, 9, 13, 10, 14, 11, *range(19, 25)],
    26: _HALPE,
    133: [*range(133)],
    136: [*_HALPE, *range(26, 136)],
}
"""By their number of points, each layout's index for COCO-WholeBody's first points."""
_OPENPOSE_PARTS = {"face": landmarks.FACE} | dict(
    zip(("hand_left", "hand_right"), landmarks.HAND_POINTS, strict=True)
)


def holds_keypoints(path: Path) -> bool:
    """Whether `path` is a file or a folder of keypoints, rather than footage."""
    return bool(openpose_files(path)) if path.is_dir() else path.suffix.lower() in SUFFIXES


def looks_like_keypoints(path: Path) -> bool:
    """By a glance at the content, which tells keypoints from the other files that lie among clips."""
    if path.suffix.lower() not in SUFFIXES:
        return False
    with path.open("rb") as stream:
        return _SIGNATURE.search(stream.read(1 << 16)) is not None


def openpose_files(folder: Path) -> list[Path]:
    """OpenPose writes one for each frame."""
    return sorted(
        path for path in folder.iterdir() if re.fullmatch(r"[^.].*_keypoints\.json", path.name, re.I)
    )


def read_frames(path: Path) -> Frames:
    """The people in each numbered frame, in the order that the file lists them."""
    with naming(path), np.errstate(over="ignore", invalid="ignore"):
        if path.is_dir():
            frames = _openpose_folder(path)
        elif path.suffix.lower() == ".json":
            frames = _json_frames(path)
        else:
            frames = _array_frames(path)
        if not frames:
            raise InputError("holds no frames")
        _check_counts(min(frames), max(frames), max(map(len, frames.values())))
    return frames


def _check_counts(first: int, last: int, people: int) -> None:
    if last - first >= timeline.MAX_FRAMES:
        raise InputError(f"its frame numbers span more than the limit of {timeline.MAX_FRAMES:,}")
    if max(-first, last) >= 10**12:
        raise InputError("its frame numbers are too large to be counts of frames")
    if people > MAX_CROWD:
        raise InputError(f"has {people:,} people in a frame, past the limit of {MAX_CROWD}")


def _whole_body(points: np.ndarray) -> Float[np.ndarray, "*batch 133 3"]:
    """From (..., points, 2 or 3) in any known layout. Points at the origin or NaN are missing."""
    if points.shape[-2] not in _LAYOUTS:
        raise InputError(f"has {points.shape[-2]} points a person, not {', '.join(map(str, _LAYOUTS))}")
    order = _LAYOUTS[points.shape[-2]]
    person = np.zeros((*points.shape[:-2], landmarks.POINT_COUNT, 3), np.float32)
    person[..., : len(order), 2] = 1
    person[..., : len(order), : points.shape[-1]] = points[..., order, :]
    present = (np.abs(person) < MAX_PIXELS).all(axis=-1) & person[..., :2].any(axis=-1) & (person[..., 2] > 0)
    return np.where(present[..., None], person, 0)


def _triples(numbers: Sequence[float]) -> Float[np.ndarray, "points 3"]:
    return np.array(numbers, np.float32).reshape(-1, 3)


def _frame_number(name: object) -> int:
    if not (digits := re.findall(r"\d+", Path(str(name)).stem)):
        raise InputError(f"{name!r:.80} has no frame number")
    return int(digits[-1])


def _compact(record: dict[str, Any]) -> dict[str, Any]:
    """Arrays as soon as each person is parsed: Python's own numbers take ten times the memory."""
    for key in record.keys() & {"keypoints", "keypoint_scores"}:
        record[key] = np.array(record[key], np.float32)
    return record


def _require_size(path: Path, limit: int) -> None:
    require_file(path)
    if path.stat().st_size > limit:
        raise InputError(f"is larger than the limit of {limit >> 30} GiB")


def _json_frames(path: Path) -> Frames:
    _require_size(path, MAX_JSON_BYTES)
    frames: Frames = {}
    try:
        for number, people in _records(json.loads(path.read_bytes(), object_hook=_compact)):
            frames.setdefault(number, []).extend(map(_whole_body, people))
    except InputError:
        raise
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"is not JSON, or is cut short: {error}") from error
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else f"{error!s:.150}"
        raise InputError(f"is not the keypoints of mmpose, OpenPose or AlphaPose: {cause}") from error
    return frames


def _records(data: Any) -> Iterator[tuple[int, list[np.ndarray]]]:
    if isinstance(data, dict) and "people" in data:
        yield 0, [_openpose_person(person) for person in data["people"]]
        return
    # mmpose's demo script counts frames from 1, and its inferencer from 0.
    records, first = (data["instance_info"], 1) if isinstance(data, dict) else (data, 0)
    for record in records:
        if "image_id" in record:
            yield _frame_number(record["image_id"]), [_triples(record["keypoints"])]
        else:
            # For a single image, mmpose lists the people with no frame around them.
            people = record.get("instances", [record])
            rows = [np.column_stack([person["keypoints"], person["keypoint_scores"]]) for person in people]
            yield int(record.get("frame_id", first)) - first, [row.reshape(len(row), 3) for row in rows]


def _openpose_person(record: dict[str, Any]) -> Person:
    person = _whole_body(_triples(record["pose_keypoints_2d"]))
    for name, part in _OPENPOSE_PARTS.items():
        if len(points := _triples(record.get(f"{name}_keypoints_2d", []))):
            person[part] = points[: part.stop - part.start]
    return person


def _openpose_folder(folder: Path) -> Frames:
    frames: Frames = {}
    for path in openpose_files(folder):
        with naming(path):
            number = _frame_number(path.name)
            if number in frames:
                raise InputError("has another file's frame number; give each video a folder of its own")
            frames[number] = _json_frames(path).get(0, [])
    return frames


def _array_frames(path: Path) -> Frames:
    _require_size(path, MAX_NPZ_BYTES)
    shapes = "(frames, points, 2 or 3) or (frames, people, points, 2 or 3)"
    with refusing_damage(f"should hold numbers shaped {shapes}"):
        stored = np.load(path, mmap_mode="r", allow_pickle=False)
        array = stored if isinstance(stored, np.ndarray) else _archived(stored)
        if array.ndim not in (3, 4) or array.shape[-1] not in (2, 3) or array.dtype.kind not in "fiu":
            raise ValueError(f"it is {array.dtype} {array.shape}")
    array = array if array.ndim == 4 else array[:, None]
    # Some tools put people first. There are never more people than frames.
    array = array.swapaxes(0, 1) if array.shape[1] > len(array) else array
    _check_counts(0, len(array) - 1, array.shape[1])
    return dict(enumerate(map(list, _whole_body(array))))


def _archived(archive: Any) -> np.ndarray:
    with archive:
        if sum(item.file_size for item in archive.zip.infolist()) > MAX_NPZ_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_NPZ_BYTES >> 30} GiB")
        if "keypoints" not in archive and len(archive) != 1:
            raise ValueError(f"none of its arrays ({', '.join(archive)}) is named keypoints")
        points = archive["keypoints" if "keypoints" in archive else archive.files[0]]
        scores = [archive[name] for name in ("scores", "keypoint_scores", "confidence") if name in archive]
        return np.concatenate([points[..., :2], scores[0][..., None]], axis=-1) if scores else points
