"""The engines. A new one is a module with the functions of `Engine`, and one case in `load_engine`."""

from pathlib import Path
from typing import Protocol

from engine_bridge.options import EngineName, RenderOptions
from engine_bridge.scene import Scene


class Engine(Protocol):
    """What turns a scene into files."""

    def shoot(self, scene: Scene, path: Path, options: RenderOptions) -> list[Path]:
        """Make the video at `path`, or what will become it, and list what was written."""


def require_engine(name: EngineName) -> None:
    """Raise if the engine lacks its extra. The default one lacks nothing, and is slow to load."""
    if name != "raster":
        load_engine(name)


def load_engine(name: EngineName) -> Engine:
    """The engine, or an `InputError` that names the extra it lacks."""
    match name:
        case "raster":
            from engine_bridge import raster

            return raster
        case "blender":
            from engine_bridge import blender
            from engine_bridge.blender.environment import require_bpy

            require_bpy("the blender engine")
            return blender
        case "fivem":
            from engine_bridge import fivem

            return fivem
