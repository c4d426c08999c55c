"""3D error on real video: Pose2Sim's triangulated points against fourA and against MediaPipe's own 3D.

python benchmarks/real_footage.py DATA/pose2sim holistic-env/bin/python
"""

from pathlib import Path

import holistic
import numpy as np
import tyro

import fourA
from skeletal import metrics, skeleton

PARTS = ("Shoulder", "Elbow", "Wrist", "Hip", "Knee", "Ankle")
MEDIAPIPE_LIMBS = [*range(11, 17), *range(23, 29)]


def reference(path: Path) -> np.ndarray:
    """The 12 limb joints of a TRC file, as (frames, 12, 3)."""
    lines = path.read_text().splitlines()
    markers = lines[3].split()[2:]
    points = np.loadtxt(lines[5:])[:, 2:].reshape(-1, len(markers), 3)
    return points[:, [markers.index(side + part) for part in PARTS for side in "LR"]]


def mediapipe_error(peer: Path, video: Path, truth: np.ndarray) -> float:
    points = np.array(holistic.track(peer, video, len(truth), smooth=False)["points"])
    return 1000 * metrics.aligned_error(points[:, MEDIAPIPE_LIMBS], truth).mean()


def foura_error(recovery: "fourA.Recovery", truth: np.ndarray) -> float:
    """Over the frames that the motion spans."""
    motion = recovery.motion.resampled(recovery.keypoints.fps)
    frames = np.round(motion.times * recovery.keypoints.fps).astype(int)
    return 1000 * metrics.aligned_error(motion.positions()[:, skeleton.LIMB_JOINTS], truth[frames]).mean()


def main(folder: Path, peer: Path, /, seeds: int = 20, lifter: Path | None = None) -> None:
    """Print the Procrustes-aligned error of the 12 limb joints, in millimetres."""
    truth = reference(folder / "reference.trc")
    print(
        f"| camera | MediaPipe 3D | fourA | ratio | fourA, RES, mean of {seeds} seeds | ratio to all frames |"
    )
    print("| --- " * 6 + "|")
    rows = {}
    for video in sorted(folder.glob("*.mp4")):
        dense = foura_error(fourA.recover(video, fourA.RecoverOptions(lifter=lifter)), truth)
        options = fourA.RecoverOptions(sparse="res", lifter=lifter)
        sparse = np.mean(
            [foura_error(fourA.recover(video, options, seed=seed), truth) for seed in range(seeds)]
        )
        rows[video.stem] = (mediapipe_error(peer, video, truth), dense, sparse)
    for name, (theirs, dense, sparse) in (rows | {"mean": np.mean(list(rows.values()), axis=0)}).items():
        cells = (
            f"{theirs:.1f}",
            f"{dense:.1f}",
            f"{dense / theirs:.2f}",
            f"{sparse:.1f}",
            f"{sparse / dense:.2f}",
        )
        print("|", " | ".join([name, *cells]), "|")


if __name__ == "__main__":
    tyro.cli(main)
