"""Filming one scene, and all the views of a motion."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from engine_bridge.blender import is_our_blend
from engine_bridge.engines import load_engine
from engine_bridge.labels import write_labels
from engine_bridge.options import RenderOptions
from engine_bridge.scene import Image, Scene
from engine_bridge.staging.sampling import Motions, as_group, sample_scene
from engine_bridge.staging.settings import load_settings
from engine_bridge.video import is_our_video
from skeletal.errors import InputError
from skeletal.files import atomic_write, claim_folder, is_our_npz, require_writable
from skeletal.parallel import Progress, run_jobs

FORMAT_VERSION = 1
_LISTING = "views.json"
_IS_OURS = {".mp4": is_our_video, ".npz": is_our_npz, ".blend": is_our_blend}


@dataclass(frozen=True)
class View:
    """What was filmed, and from where. Angles are in radians, from the people to the camera, on average."""

    video: Path
    files: tuple[Path, ...]
    """Everything written. With the fivem engine the video is not yet among them."""
    frames: int
    fps: float
    azimuth: float
    """From 0, on the +Z side, through π/2, on the +X side, to 2π."""
    elevation: float
    distance: float

    def as_json(self, base: Path) -> dict[str, Any]:
        """The record with its paths given from the folder `base`."""
        video, *files = (path.relative_to(base).as_posix() for path in (self.video, *self.files))
        return asdict(self) | {"video": video, "files": files}


def check_options(options: RenderOptions) -> None:
    """Raise now if the engine lacks its extra or the scene file is wrong."""
    load_engine(options.engine)
    load_settings(options)


def film(scene: Scene, path: Path | str, options: RenderOptions) -> View:
    """Write the scene's video at `path`, and its labels beside it."""
    path = Path(path)
    if options.labels:
        require_writable(path.with_suffix(".npz"), is_our_npz)
    files = load_engine(options.engine).shoot(scene, path, options)
    if options.labels:
        files.append(path.with_suffix(".npz"))
        write_labels(scene, files[-1], options.labels)
    x, y, z = np.mean([scene.camera.position - actor.motion.root for actor in scene.actors], axis=(0, 1))
    azimuth, elevation = np.arctan2(x, z) % (2 * np.pi), np.arctan2(y, np.hypot(x, z))
    distance = np.linalg.norm((x, y, z))
    return View(
        path, tuple(files), len(scene), float(scene.fps), float(azimuth), float(elevation), float(distance)
    )


def render(
    motions: Motions,
    out_dir: Path | str,
    options: RenderOptions | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress | None = None,
    plates: Sequence[Image] = (),
) -> list[View]:
    """Film `view_00.mp4` and so on into `out_dir`, and list them in its `views.json`.

    A view that fails does not stop the others; its error is raised at the end. Once any view is made, the
    list is of this run, and what is left of an earlier one is removed.
    """
    out_dir, options, group = Path(out_dir), options or RenderOptions(), as_group(motions)
    check_options(options)
    claim_folder(out_dir, "render")
    job = partial(_film_view, group, out_dir, options, seed, plates)
    outcomes: dict[int, View | InputError] = {}
    try:
        outcomes.update(run_jobs(job, range(options.views), workers, progress))
    finally:
        ordered = [outcome for _, outcome in sorted(outcomes.items())]
        if views := [outcome for outcome in ordered if isinstance(outcome, View)]:
            _list_only(views, out_dir, seed)
    if errors := [outcome for outcome in ordered if isinstance(outcome, InputError)]:
        raise InputError(f"{errors[0]} ({len(errors)} of {options.views} views failed)")
    return views


def _film_view(
    motions: Motions, out_dir: Path, options: RenderOptions, seed: int, plates: Sequence[Image], view: int
) -> View | InputError:
    try:
        scene = sample_scene(motions, options, seed, (), view, plates=plates)
        return film(scene, out_dir / f"view_{view:02d}.mp4", options)
    except InputError as error:
        return error


def _list_only(views: list[View], out_dir: Path, seed: int) -> None:
    for path in _earlier_files(out_dir) - {path for view in views for path in view.files}:
        path.unlink(missing_ok=True)
    listing = {"version": FORMAT_VERSION, "seed": seed, "views": [view.as_json(out_dir) for view in views]}
    with atomic_write(out_dir / _LISTING) as file:
        file.write_text(json.dumps(listing, indent=1), encoding="utf-8")


def _earlier_files(out_dir: Path) -> set[Path]:
    """Views that fourA wrote, by their content, and what the last list names in an engine's own folder."""
    named = (path for path in out_dir.iterdir() if re.fullmatch(r"view_\d+", path.stem) and path.is_file())
    files = {path for path in named if path.suffix in _IS_OURS and _IS_OURS[path.suffix](path)}
    with suppress(OSError, ValueError, KeyError, TypeError):
        views = json.loads((out_dir / _LISTING).read_bytes())["views"]
        listed = (Path(name) for view in views for name in view["files"])
        files |= {out_dir / path for path in listed if _in_engine_folder(path)}
    return files


def _in_engine_folder(path: Path) -> bool:
    return len(path.parts) > 1 and path.parts[0].startswith("foura_") and ".." not in path.parts
