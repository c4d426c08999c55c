"""I3D on a ResNet-50 (Wang et al., 2018), as MMAction2's i3d_r50 32x2x1."""

from functools import partial

from torch import nn

from fourA.recognition.models.published import load_published
from fourA.recognition.models.resnet import Block, Residual, bottleneck, classifier, named, resnet
from fourA.recognition.models.spec import Schedule, Shape, Spec
from fourA.recognition.streams.pixels import Pixels
from fourA.recognition.streams.thumbnails import Thumbnails

_SPANS = ((3, 3, 3), (3, 1, 3, 1), (3, 1, 3, 1, 3, 1), (1, 3, 1))

SCHEDULE = Schedule(
    optimiser="sgd", learning_rate=0.01 / 8, weight_decay=1e-4, batch=8, epochs=100, drops=(0.4, 0.8)
)
"""MMAction2's, whose rate is for eight times the batch."""


def inflated(stage: int, place: int, inputs: int, width: int) -> Residual:
    """About every second block looks at its neighbouring frames."""
    return bottleneck(stage, place, inputs, width, _SPANS[stage][place])


def build(classes: int, shape: Shape, shrink: int = 1, block: Block = inflated) -> nn.Module:
    """It ends with an eighth of the frames."""
    backbone = resnet(shape[0], shrink, block, 5, 2, lambda: nn.MaxPool3d((1, 3, 3), 2, (0, 1, 1)))
    backbone.get_submodule("layer1").add_module("pool", nn.MaxPool3d((2, 1, 1), ceil_mode=True))
    return named(backbone=backbone, classifier=classifier(2048 // shrink, classes, 0.5))


SPEC = Spec(
    stream=Pixels(size=224),
    small=Thumbnails(size=32),
    frames=32,
    sampling="uniform",
    build=build,
    schedule=SCHEDULE,
    load_published=partial(load_published, "i3d"),
)
