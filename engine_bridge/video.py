"""Writing H.264 that browsers play and that is the same, byte for byte, on every run."""

from collections.abc import Iterable
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import Self

import av
import numpy as np
from jaxtyping import UInt8
from numba import njit

from engine_bridge.scene import Image
from skeletal.errors import InputError
from skeletal.files import atomic_write

TAG = "Written by fourA"
# Small pictures gain little from a wide motion search or from B-frames, which would take a third of the time.
_SEARCH = "bframes=0:weightp=0:scenecut=0:subme=1:me=dia:partitions=i8x8,i4x4"
# Without cpu-independent, x264's AVX-512 rate control depends on what the process encoded before.
_X264 = {"preset": "veryfast", "crf": "20", "threads": "1", "x264-params": f"{_SEARCH}:cpu-independent=1"}
_BT601 = 6


def is_our_video(path: Path) -> bool:
    """Whether a `VideoWriter` made this file."""
    try:
        with path.open("rb") as stream, av.open(stream, mode="r", format="mp4") as container:
            return container.metadata.get("comment") == TAG
    except (av.FFmpegError, OSError, ValueError):
        return False


@njit(cache=True, fastmath=True)
def _yuv420(image: Image) -> UInt8[np.ndarray, "rows width"]:
    """The planes of BT.601 in video range, several times as fast as FFmpeg makes them."""
    f, (height, width) = np.float32, image.shape[:2]
    planes, count, rgb = np.empty(height * width * 3 // 2, np.uint8), height * width, image.ravel()
    for i in range(count):
        luma = f(0.25679) * f(rgb[3 * i]) + f(0.50413) * f(rgb[3 * i + 1]) + f(0.09791) * f(rgb[3 * i + 2])
        planes[i] = np.int32(luma + f(16.5))
    sums = np.empty(3 * width, np.float32)
    for row in range(height // 2):
        upper, lower = image[2 * row].ravel(), image[2 * row + 1].ravel()
        for i in range(3 * width):
            sums[i] = (f(upper[i]) + f(lower[i])) * f(0.25)
        blues, reds = planes[count + row * width // 2 :], planes[count * 5 // 4 + row * width // 2 :]
        for i in range(width // 2):
            r, g = sums[6 * i] + sums[6 * i + 3], sums[6 * i + 1] + sums[6 * i + 4]
            b = sums[6 * i + 2] + sums[6 * i + 5]
            blues[i] = np.int32(f(128.5) - f(0.14822) * r - f(0.29099) * g + f(0.43922) * b)
            reds[i] = np.int32(f(128.5) + f(0.43922) * r - f(0.36779) * g - f(0.07143) * b)
    return planes.reshape(-1, width)


class VideoWriter:
    """A context manager that makes an MP4 of RGB frames. The file appears only if the block succeeds.

    H.264 needs even sides, so an odd width or height gains a copy of its last column or row.
    """

    def __init__(self, path: Path | str, size: tuple[int, int], fps: float) -> None:
        if not 0 < fps < np.inf:
            raise InputError(f"{path}: the frame rate must be above 0, not {fps:g}")
        self.path, self.size, self.frames = Path(path), size, 0
        self._rate = Fraction(fps).limit_denominator(1001)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            partial = stack.enter_context(atomic_write(self.path, is_our_video))
            # An absolute name cannot be taken for a protocol.
            output = av.open(str(partial.absolute()), "w", format="mp4", options={"movflags": "+faststart"})
            self._container = stack.enter_context(output)
            self._container.metadata["comment"] = TAG
            self._stream = self._container.add_stream("libx264", self._rate, _X264)
            codec = self._stream.codec_context
            codec.width, codec.height = (side + side % 2 for side in self.size)
            codec.pix_fmt, codec.colorspace = "yuv420p", _BT601
            stack.push(self._flush)
            self._stack = stack.pop_all()
        return self

    def write(self, image: Image) -> None:
        """Append one frame."""
        width, height = self.size
        if image.shape != (height, width, 3) or image.dtype != np.uint8:
            raise InputError(
                f"{self.path}: frames must be uint8 {(height, width, 3)}, not {image.dtype} {image.shape}"
            )
        if width % 2 or height % 2:
            image = np.pad(image, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
        frame = av.VideoFrame.from_numpy_buffer(_yuv420(np.ascontiguousarray(image)), format="yuv420p")
        frame.pts = self.frames
        self._container.mux(self._stream.encode(frame))
        self.frames += 1

    def _flush(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            if self.frames == 0:
                raise InputError(f"{self.path}: there are no frames to write")
            self._container.mux(self._stream.encode(None))

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._stack.__exit__(kind, error, trace)


def write_video(path: Path, images: Iterable[Image], size: tuple[int, int], fps: float) -> None:
    """All the images as one video."""
    with VideoWriter(path, size, fps) as writer:
        for image in images:
            writer.write(image)
