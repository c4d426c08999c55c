"""Motions as files for game engines, in the format that the file's name asks for."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from engine_bridge.blender.environment import require_bpy
from engine_bridge.exports import fbx, gltf
from engine_bridge.fivem import ycd
from skeletal.errors import InputError, naming
from skeletal.files import atomic_write, require_writable
from skeletal.motion import Motion


class _Format(NamedTuple):
    encode: Callable[[Motion, str, int], bytes]
    """From the motion, its name and the seed."""
    signature: bytes
    """What only fourA puts near the start of such a file."""

    def is_ours(self, path: Path) -> bool:
        with path.open("rb") as stream:
            return self.signature in stream.read(1 << 20)


_FORMATS = {
    ".glb": _Format(gltf.encode, gltf.SIGNATURE),
    ".fbx": _Format(fbx.encode, fbx.SIGNATURE),
    ".ycd.xml": _Format(lambda motion, name, _: ycd.encode(motion, name), ycd.SIGNATURE),
}
EXPORT_SUFFIXES = tuple(_FORMATS)


def _suffix(path: Path) -> str:
    for suffix in EXPORT_SUFFIXES:
        if path.name.lower().endswith(suffix):
            return suffix
    raise InputError(f"{path}: an export's name must end in {', '.join(EXPORT_SUFFIXES)}")


def check_export(path: Path | str) -> None:
    """Raise now, before any long work, if `export` would refuse `path` or lacks an extra for it."""
    path = Path(path)
    suffix = _suffix(path)
    require_writable(path, _FORMATS[suffix].is_ours)
    if suffix == ".fbx":
        require_bpy(f"{path}: FBX")


def export(motion: Motion, path: Path | str, seed: int = 0) -> None:
    """Write the motion from time 0: on a clothed person drawn from `seed`, or for a GTA V ped."""
    path = Path(path)
    check_export(path)
    suffix = _suffix(path)
    with naming(path):
        content = _FORMATS[suffix].encode(motion, path.name[: -len(suffix)] or "motion", seed)
    with atomic_write(path, _FORMATS[suffix].is_ours) as partial:
        partial.write_bytes(content)
