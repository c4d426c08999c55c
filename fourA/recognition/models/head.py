"""A temporal head on a frozen image model: what the frames show, and how that changes."""

import torch
from jaxtyping import Float
from torch import Tensor, nn

from fourA.recognition.models.spec import Schedule, Shape, Spec
from fourA.recognition.options import TrainOptions
from fourA.recognition.streams.features import Features


class TemporalHead(nn.Module):
    """Linear in the features' mean and trend; anything larger learns a small set by heart."""

    def __init__(self, classes: int, shape: Shape) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(2 * shape[-1], affine=False)
        self.classifier = nn.Sequential(nn.Dropout(0.5), nn.Linear(2 * shape[-1], classes))

    def forward(self, features: Float[Tensor, "clips t channels"]) -> Float[Tensor, "clips classes"]:
        ramp = torch.linspace(-1, 1, features.shape[1], device=features.device)[:, None]
        return self.classifier(self.norm(torch.cat([features.mean(1), (ramp * features).mean(1)], dim=1)) / 4)


SPEC = Spec(
    stream=Features(size=112, backbone=TrainOptions.backbone),
    frames=6,
    sampling="uniform",
    build=TemporalHead,
    schedule=Schedule(
        learning_rate=3e-3,
        batch=32,
        epochs=20,
        least_steps=300,
        label_smoothing=0.1,
        checkpoint_every=300,
        light=True,
    ),
)
