"""Motion capture laid out as HAA4D's skeletons: python benchmarks/haa4d_standin.py MOCAP OUT."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import tyro

from fourA.matching.bodies import Body, leftward
from fourA.matching.facing import to_front
from skeletal import rotations as rot
from skeletal.corpus import SPLIT_LIST, load_corpus
from skeletal.files import claim_folder
from skeletal.motion import Motion
from skeletal.seeds import derive_rng
from skeletal.skeleton import INDEX

JOINTS = [
    INDEX[name]
    for name in (
        *("Hips", "RightUpLeg", "RightLeg", "RightFoot", "LeftUpLeg", "LeftLeg", "LeftFoot"),
        *("Spine2", "Neck", "Neck1", "Head", "LeftArm", "LeftForeArm", "LeftHand"),
        *("RightArm", "RightForeArm", "RightHand"),
    )
]
NO_ACTION = {"", "clean", "unknown", "story"}
SECONDS, PRIMARY_TAKES = 2.0, 8


def write_clip(out: Path, name: str, motion: Motion, rng: np.random.Generator) -> None:
    """A stretch from the middle of `motion`, seen from anywhere around it."""
    start = max(motion.duration - SECONDS, 0) * rng.uniform(0.3, 0.7)
    motion = motion.at(start + np.arange(0, min(SECONDS, motion.duration), 1 / 30))
    joints = motion.positions()[:, JOINTS] - motion.root[:, None]
    aligned = rot.rotate(to_front(leftward(Body.of(motion).points)[0]), joints)
    view = rot.multiply(rot.about(rot.X, rng.uniform(-0.2, 0.7)), rot.about(rot.Y, rng.uniform(0, 2 * np.pi)))
    seen = rot.rotate(view, aligned) * (1, -1, -1)
    arrays = {
        "skeletons_2d": 200 * seen[..., :2] + 300,
        "skeletons_3d": 1000 * seen,
        "processed_data/normalized_skeletons_3d": seen,
        "processed_data/globally_aligned_skeletons/haa4d": aligned * (1, -1, -1),
    }
    for folder, array in arrays.items():
        (out / folder / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(out / folder / name, array)


def main(mocap: tyro.conf.Positional[Path], out: tyro.conf.Positional[Path]) -> None:
    """Takes with one description in clips.tsv are a class. Supports and queries come from different takes."""
    claim_folder(out, "haa4d-standin")
    motions = load_corpus(mocap, "train") | load_corpus(mocap, "val")
    takes: dict[str, list[Motion]] = {}
    with (mocap / SPLIT_LIST).open(encoding="utf-8") as stream:
        for row in csv.DictReader(stream, delimiter="\t"):
            label = "_".join(re.findall("[a-z]+", row["description"].lower()))
            if row["file"] in motions and label not in NO_ACTION:
                takes.setdefault(label, []).append(motions[row["file"]])
    primary = [label for label, found in takes.items() if len(found) >= PRIMARY_TAKES]
    additional = [label for label, found in takes.items() if 4 <= len(found) < PRIMARY_TAKES]
    for label in primary + additional:
        count, found = 20 if label in primary else 2, takes[label]
        for number in range(count):
            half = found[: len(found) // 2] if number < count // 2 else found[len(found) // 2 :]
            name = f"{label}/{label}_{number:03d}.npy"
            write_clip(out / "dataset", name, half[number % len(half)], derive_rng(0, name))
    info = {"primary_classes": primary, "additional_classes": additional}
    (out / "dataset/info.json").write_text(json.dumps(info | {"global_haa4d": primary, "global_ntu": []}))
    print(f"Wrote {len(primary)} primary and {len(additional)} additional classes to {out}.")


if __name__ == "__main__":
    tyro.cli(main)
