"""The README's picture: a source frame of each demo action beside five of its views.

python docs/images/overview.py demo/dataset docs/images/overview.jpg
"""

from pathlib import Path

import numpy as np
import tyro
from PIL import Image

import fourA
from fourA.footage import open_footage


def frame(video: Path, number: int) -> np.ndarray:
    return next(open_footage(video).read([number], 240))[1]


def main(folder: Path, out: Path, /) -> None:
    rows = []
    for entry in fourA.load_dataset(folder).entries:
        motion = fourA.load_motion(folder / entry.motions()[0])
        joints = motion.positions()
        boldest = int(np.linalg.norm(joints - np.median(joints, axis=0), axis=-1).sum(axis=1).argmax())
        videos = [entry.source_video, *(view["video"] for view in entry.views[:5])]
        rows.append(np.hstack([frame(folder / video, boldest) for video in videos]))
    Image.fromarray(np.vstack(rows)).save(out, quality=88)


if __name__ == "__main__":
    tyro.cli(main)
