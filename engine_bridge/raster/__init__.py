"""The fast engine: a software renderer of serial Numba kernels."""

from pathlib import Path

from engine_bridge.options import RenderOptions
from engine_bridge.raster.renderer import frames
from engine_bridge.scene import Scene
from engine_bridge.video import write_video

__all__ = ["frames", "shoot"]


def shoot(scene: Scene, path: Path, options: RenderOptions) -> list[Path]:
    """Write the video."""
    write_video(path, frames(scene), scene.camera.size, scene.fps)
    return [path]
