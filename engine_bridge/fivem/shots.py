"""`Shot`: the stored form of one scene, which the resource's Lua films and `collect` finishes.

Places are in metres from the middle of the action, on the ground, in the game's axes. Angles are in degrees.
"""

import hashlib
import json
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError, field_validator

from engine_bridge.options import SIDES
from engine_bridge.scene import Sensor, Vector
from skeletal.errors import InputError

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Side = Annotated[int, Field(ge=1, le=SIDES[-1])]


def digest(content: bytes) -> str:
    """A name for `content` that is safe as a file's and in the game."""
    return hashlib.sha256(content).hexdigest()[:16]


class Person(BaseModel):
    """Who plays which clip."""

    clip: str
    kind: str
    """A list of models in `config.lua`."""
    draw: int
    """Picks from that list, however long the user makes it."""


class Setting(BaseModel):
    """What holds for the whole shot."""

    people: list[Person]
    indoor: bool
    draw: int
    """Picks the first place to try."""
    heading: float
    hour: int
    minute: int
    weather: str
    field_of_view: float
    """From the top of the picture to its bottom."""
    aspect: float
    checked_bones: list[int]


class Frame(BaseModel):
    """One picture."""

    phase: float
    camera: Vector
    angles: Vector
    """Pitch, roll and yaw, in the game's rotation order 2."""
    places: list[Vector]
    """For each person."""
    bones: list[list[Vector]]
    """Where each person's `checked_bones` should then be."""


class Lens(BaseModel):
    """The scene's camera, as in `Camera`. The game has only a pinhole, so the rest is applied afterwards."""

    focal: Positive
    size: tuple[Side, Side]
    distortion: tuple[float, float, float, float, float]
    shift: tuple[float, float]


class Shot(BaseModel):
    """One video to be captured."""

    version: Literal[1] = 1
    video: str
    """From the output folder."""
    take: Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
    """A digest of all that the game shows. It names the captures, so another scene's are never used."""
    fps: Positive
    lens: Lens
    sensor: Sensor
    setting: Setting
    frames: Annotated[list[Frame], Field(min_length=1)]

    @field_validator("video")
    @classmethod
    def _stays_inside(cls, video: str) -> str:
        if any(path.anchor or ".." in path.parts for path in (PurePosixPath(video), PureWindowsPath(video))):
            raise ValueError("must be inside the output folder")
        return video

    def capture_names(self) -> list[str]:
        """What `server.lua` calls the frames."""
        return [f"{self.take}_{frame:05d}.jpg" for frame in range(len(self.frames))]


def load_shot(path: Path) -> Shot:
    """Read one of the resource's `shots/`."""
    try:
        return Shot.model_validate(json.loads(path.read_bytes()))
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["loc"] == ("version",):
            raise InputError(
                f"{path}: has format version {problem['input']!r}; upgrade fourA to read it"
            ) from error
        raise InputError(
            f"{path}: damaged shot: {'.'.join(map(str, problem['loc']))}: {problem['msg']}"
        ) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: damaged shot: {error}") from error
