"""A small network on optical flow: a 2D network on each frame, then convolutions over time."""

from jaxtyping import Float
from torch import Tensor, nn

from fourA.recognition.models.spec import Schedule, Shape, Spec
from fourA.recognition.streams.flow import Flow


def _halving(inputs: int, outputs: int, kernel: int = 3) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, 2, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class FlowNetwork(nn.Module):
    """It keeps a 3x3 layout of the crop, in which the person is centred."""

    def __init__(self, classes: int, shape: Shape) -> None:
        super().__init__()
        self.frames = nn.Sequential(_halving(2, 16, 2), _halving(16, 32), _halving(32, 48))
        self.clips = nn.Sequential(
            nn.Dropout(0.2), nn.Conv1d(48 * 9, 96, 3, padding=1, bias=False), nn.BatchNorm1d(96), nn.ReLU()
        )
        self.classifier = nn.Sequential(nn.Dropout(0.3), nn.Linear(96, classes))

    def forward(self, fields: Float[Tensor, "clips 2 t h w"]) -> Float[Tensor, "clips classes"]:
        maps = self.frames(fields.transpose(1, 2).flatten(0, 1))
        maps = maps if maps.shape[-1] == 3 else nn.functional.adaptive_avg_pool2d(maps, 3)
        return self.classifier(self.clips(maps.reshape(len(fields), fields.shape[2], -1).mT).mean(dim=2))


SPEC = Spec(
    stream=Flow(size=24),
    frames=6,
    sampling="uniform",
    build=FlowNetwork,
    schedule=Schedule(
        learning_rate=4e-3,
        batch=32,
        epochs=20,
        least_steps=400,
        label_smoothing=0.1,
        checkpoint_every=400,
        light=True,
    ),
)
