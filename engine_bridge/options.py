"""How to film. This module imports only the standard library, so that `--help` is quick."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from skeletal.errors import InputError

EngineName = Literal["raster", "blender", "fivem"]
LabelKind = Literal["joints", "cameras", "boxes", "masks", "parts", "depth", "flow", "all"]
Preset = Literal["varied", "plain", "surreact", "simplified"]

MAX_VIEWS = 10_000
SIDES = range(16, 4097, 2)


@dataclass(frozen=True)
class RenderOptions:
    """How motions are filmed."""

    views: int = 8
    """How many videos to make of each motion."""
    engine: EngineName = "raster"
    """raster is fast, blender is path-traced, and fivem writes a resource for GTA V to film."""
    size: str = "320x240"
    """Width and height of the videos in pixels."""
    labels: tuple[LabelKind, ...] = ()
    """Ground truth to write beside each video."""
    preset: Preset = "varied"
    """The scenes to start from: varied, plain (no textures), surreact, or simplified (for flow)."""
    scene: Path | None = None
    """A TOML file that sets people, cameras, places, light or the sensor."""
    synchronised: bool = False
    """Film one scene from all the views, instead of a new person and place for each."""
    blender_samples: int = 16
    """Cycles samples a pixel."""
    save_blend: bool = False
    """With the blender engine, also save each scene as a .blend file."""
    in_place: bool = False
    """Take the travel over the floor out of the motion, as on a treadmill."""

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "labels", (self.labels,) if isinstance(self.labels, str) else tuple(self.labels)
        )
        choices = [("engine", self.engine, EngineName), ("preset", self.preset, Preset)]
        for name, value, kind in choices + [("labels", label, LabelKind) for label in self.labels]:
            if value not in get_args(kind):
                raise InputError(f"{name} must be one of {', '.join(get_args(kind))}, not {value!r}")
        if not 1 <= self.views <= MAX_VIEWS:
            raise InputError(f"views must be from 1 to {MAX_VIEWS}, not {self.views}")
        if self.blender_samples < 1:
            raise InputError(f"blender-samples must be at least 1, not {self.blender_samples}")
        if self.save_blend and self.engine != "blender":
            raise InputError("save-blend needs the blender engine")
        if self.labels and self.engine == "fivem":
            raise InputError("the fivem engine writes no labels; use raster or blender")
        if not re.fullmatch(r"\d{1,5}x\d{1,5}", self.size, re.ASCII) or any(
            s not in SIDES for s in self.pixels
        ):
            raise InputError(
                f"size must be like 320x240, even sides from {SIDES[0]} to {SIDES[-1]}, not {self.size!r}"
            )

    @property
    def pixels(self) -> tuple[int, int]:
        """Width and height."""
        width, height = self.size.split("x")
        return int(width), int(height)
