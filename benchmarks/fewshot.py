"""Five-way accuracy on real video from unseen views: python benchmarks/fewshot.py JHMDB [--queries train]."""

from pathlib import Path
from typing import Literal

import numpy as np
import tyro

from fourA.clips import Clip, find_clips
from fourA.matching.bodies import Body
from fourA.matching.episodes import Sample, episode_accuracy
from fourA.matching.matcher import Action
from fourA.matching.options import Episodes, MatchOptions
from fourA.matching.recognition import read_bodies
from fourA.observation import observe
from fourA.options import RecoverOptions
from skeletal import landmarks

ROWS = {
    "3D, `running`": (3, MatchOptions()),
    "3D, `closed-form`": (3, MatchOptions(alignment="closed-form")),
    "3D, `network`": (3, MatchOptions(alignment="network")),
    "3D, not aligned": (3, MatchOptions(alignment="none")),
    "3D, no mirror images or blends": (3, MatchOptions(mirror=False, blend=False)),
    "2D keypoints": (2, MatchOptions(alignment="none")),
}


def flat_body(clip: Clip, times: np.ndarray) -> Body:
    """The detected points at `times`, as a body with no depth. Gaps are bridged by straight lines."""
    keypoints = observe(clip.path, RecoverOptions())[1][0]
    points, seen = np.zeros((len(times), 12, 3)), np.zeros((len(times), 12))
    for joint, point in enumerate(landmarks.LIMBS):
        found = keypoints.confidence[:, point] > 0
        shown = keypoints.take(found if found.any() else slice(None))
        for axis, sign in enumerate((1, -1)):
            points[:, joint, axis] = sign * np.interp(times, shown.times, shown.points[:, point, axis])
        seen[:, joint] = np.interp(times, keypoints.times, keypoints.confidence[:, point])
    # The same trust that the lifter gives to a joint.
    return Body(times, points, 0.9 * (0.4 + 0.6 * seen))


def main(
    jhmdb: tyro.conf.Positional[Path],
    queries: Literal["test", "train"] = "test",
    lifter: Path | None = None,
    episodes: int = 1000,
) -> None:
    """Print the accuracy with examples from `train`. An example and a query never share a source video."""
    clips = {split: find_clips(jhmdb / split) for split in {"train", queries}}
    bodies: dict[tuple[Clip, int], Body] = {}
    for clip in (clip for split in clips.values() for clip in split):
        if not isinstance(people := read_bodies(clip, RecoverOptions(lifter=lifter), 0), str):
            bodies[clip, 3], bodies[clip, 2] = people[0], flat_body(clip, people[0].times)
    failed = sum((clip, 3) not in bodies for clip in clips[queries])
    print(f"Nobody is found in {failed} of {len(clips[queries])} queries.\n")

    print("| Matched | One-shot | Five-shot |\n| --- | --- | --- |")
    for name, (axes, options) in ROWS.items():
        samples = {
            split: [
                Sample(
                    clip.label,
                    Action.of([bodies[clip, axes]], 1, options) if (clip, axes) in bodies else None,
                    clip.path.name.rsplit(f"_{clip.label}_", 1)[0],
                )
                for clip in listed
            ]
            for split, listed in clips.items()
        }
        trials = (Episodes(5, shots, episodes // shots) for shots in (1, 5))
        scores = (episode_accuracy(samples["train"], samples[queries], t, options.blend) for t in trials)
        print(f"| {name} |", *(f"{score:.1%} |" for score in scores), flush=True)


if __name__ == "__main__":
    tyro.cli(main)
