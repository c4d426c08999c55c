"""The inputs of `commands.py`, cut to size from real footage, keypoints and motion capture.

python benchmarks/command_inputs.py DATA FOLDER SCALE...
"""

import json
import sys
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from PIL import Image

import fourA
from engine_bridge import VideoWriter
from engine_bridge.fivem.resource import RESOURCE, SHOTS
from engine_bridge.fivem.shots import load_shot
from fourA.footage import open_footage


def make_inputs(data: Path, folder: Path, scale: int) -> None:
    """Write every input into `folder`; each grows in proportion to `scale`."""
    for name in ("mocap", "captures"):
        (folder / name).mkdir(parents=True)
    dance, walk = data / "bvh/animated_drawings/jesse_dance.bvh", data / "bvh/pybvh/cmu_12_01_walk.bvh"
    _cut_bvh(dance, folder / "long.bvh", 0, 1000 * scale, 1)
    _cut_bvh(dance, folder / "short.bvh", 0, 25 * scale, 4)
    for number in range(4 * scale):
        _cut_bvh(walk, folder / f"mocap/{number:02}.bvh", 1 + 20 * number, 75, 4)
    frames = json.loads((data / "keypoints/mmpose/SOUP.json").read_bytes())
    repeated = [frame | {"frame_id": n} for n, frame in enumerate(islice(cycle(frames), 300 * scale))]
    (folder / "keypoints.json").write_text(json.dumps(repeated))

    for label, name in {"squat": "squats_5fps.mp4", "sit": "sit_and_stand.mp4"}.items():
        footage = open_footage(data / "clips" / name)
        pictures = [picture for _, picture in footage.read(range(len(footage.times)), 320)]
        for number in range(2 * scale):
            # Named as the recipe jhmdb-views expects.
            part, view = ("test", "le") if number % 2 else ("train", "fr")
            path = folder / f"clips/{part}/{label}/take{number}_{label}_f_nm_np1_{view}_med_0.mp4"
            _write_video(path, pictures[2 * number :][:25])
    _write_video(folder / "video.mp4", pictures[: 15 * scale])

    fourA.render(folder / "short.bvh", folder / "fivem", fourA.RenderOptions(engine="fivem", views=2))
    for shot in (folder / "fivem" / RESOURCE / SHOTS).glob("*.json"):
        for name, picture in zip(load_shot(shot).capture_names(), cycle(pictures), strict=False):
            Image.fromarray(picture).resize((640, 360)).save(folder / "captures" / name)


def _cut_bvh(source: Path, out: Path, first: int, count: int, step: int) -> None:
    """`count` frames, `step` apart, of `source` played to and fro."""
    lines = source.read_text().strip().splitlines()
    header = next(number for number, line in enumerate(lines) if line.startswith("Frames:"))
    timing = [f"Frames: {count}", f"Frame Time: {step * float(lines[header + 1].split()[-1])}"]
    rows = lines[header + 2 :]
    chosen = islice(cycle(rows + rows[::-1]), first, first + count * step, step)
    out.write_text("\n".join([*lines[:header], *timing, *chosen, ""]))


def _write_video(path: Path, pictures: list[np.ndarray]) -> None:
    with VideoWriter(path, pictures[0].shape[1::-1], 30) as writer:
        for picture in pictures:
            writer.write(picture)


if __name__ == "__main__":
    for size in sys.argv[3:]:
        make_inputs(Path(sys.argv[1]), Path(sys.argv[2], size), int(size))
