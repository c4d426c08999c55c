"""H3WB's released JSON and NPZ files, read into one form without running any code of theirs."""

import json
import pickle
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from skeletal.errors import InputError
from skeletal.files import require_file
from skeletal.landmarks import POINT_COUNT
from skeletal.pickles import load_data

MAX_BYTES = 4 << 30
CAMERAS = 4
# Samples without an image path name no take. They come in order, so a short stretch is mostly one person.
_UNNAMED_STRETCH = 250
_IMAGE_PATH = re.compile(r"(S\d+)[/\\]Images[/\\](.+)\.\d+[/\\]frame_(\d+)")


@dataclass(frozen=True, eq=False)
class Recording:
    """One take as the files have it."""

    subject: str
    """Such as `S1`; empty where the files do not say."""
    frame_ids: Int[np.ndarray, " frames"] | None
    """Frames of the 50 fps video; None where the files do not say."""
    points: Float[np.ndarray, "views frames 133 3"]
    """Millimetres along each camera's axes, from any fixed origin."""
    pixels: Float[np.ndarray, "views frames 133 2"]
    """NaN where the files have none."""
    world: Float[np.ndarray, "frames 133 3"] | None = None
    """Millimetres with Z up, where the files have them."""


def read_recordings(files: list[Path]) -> list[Recording]:
    """The takes in `files`. An NPZ has all that the JSON files have, so beside one they are not read."""
    packed = [path for path in files if path.suffix.lower() == ".npz"]
    recordings: list[Recording] = []
    releases: dict[str, dict[int, dict[str, Any]]] = defaultdict(lambda: defaultdict(dict))
    for path in packed or files:
        require_file(path)
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_BYTES >> 30} GiB")
        try:
            if packed:
                recordings += _npz_recordings(path)
                continue
            # The training files share their sample numbers; each test task has its own.
            samples = releases[path.name.lower().split("_")[0] if "test" in path.name.lower() else "train"]
            for number, sample in json.loads(path.read_bytes(), object_hook=_compact).items():
                samples[int(number)] |= sample
        except (
            ValueError,
            KeyError,
            TypeError,
            AttributeError,
            EOFError,
            pickle.PickleError,
            zipfile.BadZipFile,
        ) as error:
            raise InputError(
                f"{path}: not an H3WB file, or a damaged one ({type(error).__name__}: {error})"
            ) from error
    for release, samples in releases.items():
        recordings += _json_recordings(samples, "" if release == "train" else "S8")
    return recordings


def _npz_recordings(path: Path) -> Iterator[Recording]:
    with zipfile.ZipFile(path) as archive:
        member = archive.getinfo("train_data.npy" if "train_data.npy" in archive.namelist() else "data.npy")
        if member.file_size > MAX_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_BYTES >> 30} GiB")
        with archive.open(member) as stream:
            np.lib.format.read_magic(stream)
            np.lib.format.read_array_header_1_0(stream)
            subjects = load_data(stream).item()
    for subject, takes in subjects.items():
        for take in takes.values():
            views = [view for view in take.values() if isinstance(view, dict)]
            yield Recording(
                subject,
                np.ravel(take["frame_id"]).astype(int),
                np.array([np.reshape(view["camera_3d"], (-1, POINT_COUNT, 3)) for view in views]),
                np.array([np.reshape(view["pose_2d"], (-1, POINT_COUNT, 2)) for view in views]),
                np.reshape(take["global_3d"], (-1, POINT_COUNT, 3)) if "global_3d" in take else None,
            )


def _compact(item: dict[str, Any]) -> Any:
    """Makes arrays while the JSON is parsed: as dictionaries, the training set's points would take 5 GB."""
    if "x" in item:
        return [item[axis] for axis in "xyz" if axis in item]
    if isinstance(item.get("0"), list):
        return np.array([item[str(point)] for point in range(POINT_COUNT)], np.float32)
    return item


def _json_recordings(samples: dict[int, dict[str, Any]], subject: str) -> Iterator[Recording]:
    takes: dict[tuple[str, str], list[tuple[int, list[dict[str, Any]]]]] = defaultdict(list)
    for pose in sorted({number // CAMERAS for number in samples}):
        views = [samples.get(CAMERAS * pose + view, {}) for view in range(CAMERAS)]
        if not all("keypoints_3d" in view for view in views):
            continue
        if named := _IMAGE_PATH.search(str(views[0].get("image_path"))):
            takes[named[1], named[2]].append((int(named[3]), views))
        else:
            takes[subject, f"#{pose // _UNNAMED_STRETCH}"].append((pose, views))
    missing = np.full((POINT_COUNT, 2), np.nan)
    for (who, take), poses in takes.items():
        yield Recording(
            who,
            None if take.startswith("#") else np.array([frame for frame, _ in poses]),
            np.array([[view["keypoints_3d"] for view in views] for _, views in poses]).swapaxes(0, 1),
            np.array([[view.get("keypoints_2d", missing) for view in views] for _, views in poses]).swapaxes(
                0, 1
            ),
        )
