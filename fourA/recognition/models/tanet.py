"""TANet (Liu et al., 2021): a 2D ResNet-50 with a temporal adaptive module in each block."""

from dataclasses import replace
from functools import partial

from torch import nn

from fourA.recognition.models import i3d
from fourA.recognition.models.published import load_published
from fourA.recognition.models.resnet import Maps, bottleneck, classifier, named, resnet
from fourA.recognition.models.spec import Shape


class TemporalAdaptive(nn.Module):
    """`L` weighs each frame, and `G` gives each channel of each clip its own filter over three frames."""

    def __init__(self, channels: int, frames: int) -> None:
        super().__init__()
        self.G = nn.Sequential(
            nn.Linear(frames, 2 * frames, bias=False),
            nn.BatchNorm1d(2 * frames),
            nn.ReLU(),
            nn.Linear(2 * frames, 3, bias=False),
            nn.Softmax(dim=-1),
        )
        self.L = nn.Sequential(
            nn.Conv1d(channels, channels // 4, 3, padding=1, bias=False),
            nn.BatchNorm1d(channels // 4),
            nn.ReLU(),
            nn.Conv1d(channels // 4, channels, 1, bias=False),
            nn.Sigmoid(),
        )

    def forward(self, maps: Maps) -> Maps:
        means = maps.mean(dim=(3, 4))
        before, now, after = self.G(means.flatten(0, 1)).to(maps.dtype).T.view(3, *maps.shape[:2], 1, 1, 1)
        padded = nn.functional.pad(maps * self.L(means)[..., None, None], (0, 0, 0, 0, 1, 1))
        return before * padded[:, :, :-2] + now * padded[:, :, 1:-1] + after * padded[:, :, 2:]


def _build(classes: int, shape: Shape, shrink: int = 1) -> nn.Module:
    def block(stage: int, place: int, inputs: int, width: int) -> nn.Module:
        return bottleneck(stage, place, inputs, width, tam=TemporalAdaptive(width, shape[1]))

    return named(
        backbone=resnet(shape[0], shrink, block), classifier=classifier(2048 // shrink, classes, 0.5)
    )


SPEC = replace(
    i3d.SPEC,
    frames=8,
    sampling="segment",
    build=_build,
    schedule=replace(i3d.SCHEDULE, drops=(0.5, 0.75, 0.9)),
    load_published=partial(load_published, "tanet"),
)
