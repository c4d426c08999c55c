"""Painting a face: eyes, brows, lips and a beard on the skin's texture."""

from functools import cache

import numpy as np
from jaxtyping import Float

from engine_bridge.people.body import FACE_SPAN
from engine_bridge.scene import Look
from engine_bridge.surfaces import SIDE, Tile, noise


@cache
def _features() -> Float[np.ndarray, "texels 9"]:
    """How much each paint covers each texel, in the order of `face_texture`, after the later paints."""
    steps = (np.arange(SIDE) + 0.5) / SIDE * FACE_SPAN
    # Metres from the middle of the face, and above the eyes.
    x, y = np.meshgrid(np.abs(steps - FACE_SPAN / 2), steps - 0.64 * FACE_SPAN)

    def oval(
        at: tuple[float, float], radii: tuple[float, float], edge: float = 0.25, arch: float = 0.0
    ) -> Tile:
        across = (x - at[0]) / radii[0]
        return np.clip((1 - np.hypot(across, (y - at[1] + arch * across**2) / radii[1])) / edge + 0.5, 0, 1)

    eye = oval((0.031, 0), (0.0135, 0.0052))
    jaw = oval((0, -0.088), (0.062, 0.04), 0.4) * (1 - oval((0.045, -0.045), (0.02, 0.022), 0.6))
    layers = [
        np.ones_like(x),
        0.3 * oval((0.045, -0.033), (0.022, 0.02), 1.5),
        0.5 * oval((0.03, 0.002), (0.02, 0.011), 1.0) + 0.7 * oval((0.009, -0.043), (0.006, 0.003), 0.8),
        np.clip(jaw * (0.85 + 0.15 * noise(0)), 0, 1) * (y > -0.118),
        oval((0, -0.068), (0.024, 0.0085)),
        0.9 * oval((0.033, 0.0185), (0.021, 0.0036), 0.5, arch=0.004),
        eye,
        eye * oval((0.031, 0.0005), (0.006, 0.006)),
        np.maximum.reduce(
            [
                oval((0.031, 0.0005), (0.0026, 0.0026)),
                0.85 * oval((0.031, 0.0052), (0.015, 0.0016), 0.6, arch=0.004),
                0.6 * oval((0, -0.0675), (0.025, 0.0012), 0.8),
            ]
        ),
    ]
    for later in range(1, len(layers)):
        layers[:later] = [layer * (1 - layers[later]) for layer in layers[:later]]
    return np.stack(layers, axis=-1).reshape(-1, len(layers)).astype(np.float32)


def face_texture(look: Look) -> Float[np.ndarray, "side side 3"]:
    """The skin's texture in sRGB. Its edges are plain skin, which the rest of the body uses."""
    skin, hair = np.array(look.skin), np.array(look.hair)
    cheeks, shade, lips = skin * (1.0, 0.8, 0.8), skin * 0.68, skin * (0.86, 0.6, 0.62)
    beard = skin + (0.8 * hair - skin) * look.beard
    paints = [skin, cheeks, shade, beard, lips, 0.6 * hair, (0.86, 0.84, 0.8), look.eyes, (0.06, 0.04, 0.04)]
    return (_features() @ np.array(paints, np.float32)).reshape(SIDE, SIDE, 3)
