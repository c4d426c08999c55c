"""A temporal segment network (Wang et al., 2016): a 2D ResNet-50 on a frame from each third of the clip."""

from dataclasses import replace
from functools import partial

from torch import nn

from fourA.recognition.models import i3d
from fourA.recognition.models.published import load_published
from fourA.recognition.models.resnet import classifier, named, resnet
from fourA.recognition.models.spec import Shape


def _build(classes: int, shape: Shape, shrink: int = 1) -> nn.Module:
    return named(backbone=resnet(shape[0], shrink), classifier=classifier(2048 // shrink, classes, 0.8))


SPEC = replace(
    i3d.SPEC,
    frames=3,
    sampling="segment",
    build=_build,
    schedule=replace(i3d.SCHEDULE, batch=32),
    load_published=partial(load_published, "tsn"),
)
