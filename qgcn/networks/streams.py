"""Q-GCN's vertex and edge streams, on dense tensors with the channels last."""

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from qgcn.networks import graph
from qgcn.networks.features import Features
from skeletal import skeleton

Nodes = Float[Tensor, "batch time nodes channels"]


class ChannelNorm(nn.BatchNorm1d):
    """Batch norm over the last axis."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.flatten(0, -2)).view(input.shape)


class GraphConvolution(nn.Module):
    """Sums what a node gets from itself, its parent and its children, each through its own weights."""

    subsets: Tensor

    def __init__(self, parents: Int[np.ndarray, " nodes"], inputs: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("subsets", graph.adjacency(parents), persistent=False)
        self.weights = nn.Linear(inputs, 3 * outputs, bias=False)

    def links(self) -> Float[Tensor, "3 nodes nodes"]:
        """The adjacency of each subset."""
        return self.subsets

    def forward(self, x: Nodes) -> Nodes:
        messages = self.weights(x).unflatten(-1, (3, -1)).flatten(2, 3)
        return self.links().permute(1, 2, 0).flatten(1) @ messages


class Block(nn.Module):
    """Graph convolution, temporal convolution, batch norm, ReLU and dropout, with a residual link."""

    def __init__(self, spatial: GraphConvolution, kernel: int, dropout: float, dilation: int = 1) -> None:
        super().__init__()
        inputs, width = spatial.weights.in_features, spatial.weights.out_features // 3
        reach = (kernel - 1) * dilation
        self.spatial = spatial
        self.temporal = nn.Sequential()
        if kernel > 1:
            self.temporal.append(nn.ZeroPad2d((0, 0, reach // 2, reach - reach // 2)))
            self.temporal.append(nn.Conv2d(width, width, (kernel, 1), dilation=(dilation, 1), bias=False))
        self.activate = nn.Sequential(ChannelNorm(width), nn.ReLU(), nn.Dropout(dropout))
        self.shortcut = nn.Identity() if inputs == width else nn.Linear(inputs, width)

    def forward(self, x: Nodes) -> Nodes:
        mixed = self.temporal(self.spatial(x).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return self.shortcut(x) + self.activate(mixed)


class SqueezeExcite(nn.Module):
    """Scales each channel by a gate computed from its mean over the frame's nodes."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate = nn.Sequential(
            nn.Linear(width, width // 4), nn.ReLU(), nn.Linear(width // 4, width), nn.Sigmoid()
        )

    def forward(self, x: Nodes) -> Nodes:
        return x * self.gate(x.mean(2, keepdim=True))


class TwoStreams(nn.Module):
    """Both streams, concatenated into one vector a frame."""

    def __init__(self, width: int, blocks: int, kernel: int, dropout: float) -> None:
        super().__init__()

        def stream(parents: Int[np.ndarray, " nodes"], inputs: int) -> nn.Module:
            widths = [inputs] + [width] * (blocks - 1)
            layers = [Block(GraphConvolution(parents, before, width), kernel, dropout) for before in widths]
            return nn.Sequential(*layers, SqueezeExcite(width), nn.Flatten(2))

        self.inputs = graph.GraphInputs()
        self.vertices = stream(skeleton.PARENTS, graph.VERTEX_CHANNELS)
        self.edges = stream(graph.BONE_PARENTS, graph.EDGE_CHANNELS)
        self.channels = width * (2 * skeleton.JOINT_COUNT - 1)

    def forward(self, features: Features) -> Float[Tensor, "batch time channels"]:
        vertices, edges = self.inputs(features)
        return torch.cat([self.vertices(vertices), self.edges(edges)], -1)
