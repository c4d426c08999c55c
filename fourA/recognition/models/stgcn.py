"""A spatial-temporal graph network (after Yan et al., 2018) on 2D keypoints, that trains in seconds."""

import torch
from jaxtyping import Float
from torch import Tensor, nn

from fourA.recognition.models.spec import Schedule, Shape, Spec
from fourA.recognition.streams.joints import CHANNELS, PARENTS, Joints

_JOINTS, _WIDTH, _BODY = len(PARENTS), 12, 128


class _GraphConvolution(nn.Linear):
    """Each joint from itself, its parent and its children, in two frames. Every edge has its own weights."""

    edges: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(2 * _JOINTS * inputs, _JOINTS * outputs, bias=False)
        itself = torch.eye(_JOINTS)
        linked = (itself + itself[PARENTS] + itself[PARENTS].T).clamp(max=1)
        # On 13 nodes one dense product is quicker than passing messages.
        self.register_buffer("edges", torch.kron(linked, torch.ones(outputs, inputs)).repeat(1, 2), False)
        self.weight.data *= 2

    def forward(self, nodes: Tensor) -> Tensor:
        return nn.functional.linear(nodes, self.weight * self.edges)


class _Block(nn.Sequential):
    """Joins the frames in pairs."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__(layer, nn.BatchNorm1d(layer.out_features), nn.ReLU(), nn.Dropout(0.1))

    def forward(self, frames: Float[Tensor, "clips t c"]) -> Float[Tensor, "clips t/2 c"]:
        if frames.shape[1] % 2:
            frames = torch.cat([frames, frames[:, -1:]], dim=1)
        return super().forward(frames.reshape(-1, 2 * frames.shape[2])).unflatten(0, (len(frames), -1))


class SpatialTemporalGcn(nn.Module):
    """Two graph blocks, then one over the whole body: averaging the joints needs more clips to learn."""

    def __init__(self, classes: int, shape: Shape) -> None:
        super().__init__()
        self.blocks = nn.Sequential(
            _Block(_GraphConvolution(CHANNELS, _WIDTH)),
            _Block(_GraphConvolution(_WIDTH, _WIDTH)),
            _Block(nn.Linear(2 * _JOINTS * _WIDTH, _BODY, bias=False)),
        )
        self.classifier = nn.Sequential(nn.Dropout(0.2), nn.Linear(_BODY, classes))

    def forward(self, joints: Float[Tensor, "clips people t 13 8"]) -> Float[Tensor, "clips classes"]:
        bodies = self.blocks(joints.flatten(0, 1).flatten(2))
        return self.classifier(bodies.reshape(len(joints), -1, _BODY).mean(dim=1))


SPEC = Spec(
    stream=Joints(),
    frames=16,
    sampling="uniform",
    build=SpatialTemporalGcn,
    schedule=Schedule(
        learning_rate=5e-3,
        batch=32,
        epochs=20,
        least_steps=600,
        label_smoothing=0.1,
        mixup=0.4,
        checkpoint_every=600,
        light=True,
    ),
)
