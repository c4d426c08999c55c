"""A folder of motion capture as training, validation and test motions."""

import csv
import logging
import tarfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Literal

import numpy as np

from skeletal import contacts
from skeletal import rotations as rot
from skeletal.bvh import parse_bvh
from skeletal.errors import InputError
from skeletal.files import cache_file, read_npz, write_npz
from skeletal.motion import Motion
from skeletal.retarget import retarget

Split = Literal["train", "val", "test"]

SPLIT_LIST = "clips.tsv"
_CACHE_VERSION = 1
_CACHE_KEYS = ("names", "lengths", "times", "rotations", "root", "offsets", "known")
_ARCHIVES = (".tar", ".tar.gz", ".tgz", ".tar.xz")
_GLITCH_RADIANS = np.radians(60)

logger = logging.getLogger(__name__)


def load_corpus(folder: Path | str, split: Split) -> dict[str, Motion]:
    """The clips of one split by name, retargeted and on the floor, from BVH files or tar archives of them.

    A `clips.tsv` with the columns `file` and `split` assigns the splits. Without one, every tenth
    clip validates and the one after it tests. The result is cached until the files change.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    files = sorted(
        path
        for path in folder.rglob("*")
        if path.name.lower().endswith((".bvh", SPLIT_LIST, *_ARCHIVES)) and not path.name.startswith(".")
    )
    cache = cache_file("mocap", files, _CACHE_VERSION, split)
    if not cache.exists():
        _store(
            cache, dict(_retargeted(folder, files, split)), f"{folder}: has no usable BVH files for {split}"
        )
    arrays = read_npz(cache, "corpus", _CACHE_VERSION, _CACHE_KEYS)
    pieces = (
        np.split(arrays[key], np.cumsum(arrays["lengths"])[:-1]) for key in ("times", "rotations", "root")
    )
    return {
        str(name): Motion(times, rotations, root, offsets, known.astype(np.float16))
        for name, times, rotations, root, offsets, known in zip(
            arrays["names"], *pieces, arrays["offsets"], arrays["known"], strict=True
        )
    }


def without_glitches(motion: Motion) -> list[Motion]:
    """The pieces between frames where the capture jumps, for training."""
    alike = np.abs(np.sum(motion.rotations[1:] * motion.rotations[:-1], axis=-1)).min(axis=1)
    leaps = np.linalg.norm(np.diff(motion.root, axis=0), axis=-1) > 12 * np.diff(motion.times)
    # Between frames that are far apart, anything may have happened.
    jumps = (leaps | (alike < np.cos(_GLITCH_RADIANS / 2))) & (np.diff(motion.times) < 0.09)
    return replace(motion, cuts=np.flatnonzero(jumps) + 1).split()


def _store(cache: Path, motions: dict[str, Motion], if_empty: str) -> None:
    if not motions:
        raise InputError(if_empty)
    clips = motions.values()
    arrays = {
        key: np.concatenate([getattr(clip, key) for clip in clips]) for key in ("times", "rotations", "root")
    }
    arrays |= {key: np.array([getattr(clip, key) for clip in clips]) for key in ("offsets", "known")}
    arrays |= {"names": np.array(list(motions)), "lengths": np.array([len(clip) for clip in clips])}
    write_npz(cache, "corpus", _CACHE_VERSION, arrays)


def _sources(folder: Path, files: list[Path]) -> Iterator[tuple[str, IO[bytes], int]]:
    for path in files:
        if path.suffix.lower() == ".bvh":
            with path.open("rb") as stream:
                yield path.relative_to(folder).as_posix(), stream, path.stat().st_size
        elif path.name.lower().endswith(_ARCHIVES):
            try:
                with tarfile.open(path) as archive:
                    for member in archive:
                        if member.name.lower().endswith(".bvh") and (packed := archive.extractfile(member)):
                            yield member.name.removeprefix("./"), packed, member.size
            except (tarfile.TarError, EOFError) as error:
                raise InputError(f"{path}: not a whole tar archive") from error


def _listed_splits(path: Path) -> dict[str, str]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as stream:
        rows = csv.DictReader(stream, delimiter="\t", restval="")
        rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or ()]
        if not {"file", "split"} <= set(rows.fieldnames):
            raise InputError(f"{path}: needs a first row with the tab-separated columns file and split")
        return {row["file"].strip().replace("\\", "/"): row["split"].strip().lower() for row in rows}


def _retargeted(folder: Path, files: list[Path], split: Split) -> Iterator[tuple[str, Motion]]:
    listed = _listed_splits(folder / SPLIT_LIST) if (folder / SPLIT_LIST).exists() else None
    for number, (name, stream, size) in enumerate(_sources(folder, files)):
        by_turn = {1: "val", 2: "test"}.get(number % 10, "train")
        if listed is not None and name not in listed:
            logger.warning("%s: skipped, as %s does not list it", name, SPLIT_LIST)
        if split != (by_turn if listed is None else listed.get(name)):
            continue
        try:
            motion = retarget(parse_bvh(stream, size))
        except InputError as error:
            logger.warning("%s: skipped: %s", name, error)
            continue
        root = motion.root - contacts.floor_height(motion) * rot.Y
        yield (
            name,
            replace(motion, rotations=motion.rotations.astype(np.float32), root=root.astype(np.float32)),
        )
