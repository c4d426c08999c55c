import json
import subprocess
import sys
import zipfile

import av
import numpy as np
import pytest
from PIL import Image

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")

CAPPED = """
import json, resource, sys, time
from pathlib import Path
from fourA.footage import open_footage
from skeletal.errors import InputError
from skeletal.keypoint_files import load_people
from skeletal.retarget import load_motion

cap = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + (200 << 20)
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
readers = {".bvh": load_motion, ".json": load_people, ".npy": load_people, ".npz": load_people}
for path in Path(sys.argv[1]).iterdir():
    began = time.process_time()
    try:
        readers.get(path.suffix, open_footage)(path)
    except InputError as error:
        print(json.dumps([path.name, str(error), time.process_time() - began]))
"""
CAUSES = {
    "wide.mov": "16000x16000 pixels are past the limit of 8192",
    "wide": "12000x12000 pixels are past the limit of 8192",
    "wider": "limit of 8192 pixels",
    "days": "hours, past the limit of 18",
    "days.mkv": "hours, past the limit of 18",
    "large.bvh": "limit of 2 GiB",
    "joints.bvh": "limit of 2000 joints",
    "frames.bvh": "limit of 2,000,000 frames",
    "product.bvh": "limit of 25,000 frames for its 2,000 joints",
    "understated.bvh": "limit of 25,000 frames",
    "days.bvh": "hours, past the limit of 18",
    "large.json": "limit of 1 GiB",
    "frames.json": "limit of 2,000,000",
    "crowd.npy": "limit of 500",
    "frames.npy": "limit of 2,000,000",
    "large.npy": "limit of 4 GiB",
    "claims.npz": "Unable to allocate",
}


def bvh(joints, promised, rows=1, frame_time=0.01):
    hierarchy = "ROOT a\n{\nOFFSET 0 0 0\nCHANNELS 1 Xrotation\n" + "JOINT b\n{\nOFFSET 0 1 0\n}\n" * (
        joints - 1
    )
    return f"HIERARCHY\n{hierarchy}}}\nMOTION\nFrames: {promised}\nFrame Time: {frame_time}\n" + "0\n" * rows


def hollow(path, start, size):
    """A large file that takes no room on the disk."""
    with path.open("w") as stream:
        stream.write(start)
        stream.truncate(size)


def test_input_past_a_limit_is_refused_at_once_under_a_memory_cap(encode, tmp_path):
    with av.open(str(tmp_path / "wide.mov"), "w") as container:
        stream = container.add_stream("png", 30, width=16000, height=16000, pix_fmt="monob")
        frame = av.VideoFrame(16000, 16000, "monob")
        frame.planes[0].update(bytes(frame.planes[0].buffer_size))
        container.mux([*stream.encode(frame), *stream.encode(None)])
    for folder, side, numbers in (("wide", 12000, [0]), ("wider", 14000, [0]), ("days", 8, [0, 20240101])):
        (tmp_path / folder).mkdir()
        for number in numbers:
            Image.new("1", (side, side)).save(tmp_path / folder / f"{number}.png")
    encode(tmp_path / "days.mkv", [np.zeros((16, 16, 3), np.uint8)] * 3, milliseconds=[0, 40, 10**8])
    hollow(tmp_path / "large.bvh", bvh(1, 1), 3 << 30)
    hollow(tmp_path / "frames.bvh", bvh(1, 2_000_001), 1 << 30)
    hollow(tmp_path / "joints.bvh", bvh(2001, 1), 1 << 30)
    (tmp_path / "product.bvh").write_text(bvh(2000, 10**6, 10**6))
    (tmp_path / "understated.bvh").write_text(bvh(2000, 1, 10**6))
    (tmp_path / "days.bvh").write_text(bvh(1, 3, 3, 40_000))
    hollow(tmp_path / "large.json", "[", 2 << 30)
    (tmp_path / "frames.json").write_text(json.dumps([{"frame_id": n, "instances": []} for n in (0, 10**9)]))
    hollow(tmp_path / "large.npy", "", 5 << 30)
    for name, shape in {"crowd.npy": (1000, 1000, 17, 2), "frames.npy": (2_000_001, 17, 2)}.items():
        np.lib.format.open_memmap(tmp_path / name, "w+", "u1", shape)
    with (
        zipfile.ZipFile(tmp_path / "claims.npz", "w") as archive,
        archive.open("keypoints.npy", "w") as member,
    ):
        np.lib.format.write_array_header_1_0(
            member, {"descr": "<f8", "fortran_order": False, "shape": (10**10,)}
        )

    run = subprocess.run([sys.executable, "-c", CAPPED, tmp_path], capture_output=True, text=True)
    assert not run.stderr
    refusals = {name: (cause, seconds) for name, cause, seconds in map(json.loads, run.stdout.splitlines())}
    for name, expected in CAUSES.items():
        cause, seconds = refusals[name]
        assert name in cause and expected in cause and seconds < 1, (cause, seconds)


def test_running_out_of_memory_is_one_line(foura, monkeypatch, tmp_path):
    monkeypatch.setattr("fourA.animation.load_motion", lambda *_: np.empty(1 << 50))
    with pytest.raises(SystemExit, match="foura: out of memory"):
        foura("convert", "a.bvh", "--out", tmp_path / "b.bvh")
