"""Damage BVH and keypoint files at random. Each must be read, or refused in one line that names it.

python benchmarks/fuzz.py --cases 5000 --samples DATA/bvh DATA/keypoints
"""

import io
import json
import random
import re
import tempfile
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tyro

from fourA.demo_motions import demo_motions
from skeletal import landmarks
from skeletal.bvh import write_bvh
from skeletal.camera import Camera
from skeletal.errors import InputError
from skeletal.keypoint_files import load_people
from skeletal.keypoints import Keypoints
from skeletal.retarget import load_motion

NUMBERS = ["0", "-0", "-1", "1e-300", "1e-9", "1e9", "1e38", "1e308", "1e999", "NaN", "9" * 30, "9" * 5000]
WORDS = ["", "{", "}", "[", "]", "ROOT", "JOINT", "End Site", "MOTION", "Xposition", "\0", "é", "\n", "٣"]
VALUES = [None, True, "", "7", "x\ny", [], [[]], {}, -1, 0.5, 1e38, 10**30, float("nan"), float("inf")]
SLOW_SECONDS = 5


def own_samples(folder: Path) -> dict[str, bytes]:
    """A small file of each kind that the readers take."""
    motion = demo_motions(1.0)["wave"].take(slice(4))
    camera = Camera.looking_at(np.array([1.0, 1, 4]), np.array([0.0, 1, 0]), 500, (640, 480))
    whole = np.full((4, 133, 3), 0.9)
    whole[:, landmarks.TRACKED, :2] = camera.project(landmarks.locate(*motion.forward())).round(1)
    body = whole[:, :17]
    write_bvh(motion, folder / "own.bvh")
    Keypoints(motion.times, whole[..., :2], whole[..., 2], camera.size).save(folder / "own.npz")
    np.save(folder / "array.npy", body)
    np.savez_compressed(folder / "arrays.npz", keypoints=body[..., :2], scores=body[..., 2])
    samples = {
        name: (folder / name).read_bytes() for name in ("own.bvh", "own.npz", "array.npy", "arrays.npz")
    }
    samples["named.bvh"] = samples["own.bvh"].replace(b"\t", b" ")
    samples["unnamed.bvh"] = re.sub(rb"JOINT \w+", b"JOINT bone", samples["own.bvh"])
    people = [{"keypoints": p[:, :2].tolist(), "keypoint_scores": p[:, 2].tolist()} for p in body]
    frames = [{"frame_id": n, "instances": [person]} for n, person in enumerate(people)]
    parts = {"pose": whole[0, :25], "hand_left": whole[0, 91:112]}
    tools = {
        "mmpose": frames,
        "demo": {"instance_info": frames},
        "alphapose": [{"image_id": f"{n}.jpg", "keypoints": p.ravel().tolist()} for n, p in enumerate(body)],
        "openpose": {"people": [{f"{k}_keypoints_2d": v.ravel().tolist() for k, v in parts.items()}]},
    }
    return samples | {f"{name}.json": json.dumps(data).encode() for name, data in tools.items()}


def _bytes(content: bytes, rng: random.Random) -> bytes:
    # Headers and directories lie at the two ends.
    at = rng.choice([rng.randrange(len(content)), rng.randrange(-400, 200) % len(content)])
    skip = rng.choice([1, 1, 1, 0, 8, len(content)])
    return content[:at] + rng.randbytes(rng.choice([1, 1, 1, 0, 4])) + content[at + skip :]


def _text(content: bytes, rng: random.Random) -> bytes:
    text = content.decode(errors="replace")
    if rng.random() < 0.2:
        number = rng.choice(NUMBERS)
        pattern = rng.choice([r"(?<=OFFSET )\S+", r"(?<=Time: )\S+", r"(?<=Frames: )\S+", r"-?\d+\.\d+"])
        share = rng.choice([1, 0.5, 0.05])
        return re.sub(pattern, lambda old: number if rng.random() < share else old[0], text).encode()
    if rng.random() < 0.2:
        return re.sub(r"(?<=OFFSET ).*", lambda old: rng.choice([old[0], old[0], "0 0 0"]), text).encode()
    pieces = re.split(rng.choice([r"(\n)", r"([\s,]+)"]), text)
    at = rng.randrange(0, len(pieces), 2)
    pieces[at] = rng.choice([rng.choice(NUMBERS), rng.choice(WORDS), rng.choice(pieces), 2 * pieces[at]])
    return "".join(pieces).encode()


def _tree(value: Any, rng: random.Random) -> Any:
    if not (isinstance(value, dict | list) and value) or rng.random() < 0.1:
        return rng.choice([*VALUES, [value], [value] * 3])
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[key]
    else:
        value[key] = _tree(value[key], rng)
    return value


def _array(array: np.ndarray, rng: random.Random) -> np.ndarray:
    kind = rng.choice(["f2", ">f8", "c8", "u1", "i8", "?", "U3", "S2", "O", "M8[s]"])
    value = float(rng.choice(NUMBERS))
    choices = [array[None], array.ravel()[:0], array.T, np.array(value), np.zeros(array.shape, kind)]
    if array.ndim and array.dtype.kind == "f":
        spots = np.random.default_rng(rng.getrandbits(32)).random(array.shape) < rng.choice([0.01, 0.5, 1])
        choices += [
            array[:1],
            array[:0],
            array[::-1],
            array[..., :-1],
            array[:, None][:, :0],
            array.astype(kind),
        ]
        choices += [np.where(spots, value, array), array * value] * 3
    return rng.choice(choices)


def _structure(name: str, content: bytes, rng: random.Random) -> bytes:
    if name.endswith(".bvh"):
        return _text(content, rng)
    if name.endswith(".json"):
        return (
            json.dumps(_tree(json.loads(content), rng)).encode()
            if rng.random() < 0.6
            else _text(content, rng)
        )
    stored, out = np.load(io.BytesIO(content)), io.BytesIO()
    if isinstance(stored, np.ndarray):
        np.save(out, _array(stored, rng))
    else:
        arrays, key = dict(stored), rng.choice(stored.files)
        old = arrays.pop(key)
        np.savez(out, **arrays, **({key: _array(old, rng)} if rng.random() < 0.9 else {}))
    return out.getvalue()


def outcome(path: Path) -> str:
    """`read` or `refused`. Anything else is a fault."""
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        try:
            if path.suffix == ".bvh":
                motion = load_motion(path)
                write_bvh(motion, path.with_name("written.bvh"))
                return "read" if np.isfinite(motion.positions()).all() else "a joint is not finite"
            people = load_people(path, people=2)
            sound = all(np.abs(p.points).max() < 1e7 and 0 <= p.confidence.min() <= 1 for p in people)
            return "read" if people and sound else "a point is out of range"
        except InputError as error:
            plain = (
                path.name in str(error) and "\n" not in str(error) and len(str(error)) < 400 + len(str(path))
            )
            return "refused" if plain else f"a poor message: {str(error).removeprefix(str(path))[:40]}"
        except Exception as error:
            place = [
                frame for frame in traceback.extract_tb(error.__traceback__) if "skeletal" in frame.filename
            ]
            return f"{type(error).__name__} at {Path(place[-1].filename).name}:{place[-1].lineno}"


def fuzz(samples: dict[str, bytes], seeds: range, folder: Path) -> Iterator[tuple[str, Path]]:
    """What became of each damaged file, which is there until the next is made."""
    for seed in seeds:
        rng = random.Random(seed)
        name = rng.choice(sorted(samples))
        path = folder / f"{seed}-{name}"
        with warnings.catch_warnings(action="ignore"):
            damaged = (
                _bytes(samples[name], rng) if rng.random() < 0.25 else _structure(name, samples[name], rng)
            )
        path.write_bytes(damaged)
        began, result = time.process_time(), outcome(path)
        yield "slow" if time.process_time() - began > SLOW_SECONDS else result, path
        path.unlink(missing_ok=True)


def main(cases: int = 5000, first_seed: int = 0, samples: tuple[Path, ...] = ()) -> None:
    """Keep the first file that shows each fault, and exit non-zero if there is one.

    Args:
        samples: Folders with more BVH and JSON files to start from; those under 200 kB are used.
    """
    folder, counts = Path(tempfile.mkdtemp(prefix="foura-fuzz-")), Counter[str]()
    files = sorted(path for top in samples for path in top.rglob("*") if path.suffix in (".bvh", ".json"))
    theirs = {path.name: path.read_bytes() for path in files if path.stat().st_size < 200_000}
    for result, path in fuzz(own_samples(folder) | theirs, range(first_seed, first_seed + cases), folder):
        counts[result] += 1
        if counts[result] == 1 and result not in ("read", "refused"):
            print(result, path.rename(folder / f"fault-{path.name}"), flush=True)
    print(dict(counts))
    raise SystemExit(counts["read"] + counts["refused"] < cases)


if __name__ == "__main__":
    tyro.cli(main)
