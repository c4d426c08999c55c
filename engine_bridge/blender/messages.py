"""What passes between fourA and its Blender process."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import UInt8

from engine_bridge.scene import Scene

Rgba = UInt8[np.ndarray, "height width 4"]


@dataclass(frozen=True)
class RenderRequest:
    """Answered by one RGBA picture a frame."""

    scene: Scene
    samples: int
    blend: Path | None = None
