"""ST-GCN (Yan et al., 2018) on 2D keypoints, small enough to train in seconds."""

from itertools import pairwise

import torch
from jaxtyping import Float
from torch import Tensor, nn

from fourA.recognition.models.spec import Schedule, Shape, Spec
from fourA.recognition.streams.joints import CHANNELS, PARENTS, Joints

_WIDTHS = (32, 48, 64, 96)


def _adjacency() -> Float[Tensor, "3 joints joints"]:
    """Each joint itself, its parent and its children."""
    itself = torch.eye(len(PARENTS))
    subsets = torch.stack([itself, itself[PARENTS], itself[PARENTS].T])
    return subsets / subsets.sum(dim=-1, keepdim=True).clamp(min=1)


class _Norm(nn.BatchNorm1d):
    def forward(self, values: Tensor) -> Tensor:
        return super().forward(values.flatten(0, -2)).view_as(values)


class _Block(nn.Module):
    """A graph convolution with learned edges, then a convolution that halves the frames."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.edges = nn.Parameter(_adjacency().transpose(0, 1).flatten(0, 1))
        self.spatial = nn.Sequential(nn.Linear(3 * inputs, outputs, bias=False), _Norm(outputs), nn.ReLU())
        self.temporal = nn.Sequential(nn.Linear(3 * outputs, outputs, bias=False), _Norm(outputs))
        self.shortcut = nn.Linear(inputs, outputs)

    def forward(self, nodes: Float[Tensor, "n t joints c"]) -> Tensor:
        mixed = self.spatial((self.edges @ nodes).view(*nodes.shape[:3], -1))
        mixed = nn.functional.pad(mixed, (0, 0, 0, 0, 1, 1))
        spans = torch.cat([mixed[:, :-2:2], mixed[:, 1:-1:2], mixed[:, 2::2]], dim=-1)
        return torch.relu(self.temporal(spans) + self.shortcut(nodes[:, ::2]))


class SpatialTemporalGcn(nn.Module):
    """Each joint has its own first layer, since a few hundred clips cannot teach which joint is which."""

    def __init__(self, classes: int, shape: Shape) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.randn(len(PARENTS), CHANNELS, _WIDTHS[0]) / CHANNELS**0.5)
        self.blocks = nn.Sequential(_Norm(_WIDTHS[0]), nn.ReLU(), *(_Block(*w) for w in pairwise(_WIDTHS)))
        self.classifier = nn.Sequential(nn.Dropout(0.3), nn.Linear(_WIDTHS[-1], classes))

    def forward(self, joints: Float[Tensor, "clips people t 13 9"]) -> Float[Tensor, "clips classes"]:
        nodes = torch.einsum("ntjc,jcd->ntjd", joints.flatten(0, 1), self.embedding).contiguous()
        return self.classifier(self.blocks(nodes).mean(dim=(1, 2)).unflatten(0, joints.shape[:2]).mean(dim=1))


SPEC = Spec(
    stream=Joints(),
    frames=8,
    sampling="uniform",
    build=SpatialTemporalGcn,
    schedule=Schedule(
        learning_rate=5e-3,
        batch=32,
        epochs=20,
        least_steps=600,
        label_smoothing=0.1,
        checkpoint_every=300,
        light=True,
    ),
)
