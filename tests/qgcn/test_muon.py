import torch

from qgcn.muon import Muon


def test_it_steps_as_pytorchs_does():
    torch.manual_seed(0)
    start = [torch.randn(shape) for shape in ((24, 40), (40, 24), (24, 40), (16, 16))]
    ours, theirs = ([matrix.clone() for matrix in start] for _ in range(2))
    optimisers = (
        Muon(ours, weight_decay=0.1),
        torch.optim.Muon(theirs, weight_decay=0.1, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
    )
    for _ in range(3):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = other.grad = torch.randn_like(one)
        for optimiser in optimisers:
            optimiser.step()
    for first, one, other in zip(start, ours, theirs, strict=True):
        assert (one - other).norm() < 0.05 * (other - first).norm()
