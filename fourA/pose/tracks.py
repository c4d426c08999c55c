"""From timed pictures to each main person's keypoints: find everybody, choose, then describe the chosen."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple
from itertools import islice

import numpy as np
from jaxtyping import Float

from fourA.footage import Picture
from fourA.options import DetectOptions
from fourA.pose import parts, topdown
from fourA.pose.background import BackgroundTracker
from fourA.pose.blazepose import COCO, Body
from fourA.pose.networks import Region
from fourA.pose.painting import clothes
from fourA.pose.search import MAX_TRACKING_STEP, find_people
from skeletal import landmarks, tracking
from skeletal.keypoints import Keypoints, credible, in_picture
from skeletal.timeline import Times

_BATCH = 8
_SIGHTING = np.dtype(
    [
        ("frame", int),
        ("look", float, 6),
        ("marks", np.float32, (33, 5)),
        ("metres_a_pixel", float),
        ("presence", float),
        ("region", np.float32, 4),
    ],
    align=True,
)

Shot = tuple[int, int, Picture, Body]
"""A frame's number, a person's number, the picture, and that person's body in it."""


def track(
    pictures: Callable[[], Iterable[tuple[float, Picture]]],
    count: int,
    image_size: tuple[int, int],
    fps: float,
    options: DetectOptions,
) -> list[Keypoints]:
    """The main people, in the pixels of `image_size`; none if nobody is there.

    `pictures` gives the same `count` pictures on each of two calls, so that they need not be kept.
    """
    bodies, seen, size = _sight(pictures(), count, options.people)
    if not len(bodies):
        return []
    cast = tracking.cast(seen, size, options.people)
    shifts, background = np.zeros((len(seen.times), 2), np.float32), BackgroundTracker()

    def shots() -> Iterator[Shot]:
        for frame, (_, picture) in enumerate(pictures()):
            present = {
                person: _body(bodies[row]) for person, row in enumerate(cast.rows[:, frame]) if row >= 0
            }
            points = np.reshape([body.marks[:, :2] for body in present.values()], (-1, 2))
            shifts[frame] = background.shift(picture, points / size)
            yield from ((frame, person, picture, body) for person, body in present.items())

    own = options.pose == "mediapipe"
    table = np.zeros((*cast.rows.shape, landmarks.POINT_COUNT, 4), np.float32)
    for frame, person, described in _with_parts(shots(), seen.times) if own else _top_down(shots(), options):
        table[person, frame] = described
    table[..., :2] *= np.divide(image_size, size, dtype=np.float32)
    return [
        Keypoints(
            seen.times,
            found[..., :2],
            found[..., 2] * in_picture(found[..., :2], image_size),
            image_size,
            fps,
            convention="mediapipe" if own else "coco",
            depth=found[..., 3] if own else None,
            camera_shift=shifts * image_size,
            visit=cast.visit,
            track_id=person,
        )
        for person, found in enumerate(table)
    ]


def _sight(
    pictures: Iterable[tuple[float, Picture]], count: int, people: int
) -> tuple[np.ndarray, tracking.Sightings, tuple[int, int]]:
    """The bodies are rows of `_SIGHTING`."""
    # One buffer: small arrays that outlive their picture would split the heap, by 70 kB a frame.
    packed, times, size = bytearray(), [], (1, 1)
    for frame, (time, picture, found) in enumerate(find_people(pictures, count, people)):
        size = picture.shape[1], picture.shape[0]
        times.append(time)
        packed += np.array([(frame, clothes(picture, b), *astuple(b)) for b in found], _SIGHTING).tobytes()
    rows = np.frombuffer(packed, _SIGHTING)
    points, visibility = rows["marks"][:, COCO, :2], rows["marks"][:, COCO, 3]
    confidence = visibility * in_picture(points, size)
    return rows, tracking.Sightings(np.array(times), rows["frame"], points, confidence, rows["look"]), size


def _body(row: np.void) -> Body:
    return Body(row["marks"], float(row["metres_a_pixel"]), float(row["presence"]), Region(*row["region"]))


def _with_parts(shots: Iterator[Shot], times: Times) -> Iterator[tuple[int, int, Float[np.ndarray, "133 4"]]]:
    last: dict[int, tuple[float, parts.Hands]] = {}
    for frame, person, picture, body in shots:
        time, hands = last.get(person, (-np.inf, (None, None)))
        table, hands = parts.describe(
            picture, body, hands if times[frame] - time < MAX_TRACKING_STEP else (None, None)
        )
        last[person] = times[frame], hands
        yield frame, person, table


def _top_down(
    shots: Iterator[Shot], options: DetectOptions
) -> Iterator[tuple[int, int, Float[np.ndarray, "133 4"]]]:
    assert options.pose != "mediapipe"
    model = topdown.open_model(options.pose, options.pose_weights, options.device)
    while batch := list(islice(shots, _BATCH)):
        frames, people, pictures, bodies = zip(*batch, strict=True)
        size = pictures[0].shape[1::-1]
        points, scores = model(pictures, np.array([body.box(size) for body in bodies]))
        tables = np.dstack([points, credible(points, scores, size), 0 * scores])
        yield from zip(frames, people, tables, strict=True)
