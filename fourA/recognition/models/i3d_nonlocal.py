"""I3D with five non-local blocks (Wang et al., 2018), as MMAction2's nl-dot-product."""

from dataclasses import replace
from functools import partial

from torch import nn

from fourA.recognition.models import i3d
from fourA.recognition.models.published import load_published
from fourA.recognition.models.resnet import Maps, Residual, closing


class NonLocal(nn.Module):
    """Each place adds what all places hold, weighted by their likeness to it."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.theta, self.phi, self.g = (nn.Conv3d(channels, channels // 2, 1) for _ in range(3))
        self.conv_out = closing(channels // 2, channels)

    def forward(self, maps: Maps) -> Maps:
        kernel = (1, min(2, maps.shape[3]), min(2, maps.shape[4]))
        keys, values = (nn.functional.max_pool3d(of(maps), kernel).flatten(2) for of in (self.phi, self.g))
        gathered = values @ (keys.mT @ self.theta(maps).flatten(2) / keys.shape[2])
        return maps + self.conv_out(gathered.unflatten(2, maps.shape[2:]))


def _block(stage: int, place: int, inputs: int, width: int) -> Residual:
    block = i3d.inflated(stage, place, inputs, width)
    if stage in (1, 2) and place % 2:
        block.after = NonLocal(4 * width)
    return block


SPEC = replace(
    i3d.SPEC,
    build=partial(i3d.build, block=_block),
    load_published=partial(load_published, "i3d-nonlocal", renames={r"\.(theta|phi|g)(\.0)?\.conv": r".\1"}),
)
