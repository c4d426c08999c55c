"""The main people of a keypoint file, whether fourA's own or another tool's."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float

from skeletal import landmarks, timeline, tracking
from skeletal.damage import refusing_damage
from skeletal.durations import check_duration
from skeletal.errors import InputError, naming
from skeletal.files import is_our_npz
from skeletal.foreign_keypoints import MAX_PIXELS, read_frames
from skeletal.keypoints import Keypoints, credible, is_body

Choice = Callable[[timeline.Times], Sequence[int]]
"""From the times of all frames to the frames to use."""


def parse_size(text: str | None) -> tuple[int, int] | None:
    """The width and height in `text`, such as 1920x1080."""
    if text is None:
        return None
    if not (sides := re.fullmatch(r"\s*([1-9]\d{0,4})\s*[xX]\s*([1-9]\d{0,4})\s*", text)):
        raise InputError(f"the image size must be like 1920x1080, not {text!r}")
    return int(sides[1]), int(sides[2])


def load_people(
    path: Path | str,
    people: int = 1,
    fps: float | None = None,
    image_size: tuple[int, int] | None = None,
    choose: Choice = lambda times: range(len(times)),
) -> list[Keypoints]:
    """Up to `people` tracks, the main actor's first.

    Other tools' files lack `fps`, by default 30, and `image_size`, by default one that centres the people.
    """
    path = Path(path)
    tracking.check_people(people)
    with naming(path):
        if own := _own_keypoints(path):
            return [own.take(np.array(choose(own.times)))]
        fps = timeline.DEFAULT_FPS if fps is None else timeline.check_fps(fps)
        frames = read_frames(path)
        numbers = np.arange(min(frames), max(frames) + 1)
        check_duration((len(numbers) - 1) / fps)
        numbers = numbers[np.array(choose(numbers / fps))]
        listed = [(frame, person) for frame, n in enumerate(numbers) for person in frames.get(n, [])]
        if not any(person.any() for _, person in listed):
            raise InputError("nobody was found in it")
        table = np.array([person for _, person in listed])
        points, size = _in_pixels(table, image_size)
        confidence = credible(points, table[..., 2], size)
        bodies = np.flatnonzero(is_body(confidence))
        if len(bodies) == 0:
            raise InputError(f"nobody was found in it, inside a picture of {size[0]}x{size[1]}")
        frame = np.array([frame for frame, _ in listed])[bodies]
        seen = tracking.Sightings(numbers / fps, frame, points[bodies, :17], confidence[bodies, :17])
        cast = tracking.cast(seen, size, people)
        return [
            Keypoints(
                seen.times,
                points[bodies[rows]],
                confidence[bodies[rows]] * (rows >= 0)[:, None],
                size,
                fps,
                visit=cast.visit,
                track_id=number,
            )
            for number, rows in enumerate(cast.rows)
        ]


def _own_keypoints(path: Path) -> Keypoints | None:
    with refusing_damage("is damaged"), np.errstate(over="ignore", invalid="ignore"):
        if not is_our_npz(path):
            return None
        own = Keypoints.load(path)
        arrays = [array for array in vars(own).values() if isinstance(array, np.ndarray)]
        if any(array.dtype.kind not in "fiu" for array in arrays) or np.shape(own.image_size) != (2,):
            raise ValueError("an array has the wrong type or shape")
        if not np.max([np.abs(own.points).max(), *own.image_size]) < MAX_PIXELS:
            raise ValueError(f"its points or its picture reach past {MAX_PIXELS:,} pixels")
    check_duration(own.times[-1] - own.times[0])
    return own


def _in_pixels(
    table: Float[np.ndarray, "rows 133 3"], size: tuple[int, int] | None
) -> tuple[Float[np.ndarray, "rows 133 2"], tuple[int, int]]:
    points, body = table[..., :2], table[:, : landmarks.BODY_COUNT]
    seen = body[body[..., 2] >= body[..., 2].max() / 3][:, :2]
    low, high = seen.min(axis=0), seen.max(axis=0)
    if high.max() > 2:
        width, height = size or np.ceil(np.maximum(high + np.maximum(low, 0), 1)).astype(int).tolist()
        return points, (width, height)
    if low.min() < -0.5:
        raise InputError(
            "its points are neither pixels nor fractions of the picture from its top left corner"
        )
    if size is None:
        raise InputError("its points are fractions of the picture; give that with --image-size WxH")
    return points * np.array(size, np.float32), size
