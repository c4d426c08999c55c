"""Many motions end to end in flat arrays, from which windows are cheap to draw."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from qgcn.batch import BREAK_SECONDS
from qgcn.data.dice import Dice
from skeletal import contacts, limits, skeleton
from skeletal import rotations as rot
from skeletal.corpus import without_glitches
from skeletal.errors import InputError
from skeletal.motion import Motion

_MAX_TIMED_STEP = 0.11
_LOW_HIPS = 0.45


@dataclass(frozen=True, eq=False)
class MotionPool:
    """Frames of bodies scaled to the rest skeleton's legs."""

    times: Float[Tensor, " frames"]
    """With a long break between clips."""
    clip: Int[Tensor, " frames"]
    rotations: Float[Tensor, "frames 54 4"]
    root: Float[Tensor, "frames 3"]
    velocity: Float[Tensor, "frames 3"]
    contacts: Bool[Tensor, "frames 4"]
    airborne: Float[Tensor, " frames"]
    timed: Bool[Tensor, " frames"]
    cumulative_weight: Float[Tensor, " frames"]
    offsets: Float[Tensor, "clips 54 3"]
    known: Bool[Tensor, "clips 54"]
    finger_frames: Int[Tensor, " some"]
    """The frames with captured fingers."""

    @classmethod
    def of(cls, motions: Iterable[Motion]) -> Self:
        """Pool `motions`, less their glitches and the stretches that no body could perform."""
        clips = [
            _life_size(piece.take(run))
            for motion in motions
            for piece in without_glitches(motion)
            for run in contacts.runs(_is_possible(piece))
            if run.stop - run.start >= 2
        ]
        if not clips:
            raise InputError("the training data has no usable motion")
        starts = np.cumsum([0] + [clip.duration + 2 * BREAK_SECONDS for clip in clips[:-1]])
        labels = [_labels(clip) for clip in clips]
        columns = {name: np.concatenate([label[name] for label in labels]) for name in labels[0]}
        weights = columns.pop("weight")
        clip_of_frame = np.repeat(np.arange(len(clips)), [len(clip) for clip in clips])
        known = np.array([clip.known for clip in clips])
        columns |= {
            "times": np.concatenate([c.times - c.times[0] + t for c, t in zip(clips, starts, strict=True)]),
            "clip": clip_of_frame,
            "cumulative_weight": np.cumsum(weights, dtype=float) / weights.sum(dtype=float),
            "offsets": np.array([clip.offsets for clip in clips], np.float32),
            "known": known,
            "finger_frames": np.flatnonzero(known[:, skeleton.FINGERS].all(axis=1)[clip_of_frame]),
        }
        return cls(**{name: torch.from_numpy(column) for name, column in columns.items()})

    def to(self, device: torch.device) -> Self:
        """The same pool on `device`."""
        return type(self)(**{name: column.to(device) for name, column in vars(self).items()})

    def draw(self, dice: Dice, count: int, length: int) -> Int[Tensor, "count length"]:
        """Windows of frames: most at a steady rate with a few dropped, the rest as RES leaves them."""
        one, each = (count, 1), (count, length)
        steady = dice.choice([1, 1, 2, 2, 3, 5], one) * dice.tries(0.96, each)
        sparse = dice.choice([4, 5], one) * torch.where(dice.chance(0.7, each), 1, dice.tries(0.25, each))
        steps = torch.where(dice.chance(0.3, one), sparse, steady)
        middle = torch.searchsorted(self.cumulative_weight[:-1], dice.uniform(0, 1, one).double())
        # Data that is sparse already keeps its own spacing.
        places = torch.where(self.timed[middle], steps, 1).cumsum(1)
        return (middle + places - places[:, length // 2, None]) % len(self.times)


def _life_size(motion: Motion) -> Motion:
    return motion.with_offsets(motion.offsets / skeleton.body_scale(motion.offsets))


def _is_possible(motion: Motion) -> Bool[np.ndarray, " frames"]:
    alike = np.abs(np.sum(limits.limit_joints(motion.rotations) * motion.rotations, axis=-1))
    return alike.min(axis=1) > np.cos(np.radians(30) / 2)


def _labels(motion: Motion) -> dict[str, np.ndarray]:
    soles, clearance = contacts.sole_points(motion), contacts.clearance(motion)
    slow = np.linalg.norm(np.gradient(soles, motion.times, axis=0), axis=-1) < 1.5 * contacts.PLANTED_SPEED
    planted = slow & (soles[..., 1] < clearance[:, None] + contacts.PLANTED_HEIGHT)
    # Stairs and platforms count as ground, so flight is measured from the last and the next support.
    supported = planted.any(axis=1) | (clearance <= max(clearance.min(), 0.02))
    ground = np.interp(motion.times, motion.times[supported], clearance[supported])
    # Standing and walking fill most captures, so poses far from those are drawn more often.
    turned = 1 - np.square(motion.rotations[:, skeleton.both("UpLeg", "Leg"), 3]).mean(axis=1)
    raised = rot.rotate(motion.rotations[:, skeleton.INDEX["LeftArm"]], rot.X)[:, 1] > -0.3
    lying = rot.rotate(motion.rotations[:, 0], rot.Y)[:, 1] < 0.5
    return {
        "rotations": motion.rotations.astype(np.float32),
        "root": motion.root.astype(np.float32),
        "velocity": np.gradient(motion.root, motion.times, axis=0).astype(np.float32),
        "contacts": planted,
        "airborne": np.maximum(clearance - ground, 0).astype(np.float32),
        "timed": np.gradient(motion.times) < _MAX_TIMED_STEP,
        "weight": 1 + 3 * turned + raised + 2 * lying + 2 * (motion.root[:, 1] < _LOW_HIPS),
    }
