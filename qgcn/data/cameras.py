"""Random cameras, from the floor to the ceiling and from wide to long lenses."""

from typing import NamedTuple

import numpy as np
import roma
import torch
from jaxtyping import Float
from torch import Tensor

from qgcn.data.dice import Dice
from qgcn.data.posing import rotate
from skeletal import rotations as rot
from skeletal.camera import Camera

IMAGE_SIZE = (1000, 1000)
_BODY_HEIGHT = 1.75


class Shots(NamedTuple):
    """A camera for each window. It may travel, but does not turn."""

    view_from_world: Float[Tensor, "batch 1 4"]
    position: Float[Tensor, "batch time 3"]
    focal: Float[Tensor, "batch 1"]
    """In image sides."""


def camera_on(
    target: rot.Vectors,
    azimuth: np.ndarray,
    pitch: np.ndarray,
    distance: np.ndarray,
    focal: np.ndarray,
    roll: np.ndarray,
) -> Camera:
    """Cameras that look down by `pitch` at `target`; `focal` is in image sides."""
    away = np.stack(
        [np.sin(azimuth) * np.cos(pitch), np.sin(pitch), np.cos(azimuth) * np.cos(pitch)], axis=-1
    )
    return Camera.looking_at(
        target + away * distance[..., None], target, focal * IMAGE_SIZE[0], IMAGE_SIZE, roll
    )


def random_shots(
    dice: Dice, centres: Float[Tensor, "batch time 3"], heads: Float[Tensor, "batch time 3"]
) -> Shots:
    """Cameras on bodies whose hips are at `centres`. Some frame only the upper body."""
    one = (len(centres), 1)
    close_up = dice.chance(0.2, one)
    focal = dice.log_uniform(0.55, 1.7, one) * torch.where(
        dice.chance(0.15, one), dice.log_uniform(1, 3, one), 1
    )
    height_in_image = torch.where(close_up, dice.uniform(0.9, 2.4, one), dice.uniform(0.15, 0.9, one))
    distance = (focal * _BODY_HEIGHT / height_in_image).maximum(torch.where(close_up, 1.0, 1.6))
    pitch = torch.where(dice.chance(0.15, one), dice.uniform(-20, 89, one), 6 + 11 * dice.normal(one))
    roll = dice.normal(one) * torch.where(dice.chance(0.15, one), 15, 2)
    angles = torch.stack([dice.uniform(-180, 180, one), -pitch, roll], -1)
    world_from_view = roma.euler_to_unitquat("YXZ", angles, degrees=True)

    subject = torch.where(close_up[..., None], centres.lerp(heads, 0.7), centres)
    travel = subject - subject.mean(1, keepdim=True)
    half_view = distance / focal / 2
    # Most cameras follow only as far as they must to keep the person in the picture.
    room = (0.6 * half_view).minimum(0.35 * distance) / travel.norm(dim=-1).amax(1, keepdim=True).clamp_min(
        1e-6
    )
    follow = (dice.chance(0.1, one) * dice.uniform(0, 1, one)).maximum(1 - room)
    off_centre = dice.uniform(-1, 1, (*one, 3)) * dice.constant((0.6, 0.4, 0.6))
    off_centre *= (half_view - 0.8).clamp_min(0.15)[..., None]
    target = subject - travel * (1 - follow[..., None]) + off_centre * focal.clamp_max(1)[..., None] ** 2
    distance = distance.maximum(1.6 * off_centre.norm(dim=-1) + 0.7)
    position = target + rotate(world_from_view, dice.constant(rot.Z)) * distance[..., None]
    return Shots(roma.quat_conjugation(world_from_view), position, focal)
