import runpy
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from skeletal import rotations as rot
from skeletal.bvh import read_bvh
from skeletal.foreign_keypoints import read_frames

FUZZ = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/fuzz.py"))


@pytest.mark.parametrize("seed", range(20))
def test_any_tree_with_any_channels_reads_as_scipy_turns_it(tmp_path, seed):
    rng = np.random.default_rng(seed)
    frames, lines, columns, nodes = rng.choice([1, 3, 300]), ["HIERARCHY"], [], []

    def add(parent, depth):
        offset, number = rng.normal(0, 20, 3), len(nodes)
        channels = [axis + kind for axis in "XYZ" for kind in ("position", "rotation")]
        channels = rng.permutation(channels)[: rng.integers(parent < 0, 7)]
        place, turn = np.tile(offset, (frames, 1)), Rotation.identity(frames)
        for channel in channels:
            columns.append(rng.uniform(-400, 400, frames))
            if channel.endswith("position"):
                place[:, "XYZ".index(channel[0])] = columns[-1]
            else:
                turn = turn * Rotation.from_euler(channel[0], columns[-1][:, None], degrees=True)
        nodes.append((parent, place, turn.as_quat()))
        lines.extend(
            [f"{'JOINT' if depth else 'ROOT'} bone {number}", "{", "OFFSET {} {} {}".format(*offset)]
        )
        lines.append(f"CHANNELS {len(channels)} {' '.join(channels)}")
        for _ in range(rng.integers(3) * (depth < 4)):
            add(number, depth + 1)
        lines.append("}")

    add(-1, 0)
    lines += ["MOTION", f"Frames: {frames}", "Frame Time: .04"]
    lines += [rng.choice([" ", "\t"]).join(f"{value:.12e}" for value in row) for row in np.transpose(columns)]
    (tmp_path / "a.bvh").write_text(rng.choice(["\n", "\r\n", "\r", " \n\n"]).join(lines), newline="")
    clip, (parents, places, turns) = read_bvh(tmp_path / "a.bvh"), zip(*nodes, strict=True)
    assert clip.parents.tolist() == list(parents) and np.allclose(clip.translations, np.stack(places, axis=1))
    assert rot.angle_between(clip.rotations, np.stack(turns, axis=1)).max() < 1e-6


@pytest.mark.parametrize("seed", range(10))
def test_an_array_keeps_its_points_and_drops_every_stand_in(tmp_path, seed):
    rng = np.random.default_rng(seed)
    shape = (rng.integers(4, 9), rng.integers(1, 4), rng.choice([17, 23, 133]))
    table = rng.uniform(1, 900, (*shape, 3)).astype(rng.choice(["f4", ">f8"]))
    missing, stored = rng.random(shape) < 0.2, table.copy(order=rng.choice(["C", "F"]))
    stored[missing, :2] = rng.choice([0, np.nan, np.inf, -1e9], missing.sum())[:, None]
    np.save(tmp_path / "a.npy", stored.swapaxes(0, 1) if seed % 2 else stored)
    read = np.array(list(read_frames(tmp_path / "a.npy").values()))
    assert (
        np.allclose(read[:, :, : shape[2]], table * ~missing[..., None]) and not read[:, :, shape[2] :].any()
    )


@pytest.mark.filterwarnings("ignore:Conversion of an array:DeprecationWarning")
def test_damaged_files_are_read_or_refused_in_one_line(tmp_path):
    samples = FUZZ["own_samples"](tmp_path)
    for name, content in samples.items():
        (tmp_path / name).write_bytes(content)
        assert FUZZ["outcome"](tmp_path / name) == "read", name
    results = Counter(result for result, _ in FUZZ["fuzz"](samples, range(500), tmp_path))
    assert set(results) == {"read", "refused"} and min(results.values()) > 100
