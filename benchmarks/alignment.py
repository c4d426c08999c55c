"""The alignment network against the closed form: python benchmarks/alignment.py MOCAP [--train RUN]."""

import csv
from pathlib import Path

import numpy as np
import tyro

import qgcn
from fourA.matching.aligner import SHIPPED, Aligner, load_aligner
from fourA.matching.aligner_training import Stretches, seen_from, sphere_views, train_aligner
from fourA.matching.bodies import Body, Points, leftward
from fourA.matching.facing import closed_form, to_front
from qgcn.data import cameras, views
from qgcn.lifting import lift_in_view
from qgcn.weights import load_network
from skeletal import rotations as rot
from skeletal.corpus import SPLIT_LIST, Split, load_corpus
from skeletal.motion import Motion
from skeletal.seeds import derive_rng

STRETCHES, LIFTED_FRAMES = 5000, 36
ELEVATIONS = np.radians([-15, 55])
"""Where the lifter's cameras can stand."""


def lifted(motions: list[Motion], among: np.ndarray, count: int) -> tuple[Points, Points, rot.Quaternions]:
    """Noisy 2D points lifted into the camera's axes, the same stood upright by the lifter, and the truth."""
    rng, network = derive_rng(0, "lifted"), load_network()
    among = among[(among[:, 1] > ELEVATIONS[0]) & (among[:, 1] < ELEVATIONS[1])]
    motions = [motion for motion in motions if len(motion) >= LIFTED_FRAMES]
    in_view, upright, truths = [], [], []
    for index in rng.integers(len(motions), size=count):
        start = rng.integers(len(motions[index]) - LIFTED_FRAMES + 1)
        motion, view = motions[index].take(slice(start, start + LIFTED_FRAMES)), rng.choice(among)
        motion = motion.transformed(to_front(leftward(Body.of(motion).points)[0]))
        distance = 3.5 + np.ptp(motion.root, axis=0).max()
        camera = cameras.camera_on(motion.root.mean(axis=0), *np.array([*view, distance, 1, 0]))
        keypoints = views.see(motion, camera, rng)
        if keypoints.found.all():
            in_view.append(Body.of(lift_in_view(network, keypoints).motion).points)
            upright.append(Body.of(qgcn.lift(keypoints)).points)
            truths.append(seen_from(Body.of(motion).points[None], view[None])[1][0])
    return np.array(in_view), np.array(upright), np.array(truths)


def row(name: str, truth: rot.Quaternions, *turns: rot.Quaternions) -> None:
    """Mean and median error of each method."""
    errors = [np.degrees(rot.angle_between(turn, truth)) for turn in turns]
    print(
        f"| {name} | {len(truth)} |", *(f"{e.mean():.1f} ({np.median(e):.1f}) |" for e in errors), flush=True
    )


def compare(name: str, points: Points, truth: rot.Quaternions, network: Aligner) -> None:
    """Both methods on clips in a camera's axes."""
    row(name, truth, closed_form(points), network.turn(points))


def main(
    mocap: tyro.conf.Positional[Path],
    train: Path | None = None,
    steps: int = 15000,
    split: Split = "test",
    clips: int = 150,
) -> None:
    """Print the errors in degrees: of the shipped network, or of a new one trained into `train`.

    Args:
        mocap: A folder of BVH files whose clips.tsv has a column named description.
        clips: How many to lift.
    """
    weights = train_aligner(load_corpus(mocap, "train").values(), train, steps) if train else SHIPPED
    network, motions, rng = load_aligner(weights), load_corpus(mocap, split), derive_rng(0, "alignment")
    with (mocap / SPLIT_LIST).open(encoding="utf-8") as stream:
        listed = list(csv.DictReader(stream, delimiter="\t"))
    trained = {item["description"].lower() for item in listed if item["split"] == "train"}
    new = {item["file"] for item in listed if item["description"].lower() not in trained}
    every, unseen = Stretches(motions.values()), Stretches(motions[name] for name in motions if name in new)
    seen_views, unseen_views = sphere_views()

    print("| Skeletons | Clips | Closed form | Network |\n| --- | --- | --- | --- |")
    for name, stretches, among in (
        ("True, the 73 training views", every, seen_views),
        ("True, the 19 unseen views", every, unseen_views),
        ("True, unseen actions", unseen, seen_views),
    ):
        compare(name, *seen_from(stretches.draw(STRETCHES, rng), rng.choice(among, STRETCHES)), network)
    in_view, upright, truth = lifted(list(motions.values()), unseen_views, clips)
    compare("Lifted from noisy 2D, unseen views", in_view, truth, network)
    headings = [rot.about(rot.Y, rot.twist_angle(turn, rot.Y)) for turn in (truth, network.turn(upright))]
    row("Lifted and upright, heading alone", headings[0], to_front(leftward(upright)[:, 0]), headings[1])


if __name__ == "__main__":
    tyro.cli(main)
