"""The paper's two losses, and the further ones that the shipped network's outputs allow."""

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional

from qgcn.batch import Prediction, Truth
from qgcn.networks.wide import BODY_PARENTS
from skeletal import skeleton
from skeletal.skeleton import BODY

_WEIGHTS = {
    "aad": 1.0,
    "wmpjpe": 0.3,
    "body_aad": 8.0,
    "orientation": 1.0,
    "joints": 18.0,
    "joint_steps": 6.0,
    "offsets": 4.0,
    "reprojection": 0.5,
    "scale": 1.0,
    "up": 0.5,
    "velocity": 0.15,
    "contacts": 0.2,
    "airborne": 1.0,
}
# A joint that the capture lacks holds a plausible stand-in, which keeps the network's answer for it tame.
_UNKNOWN_WEIGHT = 0.2
_BONES_TO_JOINTS = skeleton.ANCESTRY[BODY][:, BODY[1:]].tolist()
_JOINT_WEIGHTS = [1.5 if joint in skeleton.LIMB_JOINTS else 0.5 for joint in BODY]


def _length(v: Float[Tensor, "*batch n"]) -> Float[Tensor, "*batch"]:
    """A norm whose gradient is finite at zero."""
    return (v.square().sum(-1) + 1e-8).sqrt()


def angular_distance(a: Float[Tensor, "*batch 4"], b: Float[Tensor, "*batch 4"]) -> Float[Tensor, "*batch"]:
    """2·arccos|a·b| in radians, by way of the chord, which treats q and -q alike and is smooth at zero."""
    return 4 * (torch.minimum(_length(a - b), _length(a + b)) / 2).asin()


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.expand_as(values).sum().clamp_min(1e-6)


def loss_terms(predicted: Prediction, truth: Truth) -> dict[str, Tensor]:
    """Each loss that `predicted` has the outputs for, unweighted."""
    angles = angular_distance(predicted.rotations, truth.rotations)
    trust = truth.known.clamp_min(_UNKNOWN_WEIGHT)
    terms = {
        "aad": _mean(angles, trust),
        "wmpjpe": (_length(predicted.root - truth.root) / -truth.root[..., 2]).mean(),
    }
    body, offsets, up, velocity, contacts, airborne = predicted[3:]
    if (
        body is None
        or offsets is None
        or up is None
        or velocity is None
        or contacts is None
        or airborne is None
    ):
        return terms

    bones = (body[:, :, BODY_PARENTS] * offsets.mean(1, keepdim=True)[:, :, BODY[1:], None]).sum(-1)
    misses = (bones.transpose(2, 3) @ bones.new_tensor(_BONES_TO_JOINTS).T).transpose(2, 3) - truth.joints
    importance = misses.new_tensor(_JOINT_WEIGHTS)
    # Measured from the body's centre: where the pelvis sits inside the body is a matter of convention.
    misses = misses - (misses * importance[:, None]).mean(2, keepdim=True)
    scale, true_scale = -predicted.root[..., 2] / predicted.focal, -truth.root[..., 2] / truth.focal
    sideways = predicted.root[..., :2] * (true_scale / scale)[..., None] - truth.root[..., :2]
    wrong_contacts = functional.binary_cross_entropy_with_logits(contacts, truth.contacts, reduction="none")
    return terms | {
        "body_aad": _mean(angles[..., BODY], trust[..., BODY]),
        "orientation": _mean(_length((body - truth.body).flatten(-2)) / 2**0.5, trust[..., BODY]),
        "joints": _mean(_length(misses), importance),
        "joint_steps": _mean(_length(misses.diff(dim=1)), importance),
        "offsets": _length(offsets - truth.offsets)[..., BODY].mean(),
        "reprojection": _length(sideways).mean(),
        "scale": (scale / true_scale).log().abs().mean(),
        "up": _length(up - truth.up).mean(),
        "velocity": _mean(_length(velocity - truth.velocity), truth.timed),
        "contacts": _mean(wrong_contacts.mean(-1), truth.timed),
        "airborne": _mean((airborne - truth.airborne).abs(), truth.timed),
    }


def total_loss(terms: dict[str, Tensor]) -> Float[Tensor, ""]:
    """The weighted sum of `loss_terms`."""
    return torch.stack([_WEIGHTS[name] * term for name, term in terms.items()]).sum()
