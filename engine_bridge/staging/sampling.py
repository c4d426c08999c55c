"""From motions and settings to one random `Scene`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine_bridge.media import read_pictures
from engine_bridge.options import RenderOptions
from engine_bridge.people.casting import cast
from engine_bridge.plates import cropped
from engine_bridge.scene import Image, Light, Scene, Sensor, Stage
from engine_bridge.sky import BUNDLED_PHOTOS
from engine_bridge.staging import framing, lighting, sets
from engine_bridge.staging.restaging import restaged
from engine_bridge.staging.rigs import sample_camera
from engine_bridge.staging.settings import PlaceKind, Places, Settings, allowed, choose, load_settings
from engine_bridge.staging.wardrobe import sample_look
from skeletal import rotations as rot
from skeletal import timeline
from skeletal.camera import Camera
from skeletal.errors import InputError
from skeletal.motion import Motion
from skeletal.seeds import derive_rng

Motions = Motion | Sequence[Motion]
"""One person's motion, or several people's in one world and on one clock."""

_PLATE_BYTES = 128 << 20
_MAX_METRES = 1000.0


def as_group(motions: Motions) -> list[Motion]:
    """The motions as a list, checked."""
    group = [motions] if isinstance(motions, Motion) else list(motions)
    if not group:
        raise InputError("there is no motion to film")
    if max(np.abs(motion.root).max() for motion in group) > _MAX_METRES:
        raise InputError(f"the motion goes more than {_MAX_METRES:g} m from the origin; is it in metres?")
    return group


def sample_scene(
    motions: Motions,
    options: RenderOptions,
    seed: int = 0,
    key: tuple[str | int, ...] = (),
    view: int = 0,
    *,
    plates: Sequence[Image] = (),
    camera: Camera | None = None,
) -> Scene:
    """The scene of one view, which depends only on the arguments. `key` is such as (clip, variant).

    Some scenes stand before one of the `plates`. A `camera`, single or one a frame, replaces the drawn one.
    """
    settings, group = load_settings(options), as_group(motions)
    take = "all" if options.synchronised else view
    people, place, sensor = (
        derive_rng(seed, "scene", *key, take, part) for part in ("people", "place", "sensor")
    )

    fps = settings.sensor.fps or group[0].fps
    times = timeline.regular_times(min(m.times[0] for m in group), max(m.times[-1] for m in group), fps)
    group = restaged([motion.at(times) for motion in group], settings.people)
    actors = cast(group, [sample_look(people, settings.people, settings.assets) for _ in group])

    from_footage = place.random() < settings.place.footage and len(plates) > 0
    kind = "picture" if from_footage else choose(place, _kinds(settings.place))
    points = framing.outline(actors)

    def camera_of(number: int) -> Camera:
        if camera is not None:
            return framing.every_frame(camera, len(times))
        rng = derive_rng(seed, "scene", *key, number, "camera")
        return sample_camera(
            rng, settings.camera, options, number, points, fps, kind in ("indoor", "outdoor")
        )

    cameras = {
        number: camera_of(number) for number in (range(options.views) if options.synchronised else [view])
    }
    own = cameras[view] if view in cameras else camera_of(view)
    stage, light = _place(place, kind, settings, points, list(cameras.values()))
    if kind == "picture":
        limit = min(len(times), _PLATE_BYTES // (3 * own.size[0] * own.size[1]) + 1)
        if from_footage:
            pictures = [plates[int(place.integers(len(plates)))]]
        stage = replace(
            stage,
            plate=cropped(
                place,
                pictures if from_footage else read_pictures(choose(place, settings.place.pictures), limit),
                own.size,
            ),
        )
    if own.position[:, 1].min() <= 0:
        stage = replace(stage, floor=None, room=None, props=())
    return Scene(actors, own, fps, stage, light, _sensor(sensor, settings, view))


def _kinds(places: Places) -> tuple[PlaceKind, ...]:
    own: list[PlaceKind] = ["picture"] if places.pictures else []
    if places.panoramas:
        own.append("panorama")
    return places.kinds or tuple(own) or ("indoor", "indoor", "indoor", "outdoor", "outdoor", "panorama")


def _place(
    rng: np.random.Generator,
    kind: PlaceKind,
    settings: Settings,
    points: framing.Outline,
    cameras: list[Camera],
) -> tuple[Stage, Light]:
    empty = Stage(None, yaw=rng.uniform(0, 2 * np.pi))
    # A panorama's ground is infinitely far away, so feet would slide on it under a travelling camera.
    chosen_for_user = not (settings.place.kinds or settings.place.panoramas)
    if kind == "panorama" and chosen_for_user and any(np.ptp(c.position, axis=0).any() for c in cameras):
        kind = "outdoor"
    match kind:
        case "indoor":
            stage = sets.indoors(rng, _clearing(empty, points, cameras))
            return replace(stage, yaw=empty.yaw), lighting.lamplight(rng)
        case "outdoor":
            light = lighting.daylight(rng, settings.light)
            return replace(
                sets.outdoors(rng, _clearing(empty, points, cameras), light.weather), yaw=empty.yaw
            ), light
        case "panorama":
            photo = choose(rng, settings.place.panoramas or allowed(settings.assets, BUNDLED_PHOTOS))
            return empty, lighting.photo_light(rng, photo, empty.world_from_stage)
        case "picture":
            return empty, lighting.lamplight(rng)
        case "plain":
            return empty, lighting.even_light(empty.yaw, (0.6, 0.6, 0.6))


def _clearing(stage: Stage, points: framing.Outline, cameras: list[Camera]) -> sets.Clearing:
    """The lines of sight from the cameras to the people."""
    frames = np.linspace(0, len(points) - 1, 12).astype(int)
    ends = np.stack([camera.position[frames] for camera in cameras])[:, :, None]
    lines = np.linspace(points[frames, ::3], ends, 6).reshape(-1, 3)
    everything = np.concatenate([lines, points[:, 0], *(camera.position for camera in cameras)])
    top = max(everything[:, 1].max(), points[..., 1].max())
    return sets.Clearing(rot.rotate(rot.about(rot.Y, -stage.yaw), everything)[:, ::2], float(top))


def _sensor(rng: np.random.Generator, settings: Settings, view: int) -> Sensor:
    return Sensor(
        shutter=rng.uniform(*settings.sensor.motion_blur),
        noise=rng.uniform(*settings.sensor.noise),
        greyscale=rng.random() < settings.sensor.greyscale,
        seed=int(rng.integers(1 << 31)) + view,
        flicker=rng.uniform(*settings.light.flicker),
    )
