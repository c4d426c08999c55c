"""The Muon optimiser (Jordan et al., 2024), at a speed that any CPU can train with."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor

from qgcn.weights import has_bfloat16


class Muon(torch.optim.Muon):
    """PyTorch's always multiplies in bfloat16, which takes ten times as long on a CPU without it."""

    def __init__(self, matrices: Iterable[Tensor], weight_decay: float, rounds: int = 5) -> None:
        super().__init__(matrices, weight_decay=weight_decay, momentum=0.9, ns_steps=rounds)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,), by_shape = self.param_groups, defaultdict(list)
        for matrix in group["params"]:
            by_shape[matrix.shape].append(matrix)
        for shape, matrices in by_shape.items():
            pushes = torch.stack([self._push(matrix, group["momentum"]) for matrix in matrices])
            updates = _orthogonal(pushes, group["ns_steps"], *group["ns_coefficients"])
            # At this size an update is as large as AdamW's, so one learning rate serves both.
            rate = group["lr"] * 0.2 * max(shape) ** 0.5
            for matrix, update in zip(matrices, updates, strict=True):
                matrix.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=rate)

    def _push(self, matrix: Any, momentum: float) -> Tensor:
        """The gradient with Nesterov's momentum."""
        state = self.state[matrix]
        if not state:
            state["momentum_buffer"] = torch.zeros_like(matrix)
        return matrix.grad.lerp(state["momentum_buffer"].lerp_(matrix.grad, 1 - momentum), momentum)


def _orthogonal(
    matrices: Float[Tensor, "count rows columns"], rounds: int, a: float, b: float, c: float
) -> Float[Tensor, "count rows columns"]:
    """The matrices with their singular values brought near 1, by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT, rounds, a, b, c).mT
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp_min(1e-7)
    x = x.bfloat16() if has_bfloat16(x.device.type) else x
    for _ in range(rounds):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), x, beta=a)
    return x
