"""The inflated ResNet-50 under most video models. Its parts have the names of MMAction2's checkpoints."""

import math
from collections import OrderedDict
from collections.abc import Callable, Sequence

from jaxtyping import Float
from torch import Tensor, nn

Maps = Float[Tensor, "clips channels t h w"]
Triple = tuple[int, int, int]
"""Over time, down and across."""
Block = Callable[[int, int, int, int], nn.Module]
"""From its stage, its place in the stage, the channels that enter it and its inner width, a block."""

_DEPTHS = (3, 4, 6, 3)


def unit(
    inputs: int, outputs: int, kernel: Triple, stride: Triple = (1, 1, 1), groups: int = 1, relu: bool = True
) -> nn.Sequential:
    """A convolution, batch norm, and a ReLU if wanted."""
    padding = (kernel[0] // 2, kernel[1] // 2, kernel[2] // 2)
    convolution = nn.Conv3d(inputs, outputs, kernel, stride, padding, groups=groups, bias=False)
    nn.init.kaiming_normal_(convolution.weight)
    layers = named(conv=convolution, bn=nn.BatchNorm3d(outputs))
    return layers.append(nn.ReLU(inplace=True)) if relu else layers


def closing(inputs: int, outputs: int) -> nn.Sequential:
    """The last unit of a residual branch, which at first adds nothing."""
    layers = unit(inputs, outputs, (1, 1, 1), relu=False)
    nn.init.zeros_(layers.get_parameter("bn.weight"))
    return layers


def named(**layers: nn.Module) -> nn.Sequential:
    """The `layers`, one after another."""
    return nn.Sequential(OrderedDict(layers))


class Residual(nn.Module):
    """The sum of a branch of named layers and a shortcut, and then any that come `after`."""

    def __init__(self, inputs: int, outputs: int, stride: Triple, **branch: nn.Module) -> None:
        super().__init__()
        self.branch = list(branch)
        for name, layer in branch.items():
            self.add_module(name, layer)
        same = inputs == outputs and stride == (1, 1, 1)
        self.downsample = nn.Identity() if same else unit(inputs, outputs, (1, 1, 1), stride, relu=False)
        self.after: nn.Module = nn.Identity()

    def forward(self, maps: Maps) -> Maps:
        change = maps
        for name in self.branch:
            change = getattr(self, name)(change)
        return self.after((change + self.downsample(maps)).relu_())


def bottleneck(
    stage: int, place: int, inputs: int, width: int, span: int = 1, cubic: bool = False, **between: nn.Module
) -> Residual:
    """Its first convolution spans `span` frames. If `cubic`, its second treats time as it does space."""
    step = 2 if stage and not place else 1
    stride = (step if cubic else 1, step, step)
    first, second = unit(inputs, width, (span, 1, 1)), unit(width, width, (3 if cubic else 1, 3, 3), stride)
    layers = {"conv1": first, **between, "conv2": second, "conv3": closing(width, 4 * width)}
    return Residual(inputs, 4 * width, stride, **layers)


def resnet(
    channels: int,
    shrink: int,
    block: Block = bottleneck,
    span: int = 1,
    step: int = 1,
    pool: Callable[[], nn.Module] = lambda: nn.MaxPool3d((1, 3, 3), (1, 2, 2), (0, 1, 1)),
) -> nn.Sequential:
    """Its first convolution spans `span` frames, every `step`. It ends in 2048 / `shrink` channels."""
    inputs = 64 // shrink
    if shrink == 1:
        layers = named(conv1=unit(channels, inputs, (span, 7, 7), (step, 2, 2)), maxpool=pool())
    else:
        # Pictures of a few dozen pixels have no detail to spare for a pool.
        layers = named(conv1=unit(channels, inputs, (min(span, 3), 3, 3), (min(span, 2), 2, 2)))
    for stage, depth in enumerate(shrunk(_DEPTHS, shrink)):
        width = (64 << stage) // shrink
        blocks = [block(stage, place, 4 * width if place else inputs, width) for place in range(depth)]
        layers.add_module(f"layer{stage + 1}", nn.Sequential(*blocks))
        inputs = 4 * width
    return layers


def shrunk(depths: Sequence[int], shrink: int) -> list[int]:
    """Each stage keeps a block."""
    return [math.ceil(depth / shrink) for depth in depths]


class Mean(nn.Module):
    """Over time and space."""

    def forward(self, maps: Maps) -> Float[Tensor, "clips channels"]:
        return maps.mean(dim=(2, 3, 4))


def classifier(channels: int, classes: int, dropout: float) -> nn.Sequential:
    """From maps to logits."""
    linear = nn.Linear(channels, classes)
    nn.init.normal_(linear.weight, std=0.01)
    return nn.Sequential(Mean(), nn.Dropout(dropout), linear)
