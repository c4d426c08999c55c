"""From a `Scene` to the `Shot` and the clips that ask the game for as much of it as the game can do."""

import numpy as np
from jaxtyping import Float

from engine_bridge.blender.lens import pinhole
from engine_bridge.fivem import ped, ycd
from engine_bridge.fivem.shots import Frame, Lens, Person, Setting, Shot, digest
from engine_bridge.scene import Look, Scene, Weather
from skeletal import rotations as rot
from skeletal.errors import InputError
from skeletal.seeds import derive_rng

_WEATHER: dict[Weather, str] = {
    "clear": "EXTRASUNNY",
    "cloudy": "CLOUDS",
    "overcast": "OVERCAST",
    "fog": "FOGGY",
    "rain": "RAIN",
    "snow": "XMAS",
}
_CHECKED = [ped.NUMBER[name] for name in ("L_Hand", "R_Hand", "L_Foot", "R_Foot")]
_FIELDS_OF_VIEW = (1, 130)
_PED_HEIGHT = 1.83
_LOWEST_CAMERA = 1.0
"""The height to which a camera under the floor is lifted, and the people with it."""


def plan_shot(scene: Scene, video: str) -> tuple[Shot, dict[str, bytes]]:
    """The shot, and its clips by name.

    A clip holds only rotations, so that all the views of a motion share it; the script carries the ped along.
    """
    ycd.check_length(len(scene))
    scale = ped.stride(scene.motion)
    poses = [ped.retarget(actor.motion, scale) for actor in scene.actors]
    names = [
        f"foura_{digest(pose.rotations.round(6).tobytes() + repr(float(scene.fps)).encode())}"
        for pose in poses
    ]
    clips = {
        name: ycd.clip_dictionary(name, scene.fps, pose.rotations, ped.ROOT_REST)
        for name, pose in zip(names, poses, strict=True)
    }
    # A ped is tall for its legs, so the camera rises and widens to keep its head in view.
    height = min(scale * scene.actors[0].look.height, _PED_HEIGHT)
    setting = _setting(scene, names, height / _PED_HEIGHT)
    cameras = (
        rot.rotate(ped.GAME_FROM_OURS, scale * scene.camera.position) + (_PED_HEIGHT - height) / 2 * rot.Z
    )
    lift = _LOWEST_CAMERA - cameras[:, 2].min() if scene.camera.position[:, 1].min() <= 0 else 0.0
    frames = _frames(poses, cameras, _angles(scene.camera.world_from_camera), lift)
    shot = Shot(
        video=video,
        take=digest("".join(part.model_dump_json() for part in (setting, *frames)).encode()),
        fps=scene.fps,
        lens=Lens.model_validate(scene.camera, from_attributes=True),
        sensor=scene.sensor,
        setting=setting,
        frames=frames,
    )
    return shot, clips


def _draw(*source: object) -> int:
    """A number that depends only on part of a scene, so that synchronised views draw the same."""
    return int(derive_rng(0, "fivem", repr(source)).integers(1 << 30))


def _person(look: Look, clip: str) -> Person:
    gender, age = look.traits[:2]
    stage_of_life = "young" if age < 0.45 else "middle" if age < 0.85 else "old"
    return Person(clip=clip, kind=f"{stage_of_life}_{'women' if gender > 0.5 else 'men'}", draw=_draw(look))


def _setting(scene: Scene, clips: list[str], zoom: float) -> Setting:
    camera = pinhole(scene.camera)[0]
    width, height = camera.size
    field_of_view = np.degrees(2 * np.arctan(height / 2 / (camera.focal * zoom)))
    if not _FIELDS_OF_VIEW[0] <= field_of_view <= _FIELDS_OF_VIEW[1]:
        raise InputError(
            f"the camera sees {field_of_view:.1f}° from top to bottom, "
            f"and GTA V allows {_FIELDS_OF_VIEW[0]}° to {_FIELDS_OF_VIEW[1]}°"
        )
    # A time outside the day crashes the game.
    hour, minute = divmod(round(scene.light.hour * 60) % (24 * 60), 60)
    return Setting(
        people=[_person(actor.look, clip) for actor, clip in zip(scene.actors, clips, strict=True)],
        indoor=scene.stage.room is not None,
        draw=_draw(scene.stage.yaw),
        heading=np.degrees(scene.stage.yaw) % 360,
        hour=hour,
        minute=minute,
        weather=_WEATHER[scene.light.weather],
        field_of_view=field_of_view,
        aspect=width / height,
        checked_bones=[ped.BONES[number].tag for number in _CHECKED],
    )


def _angles(world_from_camera: Float[np.ndarray, "frames 4"]) -> Float[np.ndarray, "frames 3"]:
    """Pitch, roll and yaw in degrees. The game's camera looks along +Y, and turns about Z, then X, then Y."""
    turn = rot.multiply(ped.GAME_FROM_OURS, rot.multiply(world_from_camera, rot.about(rot.X, np.pi / 2)))
    x, y, z = rot.rotate(turn, rot.Y).T
    yaw, pitch = np.arctan2(-x, y), np.arctan2(z, np.hypot(x, y))
    # Straight down any yaw serves, because the roll takes up what is left.
    level = rot.multiply(rot.about(rot.Z, yaw), rot.about(rot.X, pitch))
    return np.degrees(np.stack([pitch, rot.twist_angle(rot.relative(level, turn), rot.Y), yaw], axis=-1))


def _frames(
    poses: list[ped.PedMotion],
    cameras: Float[np.ndarray, "frames 3"],
    angles: Float[np.ndarray, "frames 3"],
    lift: float,
) -> list[Frame]:
    roots = np.stack([pose.root for pose in poses], axis=1)
    shift = lift * rot.Z - roots.mean(axis=(0, 1)) * (1, 1, 0)
    steps = max(len(roots) - 1, 1)
    columns = {
        "camera": (cameras + shift).round(4),
        "angles": angles.round(4),
        "places": (roots - ped.ROOT_REST + shift).round(4),
        "bones": (np.stack([pose.positions()[:, _CHECKED] for pose in poses], axis=1) + shift).round(3),
        # A phase of 1 would wrap round to the first frame.
        "phase": (np.minimum(np.arange(len(roots)), steps - 0.01) / steps).round(8),
    }
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [Frame(**dict(zip(columns, row, strict=True))) for row in rows]
