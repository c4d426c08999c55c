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
    _motions(data, folder, scale)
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
            Image.fromarray(picture).resize((1280, 720)).save(folder / "captures" / name)


def _motions(data: Path, folder: Path, scale: int) -> None:
    lines = (data / "bvh/animated_drawings/jesse_dance.bvh").read_text().splitlines()
    header = next(number for number, line in enumerate(lines) if line.startswith("Frames:"))
    rows = lines[header + 2 :]

    def write(name: str, first: int, count: int, step: int) -> None:
        chosen = islice(cycle(rows + rows[::-1]), first, first + count * step, step)
        timing = [f"Frames: {count}", f"Frame Time: {step / 100}"]
        (folder / name).write_text("\n".join([*lines[:header], *timing, *chosen, ""]))

    write("long.bvh", 0, 1000 * scale, 1)
    write("short.bvh", 0, 25 * scale, 4)
    for number in range(4 * scale):
        write(f"mocap/{number:02}.bvh", 20 * number, 75, 4)


def _write_video(path: Path, pictures: list[np.ndarray]) -> None:
    with VideoWriter(path, pictures[0].shape[1::-1], 30) as writer:
        for picture in pictures:
            writer.write(picture)


if __name__ == "__main__":
    for size in sys.argv[3:]:
        make_inputs(Path(sys.argv[1]), Path(sys.argv[2], size), int(size))
