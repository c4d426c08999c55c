"""HAA4D's global alignment network: from a skeleton in a camera's axes to one that starts facing +Z."""

from functools import cache
from pathlib import Path

import numpy as np
import roma
import safetensors.torch
import torch
from jaxtyping import Float
from torch import Tensor, nn

from fourA.matching.bodies import HIPS, Points, in_leg_lengths, leftward, middle
from fourA.matching.facing import closed_form
from skeletal import rotations as rot
from skeletal.files import atomic_write

FRAMES = 8
SHIPPED = Path(__file__).with_name("aligner.safetensors")
FORMAT_VERSION = 1
_WIDTH = 256

Inputs = tuple[Float[Tensor, "batch 8 12 3"], Float[Tensor, "batch 3"], Float[Tensor, "batch 3 3"]]
"""The points and their first leftward line as the closed form turns them, and that turn."""


class Aligner(nn.Module):
    """It corrects the closed form, which cannot tell a leaning body from a tilted camera."""

    def __init__(self) -> None:
        super().__init__()
        sizes = (FRAMES * 36 + 3, _WIDTH, _WIDTH)
        hidden = (part for size in sizes for part in (nn.Linear(size, _WIDTH), nn.GELU()))
        self.layers = nn.Sequential(*hidden, nn.Linear(_WIDTH, 6))

    def forward(self, inputs: Inputs) -> Float[Tensor, "batch 3 3"]:
        """The whole turn."""
        points, left, first = inputs
        across = first[..., 0]
        up, nudge = self.layers(torch.cat([3 * points.flatten(1), across], dim=1)).split(3, dim=1)
        up = up + up.new_tensor(rot.Y)
        up = up - (up * across).sum(dim=1, keepdim=True) * across
        y, x, minus_z = roma.special_gramschmidt(torch.stack([up, left + nudge], dim=-1)).unbind(-1)
        return torch.stack([x, y, -minus_z], dim=1) @ first

    def turn(self, points: Points) -> rot.Quaternions:
        """What `closed_form` gives, corrected, for a batch of clips."""
        with torch.inference_mode():
            return rot.from_matrix(self(network_inputs(points)).double().numpy())

    def save(self, path: Path) -> None:
        """In half precision."""
        state = {name: tensor.half() for name, tensor in self.state_dict().items()}
        with atomic_write(path) as partial:
            partial.write_bytes(safetensors.torch.save(state, {"version": str(FORMAT_VERSION)}))


@cache
def load_aligner(path: Path = SHIPPED) -> Aligner:
    """By default the shipped network."""
    network = Aligner()
    network.load_state_dict(safetensors.torch.load_file(path))
    return network.eval()


def centred(points: Points) -> Points:
    """`FRAMES` evenly spread poses about their hips, in leg lengths."""
    points = points[..., np.linspace(0, points.shape[-3] - 1, FRAMES).round().astype(int), :, :]
    return in_leg_lengths(points - middle(points, HIPS)[..., None, :])


def network_inputs(points: Points) -> Inputs:
    """For a batch of clips."""
    points = centred(points)
    first = rot.to_matrix(closed_form(points))
    turned = points @ first.swapaxes(1, 2)[:, None]
    left = rot.normalize(leftward(turned)[:, 0])
    return torch.tensor(turned).float(), torch.tensor(left).float(), torch.tensor(first).float()
