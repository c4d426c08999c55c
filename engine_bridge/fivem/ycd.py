"""CodeWalker's XML for a GTA V clip dictionary (`.ycd.xml`) that holds one clip."""

import hashlib
import re
import unicodedata
from enum import IntEnum
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
from jaxtyping import Float

from engine_bridge.fivem import ped
from skeletal import rotations as rot
from skeletal.errors import InputError
from skeletal.motion import Motion

MAX_FRAMES = 65_000
"""The binary format counts frames in 16 bits."""
SIGNATURE = b'<?xml version="1.0" encoding="UTF-8"?>\n<!-- Written by fourA -->\n'

_DECIMALS = 5
_STEPS = 1 << 20


class _Track(IntEnum):
    POSITION = 0
    ROTATION = 1
    MOVER_POSITION = 5
    MOVER_ROTATION = 6


def encode(motion: Motion, name: str) -> bytes:
    """The motion at its own frame rate. It starts where the ped stands, and the mover carries it on."""
    fps = motion.fps
    check_length(round(motion.duration * fps) + 1)
    motion = motion.resampled(fps)
    poses = ped.retarget(motion, ped.stride(motion))
    travel = (poses.root - poses.root[0]) * (1, 1, 0)
    root = ped.ROOT_REST * (1, 1, 0) + (poses.root[:, 2:] - ped.ORIGIN_HEIGHT) * rot.Z
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    # The game hashes lower-case ASCII, and CodeWalker reads a name that starts with "hash_" as a number.
    plain = re.sub(r"[^a-z0-9_@-]+", "_", plain).strip("_")
    return clip_dictionary(re.sub("^hash_", "hash-", plain) or "motion", fps, poses.rotations, root, travel)


def check_length(frames: int) -> None:
    """Raise if a clip cannot hold this many frames."""
    if frames > MAX_FRAMES:
        raise InputError(f"{frames:,} frames are more than the limit of {MAX_FRAMES:,} for a GTA V clip")


def clip_dictionary(
    name: str,
    fps: float,
    rotations: Float[np.ndarray, "frames 55 4"],
    root: Float[np.ndarray, "*frames 3"],
    travel: Float[np.ndarray, "frames 3"] | None = None,
) -> bytes:
    """The file. `root` is from the ped's position, and `travel` moves that position."""
    tracks = {(_Track.ROTATION, bone.tag): rotations[:, number] for number, bone in enumerate(ped.BONES)}
    tracks[_Track.POSITION, 0] = np.atleast_2d(root)
    if travel is not None:
        tracks |= {(_Track.MOVER_POSITION, 0): travel, (_Track.MOVER_ROTATION, 0): rot.identity(1)}
    # A single pose is held for a frame, because the game divides by the duration.
    frames = max(len(rotations), 2)
    duration = f"{(frames - 1) / fps:.6f}"

    dictionary = Element("ClipDictionary")
    clip = _item(SubElement(dictionary, "Clips"), {"Hash": name, "Name": f"pack:/{name}.clip"})
    _values(clip, Type="Animation", Unknown30=0)
    clip.extend([Element("Tags"), Element("Properties")])
    SubElement(clip, "AnimationHash").text = name
    _values(clip, StartTime=0, EndTime=duration, Rate=1)

    animation = _item(SubElement(dictionary, "Animations"), {"Hash": name})
    flags = 0 if travel is None else 16
    _values(animation, Unknown10=flags, FrameCount=frames, SequenceFrameLimit=frames + 30, Duration=duration)
    # The game caches animations by this signature, so no two may share it.
    digest = hashlib.sha256(name.encode() + rotations.round(_DECIMALS).tobytes()).hexdigest()
    SubElement(animation, "Unknown1C").text = f"hash_{digest[:8].upper()}"
    bone_ids = SubElement(animation, "BoneIds")
    sequence = _item(SubElement(animation, "Sequences"), {"Hash": "hash_00000000"})
    _values(sequence, FrameCount=frames)
    data = SubElement(sequence, "SequenceData")
    for (track, bone), values in sorted(tracks.items()):
        _values(_item(bone_ids), BoneId=bone, Track=track.value, Unk0=values.shape[1] - 3)
        _add_channels(SubElement(_item(data), "Channels"), values)
    indent(dictionary, " ")
    return SIGNATURE + tostring(dictionary) + b"\n"


def _item(parent: Element, texts: dict[str, str] | None = None) -> Element:
    item = SubElement(parent, "Item")
    for tag, text in (texts or {}).items():
        SubElement(item, tag).text = text
    return item


def _values(parent: Element, **values: object) -> Element:
    for tag, value in values.items():
        SubElement(parent, tag, value=str(value))
    return parent


def _number(value: float) -> str:
    return f"{value:z.{_DECIMALS}f}"


def _add_channels(channels: Element, values: Float[np.ndarray, "frames 3_or_4"]) -> None:
    is_rotation = values.shape[1] == 4
    if is_rotation:
        # The game blends components with no regard to sign, and takes a constant rotation's w as positive.
        values = rot.align_signs(values) * np.copysign(1, values[0, 3])
    rounded = values.round(_DECIMALS)
    spans = np.ptp(rounded, axis=0)
    if not spans.any():
        item = _values(_item(channels), Type="StaticQuaternion" if is_rotation else "StaticVector3")
        # The game works w out from the rest, which near a half turn needs more digits.
        SubElement(item, "Value", {axis: f"{v:z.9f}" for axis, v in zip("xyzw", values[0], strict=False)})
        return
    for curve, span in zip(rounded.T, spans, strict=True):
        if span == 0:
            _values(_item(channels), Type="StaticFloat", Value=_number(curve[0]))
            continue
        quantum = f"{max(span / _STEPS, 10.0**-_DECIMALS):.9f}"
        item = _values(_item(channels), Type="QuantizeFloat", Quantum=quantum, Offset=_number(curve.min()))
        SubElement(item, "Values").text = " ".join(map(_number, curve.tolist()))
