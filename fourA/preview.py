"""Videos for judging a motion by eye."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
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
_COLOURS = (((255, 170, 40), (60, 200, 255)), ((255, 80, 200), (120, 255, 90)))
"""Of the left and the right side, for each person."""
_LEFT_POINTS = {*range(1, 17, 2), 17, 18, 19, *range(91, 112)}
_DRAWN = 0.3


def write_preview(recovery: Recovery, path: Path | str) -> None:
    """The source with its keypoints, beside the motion from the camera's side and from across it."""
    fps = recovery.motion.fps
    visits = [[motion.resampled(fps) for motion in motions] for motions in recovery.visits]
    times = np.concatenate([motions[0].times for motions in visits])
    first, last = recovery.keypoints.times[[0, -1]]
    times = times if recovery.timed else np.linspace(first, last, len(times))
    views = [chain.from_iterable(map(partial(_studio, azimuth=turn), visits)) for turn in (0, np.pi / 2)]
    _write_row(Path(path), [source_frames(recovery, times, PANEL), *views], fps)


def write_comparison(motions: dict[str, Motion], path: Path | str) -> None:
    """Named motions side by side, on the clock of the first."""
    first = next(iter(motions.values()))
    times = first.resampled(first.fps).times
    columns = [_captioned(_studio([motion.at(times)], np.pi / 5), name) for name, motion in motions.items()]
    _write_row(Path(path), columns, first.fps)


def source_frames(recovery: Recovery, times: np.ndarray, size: tuple[int, int]) -> Iterator[Picture]:
    """At each of `times`, the last frame that the detector looked at, with what it found."""
    keypoints, footage = recovery.keypoints, recovery.footage
    shown, counts = np.unique(
        np.maximum(np.searchsorted(keypoints.times, times + 1e-3) - 1, 0), return_counts=True
    )
    pictures: Iterable[Picture] = [np.full((1, 1, 3), 40, np.uint8)] * len(shown)
    if footage is not None:
        frames, repeats = np.unique(footage.frames_at(keypoints.times[shown]), return_counts=True)
        decoded = zip(footage.read(frames.tolist(), max(size)), repeats, strict=False)
        pictures = (picture for (_, picture), repeat in decoded for _ in range(repeat))
    for frame, count, picture in zip(shown, counts, pictures, strict=False):
        yield from [_overlay(picture, recovery.people, frame, size)] * count


def _overlay(picture: Picture, people: list[Keypoints], frame: int, size: tuple[int, int]) -> Picture:
    scale = min(np.divide(size, people[0].image_size))
    width, height = np.maximum(np.round(np.multiply(people[0].image_size, scale)), 1).astype(int)
    corner = ((size[0] - width) // 2, (size[1] - height) // 2)
    canvas = Image.new("RGB", size)
    canvas.paste(Image.fromarray(picture).resize((width, height)), corner)
    pen = ImageDraw.Draw(canvas)
    for number, person in enumerate(people):
        points, (left, right) = person.points[frame] * scale + corner, _COLOURS[number % len(_COLOURS)]
        for link in map(list, landmarks.LINKS):
            if person.confidence[frame, link].min() > _DRAWN:
                colour = left if link[1] in _LEFT_POINTS else right
                pen.line(points[link].ravel().tolist(), colour, 2 if link[1] < landmarks.BODY_COUNT else 1)
    return np.asarray(canvas)


def _studio(motions: list[Motion], azimuth: float) -> Iterator[Picture]:
    return engine_bridge.frames(engine_bridge.studio_scene(motions, azimuth, PANEL))


def _captioned(pictures: Iterable[Picture], caption: str) -> Iterator[Picture]:
    for picture in pictures:
        canvas = Image.fromarray(picture)
        ImageDraw.Draw(canvas).text((10, 8), caption, "black", font_size=20)
        yield np.asarray(canvas)


def _write_row(path: Path, columns: Sequence[Iterable[Picture]], fps: float) -> None:
    with engine_bridge.VideoWriter(path, (PANEL[0] * len(columns), PANEL[1]), fps) as writer:
        for panels in zip(*columns, strict=False):
            writer.write(np.hstack(panels))
