"""The resource on disk. It has no index, so processes can add shots at once and it is always complete."""

import os
from pathlib import Path

from engine_bridge.fivem.shots import Shot, digest
from skeletal.files import atomic_write, claim_folder

RESOURCE = "foura_fivem"
SHOTS, CAPTURES = "shots", "captures"

_SCRIPTS = Path(__file__).with_name("lua")
_USERS_OWN = "config.lua"
_MARKERS = (".foura-render", ".foura-dataset")


def _is_claimed(folder: Path) -> bool:
    return any((folder / marker).exists() for marker in _MARKERS)


def output_folder(video: Path) -> Path:
    """The folder of the `render` or `augment` that this video is part of, or else the video's own."""
    above = (folder for folder in video.parents if ".." not in video.relative_to(folder).parts)
    return next(filter(_is_claimed, above), video.parent)


def add_shot(folder: Path, shot: Shot, clips: dict[str, bytes]) -> list[Path]:
    """Write the shot and its clips, and list them. The scripts that all shots share are renewed too."""
    home = folder / RESOURCE
    if not _is_claimed(folder):
        claim_folder(home, "resource")
    for name in ("stream", CAPTURES):
        (home / name).mkdir(parents=True, exist_ok=True)
    for script in _SCRIPTS.glob("*.lua"):
        if script.name != _USERS_OWN or not (home / _USERS_OWN).exists():
            _write(home / script.name, script.read_bytes())
    files = {home / "animations" / f"{name}.ycd.xml": content for name, content in clips.items()}
    files[home / SHOTS / f"{digest(os.fsencode(shot.video))}.json"] = shot.model_dump_json().encode()
    for path, content in files.items():
        _write(path, content)
    return list(files)


def _write(path: Path, content: bytes) -> None:
    if not path.exists() or path.read_bytes() != content:
        with atomic_write(path) as partial:
            partial.write_bytes(content)
