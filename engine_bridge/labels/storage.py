"""The labels' file: an NPZ in which each frame of a dense label is its own member, such as `depth/12`."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import get_args

import numpy as np
from isal import isal_zlib

from engine_bridge.labels.kernels import FLOW_STEP
from engine_bridge.labels.pixels import Frame, Geometry
from engine_bridge.options import LabelKind
from engine_bridge.scene import Scene
from skeletal.files import atomic_write, is_our_npz, read_npz

FORMAT_VERSION = 1
_DENSE = {"masks": Frame.masks, "parts": Frame.parts, "depth": Frame.depth, "flow": Frame.flow}
_UNITS = {"depth": 0.001, "flow": FLOW_STEP}


def write_labels(scene: Scene, path: Path, kinds: Collection[LabelKind]) -> None:
    """Store these kinds of label, one frame at a time."""
    kinds = get_args(LabelKind) if "all" in kinds else kinds
    arrays = {"times": scene.motion.times} | (_cameras(scene) if "cameras" in kinds else {})
    joints = np.stack([actor.motion.positions() for actor in scene.actors], axis=1)
    seen = scene.camera.to_camera(joints.reshape(len(scene), -1, 3))
    places = scene.camera.to_pixels(seen)
    if "joints" in kinds:
        arrays["joints_3d"] = joints.astype(np.float32)
        arrays["joints_2d"] = places.reshape(*joints.shape[:-1], 2).astype(np.float32)
    with atomic_write(path, is_our_npz) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, array in {"foura_format": "labels", "version": FORMAT_VERSION, **arrays}.items():
            _add(archive, name, np.asarray(array))
        sparse: dict[str, list[np.ndarray]] = defaultdict(list)
        for frame in Geometry(scene) if set(kinds) != {"cameras"} else ():
            for kind, make in _DENSE.items():
                if kind in kinds:
                    _add(archive, f"{kind}/{frame.number}", make(frame))
            if "boxes" in kinds:
                sparse["boxes"].append(frame.boxes())
            if "joints" in kinds:
                visible = frame.visible(places[frame.number], seen[frame.number, :, 2])
                sparse["visible"].append(visible.reshape(len(scene.actors), -1))
        for name, rows in sparse.items():
            _add(archive, name, np.array(rows))


def _add(archive: zipfile.ZipFile, name: str, array: np.ndarray) -> None:
    """What `ZipFile.writestr` does, with ISA-L's deflate and checksum, which are five times as fast."""
    assert archive.fp
    raw = _header(array.dtype.str, array.shape) + array.tobytes()
    packed, member = isal_zlib.compress(raw, 1, -15), zipfile.ZipInfo(f"{name}.npy")
    member.compress_type, member.header_offset = zipfile.ZIP_DEFLATED, archive.start_dir
    member.CRC, member.file_size, member.compress_size = isal_zlib.crc32(raw), len(raw), len(packed)
    archive.start_dir += archive.fp.write(member.FileHeader()) + archive.fp.write(packed)
    archive.filelist.append(member)


@lru_cache(maxsize=16)
def _header(kind: str, shape: tuple[int, ...]) -> bytes:
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": kind, "fortran_order": False, "shape": shape})
    return header.getvalue()


def _cameras(scene: Scene) -> dict[str, np.ndarray]:
    camera = scene.camera
    return {
        "intrinsics": np.array(
            [[camera.focal, 0, camera.centre[0]], [0, camera.focal, camera.centre[1]], [0, 0, 1]]
        ),
        "distortion": np.array(camera.distortion, float),
        "camera_from_world": camera.camera_from_world(),
    }


def read_labels(path: Path | str) -> dict[str, np.ndarray]:
    """Every label in the file, with the frames along the first axis, depth in metres and flow in pixels."""
    arrays = read_npz(Path(path), "labels", FORMAT_VERSION, ("times",))
    for kind in _DENSE:
        if f"{kind}/0" in arrays:
            stack = np.stack([arrays.pop(f"{kind}/{frame}") for frame in range(len(arrays["times"]))])
            arrays[kind] = stack * np.float32(_UNITS[kind]) if kind in _UNITS else stack
    return arrays
