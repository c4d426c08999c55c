"""The scene file: the ranges and choices that scenes are drawn from. Metres, hours and degrees."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
    model_validator,
)

from engine_bridge.media import HDR_SUFFIXES, PICTURE_SUFFIXES, VIDEO_SUFFIXES
from engine_bridge.options import Preset, RenderOptions
from engine_bridge.scene import ADULT_HEIGHTS, Vector, Weather
from skeletal.errors import InputError, naming
from skeletal.toml_files import Several, Table, first_problem, read_toml

FORMAT_VERSION = 1

Range = tuple[float, float]
Share = Annotated[float, Field(ge=0, le=1)]
PlaceKind = Literal["indoor", "outdoor", "panorama", "picture", "plain"]
Movement = Literal["auto", "fixed", "following", "handheld", "locked"]
Assets = Literal["all", "train", "test"]
Top = Literal["vest", "tshirt", "shirt", "sweater"]
Bottom = Literal["trousers", "jeans", "leggings", "shorts", "skirt"]
Hair = Literal["bald", "cropped", "short", "full", "bob", "long"]


def choose[T](rng: np.random.Generator, choices: tuple[T, ...]) -> T:
    """One of them. A name given twice is drawn twice as often."""
    return choices[rng.integers(len(choices))]


def allowed[T](assets: Assets, items: Sequence[T]) -> tuple[T, ...]:
    """The second of every five is kept for testing."""
    return tuple(item for n, item in enumerate(items) if assets in ("all", "test" if n % 5 == 1 else "train"))


def _within(least: float, most: float) -> AfterValidator:
    def check(span: Range) -> Range:
        if not least <= span[0] <= span[1] <= most:
            raise ValueError(f"must be a number or [low, high], from {least:g} to {most:g}")
        return span

    return AfterValidator(check)


Span = Annotated[Range, BeforeValidator(lambda v: (v, v) if isinstance(v, int | float) else v)]
UnitSpan = Annotated[Span, _within(0, 1)]


class People(Table):
    """Who is filmed."""

    height: Annotated[Span, _within(*ADULT_HEIGHTS)] = (1.5, 1.92)
    gender: UnitSpan = (0, 1)
    age: UnitSpan = (0, 1)
    weight: UnitSpan = (0, 1)
    muscle: UnitSpan = (0.1, 0.9)
    skin_tone: UnitSpan = (0, 1)
    tops: Several[Top] = ("vest", "tshirt", "tshirt", "shirt", "sweater")
    bottoms: Several[Bottom] | None = None
    hair: Several[Hair] | None = None
    patterns: bool = True
    centred: bool = False
    planar: bool = False
    smoothing: Annotated[float, Field(ge=0, le=1)] = 0


class OwnCamera(Table):
    """A camera in the motion's world: aimed, or with OpenCV's extrinsics."""

    position: Vector | None = None
    look_at: Vector = (0, 1, 0)
    rvec: Vector | None = None
    tvec: Vector | None = None
    size: tuple[Annotated[int, Field(gt=0)], Annotated[int, Field(gt=0)]] | None = None
    focal: Annotated[float, Field(gt=0)]
    centre: tuple[float, float] | None = None
    distortion: tuple[float, float, float, float, float] = (0, 0, 0, 0, 0)

    @model_validator(mode="after")
    def _placed_once(self) -> Self:
        if not (self.position is None) == (self.rvec is not None) == (self.tvec is not None):
            raise ValueError("give either position, or rvec and tvec")
        if self.position == self.look_at:
            raise ValueError("position and look_at must differ")
        return self


class Cameras(Table):
    """From where."""

    rig: Literal["ring", "icosahedron", "ceiling"] = "ring"
    azimuth: Annotated[Span, _within(-360, 360)] = (0, 360)
    jitter: Share = 0.5
    distance: Annotated[Span, _within(1, 100)] = (3, 6)
    height: Annotated[Span, _within(-10, 50)] | None = None
    pitch: Annotated[Span, _within(10, 90)] = (45, 90)
    fill: Annotated[Span, _within(0.05, 1)] = (0.7, 0.98)
    field_of_view: Annotated[Span, _within(5, 140)] | None = None
    distortion: Annotated[Span, _within(-0.5, 0.5)] = (0, 0)
    movement: Several[Movement] = ("auto",)
    own: tuple[OwnCamera, ...] = ()


class Places(Table):
    """Where."""

    kinds: Several[PlaceKind] | None = None
    pictures: Several[Path] | tuple[()] = ()
    panoramas: Several[Path] | tuple[()] = ()
    footage: Share = 0.5

    @model_validator(mode="after")
    def _has_pictures(self) -> Self:
        if "picture" in (self.kinds or ()) and not self.pictures:
            raise ValueError("the kind 'picture' needs some pictures")
        return self


class Lighting(Table):
    """When. The hour and the weather apply out of doors."""

    hour: Annotated[Span, _within(0, 24)] = (6.5, 18)
    weather: Several[Weather] = ("clear", "clear", "clear", "cloudy", "cloudy", "overcast")
    flicker: Annotated[Span, _within(0, 0.9)] = (0, 0)


class Sensors(Table):
    """What records it."""

    fps: Annotated[float, Field(ge=1, le=240)] | None = None
    greyscale: Share = 0
    motion_blur: UnitSpan = (0, 0)
    noise: Annotated[Span, _within(0, 0.2)] = (0, 0)


class Settings(Table):
    """A whole scene file."""

    version: Literal[1] = 1
    assets: Assets = "all"
    people: People = People()
    camera: Cameras = Cameras()
    place: Places = Places()
    light: Lighting = Lighting()
    sensor: Sensors = Sensors()


def _preset(name: Preset) -> dict[str, Any]:
    match name:
        case "plain":
            return {"people": {"patterns": False}, "place": {"kinds": "plain", "footage": 0}}
        case "surreact":
            return {
                "assets": "train",
                "people": {"centred": True, "planar": True, "smoothing": 0.03},
                "camera": {"jitter": 0, "distance": (4, 6), "height": (-1, 3), "movement": "locked"},
                "place": {"footage": 1},
            }
        case "simplified":
            return _preset("plain") | {"camera": {"movement": "handheld"}, "light": {"flicker": (0.2, 0.5)}}
        case "varied":
            return {}


def load_settings(options: RenderOptions) -> Settings:
    """The preset, with the scene file laid over it."""
    tables = _preset(options.preset)
    settings = Settings(**tables) if options.scene is None else _overlaid(tables, Path(options.scene))
    people = settings.people.model_copy(update={"centred": settings.people.centred or options.in_place})
    return settings.model_copy(update={"people": people})


def _overlaid(tables: dict[str, Any], path: Path) -> Settings:
    with naming(path):
        try:
            for name, table in read_toml(path).items():
                both = isinstance(table, dict) and isinstance(tables.get(name), dict)
                tables[name] = tables[name] | table if both else table
            settings = Settings.model_validate(tables)
        except ValidationError as error:
            raise first_problem(error, FORMAT_VERSION) from error
        files = {
            "pictures": _files(path.parent, settings.place.pictures, PICTURE_SUFFIXES + VIDEO_SUFFIXES),
            "panoramas": _files(path.parent, settings.place.panoramas, HDR_SUFFIXES + PICTURE_SUFFIXES),
        }
        for kind, found in files.items():
            files[kind] = allowed(settings.assets, found)
            if found and not files[kind]:
                raise InputError(f"place.{kind} needs two files or more, to keep some for testing")
    return settings.model_copy(update={"place": settings.place.model_copy(update=files)})


def _files(base: Path, entries: tuple[Path, ...], suffixes: tuple[str, ...]) -> tuple[Path, ...]:
    """The files named, and those within the folders named, from `base`."""
    files: list[Path] = []
    for entry in entries:
        path = (base / entry.expanduser()).absolute()
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        found = sorted(path.rglob("[!.]*")) if path.is_dir() else [path]
        if not (found := [file for file in found if file.suffix.lower() in suffixes]):
            raise InputError(f"{path}: needs files that end in {', '.join(suffixes)}")
        files += found
    return tuple(files)
