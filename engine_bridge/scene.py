"""`Scene`: who does what, where, in which light, before which camera. Plain data that knows no engine."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np
from jaxtyping import Float, UInt8

from engine_bridge.people.body import Zone
from engine_bridge.surfaces import Colour, Surface
from skeletal import rotations as rot
from skeletal.camera import Camera
from skeletal.errors import InputError
from skeletal.motion import Motion

Image = UInt8[np.ndarray, "height width 3"]
Vector = tuple[float, float, float]
Radiance = tuple[float, float, float]
"""Linear RGB. A white wall under a sky of 1 is just white."""
Weather = Literal["clear", "cloudy", "overcast", "fog", "rain", "snow"]

ADULT_HEIGHTS = (1.4, 2.1)
ALWAYS_COVERED = frozenset({Zone.TORSO, Zone.WAIST, Zone.SEAT})
CEILING = Surface((0.88, 0.88, 0.86))
HORIZON = 2500.0
"""How far the floor reaches, in metres."""


@dataclass(frozen=True)
class Garment:
    """Something worn, hair included."""

    zones: tuple[Zone, ...]
    surface: Surface
    thickness: float
    """In metres."""
    looseness: float = 0.0
    """From 0, skin-tight, to 1."""


@dataclass(frozen=True)
class Look:
    """One adult."""

    traits: tuple[float, ...]
    """Gender (0 male, 1 female), age (young to old), weight and muscle, each from 0 to 1."""
    height: float
    skin: Colour
    eyes: Colour
    hair: Colour
    beard: float
    """From 0, shaven, to 1."""
    garments: tuple[Garment, ...]
    """From the inside out."""

    def __post_init__(self) -> None:
        if not ALWAYS_COVERED.issubset(zone for garment in self.garments for zone in garment.zones):
            raise InputError("a person's garments must cover the torso, the waist and the seat")


@dataclass(frozen=True, eq=False)
class Actor:
    """A person and what they do."""

    look: Look
    motion: Motion
    """On this person's own bones, with one pose for each frame of the scene."""


@dataclass(frozen=True)
class Box:
    """A block, square to the axes of its `Stage`."""

    low: Vector
    high: Vector
    surface: Surface


@dataclass(frozen=True)
class Sky:
    """The light from all around, and what is seen where nothing else is."""

    zenith: Radiance = (1.0, 1.0, 1.0)
    horizon: Radiance = (1.0, 1.0, 1.0)
    ground: Radiance = (1.0, 1.0, 1.0)
    clouds: float = 0.0
    photo: Path | None = None
    """An equirectangular image that replaces the colours above."""


@dataclass(frozen=True)
class Light:
    """One sun or lamp, far away, and a sky."""

    direction: Vector
    """Towards the sun, in the world."""
    colour: Radiance
    softness: float
    """The sun's angular diameter in radians."""
    sky: Sky
    sky_strength: float
    hour: float = 12.0
    weather: Weather = "clear"


@dataclass(frozen=True, eq=False)
class Stage:
    """The place. Nothing in it stands between the camera and the people."""

    floor: Surface | None
    """Without one, shadows fall on what the sky or the plate shows."""
    room: Box | None = None
    """Walls and a ceiling, seen from inside. They let the light through."""
    props: tuple[Box, ...] = ()
    yaw: float = 0.0
    """How far the stage and its sky are turned about Y, in radians."""
    haze: float = 0.0
    """The share of the light lost to the air in each metre."""
    plate: UInt8[np.ndarray, "frames height width 3"] | None = None
    """Pictures of the video's size that stand in for the sky, played forwards and backwards."""

    @property
    def world_from_stage(self) -> Float[np.ndarray, "3 3"]:
        """The rotation by `yaw`."""
        return rot.to_matrix(rot.about(rot.Y, self.yaw))

    def plate_at(self, frame: int) -> Image:
        """The plate's picture behind this frame."""
        assert self.plate is not None
        last = len(self.plate) - 1
        return self.plate[last - abs(frame % max(2 * last, 1) - last)]


@dataclass(frozen=True)
class Sensor:
    """What the camera adds."""

    shutter: float = 0.0
    """The share of a frame's time that it is open; 0 has no motion blur."""
    noise: float = 0.0
    """The deviation at mid grey, as a share of white."""
    greyscale: bool = False
    seed: int = 0
    flicker: float = 0.0
    """The most that the brightness strays over time, as a share of itself."""


@dataclass(frozen=True, eq=False)
class Scene:
    """One video to be made."""

    actors: tuple[Actor, ...]
    camera: Camera
    """One place and rotation for each frame, and one focal length."""
    fps: float
    stage: Stage
    light: Light
    sensor: Sensor = field(default_factory=Sensor)

    def __post_init__(self) -> None:
        if not self.actors or any(len(actor.motion) != len(self) for actor in self.actors):
            raise InputError("a scene needs a person, and one camera position for each of their poses")
        if np.ndim(self.camera.focal) or self.camera.world_from_camera.shape != (len(self), 4):
            raise InputError("a scene's camera needs one focal length, and one rotation for each position")

    def __len__(self) -> int:
        return len(self.camera.position)

    @property
    def motion(self) -> Motion:
        """What the first person does."""
        return self.actors[0].motion

    @property
    def camera_moves(self) -> bool:
        """Whether any frame is seen from another place or angle than the first."""
        return any(
            np.ptp(track, axis=0).any() for track in (self.camera.position, self.camera.world_from_camera)
        )

    def at(self, frames: Float[np.ndarray, " samples"]) -> Self:
        """The scene at these increasing frame numbers, which need not be whole."""
        times = np.interp(frames, np.arange(len(self)), self.motion.times)
        before = np.clip(frames, 0, len(self) - 1).astype(int)
        first, second = self.camera.take(before), self.camera.take(np.minimum(before + 1, len(self) - 1))
        share = np.maximum(frames - before, 0)
        camera = replace(
            first,
            world_from_camera=rot.slerp(first.world_from_camera, second.world_from_camera, share),
            position=first.position + (second.position - first.position) * share[:, None],
        )
        return replace(
            self, actors=tuple(Actor(a.look, a.motion.at(times)) for a in self.actors), camera=camera
        )
