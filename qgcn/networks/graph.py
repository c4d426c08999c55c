"""The two graphs of Q-GCN, joints and bones, and how 2D points become their inputs."""

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from qgcn.networks.features import CONTEXT_CHANNELS, POINT_CHANNELS, Features
from skeletal import landmarks, skeleton
from skeletal.skeleton import INDEX, PARENTS

BONE_PARENTS = PARENTS[1:] - 1
"""Bone b ends at joint b + 1. The three bones that leave the hips have no parent."""
_STARTS, _BONES_ABOVE = PARENTS[1:].tolist(), BONE_PARENTS.tolist()
VERTEX_CHANNELS = 3 * POINT_CHANNELS + CONTEXT_CHANNELS
EDGE_CHANNELS = 3 + CONTEXT_CHANNELS
_DEGREE_OFFSET = 0.001
# How far each trunk joint is from the middle of the hips to that of the shoulders, and then of the ears.
_SPINE = {"Hips": 0.0, "Spine": 0.2, "Spine1": 0.4, "Spine2": 0.6, "Spine3": 0.8, "Neck": 1.0}
_NECK = {"Neck1": 0.5, "Head": 1.0}


def adjacency(parents: Int[np.ndarray, " nodes"]) -> Float[Tensor, "3 nodes nodes"]:
    """D^-1/2 A D^-1/2 for the subsets self, parent and child. Rows receive and columns send."""
    from_parent = (parents[:, None] == np.arange(len(parents))).astype(np.float32)
    subsets = torch.from_numpy(np.stack([np.eye(len(parents), dtype=np.float32), from_parent, from_parent.T]))
    received, sent = (subsets.sum(axis, keepdim=True) + _DEGREE_OFFSET for axis in (2, 1))
    return subsets / (received * sent).sqrt()


def _vertex_mix() -> Float[np.ndarray, "54 3 65"]:
    """Each vertex as a mix of points, and two more points that show how an end joint is turned."""
    one = np.eye(len(landmarks.TRACKED))
    hips, shoulders, ears = (
        one[pair].mean(axis=0) for pair in (landmarks.HIPS, landmarks.SHOULDERS, landmarks.EARS)
    )
    mix = np.zeros((skeleton.JOINT_COUNT, 3, len(one)))
    for name, share in _SPINE.items():
        mix[INDEX[name], 0] = hips + share * (shoulders - hips)
    for name, share in _NECK.items():
        mix[INDEX[name], 0] = shoulders + share * (ears - shoulders)
    mix[skeleton.both("Shoulder"), 0] = (shoulders + one[landmarks.SHOULDERS]) / 2
    mix[skeleton.both("ToeBase"), 0] = one[landmarks.BIG_TOES]
    mix[INDEX["Neck1"], 1:], mix[INDEX["Head"], 1:] = (
        one[landmarks.EYES],
        one[[landmarks.NOSE, landmarks.EARS[0]]],
    )
    for point, joint in enumerate(landmarks.JOINTS):
        if joint != INDEX["Head"] and point not in landmarks.BIG_TOES:
            mix[joint, np.argmin(mix[joint].any(axis=1))] = one[point]
    return mix


class GraphInputs(nn.Module):
    """Vertices carry joints' places; edges, the cosine and sine of each bone's angle to its parent."""

    mix: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer(
            "mix", torch.tensor(_vertex_mix(), dtype=torch.float32).flatten(0, 1), persistent=False
        )

    def forward(
        self, features: Features
    ) -> tuple[Float[Tensor, "batch time 54 channels"], Float[Tensor, "batch time 53 channels"]]:
        with torch.autocast(
            features.points.device.type, enabled=False
        ):  # finger bones are too short for bfloat16
            unseen = (features.points[..., 2:3] == 0).float()
            mixed = (torch.cat([features.points, unseen], -1).transpose(-1, -2) @ self.mix.T).transpose(
                -1, -2
            )
        vertices = (mixed[..., :-1] * (mixed[..., -1:] == 0)).unflatten(2, (skeleton.JOINT_COUNT, 3))
        own = vertices[:, :, :, 0]
        bones = nn.functional.normalize(own[:, :, 1:, :2] - own[:, :, _STARTS, :2], dim=-1, eps=1e-6)
        confidence = torch.minimum(own[:, :, 1:, 2], own[:, :, _STARTS, 2])
        # A bone without a parent is measured from the image's vertical, appended here as bone -1.
        x, y = (bones * (confidence > 0)[..., None]).unbind(-1)
        parent_x, parent_y = (
            nn.functional.pad(v, (0, 1), value=up)[..., _BONES_ABOVE] for v, up in ((x, 0), (y, 1))
        )
        edges = torch.stack([x * parent_x + y * parent_y, y * parent_x - x * parent_y, confidence], -1)
        context = features.context[:, :, None].expand(-1, -1, skeleton.JOINT_COUNT, -1)
        return torch.cat([vertices.flatten(3), context], -1), torch.cat([edges, context[:, :, 1:]], -1)
