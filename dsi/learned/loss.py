"""How far the network's frames are from the truth."""

import torch
from jaxtyping import Float
from torch import Tensor

from dsi.learned import states as st
from dsi.learned.network import Prediction
from skeletal import skeleton
from skeletal.skeleton import REST_OFFSETS, both

_LEVERS = torch.from_numpy(st.LEVERS[:, skeleton.BODY])
_FEET = [skeleton.BODY.index(joint) for joint in both("Foot", "ToeBase")]


def _length(x: Tensor, y: Tensor, z: Tensor) -> Tensor:
    return (x * x + y * y + z * z + 1e-6).sqrt()


def _placed(states: Float[Tensor, "76 frames"]) -> tuple[list[Tensor], Tensor]:
    """The x, y and z of the unit pointers in the gap's frame, and the root."""
    vectors = states[:-1].view(3, st.POINTERS + 1, -1)
    pointers, root = vectors.split([st.POINTERS, 1], dim=1)
    x, y, z = pointers
    shrink = 1 / _length(x, y, z)
    cos, sin = states[-1].cos() * shrink, states[-1].sin() * shrink
    return [cos * x + sin * z, y * shrink, cos * z - sin * x], root


def losses(prediction: Prediction, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """The weighted parts of the loss. `joints` is the mean root-relative joint error in metres."""
    terms = torch.cat([prediction.ends, prediction.bends], dim=1)
    curves = batch["curves"].to(terms.dtype)
    estimate = batch["line"] + (curves @ terms).float()
    (ours, our_root), (true, true_root) = (
        _placed(states.flatten(0, 1).T.contiguous()) for states in (estimate, batch["truth"])
    )
    turns = [a - b for a, b in zip(ours, true, strict=True)]
    misses = [_LEVERS.to(turn.device).T @ turn for turn in turns]
    root = (our_root - true_root) * float(skeleton.leg_length(REST_OFFSETS))
    feet = [miss[_FEET] + shift for miss, shift in zip(misses, root, strict=True)]
    planted = (curves @ prediction.contacts).float()
    return {
        "joints": _length(*misses).mean(),
        "bones": 0.1 * _length(*turns).mean(),
        "root": 0.15 * _length(*root).mean(),
        "feet": 0.15 * _length(*feet).mean(),
        "contacts": 0.02 * torch.nn.functional.binary_cross_entropy_with_logits(planted, batch["planted"]),
    }
