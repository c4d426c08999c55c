"""Filming one scene, and all the views of a motion."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from engine_bridge.engines import load_engine
from engine_bridge.labels import write_labels
from engine_bridge.options import RenderOptions
from engine_bridge.scene import Image, Scene
from engine_bridge.staging.sampling import Motions, as_group, sample_scene
from engine_bridge.staging.settings import load_settings
from skeletal.files import atomic_write, claim_folder
from skeletal.parallel import run_jobs

FORMAT_VERSION = 1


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
    progress: Callable[[int, int], None] | None = None,
    plates: Sequence[Image] = (),
) -> list[View]:
    """Film `view_00.mp4` and so on into `out_dir`, and list them in its `views.json`.

    `progress` is called with the number of views done and their total.
    """
    out_dir, options, group = Path(out_dir), options or RenderOptions(), as_group(motions)
    check_options(options)
    claim_folder(out_dir, "render")
    job = partial(_film_view, group, out_dir, options, seed, plates)
    views: dict[int, View] = {}
    for number, view in run_jobs(job, range(options.views), workers):
        views[number] = view
        if progress:
            progress(len(views), options.views)
    ordered = [views[number] for number in range(options.views)]
    listing = {"version": FORMAT_VERSION, "seed": seed, "views": [view.as_json(out_dir) for view in ordered]}
    with atomic_write(out_dir / "views.json") as file:
        file.write_text(json.dumps(listing, indent=1), encoding="utf-8")
    return ordered


def _film_view(
    motions: Motions, out_dir: Path, options: RenderOptions, seed: int, plates: Sequence[Image], view: int
) -> View:
    scene = sample_scene(motions, options, seed, (), view, plates=plates)
    return film(scene, out_dir / f"view_{view:02d}.mp4", options)
