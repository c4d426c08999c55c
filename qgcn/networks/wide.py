"""The shipped Q-GCN: thin graph streams, a wide trunk that attends over time, and a branch for the hands."""

import numpy as np
import roma
import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn
from torch.nn import functional

from qgcn.batch import BREAK_SECONDS, Observation, Prediction
from qgcn.networks import features
from qgcn.networks.paper import unit_quaternions
from qgcn.networks.streams import TwoStreams
from skeletal import landmarks, skeleton
from skeletal.skeleton import BODY, FINGERS

BODY_PARENTS = [BODY.index(parent) for parent in skeleton.PARENTS[BODY[1:]]]
_WRISTS = [BODY.index(joint) for joint in skeleton.both("Hand")]
_NOT_WRISTS = [joint for joint in range(len(BODY)) if joint not in _WRISTS]
# Lists, because torch.compile cannot follow NumPy indices.
_BODY_ORDER, _JOINT_ORDER = (np.argsort(parts).tolist() for parts in (_NOT_WRISTS + _WRISTS, BODY + FINGERS))
_TWINS = skeleton.MIRRORED.tolist()
_HEADS, _HEAD_WIDTH = 4, 32
_HAND_INPUTS = 21 * features.POINT_CHANNELS + 5
_HAND_SUMMARY = 64
_OUTPUTS = {
    "body": 6 * len(_NOT_WRISTS),
    "offsets": 3 * len(BODY),
    "root": 4,
    "up": 3,
    "velocity": 3,
    "floor": 5,
}

Bones = Float[Tensor, "batch time 24 4"]
"""A rotation for each of the body's joints."""


class _Residual(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width)
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x)


class _TimeAttention(nn.Module):
    """Attention whose rotary positions are the frames' true times, so any spacing works."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, 3 * _HEADS * _HEAD_WIDTH)
        self.merge = nn.Linear(_HEADS * _HEAD_WIDTH, width)

    def forward(
        self, x: Tensor, phases: Float[Tensor, "batch 1 time 16"], near: Bool[Tensor, "batch 1 time time"]
    ) -> Tensor:
        def turned(part: Tensor) -> Tensor:
            a, b = part.chunk(2, -1)
            return torch.cat([a * phases.cos() - b * phases.sin(), a * phases.sin() + b * phases.cos()], -1)

        query, key, value = (
            self.project(self.norm(x)).unflatten(-1, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4).float()
        )
        with torch.autocast(x.device.type, enabled=False):
            mixed = functional.scaled_dot_product_attention(turned(query), turned(key), value, near)
        return x + self.merge(mixed.transpose(1, 2).flatten(2))


class _Corrector(nn.Module):
    """Turns each bone about its own axes, having seen the joint angles that the trunk's answer implies.

    That an elbow is a hinge and a spine bends evenly is hard to learn in the view frame, and simple here.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.embed = nn.Linear(width + 9 * len(BODY), width)
        self.layers = nn.Sequential(nn.GELU(), nn.Linear(width, width), nn.GELU())
        self.head = nn.Linear(width, 3 * len(BODY))
        for parameter in self.head.parameters():
            nn.init.zeros_(parameter)

    def forward(self, x: Tensor, world: Bones) -> Bones:
        bends = roma.unitquat_to_rotmat(_local(world))[..., :2]
        towards_camera = roma.unitquat_to_rotmat(world)[..., 2, :]
        inputs = torch.cat([0.3 * x, 3 * bends.flatten(2), towards_camera.flatten(2)], -1)
        turns = 0.15 * self.head(self.layers(self.embed(inputs))).unflatten(-1, (-1, 3))
        return roma.quat_product(world, unit_quaternions(functional.pad(turns, (0, 1))))


class WideQGCN(nn.Module):
    """Predicts the body's rotations in the view frame, where an error at the hips spares the hands."""

    def __init__(self, depth: int, corrected: bool, width: int = 384, hand_width: int = 192) -> None:
        super().__init__()
        self.streams = TwoStreams(width=8, blocks=1, kernel=1, dropout=0.0)
        self.hand_encoder = nn.Sequential(
            nn.Linear(_HAND_INPUTS, hand_width), _Residual(hand_width, hand_width)
        )
        self.hand_summary = nn.Linear(hand_width, _HAND_SUMMARY)
        direct = landmarks.BODY_COUNT * (features.POINT_CHANNELS + 4) + features.CONTEXT_CHANNELS
        self.embed = nn.Linear(direct + 2 * _HAND_SUMMARY, width)
        self.embed_streams = nn.Linear(self.streams.channels, width, bias=False)
        self.frame_layers = nn.ModuleList(_Residual(width, 2 * width) for _ in range(depth))
        self.time_layers = nn.ModuleList(_TimeAttention(width) for _ in range(depth - 1))
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, sum(_OUTPUTS.values()))
        self.hand_context = nn.Linear(width, 2 * hand_width)
        self.hand_decoder = nn.Sequential(_Residual(hand_width, 2 * hand_width), nn.LayerNorm(hand_width))
        self.hand_head = nn.Linear(hand_width, 6 + 4 * 15)
        for layer in (self.head, self.hand_head):
            nn.init.normal_(layer.weight, std=0.002)
            nn.init.zeros_(layer.bias)
        self.corrector = _Corrector(width) if corrected else None

    def forward(self, observation: Observation) -> Prediction:
        seen = features.normalise(observation)
        hands = self.hand_encoder(_hand_features(seen))
        body = torch.cat(
            [seen.points[:, :, : landmarks.BODY_COUNT], features.velocities(observation, seen)], -1
        )
        x = torch.cat([body.flatten(2), seen.context, self.hand_summary(hands).flatten(2)], -1)
        with torch.autocast(x.device.type, enabled=False):  # bfloat16 would move each point by millimetres
            x = self.embed(x)
        x = self.frame_layers[0](x + 0.3 * self.embed_streams(self.streams(seen)))

        times = observation.times[:, None, :, None]
        phases = times * torch.logspace(-0.7, 1.4, _HEAD_WIDTH // 2, device=x.device)
        near = (times - times.transpose(2, 3)).abs() < BREAK_SECONDS
        for across_time, within_frame in zip(self.time_layers, self.frame_layers[1:], strict=True):
            x = within_frame(across_time(x, phases, near))
        x = self.norm(x)
        hands = self.hand_decoder(hands.float() + self.hand_context(x).unflatten(-1, (2, -1)))
        with torch.autocast(x.device.type, enabled=False):
            x = x.float()
            parts = dict(zip(_OUTPUTS, self.head(x).split(list(_OUTPUTS.values()), -1), strict=True))
            wrists, fingers = self.hand_head(hands.float()).split([6, 4 * 15], -1)
            world = _bones(parts["body"], wrists)
            return _decode(self.corrector(x, world) if self.corrector else world, fingers, parts, seen)


def _hand_features(seen: features.Features) -> Float[Tensor, "batch time 2 channels"]:
    """Each hand at its own scale, the right one mirrored so that both share weights."""
    flip = seen.points.new_tensor([[1, 1], [-1, 1]])
    points = seen.points[:, :, landmarks.BODY_COUNT :].unflatten(2, (2, -1))
    visible = (points[..., 2:3] > 0).float()
    centre, spread = features.centre_and_spread(points[..., :2], visible[..., 0])
    spread = spread.clamp_min(0.01)
    places = (points[..., :2] - centre[..., None, :]) / spread[..., None] * flip[:, None]
    hand = torch.cat([places, points[..., 2:3], 10 * (points[..., 3:] - points[..., :1, 3:])], -1) * visible
    wrists, elbows = (seen.points[:, :, pair, :2] for pair in (landmarks.WRISTS, landmarks.ELBOWS))
    from_wrist = ((centre - wrists) / spread).clamp(-4, 4) * visible.amax(-2)
    return torch.cat([hand.flatten(3), from_wrist * flip, 2 * (wrists - elbows) * flip, spread.log() / 2], -1)


def _matrices(raw: Float[Tensor, "*batch 6"]) -> Float[Tensor, "*batch 3 3"]:
    """The continuous 6D form of Zhou et al. (2019), such that zero is no rotation."""
    first, second = (raw + raw.new_tensor([1, 0, 0, 0, 1, 0])).chunk(2, -1)
    x = functional.normalize(first, dim=-1)
    y = functional.normalize(second - x * (x * second).sum(-1, keepdim=True), dim=-1)
    return torch.stack([x, y, torch.linalg.cross(x, y)], -1)


def _quaternions(m: Float[Tensor, "*batch 3 3"]) -> Float[Tensor, "*batch 4"]:
    """Without branches: 4·q·qᵀ is linear in the matrix, and its largest row is a safe multiple of q."""
    (a, b, c), (d, e, f), (g, h, i) = (row.unbind(-1) for row in m.unbind(-2))
    rows = [
        (1 + a - e - i, b + d, c + g, h - f),
        (b + d, 1 - a + e - i, f + h, c - g),
        (c + g, f + h, 1 - a - e + i, d - b),
        (h - f, c - g, d - b, 1 + a + e + i),
    ]
    outer = torch.stack([entry for row in rows for entry in row], -1).unflatten(-1, (4, 4))
    largest = outer.diagonal(dim1=-2, dim2=-1).argmax(-1)[..., None, None]
    return functional.normalize(outer.take_along_dim(largest, -2)[..., 0, :], dim=-1)


def _bones(body: Float[Tensor, "batch time 132"], wrists: Float[Tensor, "batch time 2 6"]) -> Bones:
    wrists = wrists * wrists.new_tensor([[1] * 6, [1, -1, -1, -1, 1, 1]])
    sixes = torch.cat([body.unflatten(-1, (-1, 6)), wrists], 2)
    return _quaternions(_matrices(sixes[:, :, _BODY_ORDER]))


def _local(world: Bones) -> Bones:
    below = roma.quat_product(roma.quat_conjugation(world[:, :, BODY_PARENTS]), world[:, :, 1:])
    return torch.cat([world[:, :, :1], below], 2)


def _decode(
    world: Bones, raw: Float[Tensor, "batch time 2 60"], parts: dict[str, Tensor], seen: features.Features
) -> Prediction:
    fingers = unit_quaternions(raw.unflatten(-1, (15, 4)))
    fingers = (
        (fingers * raw.new_tensor([[1, 1, 1, 1], [1, -1, -1, 1]])[:, None]).transpose(2, 3).flatten(2, 3)
    )

    change = functional.pad(0.1 * parts["offsets"].unflatten(-1, (-1, 3)), (0, 0, 0, len(FINGERS)))
    change = change[:, :, _JOINT_ORDER]
    change = (change + change[:, :, _TWINS] * raw.new_tensor([-1, 1, 1])) / 2
    return Prediction(
        torch.cat([_local(world), fingers], 2)[:, :, _JOINT_ORDER],
        *features.place_root(parts["root"], seen),
        body=roma.unitquat_to_rotmat(world),
        offsets=raw.new_tensor(_REST) + change * raw.new_tensor(_MAY_CHANGE),
        up=functional.normalize(parts["up"] + raw.new_tensor([0, 1, 0]), dim=-1),
        velocity=parts["velocity"],
        contacts=3 * parts["floor"][..., :4],
        airborne=0.2 * parts["floor"][..., 4],
    )


# A bone may change only along the axes it has at rest, so that limbs stay straight in the T-pose.
_REST, _MAY_CHANGE = skeleton.REST_OFFSETS.tolist(), (skeleton.REST_OFFSETS != 0).tolist()
