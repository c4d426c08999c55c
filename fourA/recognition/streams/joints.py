"""2D keypoints, freed of where the person stands and how large they appear."""

from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor

from fourA.recognition.examples import Example
from fourA.recognition.shots import NothingToSee, Shot, open_shot, smoothed
from fourA.recognition.streams import Series, StoredStream
from skeletal import landmarks
from skeletal.timeline import Times

POINTS = [landmarks.NOSE, *landmarks.LIMBS]
"""The nose, then left and right shoulder, elbow, wrist, hip, knee and ankle."""
PARENTS = [1, 2, 1, 1, 2, 3, 4, 1, 2, 7, 8, 9, 10]
CHANNELS = 8
_LENGTHS = np.array([np.inf, 0.7, 0.7, 0.56, 0.56, 0.5, 0.5, 1, 1, 0.84, 0.84, 0.82, 0.82])
"""From each point to its parent, in torsos."""
_OTHER_SIDE = [0, *(1 + (np.arange(12) ^ 1))]
_ELBOW, _KNEE = 3, 9
_SEEN = 0.1


@dataclass(frozen=True, kw_only=True)
class Joints(StoredStream):
    """Gives batches of (clips, people, frames, 13, 8): place, bone, speed, the body's climb, and if seen."""

    size: int = 0

    def shot(self, example: Example) -> Shot:
        return open_shot(example, self.detection, with_poses=True)

    def depends_on(self, synthetic: bool) -> object:
        return "joints", self.detection.people

    def prepare(self, shot: Shot, synthetic: bool) -> Series:
        """Each frame holds the points from the neck, and the neck's path, as x, y and seen."""
        if (poses := shot.poses) is None:
            raise NothingToSee(f"{shot.name}: nobody was found in it")
        seen = ((poses.confidence > _SEEN) & ~poses.invented)[: self.detection.people, :, POINTS]
        present = seen[0, :, 1:3].any(axis=1)
        if not present.any():
            raise NothingToSee(f"{shot.name}: nobody's shoulders were found in it")
        times, seen = shot.times[present], seen[:, present]
        points = (poses.points[: len(seen), :, POINTS] - poses.camera_shift[:, None])[:, present]
        torso = _torso(times, points[0], seen[0])
        values = np.zeros((len(times), self.detection.people, len(POINTS) + 1, 3), np.float32)
        for person in np.flatnonzero(seen[:, :, 1:3].any(axis=(1, 2))):
            values[:, person] = _from_neck(times, points[person], seen[person], torso)
        return Series(times, values[None])

    def take(self, opened: Series, times: Times, rng: np.random.Generator) -> Float[np.ndarray, "t p 14 3"]:
        values = opened.values[0]
        place = np.interp(times, opened.times, np.arange(len(values))).astype(np.float32)
        before = place.astype(int)
        first, second = values[before], values[np.minimum(before + 1, len(values) - 1)]
        sample = first + (second - first) * (place % 1)[:, None, None, None]
        sample[:, :, -1, 2] = max((times[-1] - times[0]) / (len(times) - 1), 0.01)
        return sample

    def finish(self, batch: Float[Tensor, "clips t p 14 3"]) -> Float[Tensor, "clips p t 13 8"]:
        batch = batch.transpose(1, 2)
        places, seen, step = batch[..., :2], batch[..., :-1, 2:] > 0.5, batch[..., -1:, 2:]
        if self.jitter:
            places, seen = _disturbed(places, seen, self.mirror)
            step = step * _uniform(step, 0.8, 1.25)
        speeds = torch.asinh(torch.gradient(places, dim=2)[0] / step) / 2
        # Travel is left out: recovered from one view it is too small, and a model would learn that.
        places, own, climb = places[..., :-1, :], speeds[..., :-1, :], speeds[..., -1:, 1:]
        bones = (places - places[..., PARENTS, :]) * seen[..., PARENTS, :]
        return torch.cat([places, 2 * bones, own, climb.expand_as(seen), seen], dim=-1) * seen


def _torso(times: Times, points: Float[np.ndarray, "t 13 2"], seen: Bool[np.ndarray, "t 13"]) -> np.ndarray:
    """Its length in pixels in each frame, by the bones that are least foreshortened."""
    lengths = np.linalg.norm(points - points[:, PARENTS], axis=-1) / _LENGTHS * (seen & seen[:, PARENTS])
    longest = np.sort(lengths, axis=1)[:, -4:]
    guesses = np.maximum(longest.sum(axis=1) / np.maximum(np.count_nonzero(longest, axis=1), 1), 1)
    usual = np.median(guesses)
    return np.exp(smoothed(times, times, np.log(np.clip(guesses, usual / 2, usual * 2))[:, None], 0.3))


def _from_neck(
    times: Times, points: Float[np.ndarray, "t 13 2"], seen: Bool[np.ndarray, "t 13"], torso: np.ndarray
) -> Float[np.ndarray, "t 14 3"]:
    filled = np.zeros_like(points)
    for point in np.flatnonzero(seen.any(axis=0)):
        shown = seen[:, point]
        filled[:, point].T[:] = [np.interp(times, times[shown], axis) for axis in points[shown, point].T]
    neck = filled[:, 1:3][:, seen[:, 1:3].any(axis=0)].mean(axis=1)
    path = np.cumsum(np.diff(neck, axis=0, prepend=neck[:1]) / torso, axis=0)
    places = np.concatenate([(filled - neck[:, None]) / torso[:, None], path[:, None]], axis=1)
    return np.dstack([places, np.column_stack([seen, np.ones(len(times))])])


def _uniform(like: Tensor, low: float, high: float, *last: int) -> Tensor:
    """One draw for each clip, or for each of its `last` axes too."""
    return like.new_empty(len(like), *[1] * (4 - len(last)), *last, dtype=torch.float32).uniform_(low, high)


def _disturbed(
    places: Float[Tensor, "clips p t 14 2"], seen: Bool[Tensor, "clips p t 13 1"], mirror: bool
) -> tuple[Tensor, Tensor]:
    """As another camera and detector might have given them."""
    joints = torch.arange(14, device=places.device)[:, None]
    flipped = _uniform(places, 0, 1) < 0.5 * mirror
    places = torch.where(flipped, places * places.new_tensor([-1, 1]), places)
    # A detector takes some backs for fronts, and confuses the legs of someone seen from the side.
    swapped = flipped ^ (_uniform(places, 0, 1) < 0.1) ^ ((_uniform(places, 0, 1) < 0.1) & (joints >= _KNEE))
    places = torch.where(swapped, places[..., [*_OTHER_SIDE, 13], :], places)
    seen = torch.where(swapped[..., :-1, :], seen[..., _OTHER_SIDE, :], seen)

    places = places * _uniform(places, 0.85, 1.15, 2) + places.flip(-1) * _uniform(places, -0.12, 0.12, 2)
    noise = _uniform(places, -0.07, 0.07, 14, 2) + torch.randn_like(places) * _uniform(places, 0, 0.04)
    # A camera that follows the person may hide some of their climb.
    path = places[..., -1:, :] * _uniform(places, 0.3, 1.3, 2).clamp(max=1)
    places = torch.cat([places[..., :-1, :], path], dim=-2) + noise

    cut, hidden_arm = _uniform(places, 0, 1), _uniform(places, 0, 12).floor()
    kept = (joints < _KNEE + 2 * (cut > 0.1) + 2 * (cut > 0.2)) & (_uniform(places, 0, 1, 14, 1) > 0.04)
    kept &= ~((joints >= _ELBOW) & (joints < _ELBOW + 4) & (joints % 2 == hidden_arm))
    return places, seen & kept[..., :-1, :]
