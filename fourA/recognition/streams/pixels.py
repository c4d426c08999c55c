"""RGB crops, decoded afresh for each sample: a large set's frames would fit on no disk."""

from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Float, UInt8
from torch import Tensor

from fourA.recognition.sampling import nearest
from fourA.recognition.shots import Shot, jittered
from fourA.recognition.streams import Stream
from skeletal.timeline import Times

Colour = tuple[float, float, float]
IMAGENET: tuple[Colour, Colour] = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


@dataclass(frozen=True, kw_only=True)
class Pixels(Stream):
    """Gives batches of (clips, 3, frames, size, size)."""

    statistics: tuple[Colour, Colour] = IMAGENET
    """The mean and the deviation that the network expects to be taken out."""

    def take(self, opened: Shot, times: Times, rng: np.random.Generator) -> UInt8[np.ndarray, "t h w 3"]:
        boxes = (
            jittered(opened.boxes, rng, self.mirror and rng.random() < 0.5) if self.jitter else opened.boxes
        )
        return opened.crops(nearest(opened.times, times), boxes, self.size)

    def finish(self, batch: UInt8[Tensor, "clips t h w 3"]) -> Float[Tensor, "clips 3 t h w"]:
        pixels = batch / 255
        if self.jitter:
            pixels = recoloured(pixels, torch.rand(3, len(batch), 1, 1, 1, 1, device=batch.device))
        return standardised(pixels, self.statistics).movedim(-1, 1)


def recoloured(pixels: Float[Tensor, "*batch 3"], draws: Float[Tensor, "3 *batch 1"]) -> Tensor:
    """Other brightness, contrast and saturation, by `draws` from 0 to 1."""
    brightness, contrast, saturation = 0.7 + 0.6 * draws
    pixels = torch.lerp(pixels.mean(dim=-1, keepdim=True), pixels, saturation)
    return (((pixels - 0.45) * contrast + 0.45) * brightness).clamp(0, 1)


def standardised(pixels: Float[Tensor, "*batch 3"], statistics: tuple[Colour, Colour] = IMAGENET) -> Tensor:
    """Colours from 0 to 1, as a pretrained network expects them."""
    mean, deviation = pixels.new_tensor(statistics)
    return (pixels - mean) / deviation
