"""The labelled clips that a recogniser learns from or is tested on, and how to hold some out."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from fourA.clips import Clip, find_clips
from fourA.dataset import MANIFEST, Dataset, load_dataset
from skeletal.errors import InputError
from skeletal.seeds import derive_rng


@dataclass(frozen=True)
class Example:
    """One clip, and how it may be looked at."""

    clip: Clip
    sparse_seed: int | None = None
    """If set, only the frames that `--sparse res` keeps under this seed are read."""
    synthetic: bool = False
    poses: Path | None = None
    """A synthetic video's true points, which spare the detector."""
    motions: tuple[Path, ...] = ()
    """What the people in a synthetic video do."""
    sources: tuple[str, ...] = ()
    """The file names of the recordings that a synthetic video draws on, its own source first."""

    @property
    def recordings(self) -> tuple[str, ...]:
        """The real recordings that it tells about."""
        return self.sources or (self.clip.path.name,)

    @property
    def group(self) -> str:
        """What must not be on both sides of a split."""
        return self.clip.group or self.recordings[0]


def find_examples(source: Path, sparse_seed: int | None = None) -> list[Example]:
    """The clips of class folders, a list, one video, or a folder that `augment` wrote."""
    if (source / MANIFEST).is_file():
        return synthetic_examples(load_dataset(source))
    return [Example(clip, sparse_seed) for clip in find_clips(source)]


def synthetic_examples(dataset: Dataset) -> list[Example]:
    """Each listed video, with the nearest eighth of a turn as its view."""
    folder = dataset.folder
    return [
        Example(
            Clip(
                folder / view["video"],
                entry.label,
                group=entry.group,
                view=f"{45 * round(view['azimuth'] / np.radians(45)) % 360}°",
            ),
            synthetic=True,
            poses=folder / view["poses"] if "poses" in view else None,
            motions=tuple(folder / name for name in entry.motions()),
            sources=tuple(PurePosixPath(name).name for name in (entry.source, *view.get("borrows", ()))),
        )
        for entry in dataset.listed
        for view in entry.views
    ]


def hold_out(examples: Sequence[Example], share: float, seed: int) -> tuple[list[Example], list[Example]]:
    """What to train on, and whole groups that make up about `share` of each class.

    Real clips are held out if there are any. Every class keeps a clip to train on.
    """
    if not 0 < share < 1:
        raise InputError(f"holdout must be between 0 and 1, not {share:g}")
    pool = [example for example in examples if not example.synthetic] or list(examples)
    classes = {label: n for n, label in enumerate(sorted({example.clip.label for example in pool}))}
    counts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(classes)))
    for example in pool:
        counts[example.group][classes[example.clip.label]] += 1
    total, taken = np.sum(list(counts.values()), axis=0), np.zeros(len(classes))
    groups: set[str] = set()
    for group in derive_rng(seed, "holdout").permutation(sorted(counts)).tolist():
        after = taken + counts[group]
        nearer = np.square(after - share * total).sum() <= np.square(taken - share * total).sum()
        if (nearer or not groups) and (after < total).all():
            taken = after
            groups.add(group)
    if not groups:
        raise InputError("holdout needs a group or recording that is not the only one of some class")
    held = [example for example in pool if example.group in groups]
    return apart_from(examples, held), held


def apart_from(examples: Sequence[Example], held: Sequence[Example]) -> list[Example]:
    """The `examples` that tell nothing about the `held` ones."""
    groups, recordings = {e.group for e in held}, {e.recordings[0] for e in held}
    # A group that the user named may share a recording, or a file name, with another group.
    return [
        example
        for example in examples
        if example.group not in groups
        and recordings.isdisjoint(example.recordings[bool(example.clip.group) :])
    ]
