"""Turning the frames that the resource captured into the videos that its output folder lists."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image as Picture
from PIL import ImageOps

from engine_bridge.blender.lens import pinhole
from engine_bridge.fivem.resource import CAPTURES, RESOURCE, SHOTS
from engine_bridge.fivem.shots import Shot, load_shot
from engine_bridge.scene import Actor, Image, Scene, Stage
from engine_bridge.sensor import develop
from engine_bridge.staging.lighting import even_light
from engine_bridge.staging.studio import studio_look
from engine_bridge.video import write_video
from skeletal import rotations as rot
from skeletal.camera import Camera
from skeletal.errors import InputError
from skeletal.motion import Motion
from skeletal.parallel import Progress, run_jobs
from skeletal.skeleton import RELAXED_POSE


@dataclass(frozen=True)
class MissingShot:
    """A video that could not be made."""

    video: Path
    frames: int
    captured: int
    """How many of its frames have a file."""
    cause: str


@dataclass(frozen=True)
class Collection:
    """What became of each shot."""

    videos: list[Path]
    missing: list[MissingShot]


def collect(
    folder: Path | str, captures: Path | str, progress: Progress | None = None, workers: int | None = None
) -> Collection:
    """Write each video of `folder` whose frames are all in `captures`, which may also name the resource."""
    folder, captures = Path(folder), Path(captures)
    shots = sorted((folder / RESOURCE / SHOTS).glob("[!.]*.json"))
    if not shots:
        raise InputError(f"{folder}: holds no shots; name the folder that was written with the fivem engine")
    if not captures.is_dir():
        raise InputError(f"{captures}: no such folder")
    if (captures / CAPTURES).is_dir():
        captures /= CAPTURES
    outcomes = [
        outcome for _, outcome in run_jobs(partial(_finish, folder, captures), shots, workers, progress)
    ]
    return Collection(
        sorted(outcome for outcome in outcomes if isinstance(outcome, Path)),
        sorted((o for o in outcomes if isinstance(o, MissingShot)), key=lambda shot: shot.video),
    )


def _finish(folder: Path, captures: Path, path: Path) -> Path | MissingShot:
    shot = load_shot(path)
    video, files = folder / shot.video, [captures / name for name in shot.capture_names()]
    captured = sum(file.is_file() for file in files)
    if captured < len(files):
        return MissingShot(video, len(files), captured, f"{captured} of {len(files)} frames were captured")
    scene = _empty_scene(shot)
    try:
        write_video(video, develop(scene, _pictures(files, scene.camera)), shot.lens.size, shot.fps)
    except InputError as error:
        return MissingShot(video, len(files), captured, str(error).removeprefix(f"{video}: "))
    return video


def _empty_scene(shot: Shot) -> Scene:
    """The shot's lens and sensor before nothing, since the game has drawn its own weather."""
    camera = Camera(rot.identity(1), np.zeros((1, 3)), **shot.lens.model_dump())
    actor = Actor(studio_look(), Motion(np.zeros(1), RELAXED_POSE[None], np.zeros((1, 3))))
    return Scene((actor,), camera, shot.fps, Stage(None), even_light(0, (1, 1, 1)), shot.sensor)


def _pictures(files: list[Path], camera: Camera) -> Iterator[Image]:
    """The game shows the pinhole's picture as large as will fit, in the middle of its window."""
    straight, through_lens = pinhole(camera)
    for file in files:
        try:
            with Picture.open(file) as picture:
                picture.draft("RGB", (2 * straight.size[0], 2 * straight.size[1]))
                fitted = ImageOps.fit(picture.convert("RGB"), straight.size, Picture.Resampling.LANCZOS)
        except (OSError, Picture.DecompressionBombError) as error:
            raise InputError(f"{file.name} is not a readable picture; delete it and capture again") from error
        yield through_lens(np.array(fitted))
