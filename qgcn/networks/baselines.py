"""Three published kinds of lifter, sized for a CPU and made to give a quaternion a joint at every frame."""

import torch
from jaxtyping import Float
from torch import Tensor, nn

from qgcn.networks import graph
from qgcn.networks.features import Features
from qgcn.networks.paper import FLAT_CHANNELS, flatten
from qgcn.networks.streams import Block, GraphConvolution
from skeletal.skeleton import JOINT_COUNT, PARENTS


class TemporalConvolutions(nn.Module):
    """After VideoPose3D (Pavllo et al., 2019): residual, dilated convolutions over all points at once."""

    def __init__(self, width: int = 512) -> None:
        super().__init__()

        def layer(inputs: int, kernel: int, dilation: int = 1) -> nn.Module:
            convolution = nn.Conv1d(inputs, width, kernel, padding="same", dilation=dilation, bias=False)
            return nn.Sequential(convolution, nn.BatchNorm1d(width), nn.ReLU())

        self.expand = layer(FLAT_CHANNELS, 3)
        self.blocks = nn.ModuleList(nn.Sequential(layer(width, 3, step), layer(width, 1)) for step in (2, 4))
        self.shrink = nn.Conv1d(width, 4 * JOINT_COUNT, 1)

    def forward(self, seen: Features) -> Float[Tensor, "batch time 216"]:
        x = self.expand(flatten(seen).transpose(1, 2))
        for block in self.blocks:
            x = x + block(x)
        return self.shrink(x).transpose(1, 2)


class JointTransformer(nn.Module):
    """After Jointformer (Lutz et al., 2022): single frames, a token a joint, each layer refining the last."""

    def __init__(self, width: int = 48, layers: int = 3) -> None:
        super().__init__()
        self.inputs = graph.GraphInputs()
        self.embed = nn.Linear(graph.VERTEX_CHANNELS, width)
        self.identities = nn.Parameter(torch.randn(JOINT_COUNT, width))
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(width, 2, 2 * width, 0.0, "gelu", batch_first=True, norm_first=True)
            for _ in range(layers)
        )
        self.heads = nn.ModuleList(nn.Linear(width, 4) for _ in range(layers))

    def forward(self, seen: Features) -> Float[Tensor, "frames 54 4"]:
        tokens = self.embed(self.inputs(seen)[0].flatten(0, 1)) + self.identities
        estimate = tokens.new_zeros(())
        for layer, head in zip(self.layers, self.heads, strict=True):
            tokens = layer(tokens)
            estimate = estimate + head(tokens) / len(self.heads)
        return estimate


class _AdaptiveGraphConvolution(GraphConvolution):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(PARENTS, inputs, outputs)
        self.learned = nn.Parameter(torch.zeros(3, JOINT_COUNT, JOINT_COUNT))

    def links(self) -> Float[Tensor, "3 54 54"]:
        return self.subsets + self.learned


class GlobalLocalGraph(nn.Module):
    """After GLA-GCN (Yu et al., 2023): graph convolutions with learned links, then a layer a joint."""

    def __init__(self, width: int = 48) -> None:
        super().__init__()
        self.inputs = graph.GraphInputs()
        stages = [(graph.VERTEX_CHANNELS, 1), (width, 2), (width, 4)]
        self.blocks = nn.Sequential(
            *(Block(_AdaptiveGraphConvolution(c, width), 3, 0.0, step) for c, step in stages)
        )
        self.shared = nn.Linear(width, 4)
        self.individual = nn.Parameter(torch.zeros(JOINT_COUNT, width, 4))

    def forward(self, seen: Features) -> Float[Tensor, "batch time 54 4"]:
        x = self.blocks(self.inputs(seen)[0])
        return (self.shared(x) + torch.einsum("btjc,jcq->btjq", x, self.individual)) / 2
