"""Q-GCN as the 4A paper describes it, and the heads that the baselines share with it."""

import torch
from jaxtyping import Float
from torch import Tensor, nn

from qgcn.batch import Observation, Prediction
from qgcn.networks import features
from qgcn.networks.streams import ChannelNorm, TwoStreams
from skeletal import landmarks, skeleton

FLAT_CHANNELS = len(landmarks.TRACKED) * features.POINT_CHANNELS + features.CONTEXT_CHANNELS


def flatten(seen: features.Features) -> Float[Tensor, "batch time channels"]:
    """All of a frame's features in one vector."""
    return torch.cat([seen.points.flatten(2), seen.context], -1)


def unit_quaternions(raw: Float[Tensor, "*batch 4"]) -> Float[Tensor, "*batch 4"]:
    """A head's output as rotations, such that zero is no rotation."""
    return nn.functional.normalize(raw.float() + raw.new_tensor([0, 0, 0, 1]), dim=-1)


class TrajectoryBlock(nn.Module):
    """Predicts the root's place, apart from the pose."""

    def __init__(self, width: int = 128) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv1d(FLAT_CHANNELS, width, 1),
            nn.ReLU(),
            nn.Conv1d(width, width, 5, padding="same"),
            nn.ReLU(),
            nn.Conv1d(width, 4, 1),
        )

    def forward(
        self, seen: features.Features
    ) -> tuple[Float[Tensor, "batch time 3"], Float[Tensor, "batch time"]]:
        return features.place_root(self.layers(flatten(seen).transpose(1, 2)).transpose(1, 2), seen)


class QuaternionLifter(nn.Module):
    """A `pose` network that gives four numbers a joint, beside the trajectory block."""

    def __init__(self, pose: nn.Module) -> None:
        super().__init__()
        self.pose, self.trajectory = pose, TrajectoryBlock()

    def forward(self, observation: Observation) -> Prediction:
        seen = features.normalise(observation)
        raw = self.pose(seen).reshape(*observation.times.shape, skeleton.JOINT_COUNT, 4)
        return Prediction(unit_quaternions(raw), *self.trajectory(seen))


def paper_qgcn(width: int = 32, hidden: int = 512) -> QuaternionLifter:
    """Three blocks a stream with a temporal kernel of 10, then two fully connected layers."""
    streams = TwoStreams(width, blocks=3, kernel=10, dropout=0.1)
    head = [nn.Linear(streams.channels, hidden), ChannelNorm(hidden), nn.ReLU()]
    return QuaternionLifter(nn.Sequential(streams, *head, nn.Linear(hidden, 4 * skeleton.JOINT_COUNT)))
