"""Films motions on clothed people: a `Scene` that knows no engine, and the engines that draw it.

Names are imported on first use, because Numba alone would make `foura --help` slow.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from engine_bridge.options import RenderOptions

if TYPE_CHECKING:
    from engine_bridge.filming import View, check_options, film, render
    from engine_bridge.plates import background_plate
    from engine_bridge.raster import frames
    from engine_bridge.scene import Scene
    from engine_bridge.staging.sampling import sample_scene
    from engine_bridge.staging.studio import studio_scene
    from engine_bridge.video import VideoWriter, is_our_video

__all__ = [
    "RenderOptions",
    "Scene",
    "VideoWriter",
    "View",
    "background_plate",
    "check_options",
    "film",
    "frames",
    "is_our_video",
    "render",
    "sample_scene",
    "studio_scene",
]

_HOMES = {
    "filming": ("View", "check_options", "film", "render"),
    "plates": ("background_plate",),
    "raster": ("frames",),
    "scene": ("Scene",),
    "staging.sampling": ("sample_scene",),
    "staging.studio": ("studio_scene",),
    "video": ("VideoWriter", "is_our_video"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
