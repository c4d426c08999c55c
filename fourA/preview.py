"""Videos for judging a motion by eye."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import engine_bridge
from fourA.footage import Picture
from fourA.recovery import Recovery
from skeletal import landmarks
from skeletal.keypoints import Keypoints
from skeletal.motion import Motion

PANEL = (400, 400)
_LEFT, _RIGHT = (255, 170, 40), (60, 200, 255)
_LEFT_POINTS = {*range(1, 17, 2), 17, 18, 19, *range(91, 112)}
_DRAWN = 0.3


def write_preview(recovery: Recovery, path: Path | str) -> None:
    """The source with its keypoints, beside the motion from the camera's side and from across it."""
    motion = recovery.motion.resampled(recovery.motion.fps)
    first, last = recovery.keypoints.times[[0, -1]]
    times = motion.times if recovery.timed else np.linspace(first, last, len(motion))
    views = [_studio(motion, azimuth) for azimuth in (0, np.pi / 2)]
    _write_row(Path(path), [source_frames(recovery, times, PANEL), *views], motion.fps)


def write_comparison(motions: dict[str, Motion], path: Path | str) -> None:
    """Named motions side by side, on the clock of the first."""
    first = next(iter(motions.values()))
    times = first.resampled(first.fps).times
    columns = [_captioned(_studio(motion.at(times), np.pi / 5), name) for name, motion in motions.items()]
    _write_row(Path(path), columns, first.fps)


def source_frames(recovery: Recovery, times: np.ndarray, size: tuple[int, int]) -> Iterator[Picture]:
    """At each of `times`, the last frame that the detector looked at, with what it found."""
    keypoints, footage = recovery.keypoints, recovery.footage
    shown, counts = np.unique(
        np.maximum(np.searchsorted(keypoints.times, times + 1e-3) - 1, 0), return_counts=True
    )
    pictures: Iterable[Picture] = [np.full((1, 1, 3), 40, np.uint8)] * len(shown)
    if footage is not None:
        frames = np.searchsorted(footage.times, keypoints.times[shown]).tolist()
        pictures = (picture for _, picture in footage.read(frames, max(size)))
    for frame, count, picture in zip(shown, counts, pictures, strict=False):
        yield from [_overlay(picture, keypoints, frame, size)] * count


def _overlay(picture: Picture, keypoints: Keypoints, frame: int, size: tuple[int, int]) -> Picture:
    scale = min(np.divide(size, keypoints.image_size))
    width, height = np.maximum(np.round(np.multiply(keypoints.image_size, scale)), 1).astype(int)
    corner = ((size[0] - width) // 2, (size[1] - height) // 2)
    canvas = Image.new("RGB", size)
    canvas.paste(Image.fromarray(picture).resize((width, height)), corner)
    points, pen = keypoints.points[frame] * scale + corner, ImageDraw.Draw(canvas)
    for link in map(list, landmarks.LINKS):
        if keypoints.confidence[frame, link].min() > _DRAWN:
            colour = _LEFT if link[1] in _LEFT_POINTS else _RIGHT
            pen.line(points[link].ravel().tolist(), colour, 2 if link[1] < landmarks.BODY_COUNT else 1)
    return np.asarray(canvas)


def _studio(motion: Motion, azimuth: float) -> Iterator[Picture]:
    return engine_bridge.frames(engine_bridge.studio_scene(motion, azimuth, PANEL))


def _captioned(pictures: Iterable[Picture], caption: str) -> Iterator[Picture]:
    for picture in pictures:
        canvas = Image.fromarray(picture)
        ImageDraw.Draw(canvas).text((10, 8), caption, "black", font_size=20)
        yield np.asarray(canvas)


def _write_row(path: Path, columns: Sequence[Iterable[Picture]], fps: float) -> None:
    with engine_bridge.VideoWriter(path, (PANEL[0] * len(columns), PANEL[1]), fps) as writer:
        for panels in zip(*columns, strict=False):
            writer.write(np.hstack(panels))
