"""HAA4D's folder of lifted skeletons, and its protocol."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from fourA.clips import Clip
from fourA.matching.bodies import Body
from skeletal.damage import refusing_damage
from skeletal.errors import InputError, naming
from skeletal.timeline import DEFAULT_FPS

Role = Literal["support", "query"]

_LIMBS = [11, 14, 12, 15, 13, 16, 4, 1, 5, 2, 6, 3]
_FIRST_TEST_CLIP = 10
_SKELETONS = "skeletons_3d"


@dataclass(frozen=True)
class Haa4dClip(Clip):
    """An array of frames of 17 joints, in a camera's axes with Y down."""

    def body(self) -> Body:
        """The files state no rate, so it is taken as 30."""
        with naming(self.path), refusing_damage("cannot be read"):
            joints = np.load(self.path, allow_pickle=False).astype(float)
            if joints.shape[1:] != (17, 3) or not np.isfinite(joints).all():
                raise InputError(f"should hold frames of 17 finite 3D joints; its shape is {joints.shape}")
        times, seen = np.arange(len(joints)) / DEFAULT_FPS, np.ones((len(joints), len(_LIMBS)))
        return Body(times, joints[:, _LIMBS] * (1, -1, -1), seen, upright=False)


def haa4d_root(folder: Path) -> Path | None:
    """`folder`, or its `dataset`, if that is laid out as HAA4D."""
    return next((root for root in (folder, folder / "dataset") if (root / _SKELETONS).is_dir()), None)


def haa4d_clips(root: Path, role: Role) -> list[Clip]:
    """Of a primary class, clips 0 to 9 support and the rest ask. Of an additional one, the first asks."""
    with naming(root / "info.json"), refusing_damage("does not list HAA4D's classes"):
        info = json.loads((root / "info.json").read_bytes())
        primary, additional = set(info["primary_classes"]), set(info["additional_classes"])
    by_class: dict[str, list[Path]] = {}
    # The first release had the classes one level further down.
    for path in sorted((root / _SKELETONS).rglob("[!.]*_[0-9][0-9][0-9].npy")):
        if path.parent.name in primary | additional:
            by_class.setdefault(path.parent.name, []).append(path)
    clips: list[Clip] = [
        Haa4dClip(path, label)
        for label, paths in by_class.items()
        for path in paths
        if (role == "query")
        == (int(path.stem[-3:]) >= _FIRST_TEST_CLIP if label in primary else path == paths[0])
    ]
    if not clips:
        raise InputError(f"{root / _SKELETONS}: has no {role} clips of the classes in info.json")
    return clips
