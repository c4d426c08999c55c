"""How well each place in a frame matches its neighbours in the next. A network is slow to learn this."""

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional

_REACH = 2
_STEPS = (2, 4, 8)
"""Pixels between the neighbours that are tried."""
_SIDE = 2 * _REACH + 1
CLUES = len(_STEPS) * (_SIDE**2 + 3)


def clues(
    first: Float[Tensor, "pairs 3 h w"], second: Float[Tensor, "pairs 3 h w"]
) -> Float[Tensor, "pairs clues h/4 w/4"]:
    """For each step: each shift's cost against their mean, that mean, and the likely shift."""
    cells, shifts = (
        (first.shape[2] // 4, first.shape[3] // 4),
        torch.arange(-_REACH, _REACH + 1, device=first.device),
    )
    found = []
    for step in _STEPS:
        before, after = (functional.avg_pool2d(frame, step) for frame in (first, second))
        height, width = before.shape[2:]
        moved = functional.pad(after, (_REACH,) * 4, "replicate").unfold(2, height, 1).unfold(3, width, 1)
        costs = (moved - before[:, :, None, None]).square_().sum(dim=1).flatten(1, 2)
        costs = costs.contiguous(memory_format=torch.channels_last)
        costs = (functional.avg_pool2d(costs, *((4, 2, 1) if step == 2 else (3, 1, 1))) + 1e-3).log()
        shares, mean = (-3 * costs).softmax(dim=1).unflatten(1, (_SIDE, _SIDE)), costs.mean(1, keepdim=True)
        right, down = ((shares.sum(dim=axis) * shifts[:, None, None]).sum(1, keepdim=True) for axis in (1, 2))
        maps = torch.cat([(costs - mean) / 2, mean / 3 + 1, right * step / 2, down * step / 2], dim=1)
        found.append(functional.interpolate(maps, cells) if step == 8 else maps)
    return torch.cat(found, dim=1).contiguous(memory_format=torch.channels_last)


def warped(second: Float[Tensor, "pairs 3 h w"], flow: Float[Tensor, "pairs 2 rows columns"]) -> Tensor:
    """The first frame as `flow`, in pixels, would have it from the `second`."""
    height, width = second.shape[2:]
    shifts = functional.interpolate(flow, (height, width), mode="bilinear").unbind(1)
    x = shifts[0] + torch.arange(width, device=flow.device)
    y = shifts[1] + torch.arange(height, device=flow.device)[:, None]
    places = torch.stack([(2 * x + 1) / width, (2 * y + 1) / height], -1) - 1
    return functional.grid_sample(second, places, padding_mode="border", align_corners=False)
