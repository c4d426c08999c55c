"""Random tensors, made on the device that trains on them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

Times = Float[Tensor, "batch time"]
Shape = Sequence[int]


class Dice:
    """A stream of draws on `device`, seeded by `rng`."""

    def __init__(self, rng: np.random.Generator, device: torch.device | str = "cpu") -> None:
        self.device = torch.device(device)
        generator = torch.Generator(device).manual_seed(int(rng.integers(2**63)))
        self._source: dict[str, Any] = {"generator": generator, "device": self.device}

    def constant(self, values: Any) -> Tensor:
        """`values` as floats beside the draws."""
        return torch.tensor(np.array(values), dtype=torch.float32, device=self.device)

    def normal(self, shape: Shape) -> Tensor:
        """With mean 0 and spread 1."""
        return torch.randn(shape, **self._source)

    def uniform(self, low: float, high: float, shape: Shape) -> Tensor:
        """Between `low` and `high`."""
        return low + (high - low) * torch.rand(shape, **self._source)

    def log_uniform(self, low: float, high: float, shape: Shape) -> Tensor:
        """Uniform in ratio between `low` and `high`."""
        return self.uniform(math.log(low), math.log(high), shape).exp()

    def chance(self, probability: float | Tensor, shape: Shape) -> Tensor:
        """True with this `probability`."""
        return torch.rand(shape, **self._source) < probability

    def below(self, limit: int, shape: Shape) -> Tensor:
        """Whole numbers from 0 up to `limit`."""
        return torch.randint(limit, shape, **self._source)

    def choice(self, options: Sequence[float], shape: Shape) -> Tensor:
        """Any of `options`."""
        return torch.tensor(options, device=self.device)[self.below(len(options), shape)]

    def tries(self, probability: float, shape: Shape) -> Tensor:
        """How many attempts a success of this `probability` takes."""
        return 1 + ((-self.uniform(0, 1, shape)).log1p() / math.log(1 - probability)).long()

    def wander(self, times: Times, shape: Shape, seconds: float) -> Tensor:
        """Unit Gaussian noise of `shape` at each of `times`, which forgets itself in about `seconds`."""
        kept = (
            (-times.diff(prepend=times[:, :1] - math.inf) / seconds)
            .exp()
            .T.float()[..., *[None] * len(shape)]
        )
        noise = self.normal((*kept.shape[:2], *shape)) * (1 - kept**2).sqrt()
        frames = noise.unbind()
        for frame, before, share in zip(frames[1:], frames, kept[1:], strict=False):
            frame.addcmul_(before, share)
        return noise.transpose(0, 1).contiguous()
