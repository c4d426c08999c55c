"""Ground truth. It follows from the scene's geometry alone, so every engine's videos get the same."""

from engine_bridge.labels.pixels import PARTS
from engine_bridge.labels.storage import read_labels, write_labels

__all__ = ["PARTS", "read_labels", "write_labels"]
