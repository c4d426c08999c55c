"""SMPL pose sequences from AMASS, VIBE and HMMR, on the 54 joints. The body model is not needed."""

import pickle
import re
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from skeletal import contacts, kinematics, skeleton, timeline
from skeletal import rotations as rot
from skeletal.damage import refusing_damage
from skeletal.errors import InputError, naming
from skeletal.files import MAX_NPZ_BYTES, require_file
from skeletal.motion import Motion
from skeletal.pickles import load_data
from skeletal.skeleton import INDEX, REST_OFFSETS, both

PICKLE_SUFFIXES = (".pkl", ".pickle")
_BODY = [
    *(0, *both("UpLeg"), INDEX["Spine"], *both("Leg"), INDEX["Spine2"], *both("Foot"), INDEX["Spine3"]),
    *(*both("ToeBase"), INDEX["Neck"], *both("Shoulder"), INDEX["Head"], *both("Arm", "ForeArm", "Hand")),
]
"""Our joint for each of SMPL's first 22."""
_FINGERS = [
    INDEX[f"{side}Hand{finger}{bone}"]
    for side in skeleton.SIDES
    for finger in ("Index", "Middle", "Pinky", "Ring", "Thumb")
    for bone in (1, 2, 3)
]
_JOINT_COUNTS = {22: False, 24: False, 52: True, 55: True}
"""Whether the last 30 are fingers: the body alone, SMPL, SMPL+H and SMPL-X."""
# SMPL's T-pose is a loose one. These are its bones on an average adult, to about a centimetre.
_LEFT_BONES = {
    "Arm": ("ForeArm", (0.26, -0.01, -0.03)),
    "ForeArm": ("Hand", (0.25, 0.01, 0)),
    "UpLeg": ("Leg", (0.035, -0.38, 0)),
    "Leg": ("Foot", (-0.015, -0.40, -0.04)),
}
_PICKLED_KEY = re.compile(rb"[\0-\x08'V](pred_cam|orig_cam|poses?|cams|omegas|verts|shapes|joints|kps)")
_HMMR_TRACK = re.compile(r"hmmr_output_\d+\.pkl")
_HMMR_FIRST = "hmmr_output.pkl"
_HMMR_CROP, _HMMR_PICTURE = 224, 480
_LONGEST_JUMP_SECONDS = 1.0
_RATE_KEYS = ("mocap_framerate", "mocap_frame_rate")
_KEYS = ("poses", "pose", "trans", *_RATE_KEYS)

Track = dict[str, Any]


def looks_like_smpl(path: Path) -> bool:
    """By a glance at the content. HMMR's files of further people count as parts of the first one's."""
    if path.suffix.lower() in PICKLE_SUFFIXES:
        if _HMMR_TRACK.fullmatch(path.name) and path.with_name(_HMMR_FIRST).exists():
            return False
        with path.open("rb") as stream:
            return _PICKLED_KEY.search(stream.read(1 << 16)) is not None
    return bool({"poses", "pose"} & array_names(path))


def array_names(path: Path) -> set[str]:
    """What an .npz file holds; nothing for any other file, or a damaged one."""
    if path.suffix.lower() == ".npz":
        with suppress(InputError), refusing_damage("cannot be read"), zipfile.ZipFile(path) as archive:
            return {name.removesuffix(".npy") for name in archive.namelist()}
    return set()


def read_smpl(path: Path, fps: float | None = None) -> list[Motion]:
    """Everyone in the file, on one clock, whoever is seen longest first.

    `fps`, by default 30, is for files that state no rate.
    """
    fps = timeline.DEFAULT_FPS if fps is None else timeline.check_fps(fps)
    others = sorted(path.parent.glob("hmmr_output_*.pkl")) if path.name == _HMMR_FIRST else []
    people = []
    for file in (path, *(other for other in others if _HMMR_TRACK.fullmatch(other.name))):
        require_file(file)
        with naming(file), refusing_damage("not SMPL poses as AMASS, VIBE or HMMR store them"):
            people += [_motion(track, fps) for track in _tracks(file)]
    return sorted(people, key=len, reverse=True)


def _unpickled(path: Path) -> Any:
    try:
        with path.open("rb") as stream:
            return load_data(stream)
    except pickle.UnpicklingError as error:
        raise InputError(f"cannot be read: {error}") from error


def _tracks(path: Path) -> list[Track]:
    if path.suffix.lower() == ".npz":
        with np.load(path, allow_pickle=False) as archive:
            if sum(item.file_size for item in archive.zip.infolist()) > MAX_NPZ_BYTES:
                raise InputError(f"it unpacks to more than {MAX_NPZ_BYTES >> 30} GiB")
            return [{key: archive[key] for key in _KEYS if key in archive}]
    stored = _unpickled(path)
    if isinstance(stored, dict) and not stored:
        raise InputError("nobody was found in it")
    tracks = [stored, *stored.values()] if isinstance(stored, dict) else []
    tracks = [track for track in tracks if isinstance(track, dict) and track.keys() & {"pose", "poses"}]
    if not tracks:
        raise InputError("holds no SMPL poses: it has no entry named pose or poses")
    crops = path.with_name(path.name.replace("hmmr_output", "hmmr_bbox"))
    return [stored | {"crops": _unpickled(crops)}] if crops != path and crops.exists() else tracks


def _motion(track: Track, fps: float) -> Motion:
    rotations, known = _pose(np.array(track["poses" if "poses" in track else "pose"], float))
    fps = timeline.check_fps(float(next((track[key] for key in _RATE_KEYS if key in track), fps)))
    times = np.array(track.get("frame_ids", np.arange(len(rotations))), float) / fps
    path = _path(track)
    root = np.zeros((len(times), 3)) if path is None else path
    motion = Motion(times, rotations, root, confidence=known)
    in_camera = not track.keys().isdisjoint({"pred_cam", "orig_cam", "cams"})
    motion = motion.transformed(rot.about(rot.X, np.pi if in_camera else _tilt(motion)))
    floor = contacts.clearance(motion)
    if in_camera and path is not None:
        from scipy.ndimage import grey_opening  # slow to import, and only these files need it

        # Height in the picture also changes with distance, so only short flights are taken for jumps.
        width = int(_LONGEST_JUMP_SECONDS * fps) | 1
        floor = grey_opening(floor, width, mode="nearest")
    elif path is not None:
        floor = np.full(len(times), contacts.floor_height(motion))
    return replace(motion, root=motion.root - floor[:, None] * rot.Y)


def _pose(poses: Float[np.ndarray, "frames ..."]) -> tuple[skeleton.Pose, Float[np.ndarray, "54"]]:
    """Our rotations from axis-angle vectors or matrices, and which of them are known."""
    is_matrices = poses.ndim == 4 and poses.shape[2:] == (3, 3)
    count = np.prod(poses.shape[1:]) / (9 if is_matrices else 3)
    if count not in _JOINT_COUNTS or len(poses) == 0:
        raise InputError(f"its poses have shape {poses.shape}, not frames of 66, 72, 156 or 165 values")
    if not np.isfinite(poses).all():
        raise InputError("its poses must be finite, but some are NaN or infinite")
    theirs = rot.from_matrix(poses) if is_matrices else rot.from_rotvec(poses.reshape(len(poses), -1, 3))
    local, known = np.tile(skeleton.RELAXED_POSE, (len(poses), 1, 1)), np.zeros(skeleton.JOINT_COUNT)
    local[:, _BODY], known[_BODY] = theirs[:, : len(_BODY)], 1
    if _JOINT_COUNTS[int(count)]:
        local[:, _FINGERS], known[_FINGERS] = theirs[:, -len(_FINGERS) :], 1
    slack = rot.identity(skeleton.JOINT_COUNT)
    for name, (end, bone) in _LEFT_BONES.items():
        slack[both(name)] = rot.between(REST_OFFSETS[both(end)], np.array([(1, 1, 1), (-1, 1, 1)]) * bone)
    world = kinematics.forward(local, REST_OFFSETS, np.zeros(3))[0]
    return rot.align_signs(kinematics.to_local(rot.multiply(world, slack))), known


def _path(track: Track) -> Float[np.ndarray, "frames 3"] | None:
    """A weak-perspective camera's shift is the body's place across the picture, in metres, with no depth."""
    if "orig_cam" in track:
        across = np.array(track["orig_cam"], float)[:, 2:]
    elif "crops" in track:
        cameras = np.array(track["cams"], float)
        corners = np.array([crop["start_pt"] for crop in track["crops"]], float)
        zooms = np.array([crop["scale"] for crop in track["crops"]], float).reshape(-1, 1)
        centres = corners - _HMMR_CROP / 2 - zooms * _HMMR_PICTURE / 2
        across = cameras[:, 1:] + centres / (cameras[:, :1] * _HMMR_CROP / 2)
    else:
        return np.array(track["trans"], float) if "trans" in track else None
    return np.pad(across, ((0, 0), (0, 1)))


def _tilt(motion: Motion) -> float:
    """The turn about X that stands it up. Z is up, as in AMASS, unless the body stands along Y throughout."""
    up = rot.rotate(motion.rotations[:, 0], rot.Y)
    if up[:, 2].max() > 0.7 or abs(up[:, 1].mean()) < 0.7:
        return -np.pi / 2
    return 0.0 if up[:, 1].mean() > 0 else np.pi
