"""How often the person is found, beside plain MediaPipe Holistic, with a contact sheet of who it was.

python benchmarks/finding.py DATA/jhmdb --sheet sheet.jpg --peer holistic-env/bin/python
"""

from functools import partial
from pathlib import Path

import holistic
import numpy as np
import tyro
from PIL import Image

import fourA
from fourA.clips import find_clips
from fourA.footage import open_footage
from fourA.preview import source_frames
from skeletal.parallel import run_jobs

TILE, COLUMNS = (160, 120), 12


def ours(path: Path) -> tuple[int, int, np.ndarray]:
    """The frames, those with the actor in them, and the middle one of those."""
    footage = open_footage(path)
    try:
        found = fourA.recover(path, cache=True)
        motion = found.motion
    except fourA.InputError:
        return len(footage.times), 0, np.zeros((*TILE[::-1], 3), np.uint8)
    times = found.keypoints.times[found.keypoints.found]
    picture = next(source_frames(found, times[[len(times) // 2]], TILE))
    return len(footage.times), len(times) * (len(motion) > 1), picture


def plain(python: Path, path: Path) -> tuple[int, int]:
    points = holistic.track(python, path)["points"]
    return len(points), sum(map(bool, points))


def main(
    folder: Path, /, sheet: Path | None = None, peer: Path | None = None, workers: int | None = None
) -> None:
    """Print a row for each folder in `folder`, and one for all."""
    clips = find_clips(folder)
    paths, labels = [clip.path for clip in clips], np.array([clip.label for clip in clips])
    print("| detector | part | clips | with a motion | frames with the person |\n" + "| --- " * 5 + "|")
    for name, detector in [
        ("fourA", ours),
        *([("MediaPipe Holistic", partial(plain, peer))] if peer else []),
    ]:
        results = dict(run_jobs(detector, paths, workers))
        frames, found = np.array([results[path][:2] for path in paths]).T
        for part, rows in [*((label, labels == label) for label in np.unique(labels)), ("all", frames > 0)]:
            shares = f"{np.mean(found[rows] > 1):.1%} | {found[rows].sum() / frames[rows].sum():.1%}"
            print(f"| {name} | {part} | {rows.sum()} | {shares} |", flush=True)
        if sheet and detector is ours:
            canvas = Image.new("RGB", (COLUMNS * TILE[0], -(-len(paths) // COLUMNS) * TILE[1]))
            for number, path in enumerate(paths):
                corner = (number % COLUMNS * TILE[0], number // COLUMNS * TILE[1])
                canvas.paste(Image.fromarray(results[path][2]), corner)
            canvas.save(sheet)


if __name__ == "__main__":
    tyro.cli(main)
