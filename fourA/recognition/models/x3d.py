"""X3D-M (Feichtenhofer, 2020). X3D-S is the same network on 13 frames of 160 pixels."""

from functools import partial

from torch import nn

from fourA.recognition.models.published import load_published
from fourA.recognition.models.resnet import Maps, Mean, Residual, closing, named, shrunk, unit
from fourA.recognition.models.spec import Schedule, Shape, Spec
from fourA.recognition.streams.pixels import Pixels
from fourA.recognition.streams.thumbnails import Thumbnails

_DEPTHS = (3, 5, 11, 7)
_EXPANSION = 2.25


class _Excitation(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        squeezed = 8 * max(1, round(channels / 128))
        squeezed += 8 * (squeezed < 0.9 * channels / 16)
        self.fc1, self.fc2 = nn.Conv3d(channels, squeezed, 1), nn.Conv3d(squeezed, channels, 1)

    def forward(self, maps: Maps) -> Maps:
        return maps * self.fc2(self.fc1(maps.mean(dim=(2, 3, 4), keepdim=True)).relu()).sigmoid()


def _block(place: int, inputs: int, outputs: int) -> nn.Module:
    width, stride = int(_EXPANSION * outputs), (1, 1, 1) if place else (1, 2, 2)
    return Residual(
        inputs,
        outputs,
        stride,
        conv1=unit(inputs, width, (1, 1, 1)),
        conv2=unit(width, width, (3, 3, 3), stride, groups=width, relu=False),
        se_module=nn.Identity() if place % 2 else _Excitation(width),
        swish=nn.SiLU(),
        conv3=closing(width, outputs),
    )


def _build(classes: int, shape: Shape, shrink: int = 1) -> nn.Module:
    base = inputs = max(24 // shrink, 8)
    spatial = nn.Conv3d(shape[0], base, (1, 3, 3), (1, 2, 2), (0, 1, 1), bias=False)
    backbone = named(conv1_s=named(conv=spatial), conv1_t=unit(base, base, (5, 1, 1), groups=base))
    for stage, depth in enumerate(shrunk(_DEPTHS, shrink)):
        outputs = base << stage
        blocks = [_block(place, outputs if place else inputs, outputs) for place in range(depth)]
        backbone.add_module(f"layer{stage + 1}", nn.Sequential(*blocks))
        inputs = outputs
    width, hidden = int(_EXPANSION * inputs), 2048 // shrink
    backbone.add_module("conv5", unit(inputs, width, (1, 1, 1)))
    head = named(mean=Mean(), fc1=nn.Linear(width, hidden, bias=False), relu=nn.ReLU(), dropout=nn.Dropout())
    return named(backbone=backbone, cls_head=head, classifier=nn.Linear(hidden, classes))


SPEC = Spec(
    stream=Pixels(size=224, statistics=((0.45,) * 3, (0.225,) * 3)),
    small=Thumbnails(size=32),
    frames=16,
    sampling="uniform",
    build=_build,
    # The paper's rate of 1.6 is for batches of 1024.
    schedule=Schedule(optimiser="sgd", learning_rate=1.6 / 128, weight_decay=5e-5, batch=8, epochs=256),
    load_published=partial(load_published, "x3d"),
)
