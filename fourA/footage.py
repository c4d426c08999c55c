"""Footage as upright RGB frames at their true times: a video file, or a folder of images."""

import re
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import av
import numpy as np
from jaxtyping import UInt8
from PIL import Image, ImageOps

from skeletal import timeline
from skeletal.durations import check_duration
from skeletal.errors import InputError, naming
from skeletal.files import require_file

Picture = UInt8[np.ndarray, "height width 3"]

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")
MAX_SIDE = 8192
# FFmpeg decodes a frame while it opens a file, before the size can be checked. Its rows are padded.
_DECODER = {"max_pixels": str((MAX_SIDE + 64) ** 2)}
# Whole AVI files overstate their length by up to 8 frames.
_SLACK_FRAMES = 10


@dataclass(frozen=True, eq=False)
class Footage(ABC):
    """What is known of a clip before any of it is decoded."""

    path: Path
    times: timeline.Times
    size: tuple[int, int]
    """Width and height as displayed: upright, with square pixels."""
    fps: float
    timed: bool
    """False for unnumbered images, whose `times` give only their order."""

    @abstractmethod
    def read(self, frames: Sequence[int], longest_side: int) -> Iterator[tuple[int, Picture]]:
        """These increasing `frames` with their numbers, shrunk to at most `longest_side` pixels."""

    def frames_at(self, times: timeline.Times) -> list[int]:
        """The numbers of the frames nearest `times`."""
        return np.rint(np.interp(times, self.times, np.arange(len(self.times)))).astype(int).tolist()

    def shrunk_size(self, longest_side: int) -> tuple[int, int]:
        """The size of the pictures that `read` gives."""
        scale = min(1, longest_side / max(self.size))
        return max(1, round(self.size[0] * scale)), max(1, round(self.size[1] * scale))


def open_footage(
    path: Path, start: float = 0.0, end: float | None = None, fps: float | None = None
) -> Footage:
    """The part of `path` from `start` to `end` seconds. `fps` is the rate of a folder of images."""
    with naming(path):
        footage = _open_images(path, fps, start, end) if path.is_dir() else _open_video(path, start, end)
        _check_size(*footage.size)
        check_duration(np.ptp(footage.times) * footage.timed)
    return footage


def _check_size(width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        raise InputError(f"frames of {width}x{height} pixels are past the limit of {MAX_SIDE} a side")


def _check_length(frames: int) -> None:
    if frames > timeline.MAX_FRAMES:
        raise InputError(f"longer than the limit of {timeline.MAX_FRAMES:,} frames")


@dataclass(frozen=True, eq=False)
class _Images(Footage):
    files: list[Path]

    def read(self, frames: Sequence[int], longest_side: int) -> Iterator[tuple[int, Picture]]:
        for frame in frames:
            image = _load_image(self.files[frame])
            if image.size != self.size:
                raise InputError(f"{self.files[frame]}: is {image.size} pixels, unlike the first {self.size}")
            yield frame, np.asarray(image.resize(self.shrunk_size(longest_side)))


def _load_image(path: Path) -> Image.Image:
    try:
        quietly = warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning)
        with quietly, naming(path), Image.open(path) as image:
            _check_size(*image.size)
            return ImageOps.exif_transpose(image).convert("RGB")
    except Image.DecompressionBombError as error:
        raise InputError(f"{path}: is past the limit of {MAX_SIDE} pixels a side") from error
    except OSError as error:
        raise InputError(f"{path}: not a readable image") from error


def image_files(folder: Path) -> list[Path]:
    """The images directly in `folder`."""
    return [p for p in folder.iterdir() if p.suffix.lower() in IMAGE_SUFFIXES and not p.name.startswith(".")]


def _open_images(folder: Path, fps: float | None, start: float, end: float | None) -> Footage:
    fps = timeline.DEFAULT_FPS if fps is None else timeline.check_fps(fps)
    images = sorted(image_files(folder))
    if not images:
        raise InputError(f"{folder}: has no images")
    numbered = sorted((int(digits[-1]), path) for path in images if (digits := re.findall(r"\d+", path.stem)))
    timed = 2 * len(numbered) > len(images)
    numbered = numbered if timed else list(enumerate(images))
    for (number, path), (next_number, next_path) in pairwise(numbered):
        if number == next_number:
            raise InputError(f"{folder}: {path.name} and {next_path.name} have the same frame number")
    times = np.array([number - numbered[0][0] for number, _ in numbered]) / (fps if timed else 1)
    inside = timeline.within(times, start, end)
    files = [path for (_, path), keep in zip(numbered, inside, strict=True) if keep]
    return _Images(folder, times[inside], _load_image(files[0]).size, fps, timed, files)


@contextmanager
def _container(path: Path) -> Iterator[av.container.InputContainer]:
    # An open file, not a name, so that FFmpeg reads no protocol or pattern into it.
    try:
        with path.open("rb") as stream, av.open(stream, "r", options=_DECODER) as container:
            if not container.streams.video or container.format.name == "tty":
                raise InputError(f"{path}: not a video: it has no picture stream")
            decoder = container.streams.video[0].codec_context
            if decoder is None:
                raise InputError(f"{path}: there is no decoder for its kind of video")
            _check_size(decoder.width, decoder.height)
            yield container
    except av.FFmpegError as error:
        raise InputError(f"{path}: not a video, or a truncated or damaged one ({error.strerror})") from error


@dataclass(frozen=True, eq=False)
class _Video(Footage):
    origin: float
    """The container's timestamp of the recording's first frame."""
    quarter_turns: int

    def read(self, frames: Sequence[int], longest_side: int) -> Iterator[tuple[int, Picture]]:
        width, height = self.shrunk_size(longest_side)[:: -1 if self.quarter_turns % 2 else 1]
        wanted = iter(frames)
        frame = next(wanted, None)
        with _container(self.path) as container:
            stream = container.streams.video[0]
            if frame is not None and self.times[frame] > 2 and stream.time_base:
                container.seek(int((self.origin + self.times[frame] - 1) / stream.time_base), stream=stream)
            for time, picture in _timed(container.decode(stream), self.origin, self.fps):
                # Of the wanted frames that are due, this is the last; any before it did not decode.
                due = None
                while frame is not None and self.times[frame] <= time + 1e-4:
                    due, frame = frame, next(wanted, None)
                if due is not None:
                    pixels = picture.to_ndarray(
                        format="rgb24", width=width, height=height, interpolation="AREA"
                    )
                    yield due, np.ascontiguousarray(np.rot90(pixels, self.quarter_turns))
                if frame is None:
                    return


def _timed(
    pictures: Iterator[av.VideoFrame], origin: float, fps: float
) -> Iterator[tuple[float, av.VideoFrame]]:
    """Pictures come in display order, but old formats stamp them out of order or not at all."""
    time = -np.inf
    for picture in pictures:
        stamp = -np.inf if picture.time is None else picture.time - origin
        time = stamp if stamp > time else max(time + 1 / fps, 0)
        yield time, picture


def _open_video(path: Path, start: float, end: float | None) -> Footage:
    require_file(path)
    whole = _scan(path, path.stat().st_mtime_ns)
    times = whole.times[timeline.within(whole.times, start, end)]
    return replace(whole, times=times)


@lru_cache(maxsize=4)
def _scan(path: Path, modified: int) -> _Video:
    """Every frame's time, from the packets: headers lie, and this costs no decoding."""
    stamps: list[float] = []
    reached, cut_short, first = 0.0, False, None
    with _container(path) as container:
        stream = container.streams.video[0]
        nominal_fps = float(stream.guessed_rate or timeline.DEFAULT_FPS)
        # In AVI, the header's count is the length in steps of the clock, which may be far finer.
        _check_length(stream.frames * (container.format.name != "avi"))
        for packet in container.demux():
            if packet.stream is stream and first is None:
                first = next(iter(stream.decode(packet)), None)
            if packet.size == 0:
                continue
            stamp = packet.dts if packet.pts is None else packet.pts
            time = len(stamps) / nominal_fps if stamp is None else float(stamp * packet.time_base)
            reached = max(reached, time + float((packet.duration or 0) * packet.time_base))
            cut_short = packet.is_corrupt
            if packet.stream is stream and not packet.is_discard:
                stamps.append(time)
            _check_length(len(stamps))
        promised = (container.duration or 0) / av.time_base
        promised = max(promised, stream.frames / nominal_fps) if container.format.name == "avi" else promised
        pixel_shape = float(stream.sample_aspect_ratio or 1)
    if first is None:
        raise InputError(f"{path}: not a video, or a truncated one: no frame decodes")
    origin = min(stamps) if first.time is None else first.time
    times = np.unique(stamps) - origin
    times = times[times > -1e-6]
    fps = timeline.frame_rate(times) if len(times) > 1 else nominal_fps
    if cut_short or promised - reached > max(_SLACK_FRAMES / fps, 0.02 * promised):
        raise InputError(
            f"{path}: truncated: it breaks off at {reached:.1f} s, but should last {promised:.1f} s"
        )
    quarter_turns = round(first.rotation / 90) % 4
    width, height = round(first.width * pixel_shape), first.height
    return _Video(
        path,
        times,
        (height, width) if quarter_turns % 2 else (width, height),
        fps,
        True,
        origin,
        quarter_turns,
    )
