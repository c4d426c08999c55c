"""An observation made independent of where the person is in the image, and how large."""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional

from qgcn.batch import BREAK_SECONDS, Observation
from skeletal import landmarks

POINT_CHANNELS = 4
CONTEXT_CHANNELS = 7
MIN_CONFIDENCE = 0.02
_MAX_VELOCITY_STEP = 0.26


class Features(NamedTuple):
    """Every channel of an unseen point is zero."""

    points: Float[Tensor, "batch time 65 4"]
    """Place from the body's centre in units of its spread, then confidence and depth hint."""
    context: Float[Tensor, "batch time 7"]
    """The centre and spread that were taken out, the gaps to both neighbours, and the kind of detector."""
    centre: Float[Tensor, "batch time 2"]
    spread: Float[Tensor, "batch time 1"]


def centre_and_spread(
    points: Float[Tensor, "*batch points 2"], weights: Float[Tensor, "*batch points"]
) -> tuple[Float[Tensor, "*batch 2"], Float[Tensor, "*batch 1"]]:
    """The weighted mean of `points`, and their root mean square distance from it."""
    weights = (weights / weights.sum(-1, keepdim=True).clamp_min(1e-6))[..., None]
    centre = (points * weights).sum(-2)
    variance = ((points - centre[..., None, :]).square() * weights).sum((-1, -2))
    return centre, (variance[..., None] + 1e-8).sqrt()


def normalise(seen: Observation) -> Features:
    """The features that every network starts from."""
    visible = seen.confidence > MIN_CONFIDENCE
    body = slice(landmarks.BODY_COUNT)
    centre, spread = centre_and_spread(
        seen.points[:, :, body], (visible[:, :, body] * seen.confidence[:, :, body])
    )
    spread = spread.clamp_min(0.004)
    places = ((seen.points - centre[:, :, None]) / spread[:, :, None]).clamp(-8, 8)
    hints = 2.5 * seen.depth.nan_to_num(0.0).clamp(-2, 2)
    points = torch.cat([places, seen.confidence[..., None], hints[..., None]], -1) * visible[..., None]
    gaps = (
        functional.pad(seen.times.diff(dim=1), (1, 1), value=BREAK_SECONDS).clamp(0.01, BREAK_SECONDS).log()
        / 2
    )
    has_hints = seen.depth.isfinite().any(-1)
    extras = torch.stack([gaps[:, :-1], gaps[:, 1:], seen.is_mediapipe, has_hints.to(gaps.dtype)], -1)
    return Features(points, torch.cat([4 * centre, spread.log() + 2, extras], -1), centre, spread)


def velocities(seen: Observation, features: Features) -> Float[Tensor, "batch time 23 4"]:
    """How fast each body point came from the frame before and goes to the next, where those are near."""
    body = slice(landmarks.BODY_COUNT)
    steps, visible = seen.times.diff(dim=1)[..., None], seen.confidence[:, :, body] > MIN_CONFIDENCE
    usable = visible[:, 1:] & visible[:, :-1] & (steps < _MAX_VELOCITY_STEP)
    speeds = seen.points[:, :, body].diff(dim=1) / (steps.clamp_min(0.01) * features.spread[:, 1:])[..., None]
    # Compressed, because telling slow from still matters more than fast from faster.
    padded = functional.pad(speeds.asinh() * usable[..., None] / 2, (0, 0, 0, 0, 1, 1))
    return torch.cat([padded[:, :-1], padded[:, 1:]], -1)


def place_root(
    raw: Float[Tensor, "batch time 4"], features: Features
) -> tuple[Float[Tensor, "batch time 3"], Float[Tensor, "batch time"]]:
    """The root and the focal length, from a head's guess of the root's place, the spread and the lens."""
    raw = raw.float()
    metres_per_unit = 0.5 * raw[..., 2:3].clamp(-4, 4).exp() / features.spread
    focal = raw[..., 3:].clamp(-2, 2).exp()
    return torch.cat([features.centre + raw[..., :2] * features.spread, -focal], -1) * metres_per_unit, focal[
        ..., 0
    ]
