"""An example opened for looking at: the frames that may be read, the people in them, and crops round them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from jaxtyping import Float, Int

from fourA.detection import NobodyFound, kept_frames
from fourA.footage import Footage, Picture, open_footage
from fourA.observation import observe
from fourA.options import DetectOptions
from fourA.poses import Poses
from fourA.recognition.examples import Example
from skeletal.errors import InputError
from skeletal.motion_files import is_motion_file
from skeletal.timeline import Times

Box = Float[np.ndarray, "*batch 3"]
"""A square: its centre's x and y, and its side, in the footage's pixels. A negative side mirrors it."""

_MARGIN = 1.35
_STEADYING = 0.5
"""Seconds over which a crop's path is smoothed, so that the person still moves inside it."""
_GREY = (114, 114, 114)


@dataclass(frozen=True, eq=False)
class Shot:
    """One clip as the streams see it."""

    name: str
    times: Times
    """Of the frames that may be read."""
    footage: Footage | None
    poses: Poses | None
    """At those times; None where nobody was found, or looked for."""

    @cached_property
    def boxes(self) -> Float[np.ndarray, "frames 3"]:
        """A crop of one size that follows the people; without any, the middle of the frame."""
        if self.poses is None or not (seen := self.poses.confidence > 0.1).any():
            width, height = self._filmed.size
            return np.tile([width / 2, height / 2, min(width, height)], (len(self.times), 1))
        shown = seen.any(axis=(0, 2))
        points = np.where(seen[..., None], self.poses.points, np.nan)[:, shown]
        low, high = np.nanmin(points, axis=(0, 2)), np.nanmax(points, axis=(0, 2))
        side = max(_MARGIN * np.quantile((high - low).max(axis=1), 0.9), 16)
        centres = smoothed(self.times, self.times[shown], (low + high) / 2, _STEADYING / 2)
        return np.column_stack([centres, np.full(len(centres), side)])

    def between(self, start: float, end: float) -> Self:
        """The frames from `start` up to `end` seconds, to be cropped by themselves."""
        inside = slice(*np.searchsorted(self.times, [start - 1e-6, end - 1e-6]))
        if not len(self.times[inside]):
            raise NothingToSee(f"{self.name}: has no frames from {start:g} s to {end:g} s")
        return replace(self, times=self.times[inside], poses=self.poses and self.poses.take(inside))

    def pictures(self, frames: Sequence[int], size: int) -> Iterator[Picture]:
        """These increasing frames, no larger than crops of `size` pixels need."""
        footage = self._filmed
        longest = round(max(footage.size) * min(1, 1.25 * size / self.boxes[0, 2]))
        numbers, done = footage.frames_at(self.times[frames]), 0
        for number, picture in footage.read(sorted(set(numbers)), longest):
            # A frame that does not decode takes the next one's picture.
            while done < len(numbers) and numbers[done] <= number:
                done += 1
                yield picture
        if not done:
            raise InputError(f"{self.name}: its frames do not decode")
        yield from [picture] * (len(numbers) - done)

    def cut(self, picture: np.ndarray, box: Box, size: int) -> np.ndarray:
        """The `box` of one of the `pictures`, `size` pixels a side."""
        x, y, side = box * picture.shape[1] / self._filmed.size[0]
        steps = np.array([side, abs(side)]) / size
        matrix = np.column_stack([np.diag(steps), (x, y) - steps * (size - 1) / 2 - 0.5])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(picture, matrix, (size, size), flags=flags, borderValue=_GREY)

    def crops(self, frames: Int[np.ndarray, " kept"], boxes: Box, size: int) -> np.ndarray:
        """Each of these increasing frames cut to its own of `boxes`, which has a row for every frame."""
        pictures = zip(self.pictures(frames.tolist(), size), boxes[frames], strict=True)
        return np.stack([self.cut(picture, box, size) for picture, box in pictures])

    @property
    def _filmed(self) -> Footage:
        if self.footage is None:
            raise NothingToSee(f"{self.name}: has keypoints but no video, which only --model stgcn can use")
        return self.footage


class NothingToSee(InputError):
    """A readable clip lacks what one stream needs. Other streams may still use it."""


def smoothed(at: Times, times: Times, values: Float[np.ndarray, "frames n"], sigma: float) -> np.ndarray:
    """`values`, blurred over about `sigma` seconds, at the moments `at`."""
    offsets = np.linspace(-2, 2, 9)
    weights = np.exp(-(offsets**2) / 2)
    moments = at[:, None] + sigma * offsets
    return np.stack([np.interp(moments, times, column) @ weights / weights.sum() for column in values.T], -1)


def jittered(boxes: Box, rng: np.random.Generator, flip: bool) -> Box:
    """The `boxes`, all moved and scaled alike."""
    side = boxes[..., 2:] * np.exp(rng.uniform(-0.2, 0.15))
    return np.concatenate([boxes[..., :2] + side * rng.uniform(-0.08, 0.08, 2), -side if flip else side], -1)


def open_shot(example: Example, detection: DetectOptions, with_poses: bool) -> Shot:
    """Open the example, running the detector only if its people are wanted and not yet known."""
    clip, seed = example.clip, example.sparse_seed or 0
    if is_motion_file(clip.path):
        raise InputError(f"{clip.path}: is a motion; film it with foura augment first")
    detection = replace(detection, sparse=None if example.sparse_seed is None else "res")
    if with_poses and example.poses:
        poses = Poses.load(example.poses)
        return Shot(str(clip.path), poses.times, open_footage(clip.path), poses)
    if with_poses:
        try:
            seen_in, people = observe(clip.path, detection, clip.start, clip.end, seed)
            return Shot(str(clip.path), people[0].times, seen_in, Poses.detected(people))
        except NobodyFound:
            pass
    footage = open_footage(clip.path, clip.start, clip.end, detection.source_fps)
    times = footage.times[kept_frames(len(footage.times), detection.sparse, seed, clip.path)]
    return Shot(str(clip.path), times, footage, None)
