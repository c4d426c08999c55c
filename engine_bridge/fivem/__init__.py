"""The engine for GTA V: scenes become a FiveM resource, and the frames it captures become videos."""

from pathlib import Path

from engine_bridge.fivem import resource
from engine_bridge.fivem.planning import plan_shot
from engine_bridge.options import RenderOptions
from engine_bridge.scene import Scene
from engine_bridge.video import is_our_video
from skeletal.errors import naming
from skeletal.files import require_writable


def shoot(scene: Scene, path: Path, options: RenderOptions) -> list[Path]:
    """Add the scene to its output folder's resource, and list its files. `collect` makes the video."""
    require_writable(path, is_our_video)
    folder = resource.output_folder(path)
    with naming(path):
        shot, clips = plan_shot(scene, path.relative_to(folder).as_posix())
    return resource.add_shot(folder, shot, clips)
