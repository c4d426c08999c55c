"""Training pairs: renders cropped anew, shaken, recoloured and made noisy, on the network's device."""

import math

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn import functional

from fourA.flow.network import STRIDE, Pairs
from fourA.flow.renders import SIDE, Renders

Affine = Float[Tensor, "pairs 3 3"]
"""From a crop to its render, both of which reach from -1 to 1."""
Sample = tuple[Pairs, Float[Tensor, "pairs 2 h/4 w/4"], Int[Tensor, "pairs h/4 w/4"]]
"""Pictures, their flow in cells, and their parts."""

_GREY = 0.45


class Samples:
    """It draws from PyTorch's random generator."""

    def __init__(self, renders: Renders, device: torch.device) -> None:
        self.device = device
        self.pictures, self.flow, self.parts = (
            torch.from_numpy(array).to(device) for array in (renders.pictures, renders.flow, renders.parts)
        )

    def draw(self, count: int, side: int) -> Sample:
        """`count` pairs of `side` pixels, half of them from a camera that moves."""
        scenes, frames = (torch.randint(n, (count,), device=self.device) for n in self.parts.shape[:2])
        # A small picture shows anything from the whole person to a part at the render's own scale.
        draws, nearer = self._spread(count, 4, (1, 0.2, 0.15, 0.2)), math.log(side / SIDE) / 2
        draws[:, 0] = nearer + (0.4 - nearer) * draws[:, 0]
        first = _affine(draws)
        speed = self._spread(count, 1, 1).clamp(min=0) ** 2
        second = first @ _affine(speed * self._spread(count, 4, (0.03, 0.02, 0.08, 0.05)))
        pictures, flow, parts = self.cut(scenes, frames, first, second, side)
        return self._worn(pictures), flow, parts

    def cut(self, scenes: Tensor, frames: Tensor, first: Affine, second: Affine, side: int) -> Sample:
        """These frames and their next ones, each through its own crop."""
        cells, count = side // STRIDE, len(scenes)
        pictures = self.pictures[scenes[:, None], torch.stack([frames, frames + 1], 1)].flatten(0, 1)
        places = _places(torch.stack([first, second], 1).flatten(0, 1), min(2 * side, SIDE))
        pictures = _sampled(pictures / 255 - _GREY, places).movedim(-1, 1) + _GREY
        pictures = functional.interpolate(pictures, side, mode="area").unflatten(0, (count, 2))

        places = _places(first, min(2 * side, SIDE) // STRIDE)
        reached = places + _sampled(self.flow[scenes, frames].float(), places) * (2 / SIDE)
        shift = _through(torch.linalg.inv_ex(second)[0], reached) - _through(
            torch.linalg.inv_ex(first)[0], places
        )
        flow = functional.interpolate(shift.movedim(-1, 1), cells, mode="area") * (cells / 2)
        parts = _sampled(self.parts[scenes, frames, ..., None].float(), _places(first, cells), "nearest")
        return pictures, flow, parts[..., 0].long()

    def _spread(self, count: int, width: int, reach: float | tuple[float, ...]) -> Tensor:
        return (2 * torch.rand(count, width, device=self.device) - 1) * torch.tensor(reach).to(
            self.device, non_blocking=True
        )

    def _worn(self, pairs: Pairs) -> Pairs:
        """As a poor camera might have recorded them."""
        count = len(pairs)
        blur, saturation, gamma, noise, flicker = self._spread(count, 5, 1).T[..., None, None, None, None]
        soft = functional.avg_pool2d(pairs.flatten(0, 1), 3, 1, 1, count_include_pad=False).view_as(pairs)
        pairs = torch.lerp(pairs, soft, (blur + 0.2).clamp(0, 1))
        pairs = torch.lerp(pairs.mean(dim=2, keepdim=True), pairs, 0.8 + 0.8 * saturation)
        gains = (self._spread(count, 3, 0.15) + self._spread(count, 1, 0.3)).exp()[:, None, :, None, None]
        pairs = pairs.clamp(0, 1) ** (0.5 * gamma).exp() * gains
        pairs[:, 1:] *= 1 + 0.04 * flicker**5
        return (pairs + 0.03 * noise.clamp(min=0) * torch.randn_like(pairs)).clamp(0, 1)


def _affine(draws: Float[Tensor, "pairs 4"]) -> Affine:
    """From the logarithm of a scale, an angle, and a shift right and down."""
    scale, angle, x, y = draws.T
    cos, sin, zero = scale.exp() * angle.cos(), scale.exp() * angle.sin(), torch.zeros_like(x)
    return torch.stack([cos, -sin, x, sin, cos, y, zero, zero, zero + 1], dim=1).view(-1, 3, 3)


def _through(affine: Affine, points: Float[Tensor, "pairs h w 2"]) -> Float[Tensor, "pairs h w 2"]:
    across, down, shift = affine[:, None, None, :2].unbind(-1)
    return points[..., :1] * across + points[..., 1:] * down + shift


def _places(affine: Affine, side: int) -> Float[Tensor, "pairs side side 2"]:
    middles = (2 * torch.arange(side, device=affine.device) + 1) / side - 1
    return _through(affine, torch.stack(torch.meshgrid(middles, middles, indexing="xy"), dim=-1)[None])


def _sampled(maps: Float[Tensor, "pairs h w c"], places: Tensor, mode: str = "bilinear") -> Tensor:
    return functional.grid_sample(maps.movedim(-1, 1), places, mode, align_corners=False).movedim(1, -1)
