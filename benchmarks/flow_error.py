"""The hourglass's errors on renders of the test split of the motion capture.

python benchmarks/flow_error.py MOCAP [RUN]
"""

import sys
from pathlib import Path

from fourA.flow.evaluation import score_flow, unseen_pairs
from fourA.flow.network import load_hourglass

SCENES = 300


def main(mocap: str, run: str | None = None) -> None:
    scores = score_flow(load_hourglass(run), unseen_pairs(Path(mocap), "test", SCENES))
    print("| Method | All pixels | On people |\n| --- | --- | --- |")
    for name, error in scores.everywhere.items():
        print(f"| {name} | {error:.2f} | {scores.on_people[name]:.2f} |")
    print(f"Intersection over union: person {scores.person_overlap:.2f}, parts {scores.part_overlap:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
