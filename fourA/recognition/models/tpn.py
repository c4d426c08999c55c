"""A temporal pyramid network (Yang et al., 2020) on SlowOnly-50, as MMAction2's tpn-slowonly 8x8x1."""

from dataclasses import replace
from functools import partial

import torch
from torch import Tensor, nn

from fourA.recognition.models import i3d
from fourA.recognition.models.published import load_published
from fourA.recognition.models.resnet import Maps, bottleneck, classifier, resnet, unit
from fourA.recognition.models.spec import Shape

_POOLED = 8
_RENAMES = {
    r"^neck\.spatial_modulation\.spatial_modulation\.0\.0": "spatial",
    r"^neck\.temporal_modulation_ops\.(\d)\.conv\.conv": r"temporal.\1",
    r"^neck\.downsample_ops\.0\.conv\.conv": "upwards",
    r"^neck\.level_fusion_1": "top_down",
    r"^neck\.level_fusion_2": "bottom_up",
    r"\.downsamples\.(\d)\.conv": r".levels.\1",
    r"^neck\.aux_head\.conv": "auxiliary",
    r"^neck\.": "",
}


class _Fusion(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.levels = nn.ModuleList(unit(width, width, (1, 1, 1), groups=32) for _ in range(2))
        self.fusion_conv = unit(2 * width, 2 * width, (1, 1, 1))

    def forward(self, low: Maps, high: Maps) -> Maps:
        return self.fusion_conv(torch.cat([self.levels[0](low), self.levels[1](high)], dim=1))


def _slow(stage: int, place: int, inputs: int, width: int) -> nn.Module:
    return bottleneck(stage, place, inputs, width, 3 if stage >= 2 else 1)


class TemporalPyramid(nn.Module):
    """It joins the last two stages. In training it also gives the logits of a head on the lower one."""

    def __init__(self, classes: int, shape: Shape, shrink: int = 1) -> None:
        super().__init__()
        width, over_time = 1024 // shrink, partial(nn.Conv3d, kernel_size=(3, 1, 1), padding=(1, 0, 0))
        self.backbone = resnet(shape[0], shrink, _slow)
        self.spatial, self.auxiliary = (unit(width, 2 * width, (1, 3, 3), (1, 2, 2)) for _ in range(2))
        self.temporal = nn.ModuleList(over_time(2 * width, width, groups=32, bias=False) for _ in range(2))
        self.upwards = over_time(width, width, bias=False)
        self.top_down, self.bottom_up = _Fusion(width), _Fusion(width)
        self.pyramid_fusion = unit(4 * width, 2 * width, (1, 1, 1))
        self.classifier, self.auxiliary_classifier = (classifier(2 * width, classes, 0.5) for _ in range(2))

    def forward(self, clips: Maps) -> Tensor | tuple[Tensor, Tensor]:
        *stages, last = self.backbone
        for stage in stages:
            clips = stage(clips)
        pool = (min(_POOLED, clips.shape[2]), 1, 1)
        low, high = (
            nn.functional.max_pool3d(modulation(maps), pool, ceil_mode=True)
            for modulation, maps in zip(self.temporal, (self.spatial(clips), last(clips)), strict=True)
        )
        low = low + high
        both = torch.cat([self.top_down(low, high), self.bottom_up(low, high + self.upwards(low))], dim=1)
        logits = self.classifier(self.pyramid_fusion(both))
        return (logits, self.auxiliary_classifier(self.auxiliary(clips))) if self.training else logits


SPEC = replace(
    i3d.SPEC,
    frames=8,
    build=TemporalPyramid,
    schedule=replace(i3d.SCHEDULE, epochs=150, drops=(1 / 2, 5 / 6)),
    load_published=partial(load_published, "tpn", renames=_RENAMES),
)
