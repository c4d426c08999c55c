"""SURREACT's recogniser (Varol et al., 2021): the 3D ResNet-50 of Hara et al. on RGB."""

from functools import partial

from torch import nn

from fourA.recognition.models.published import load_published
from fourA.recognition.models.resnet import bottleneck, classifier, named, resnet
from fourA.recognition.models.spec import Schedule, Shape, Spec
from fourA.recognition.streams.pixels import Pixels
from fourA.recognition.streams.thumbnails import Thumbnails


def _build(classes: int, shape: Shape, shrink: int = 1) -> nn.Module:
    backbone = resnet(shape[0], shrink, partial(bottleneck, cubic=True), 7, 1, partial(nn.MaxPool3d, 3, 2, 1))
    return named(backbone=backbone, classifier=classifier(2048 // shrink, classes, 0))


SPEC = Spec(
    stream=Pixels(size=256),
    small=Thumbnails(size=32),
    frames=16,
    sampling="random",
    build=_build,
    schedule=Schedule(
        optimiser="rmsprop", learning_rate=1e-3, weight_decay=0, batch=10, epochs=50, drops=(0.8, 0.9)
    ),
    load_published=partial(load_published, "r3d"),
)
