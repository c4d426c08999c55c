"""`Motion`: timestamped poses of the 54-joint skeleton."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int
from numpy.typing import DTypeLike

from skeletal import kinematics, skeleton, timeline
from skeletal import rotations as rot
from skeletal.blocks import blocks, in_blocks
from skeletal.errors import InputError, naming
from skeletal.files import read_npz, write_npz

FORMAT_VERSION = 1
PER_FRAME = ("times", "rotations", "root", "confidence")


@dataclass(frozen=True, eq=False)
class Motion(timeline.Timed):
    """One person's poses at any increasing times. Metres and seconds, Y up, the floor at y = 0."""

    times: Float[np.ndarray, " frames"]
    rotations: Float[np.ndarray, "frames 54 4"]
    """Parent-relative unit quaternions, xyzw."""
    root: Float[np.ndarray, "frames 3"]
    """Where `Hips` is."""
    offsets: Float[np.ndarray, "54 3"] = field(default_factory=skeleton.REST_OFFSETS.copy)
    confidence: Float[np.ndarray, "frames 54"] = field(default_factory=lambda: np.ones(()))
    """From 1, trusted, to 0, unknown: there the rotation only stands in. Broadcast to its shape."""
    cuts: Int[np.ndarray, " cuts"] = field(default_factory=lambda: np.zeros(0, dtype=int))
    """Frames that do not continue from the frame before."""

    def __post_init__(self) -> None:
        timeline.check_times(self.times)
        count, joints = len(self.times), skeleton.JOINT_COUNT
        if self.confidence.shape in ((), (joints,), (count, 1)):
            object.__setattr__(self, "confidence", np.broadcast_to(self.confidence, (count, joints)).copy())
        shapes = {
            "rotations": (count, joints, 4),
            "root": (count, 3),
            "offsets": (joints, 3),
            "confidence": (count, joints),
        }
        for name, shape in shapes.items():
            array = getattr(self, name)
            if array.shape != shape:
                raise InputError(f"the motion's {name} must have shape {shape}, not {array.shape}")
            if not np.isfinite(array).all():
                raise InputError(f"the motion's {name} must be finite, but some are NaN or infinite")

    @property
    def known(self) -> Bool[np.ndarray, "54"]:
        """The joints that were seen in some frame."""
        return self.confidence.max(axis=0) > 0

    def forward(self) -> tuple[Float[np.ndarray, "frames 54 4"], Float[np.ndarray, "frames 54 3"]]:
        """World rotations and positions of the joints."""
        return kinematics.forward(self.rotations, self.offsets, self.root)

    def positions(self) -> Float[np.ndarray, "frames 54 3"]:
        """World positions of the joints."""
        return in_blocks(
            lambda some: kinematics.forward(self.rotations[some], self.offsets, self.root[some])[1], len(self)
        )

    def measure(self, each_frame: Callable[[Self], np.ndarray]) -> np.ndarray:
        """`each_frame(self)`, a block of frames at a time."""
        return in_blocks(lambda some: each_frame(self.take(some)), len(self))

    def take(self, frames: Int[np.ndarray, " kept"] | slice) -> Self:
        """Only these frames, at their own times."""
        shot = np.searchsorted(self.cuts, np.arange(len(self))[frames], side="right")
        return replace(
            self,
            times=self.times[frames],
            rotations=self.rotations[frames],
            root=self.root[frames],
            confidence=self.confidence[frames],
            cuts=np.flatnonzero(np.diff(shot)) + 1,
        )

    def split(self) -> list[Self]:
        """The continuous pieces between the cuts."""
        edges = [0, *self.cuts, len(self)]
        return [self.take(slice(*edges[piece : piece + 2])) for piece in range(len(edges) - 1)]

    def at(self, times: Float[np.ndarray, " samples"]) -> Self:
        """Poses at other times, by SLERP. The pose is held before, after, and up to each cut."""
        place = np.interp(times, self.times, np.arange(len(self)))
        before = np.floor(place + 1e-6).astype(int)
        after = np.minimum(before + 1, len(self) - 1)
        fraction = np.where(np.isin(after, self.cuts), 0, np.maximum(place - before, 0))[:, None]
        rotations = np.empty((len(times), *self.rotations.shape[1:]))
        for some in blocks(len(times)):
            rotations[some] = rot.slerp(
                self.rotations[before[some]], self.rotations[after[some]], fraction[some]
            )
        return replace(
            self,
            times=times,
            rotations=rotations,
            root=self.root[before] * (1 - fraction) + self.root[after] * fraction,
            confidence=self.confidence[before] * (1 - fraction) + self.confidence[after] * fraction,
            cuts=np.flatnonzero(np.diff(np.searchsorted(self.cuts, before, side="right"))) + 1,
        )

    def resampled(self, fps: float) -> Self:
        """The same motion at a constant rate."""
        times = timeline.regular_times(self.times[0], self.times[-1], fps)
        return self if timeline.same_times(times, self.times) else self.at(times)

    def mirrored(self) -> Self:
        """Reflected in the plane x = 0, with left and right exchanged."""
        return replace(
            self,
            rotations=skeleton.mirror_pose(self.rotations),
            root=self.root * (-1, 1, 1),
            offsets=self.offsets[skeleton.MIRRORED] * (-1, 1, 1),
            confidence=self.confidence[:, skeleton.MIRRORED],
        )

    def transformed(self, rotation: Float[np.ndarray, "4"], shift: rot.Vectors | float = 0.0) -> Self:
        """Turned about the world's origin, then shifted."""
        rotations = self.rotations.copy()
        rotations[:, 0] = rot.multiply(rotation, rotations[:, 0])
        return replace(self, rotations=rotations, root=rot.rotate(rotation, self.root) + shift)

    def astype(self, kind: DTypeLike) -> Self:
        """With rotations and confidence, the bulk of a motion, in this precision."""
        bulk = {name: getattr(self, name).astype(kind, copy=False) for name in ("rotations", "confidence")}
        return replace(self, **bulk)

    def with_offsets(self, offsets: Float[np.ndarray, "54 3"]) -> Self:
        """The same rotations on other bones, with the path scaled so that strides match the legs."""
        stride = skeleton.leg_length(offsets) / skeleton.leg_length(self.offsets)
        lift = skeleton.standing_height(offsets) / skeleton.standing_height(self.offsets)
        return replace(self, offsets=offsets, root=self.root * (stride, lift, stride))

    def save(self, path: Path | str) -> None:
        """Write a versioned NPZ file, which unlike BVH keeps timestamps, confidence and cuts."""
        write_npz(Path(path), "motion", FORMAT_VERSION, vars(self))

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """Read a file that `save` wrote."""
        names = tuple(item.name for item in fields(cls))
        arrays = read_npz(Path(path), "motion", FORMAT_VERSION, names)
        with naming(path):
            return cls(**{name: arrays[name] for name in names})


def concatenate(pieces: list[Motion]) -> Motion:
    """The inverse of `Motion.split`, for pieces in order of time. All get the first one's bones."""
    if len(pieces) == 1:
        return pieces[0]
    pieces = [piece.with_offsets(pieces[0].offsets) for piece in pieces]
    starts = np.cumsum([0, *map(len, pieces[:-1])])
    cuts = np.concatenate([start + np.r_[0, piece.cuts] for start, piece in zip(starts, pieces, strict=True)])
    return replace(gather(pieces, sum(map(len, pieces))), cuts=cuts[1:].astype(int))


def gather(pieces: Iterable[Motion], most: int) -> Motion:
    """One body's successive `pieces`, of at `most` so many frames in all, without holding them together."""
    arrays: dict[str, np.ndarray] = {}
    count = 0
    for piece in pieces:
        for name in PER_FRAME:
            part = getattr(piece, name)
            whole = arrays[name] if count else np.empty((most, *part.shape[1:]), part.dtype)
            arrays[name] = whole.astype(np.result_type(whole, part), copy=False)
            arrays[name][count : count + len(piece)] = part
        count += len(piece)
    return Motion(offsets=piece.offsets, **{name: array[:count] for name, array in arrays.items()})
