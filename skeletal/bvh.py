"""The BVH file format: any hierarchy in, the 54 joints out."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
from jaxtyping import Bool, Float, Int

from skeletal import rotations as rot
from skeletal import skeleton, timeline
from skeletal.durations import check_duration
from skeletal.errors import InputError, naming
from skeletal.files import atomic_write, require_file
from skeletal.motion import Motion
from skeletal.stream import MotionStream

Units = Literal["m", "cm"]

MAX_BYTES = 2 << 30
MAX_NODES = 2000
MAX_JOINT_FRAMES = 50_000_000
_MAX_HEADER, _MAX_VALUE = 8 << 20, 1e9
_CHANNELS = {
    axis + kind: (kind, index) for kind in ("position", "rotation") for index, axis in enumerate("xyz")
}
# Gimbal lock is at ±90° about the middle axis, so that is the axis a joint turns least about:
# the one along its bone, or for the hips any but the heading.
_ORDERS = ["YXZ"] + ["ZXY" if "Arm" in n or "Hand" in n else "XYZ" for n in skeleton.NAMES[1:]]


@dataclass(frozen=True, eq=False)
class BvhClip:
    """A BVH file as written: its own nodes, axes and unit. End sites are nodes too."""

    names: list[str]
    parents: Int[np.ndarray, " nodes"]
    is_end: Bool[np.ndarray, " nodes"]
    translations: Float[np.ndarray, "frames nodes 3"]
    """Each node's place in its parent's frame: its offset, or its position channels."""
    rotations: Float[np.ndarray, "frames nodes 4"]
    frame_time: float


def read_bvh(path: Path) -> BvhClip:
    """Read a BVH file with any channels in any order."""
    require_file(path)
    with naming(path), path.open("rb") as stream:
        return parse_bvh(stream, path.stat().st_size)


def parse_bvh(stream: IO[bytes], size: int) -> BvhClip:
    """Parse the `size` bytes of an open BVH file. The limits are checked before the frames are read."""
    if size > MAX_BYTES:
        raise InputError(f"larger than the limit of {MAX_BYTES >> 30} GiB for BVH")
    with io.TextIOWrapper(stream, "utf-8-sig", errors="replace") as file:
        text = file.read(_MAX_HEADER) + file.readline(_MAX_HEADER)
        if not re.match(r"\s*HIERARCHY", text, re.IGNORECASE):
            raise InputError("not a BVH file: it does not start with HIERARCHY in UTF-8 or ASCII text")
        header = re.search(r"MOTION\s+Frames\s*:\s*(\d{1,30})\s+Frame\s*Time\s*:\s*(\S+)", text, re.I)
        if header is None:
            raise InputError("malformed BVH: no MOTION section with Frames and Frame Time")
        names, parents, offsets, channels = _parse_hierarchy(text[: header.start()])
        frame_time = float(_numbers([header[2]], "Frame Time")[0])
        if frame_time < 1 / timeline.MAX_FPS:
            raise InputError(
                f"its Frame Time, {frame_time:g} s, is under the limit of {1 / timeline.MAX_FPS} s"
            )
        check_duration(frame_time)
        lines = chain(text[header.end() :].splitlines(), iter(lambda: file.readline(_MAX_HEADER), ""))
        values = _parse_frames(filter(str.strip, lines), int(header[1]), len(channels), len(names))
    check_duration((len(values) - 1) * frame_time)

    translations = np.tile(offsets, (len(values), 1, 1))
    turns: dict[int, rot.Quaternions] = {}
    for column, (node, kind, axis) in zip(values.T, channels, strict=True):
        if kind == "position":
            translations[:, node, axis] = column
        else:
            turn, half = np.zeros((4, len(values))), column * (np.pi / 360)
            turn[axis], turn[3] = np.sin(half), np.cos(half)
            turns[node] = rot.multiply(turns[node], turn.T) if node in turns else turn.T
    still = rot.identity(len(values))
    rotations = np.stack([turns.get(node, still) for node in range(len(names))], axis=1)
    is_end = np.array([name == "" for name in names])
    return BvhClip(names, np.array(parents), is_end, translations, rotations, frame_time)


def _numbers(words: list[str], where: str) -> Float[np.ndarray, " count"]:
    try:
        # Exporters that follow the system's locale write decimal commas.
        values = np.array([word.replace(",", ".") for word in words], dtype=float)
    except ValueError as error:
        raise InputError(f"malformed BVH: {where}: {error!s:.100}") from error
    if not (np.abs(values) <= _MAX_VALUE).all():
        raise InputError(f"malformed BVH: {where}: a value is NaN or beyond ±{_MAX_VALUE:,.0f}")
    return values


def _parse_hierarchy(text: str) -> tuple[list[str], list[int], np.ndarray, list[tuple[int, str, int]]]:
    names: list[str] = []
    parents: list[int] = []
    offsets: dict[int, np.ndarray] = {}
    channels: list[tuple[int, str, int]] = []
    open_nodes = [-1]
    for number, line in enumerate(text.splitlines(), start=1):
        for statement in filter(None, map(str.split, re.split(r"([{}])", line))):
            keyword, *words = statement
            where, inside = f"line {number}", open_nodes[-1]
            match keyword.upper():
                case "HIERARCHY":
                    pass
                case "ROOT" if names:
                    raise InputError(f"{where}: a second ROOT; save one skeleton to a file")
                case "ROOT" | "JOINT" | "END" as kind if (kind == "ROOT") == (inside < 0):
                    names.append("" if kind == "END" else " ".join(words) or "joint")
                    parents.append(inside)
                case "{" if len(names) - 1 not in offsets and inside < len(names) - 1:
                    open_nodes.append(len(names) - 1)
                case "}" if inside in offsets:
                    open_nodes.pop()
                case "OFFSET" if inside >= 0 and len(words) == 3:
                    offsets[inside] = _numbers(words, where)
                case "CHANNELS" if inside >= 0 and words[:1] == [str(len(words) - 1)]:
                    if unknown := [word for word in words[1:] if word.lower() not in _CHANNELS]:
                        raise InputError(f"malformed BVH: {where}: unknown channel {unknown[0]!r:.60}")
                    channels += [(inside, *_CHANNELS[word.lower()]) for word in words[1:]]
                case _:
                    raise InputError(f"malformed BVH: {where}: unexpected {' '.join(statement)[:60]!r}")
        if len(names) > MAX_NODES:
            raise InputError(f"more than the limit of {MAX_NODES} joints")
    if len(open_nodes) > 1 or not channels or len(offsets) < len(names):
        raise InputError("malformed BVH: the hierarchy is incomplete")
    return names, parents, np.array([offsets[node] for node in range(len(names))]), channels


def _parse_frames(
    rows: Iterator[str], promised: int, width: int, nodes: int
) -> Float[np.ndarray, "frames channels"]:
    limit = min(timeline.MAX_FRAMES, MAX_JOINT_FRAMES // nodes, 6 * MAX_JOINT_FRAMES // width)
    blocks, count = [], 0
    while max(promised, count) <= limit and (block := list(islice(rows, 256))):
        try:
            blocks.append(_parse_block(block, count, width))
        except InputError:
            if count + len(block) >= promised or next(rows, None):
                raise
        count += len(block)
    if max(promised, count) > limit:
        raise InputError(f"has more than the limit of {limit:,} frames for its {nodes:,} joints")
    if count < max(promised, 1):
        raise InputError(f"truncated BVH: the header promises {promised} frames, but there are {count}")
    return np.concatenate(blocks)


def _parse_block(rows: list[str], first: int, width: int) -> Float[np.ndarray, "frames channels"]:
    with suppress(ValueError):
        values = np.loadtxt(rows, ndmin=2, comments=None)
        if values.shape[1] == width and (np.abs(values) <= _MAX_VALUE).all():
            return values
    # Row by row is slower, but takes decimal commas and finds the fault.
    values = np.empty((len(rows), width))
    for frame, row in enumerate(rows, start=first):
        if len(words := row.split()) != width:
            raise InputError(f"malformed BVH: frame {frame} has {len(words)} values for {width} channels")
        values[frame - first] = _numbers(words, f"frame {frame}")
    return values


def write_bvh(motion: Motion | MotionStream, path: Path | str, units: Units = "m") -> None:
    """Write `motion` at its own frame rate. BVH has no timestamps, so any gaps are filled by SLERP."""
    fps, scale = motion.fps, {"m": 1.0, "cm": 100.0}[units]
    even = MotionStream.of(motion).at(timeline.regular_times(motion.times[0], motion.times[-1], fps))
    with atomic_write(Path(path), is_our_bvh) as partial, partial.open("w", newline="\n") as stream:
        stream.write(_hierarchy(motion.offsets, scale))
        stream.write(f"MOTION\nFrames: {len(even)}\nFrame Time: {1 / fps:.10f}\n")
        reached: Any = [None] * len(_ORDERS)
        last: list[np.ndarray] = []
        for piece in even.pieces():
            # Each piece repeats the frame before it, to carry the angles on from there.
            poses = np.concatenate([*last, piece.rotations])
            angles = np.stack([*map(_euler_curves, poses.swapaxes(0, 1), _ORDERS, reached)], axis=1)
            turns = np.degrees(angles[len(last) :]).reshape(len(piece), -1)
            np.savetxt(stream, np.column_stack([piece.root * scale, turns]), fmt="%.5f")
            reached, last = angles[-1], [poses[-1:]]


def is_our_bvh(path: Path) -> bool:
    """Whether `write_bvh` made this file. BVH has no comments, so the exact layout is the signature."""
    expected = _hierarchy(skeleton.REST_OFFSETS, 1.0)
    with path.open(errors="replace") as stream:
        found = stream.read(2 * len(expected))
    number = r"-?\d+\.\d{6}\b"
    return re.sub(number, "", found).startswith(re.sub(number, "", expected))


def _hierarchy(offsets: skeleton.Offsets, scale: float) -> str:
    def offset_line(offset: rot.Vectors) -> str:
        return "OFFSET " + " ".join(f"{value * scale:.6f}" for value in offset)

    def block(title: str, body: list[str]) -> list[str]:
        return [title, "{", *("\t" + line for line in body), "}"]

    def joint_body(joint: int) -> Iterator[str]:
        channels = [axis + "position" for axis in "XYZ" * (joint == 0)] + [
            a + "rotation" for a in _ORDERS[joint]
        ]
        yield offset_line(offsets[joint])
        yield f"CHANNELS {len(channels)} {' '.join(channels)}"
        for child in np.flatnonzero(joint == skeleton.PARENTS).tolist():
            yield from block(f"JOINT {skeleton.NAMES[child]}", list(joint_body(child)))
        if joint in skeleton.TIP_OFFSETS:
            yield from block(
                "End Site", [offset_line(skeleton.TIP_OFFSETS[joint] * skeleton.body_scale(offsets))]
            )

    return "\n".join(["HIERARCHY", *block("ROOT Hips", list(joint_body(0))), ""])


def _euler_curves(
    q: Float[np.ndarray, "frames 4"], order: str, start: rot.Vectors | None = None
) -> Float[np.ndarray, "frames 3"]:
    """Euler angles without jumps, so that a program that blends between frames sees no snap.

    `start` is the first frame's angles, where an earlier curve has settled them.
    """
    i, j, k = ("XYZ".index(axis) for axis in order)
    parity = 1 if (j - i) % 3 == 1 else -1
    q = rot.align_signs(q)
    # Half the sum and half the difference of the outer angles stay exact at gimbal lock.
    w, first, middle, last = q[:, 3], q[:, i], q[:, j], parity * q[:, k]
    half_sum, half_difference = np.arctan2(first + last, w + middle), np.arctan2(first - last, w - middle)
    tilt = 2 * np.arctan2(np.hypot(first + last, w + middle), np.hypot(first - last, w - middle)) - np.pi / 2
    angles = np.stack([half_sum + half_difference, tilt, parity * (half_sum - half_difference)], axis=-1)
    if start is not None:
        angles[0] = start
    # Every rotation has a second triple; change over to it whenever it is the nearer one.
    twin = angles * (1, -1, 1) + np.pi

    def step_to(target: np.ndarray) -> np.ndarray:
        return np.abs((target[1:] - angles[:-1] + np.pi) % (2 * np.pi) - np.pi).sum(axis=-1)

    on_twin = np.cumsum(np.r_[False, step_to(twin) < step_to(angles)]) % 2 == 1
    chosen = np.where(on_twin[:, None], twin, angles)
    curves = np.unwrap((chosen + np.pi) % (2 * np.pi) - np.pi, axis=0)
    return curves if start is None else curves - curves[0] + start
