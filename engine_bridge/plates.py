"""Background plates: footage with its people taken out, and any picture cut to a video's size."""

from collections.abc import Iterable

import numpy as np
from jaxtyping import Float, UInt8
from PIL import Image as Pillow

from engine_bridge.scene import Image
from skeletal.errors import InputError

_MAX_FRAMES = 15
_MARGIN = 0.14
"""How far beyond their points a person may reach, as a share of their size."""
_SAME_VIEW = 12
"""Frames whose backgrounds differ by more grey levels than this were shot from elsewhere."""


def background_plate(frames: Iterable[Image], people: Iterable[Float[np.ndarray, "*batch 2"]]) -> Image:
    """The footage without its people.

    `people` holds, for each frame, pixels that outline each person: shape (points, 2) or (people, points, 2).
    Keypoints serve, and so do two corners of a box. NaN points are left out. Each pixel is the median of the
    frames that show it bare, and what none shows is filled from around it.
    """
    pairs = list(zip(frames, people, strict=True))
    if not pairs or len({frame.shape for frame, _ in pairs}) > 1:
        raise InputError("a background needs at least one frame, and all of one size")
    pairs = [pairs[i] for i in np.unique(np.linspace(0, len(pairs) - 1, _MAX_FRAMES).round().astype(int))]
    images = np.stack([frame for frame, _ in pairs])
    bare = np.stack([_bare(frame.shape[:2], np.asarray(points, float)) for frame, points in pairs])
    # Under a moving camera a median would be a smear: only frames that match the barest one count.
    best = np.argmax(bare.sum(axis=(1, 2)))
    change = np.abs(images[:, ::4, ::4].astype(np.int16) - images[best, ::4, ::4]).mean(axis=-1)
    shared = (bare & bare[best])[:, ::4, ::4]
    alike = (change * shared).sum(axis=(1, 2)) <= _SAME_VIEW * shared.sum(axis=(1, 2))
    images, bare = images[alike], bare[alike]
    ranked = np.sort(np.where(bare[..., None], images, 255), axis=0)
    count = bare.sum(axis=0)
    median = np.take_along_axis(ranked, (np.maximum(count - 1, 0) // 2)[None, ..., None], axis=0)[0]
    return _filled(median, count > 0)


def _bare(shape: tuple[int, ...], people: Float[np.ndarray, "*batch 2"]) -> np.ndarray:
    bare = np.ones(shape, dtype=bool)
    for points in people if people.ndim == 3 else [people.reshape(-1, 2)]:
        if len(points := points[np.isfinite(points).all(axis=1)]):
            margin = _MARGIN * np.ptp(points, axis=0).max() + 2
            corners = np.clip([points.min(axis=0) - margin, points.max(axis=0) + margin], 0, max(shape))
            (left, top), (right, bottom) = corners.astype(int)
            bare[top:bottom, left:right] = False
    return bare


def _filled(image: Image, known: np.ndarray) -> Image:
    """Each gap in a row is bridged by its two sides, mirrored inwards, so that lines and texture carry on."""
    if not known.any():
        return np.full_like(image, 128)
    image = image.copy()
    rows = np.flatnonzero(known.any(axis=1))
    for row in rows[~known[rows].all(axis=1)]:
        seen, gap = np.flatnonzero(known[row]), np.flatnonzero(~known[row])
        after = np.searchsorted(seen, gap)
        left, right = seen[np.maximum(after - 1, 0)], seen[np.minimum(after, len(seen) - 1)]
        ranks = np.stack([after - (gap - left), after + (right - gap) - 1])
        last = len(seen) - 1
        sides = image[row, seen[last - np.abs(ranks % max(2 * last, 1) - last)]]
        share = np.where(
            left == right, after == 0, np.clip(3 * (gap - left) / np.maximum(right - left, 1) - 1, 0, 1)
        )
        image[row, gap] = sides[0] * (1 - share[:, None]) + sides[1] * share[:, None] + 0.5
    return image[rows[np.abs(np.arange(len(image))[:, None] - rows).argmin(axis=1)]]


def cropped(
    rng: np.random.Generator, pictures: Iterable[Image], size: tuple[int, int]
) -> UInt8[np.ndarray, "frames height width 3"]:
    """One random part of all the `pictures`, mirrored half of the time, at `size`."""
    zoom, across, down, mirror = rng.uniform(0.75, 1), *rng.random(3)
    results = []
    for picture in pictures:
        height, width = picture.shape[:2]
        part = np.array(size) * min(width / size[0], height / size[1]) * zoom
        left, top = ((width, height) - part) * (across, down)
        box = (left, top, left + part[0], top + part[1])
        resized = Pillow.fromarray(picture).resize(size, Pillow.Resampling.BICUBIC, box, reducing_gap=2.0)
        results.append(np.asarray(resized)[:, :: -1 if mirror < 0.5 else 1])
    return np.stack(results)
