"""H3WB as motions: stood upright, solved for rotations, split by subject and cached."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from jaxtyping import Float

from qgcn.batch import BREAK_SECONDS
from qgcn.data.h3wb_files import Recording, read_recordings
from qgcn.data.inverse_kinematics import best_rotation, solve_motion
from skeletal import contacts, landmarks
from skeletal import rotations as rot
from skeletal.camera import Camera
from skeletal.corpus import Split
from skeletal.errors import InputError
from skeletal.files import cache_file, read_npz, write_npz
from skeletal.keypoints import Keypoints
from skeletal.motion import Motion

FPS = 50.0
IMAGE_SIZE = (1000, 1000)
_CACHE_VERSION = 1
_HELD_OUT: dict[str, Split] = {"S7": "val", "S8": "test"}


@dataclass(frozen=True, eq=False)
class Take:
    """A solved motion, with the data set's own 2D points from each camera that has them."""

    motion: Motion
    views: list[tuple[Camera, Keypoints]]


def load_h3wb(path: Path, split: Split) -> list[Take]:
    """The takes of one split in an H3WB file or folder: S7 validates, S8 tests and the others train.

    Where the files name no subjects, the last fifth validates.
    """
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    files = (
        sorted(p for p in path.glob("[!.]*") if p.suffix.lower() in (".json", ".npz"))
        if path.is_dir()
        else [path]
    )
    cache = cache_file("h3wb", files, _CACHE_VERSION)
    if not cache.exists():
        recordings = read_recordings(files)
        if not recordings:
            raise InputError(f"{path}: has no H3WB samples with 3D points")
        if not all(np.isfinite(recording.points).all() for recording in recordings):
            raise InputError(f"{path}: some of its 3D points are NaN or infinite")
        arrays = {
            f"{n}/{name}": a
            for n, recording in enumerate(recordings)
            for name, a in _solved(recording).items()
        }
        write_npz(cache, "h3wb", _CACHE_VERSION, arrays | {"subjects": [r.subject for r in recordings]})
    arrays = read_npz(cache, "h3wb", _CACHE_VERSION, ("subjects",))
    unnamed = np.flatnonzero(arrays["subjects"] == "")
    last_fifth = unnamed[max(4 * len(unnamed) // 5, 1) :]
    return [
        _take(
            {name.partition("/")[2]: array for name, array in arrays.items() if name.startswith(f"{number}/")}
        )
        for number, subject in enumerate(arrays["subjects"])
        if split == ("val" if number in last_fifth else _HELD_OUT.get(subject, "train"))
    ]


def _solved(recording: Recording) -> dict[str, np.ndarray]:
    count = recording.points.shape[1]
    frame_ids = (
        np.arange(count) * 2 * BREAK_SECONDS * FPS if recording.frame_ids is None else recording.frame_ids
    )
    frame_ids, order = np.unique(frame_ids, return_index=True)
    in_cameras = recording.points[:, order][:, :, landmarks.TRACKED] / 1000
    if recording.world is None:
        world = rot.rotate(rot.between(_up(in_cameras[0]), rot.Y), in_cameras[0])
    else:
        world = rot.rotate(rot.between(rot.Z, rot.Y), recording.world[order][:, landmarks.TRACKED] / 1000)
    motion = solve_motion(world, frame_ids / FPS)
    floor = contacts.floor_height(motion) * rot.Y
    everywhere = (world - floor).reshape(-1, 3)
    return vars(replace(motion, root=motion.root - floor)) | {
        "points": world - floor,
        "pixels": recording.pixels[:, order],
        "world_from_cameras": best_rotation(in_cameras.reshape(len(in_cameras), -1, 3), everywhere),
    }


def _up(points: Float[np.ndarray, "frames 65 3"]) -> rot.Vectors:
    """The floor's normal: of the plane through the lowest foot points, leaning on the mean body axis."""
    feet = points[:, landmarks.BIG_TOES + landmarks.SMALL_TOES + landmarks.HEELS]
    upright = rot.normalize((points[:, landmarks.SHOULDERS] - points[:, landmarks.ANKLES]).mean(axis=(0, 1)))
    up = upright
    for _ in range(3):
        lowest = feet[np.arange(len(feet)), (feet @ up).argmin(axis=1)]
        lowest = lowest - lowest.mean(axis=0)
        scatter = lowest.T @ lowest / len(lowest) + 0.01 * (np.eye(3) - np.outer(upright, upright))
        normal = np.linalg.eigh(scatter)[1][:, 0]
        up = normal * np.sign(normal @ upright)
    return up


def _take(arrays: dict[str, np.ndarray]) -> Take:
    points, all_pixels, orientations = (
        arrays.pop(name) for name in ("points", "pixels", "world_from_cameras")
    )
    motion = Motion(**arrays)
    views = [
        (
            _resect(points, pixels, orientation),
            Keypoints(motion.times, pixels, np.ones(pixels.shape[:2]), IMAGE_SIZE, FPS),
        )
        for pixels, orientation in zip(all_pixels, orientations, strict=True)
        if np.isfinite(pixels).all()
    ]
    return Take(motion, views)


def _resect(points: np.ndarray, pixels: np.ndarray, world_from_camera: rot.Quaternions) -> Camera:
    """The camera's place and focal length, which the JSON files lack. u·(z + tz) = f·(x + tx) is linear."""
    turned = rot.rotate(rot.inverse(world_from_camera), points.reshape(-1, 3))
    seen = pixels[:, landmarks.TRACKED].reshape(-1, 2) - np.array(IMAGE_SIZE) / 2
    axes = np.broadcast_to(np.eye(2), (len(seen), 2, 2))
    system = np.concatenate([turned[:, :2, None], axes, -seen[..., None]], axis=-1).reshape(-1, 4)
    focal, *scaled, depth = np.linalg.lstsq(system, (seen * turned[:, 2:]).ravel(), rcond=None)[0]
    shift = np.array([*np.divide(scaled, focal), depth])
    return Camera(world_from_camera, -rot.rotate(world_from_camera, shift), focal, IMAGE_SIZE)
