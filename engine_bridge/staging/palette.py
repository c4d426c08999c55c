"""Random colours that things really have."""

from colorsys import hsv_to_rgb

import numpy as np

from engine_bridge.staging.settings import choose
from engine_bridge.surfaces import Colour


def scaled(colour: Colour, factor: float) -> Colour:
    """Lighter or darker."""
    red, green, blue = (min(channel * factor, 1.0) for channel in colour)
    return red, green, blue


def near(rng: np.random.Generator, *colours: Colour) -> Colour:
    """One of `colours`, a little changed."""
    changed = np.multiply(choose(rng, colours), rng.uniform(0.85, 1.12) * rng.uniform(0.97, 1.03, 3))
    return scaled(tuple(changed.tolist()), 1.0)


def any_hue(rng: np.random.Generator, saturation: tuple[float, float], value: tuple[float, float]) -> Colour:
    """Reds, yellows and blues more often than greens and purples."""
    hue = (choose(rng, (0.0, 0.03, 0.08, 0.13, 0.3, 0.48, 0.57, 0.6, 0.64, 0.9)) + rng.normal(0, 0.025)) % 1
    return hsv_to_rgb(hue, rng.uniform(*saturation), rng.uniform(*value))


def dye(rng: np.random.Generator) -> Colour:
    """The colour of a piece of cloth or paint."""
    if rng.random() < 0.35:
        return near(rng, (0.12, 0.12, 0.13), (0.25, 0.25, 0.27), (0.55, 0.55, 0.56), (0.88, 0.87, 0.85))
    return any_hue(rng, (0.25, 0.8), (0.3, 0.85))
