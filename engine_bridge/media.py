"""Reading the user's pictures, videos and panoramas."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import av
import numpy as np
from jaxtyping import Float, UInt8
from PIL import Image, ImageOps

from skeletal.errors import InputError
from skeletal.files import require_file

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp")
VIDEO_SUFFIXES = (".mp4", ".mkv", ".mov", ".avi", ".webm", ".gif")
HDR_SUFFIXES = (".hdr", ".exr")
_MAX_PANORAMA_WIDTH = 4096


def _decode(path: Path) -> Iterator[av.VideoFrame]:
    require_file(path)
    try:
        # As a stream, so that no name can be taken for a protocol or a pattern.
        with path.open("rb") as stream, av.open(stream, mode="r") as container:
            frames = container.decode(video=0)
            yield next(frames)
            yield from frames
    except (av.FFmpegError, IndexError, StopIteration, OSError) as error:
        raise InputError(f"{path}: is not a readable picture or video") from error


def read_pictures(path: Path, limit: int) -> Iterator[UInt8[np.ndarray, "height width 3"]]:
    """An upright picture, or up to `limit` frames from the start of a video."""
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        for frame in islice(_decode(path), limit):
            yield np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
        return
    try:
        with Image.open(path) as picture:
            yield np.asarray(ImageOps.exif_transpose(picture).convert("RGB"))
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: is not a readable picture") from error


def read_radiance(path: Path) -> Float[np.ndarray, "height width 3"]:
    """An equirectangular panorama in linear RGB."""
    if path.suffix.lower() in HDR_SUFFIXES:
        frame = next(_decode(path))
        # FFmpeg's converter would clip at 1, so the planes are read as they are: green, blue, red.
        kind = np.float16 if "f16" in frame.format.name else np.float32
        planes = [
            np.frombuffer(bytes(plane), kind).reshape(frame.height, -1)[:, : frame.width]
            for plane in frame.planes
        ]
        radiance = np.stack([planes[channel % len(planes)] for channel in (2, 0, 1)], axis=-1).astype(
            np.float32
        )
    else:
        radiance = (next(read_pictures(path, 1)) / np.float32(255)) ** 2.2
    height, width = radiance.shape[:2]
    if abs(width / height - 2) > 0.1:
        raise InputError(f"{path}: a panorama must be twice as wide as it is high, not {width}x{height}")
    step = -(-width // _MAX_PANORAMA_WIDTH)
    return np.fmin(np.fmax(radiance[::step, ::step], 1e-6), 1e6)
