"""Training the alignment network on motion capture seen from the corners of a geodesic sphere."""

import itertools
from collections.abc import Iterable
from pathlib import Path

import lightning
import numpy as np
import torch
from jaxtyping import Float, Int
from scipy.spatial import ConvexHull
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from fourA.matching.aligner import FRAMES, SHIPPED, Aligner, Inputs, centred, network_inputs
from fourA.matching.bodies import Body, Points, leftward
from fourA.matching.facing import to_front
from qgcn.fitting import make_trainer
from skeletal import rotations as rot
from skeletal.errors import InputError
from skeletal.files import claim_folder
from skeletal.motion import Motion
from skeletal.seeds import derive_rng

UNSEEN_VIEWS = 19
_FREQUENCY = 3
_BATCH, _RATE, _DECAY, _ROTATION_WEIGHT = 64, 1e-4, 1e-6, 10
_SAMPLE_FPS, _LONGEST_STRIDE = 8, 3
_MAX_NOISE = 0.05
"""Leg lengths by which the joints of a lifted skeleton are off."""

Batch = tuple[Inputs, Float[Tensor, "batch 8 12 3"], Float[Tensor, "batch 3 3"]]


def sphere_views() -> tuple[Float[np.ndarray, "73 2"], Float[np.ndarray, "19 2"]]:
    """Azimuth and elevation of a 3-frequency icosahedron's 92 corners: those to train on, and the rest."""
    golden = (1 + 5**0.5) / 2
    corners = np.array([np.roll((0, a, b * golden), n) for a in (1, -1) for b in (1, -1) for n in range(3)])
    shares = [
        share for share in itertools.product(range(_FREQUENCY + 1), repeat=3) if sum(share) == _FREQUENCY
    ]
    points = (np.array(shares) @ corners[ConvexHull(corners).simplices]).reshape(-1, 3)
    x, y, z = rot.normalize(np.unique(points.round(6) + 0.0, axis=0)).T
    views = derive_rng(0, "views").permutation(np.c_[np.arctan2(x, z), np.arcsin(y)])
    return views[UNSEEN_VIEWS:], views[:UNSEEN_VIEWS]


def seen_from(points: Points, views: Float[np.ndarray, "batch 2"]) -> tuple[Points, rot.Quaternions]:
    """Upright clips in the axes of cameras at `views` from their front, and the turns that align them."""
    truth = rot.multiply(rot.about(rot.Y, views[:, 0]), rot.about(rot.X, -views[:, 1]))
    turn = rot.relative(truth, to_front(leftward(points)[:, 0]))
    return points @ rot.to_matrix(turn).swapaxes(1, 2)[:, None], truth


class Stretches:
    """Pieces of one to three seconds of some motions."""

    def __init__(self, motions: Iterable[Motion]) -> None:
        clips = [Body.of(motion.resampled(_SAMPLE_FPS)).points for motion in motions]
        clips = [clip for clip in clips if len(clip) >= FRAMES]
        if not clips:
            raise InputError("the alignment network needs clips of at least a second")
        self.points = np.concatenate(clips)
        self.lengths: Int[np.ndarray, " clips"] = np.array([len(clip) for clip in clips])

    def draw(self, count: int, rng: np.random.Generator) -> Points:
        """Each from a clip drawn with equal chance."""
        clips = rng.integers(len(self.lengths), size=count)
        lengths = self.lengths[clips]
        strides = np.minimum(rng.integers(1, _LONGEST_STRIDE + 1, count), (lengths - 1) // (FRAMES - 1))
        starts = np.cumsum(self.lengths)[clips] - lengths + rng.integers(lengths - strides * (FRAMES - 1))
        return self.points[starts[:, None] + strides[:, None] * np.arange(FRAMES)]


class _Batches(Dataset):
    def __init__(self, stretches: Stretches, steps: int, seed: int) -> None:
        self.stretches, self.steps, self.seed, self.views = stretches, steps, seed, sphere_views()[0]

    def __len__(self) -> int:
        return self.steps

    def __getitem__(self, step: int) -> Batch:
        rng = derive_rng(self.seed, "aligner", step)
        points, truth = seen_from(centred(self.stretches.draw(_BATCH, rng)), rng.choice(self.views, _BATCH))
        noise = rng.normal(size=(_BATCH, 1, 12, 3)) + 0.5 * rng.normal(size=points.shape)
        noisy = points + noise * _MAX_NOISE * rng.random((_BATCH, 1, 1, 1)) ** 2
        return network_inputs(noisy), torch.tensor(points).float(), torch.tensor(rot.to_matrix(truth)).float()


class _Learner(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.network = Aligner()

    def training_step(self, batch: Batch) -> Tensor:
        inputs, points, truth = batch
        miss = self.network(inputs) - truth
        rotation = miss.flatten(1).norm(dim=1).mean()
        reconstruction = (points @ miss.mT[:, None]).norm(dim=-1).mean()
        return _ROTATION_WEIGHT * rotation + reconstruction

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), _RATE, weight_decay=_DECAY, fused=True)


def train_aligner(motions: Iterable[Motion], out: Path, steps: int, seed: int = 0) -> Path:
    """Train on the CPU, into the folder `out`, and return the weights' path."""
    batches = DataLoader(_Batches(Stretches(motions), steps, seed), None)
    claim_folder(out, "aligner-run")
    torch.manual_seed(seed)
    learner = _Learner()
    make_trainer(out, "cpu", 1, "32-true", max_epochs=1).fit(learner, batches)
    learner.network.save(out / SHIPPED.name)
    return out / SHIPPED.name
