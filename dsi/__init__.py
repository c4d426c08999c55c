"""Dynamic Skeletal Interpolation: dense motion from key poses, and variants of it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dsi.options import DEFAULT_METHOD, Method, Settings

if TYPE_CHECKING:
    from dsi.interpolation import interpolate
    from dsi.segmentation import find_cuts
    from dsi.variation import vary

__all__ = ["DEFAULT_METHOD", "Method", "Settings", "find_cuts", "interpolate", "vary"]

_HOMES = {"find_cuts": "segmentation", "interpolate": "interpolation", "vary": "variation"}


def __getattr__(name: str) -> Any:
    """Import NumPy and SciPy only when something is computed."""
    if name not in _HOMES:
        raise AttributeError(f"module 'dsi' has no attribute {name!r}")
    return getattr(import_module(f"dsi.{_HOMES[name]}"), name)
