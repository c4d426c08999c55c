"""Procedural surfaces for clothes and sets: two colours mixed by a tiling pattern."""

from dataclasses import dataclass
from enum import IntEnum, auto
from functools import cache

import numpy as np
from jaxtyping import Float

Colour = tuple[float, float, float]
"""sRGB, from 0 to 1."""
Tile = Float[np.ndarray, "side side"]

SIDE = 128
"""Texels along a tile. Row 0 is its bottom."""


class Pattern(IntEnum):
    """What one tile shows."""

    PLAIN = 0
    CLOTH = auto()
    DENIM = auto()
    STRIPES = auto()
    PINSTRIPES = auto()
    CHECKS = auto()
    DOTS = auto()
    BLOTCHES = auto()
    HAIR = auto()
    PLASTER = auto()
    PLANKS = auto()
    TILES = auto()
    BRICKS = auto()
    GRAIN = auto()
    WINDOWS = auto()
    SHELVES = auto()
    GRID = auto()


@dataclass(frozen=True)
class Surface:
    """A matt material."""

    colour: Colour
    accent: Colour = (0.0, 0.0, 0.0)
    pattern: Pattern = Pattern.PLAIN
    scale: float = 1.0
    """The side of a tile in metres."""

    def texture(self) -> Float[np.ndarray, "side side 3"]:
        """One tile in sRGB."""
        mix, shade = pattern_tile(self.pattern)
        channels = [(a + (b - a) * mix) * shade for a, b in zip(self.colour, self.accent, strict=True)]
        return np.minimum(np.stack(channels, axis=-1), 1).astype(np.float32)


def halved(tile: Float[np.ndarray, "side side n"]) -> Float[np.ndarray, "half half n"]:
    """The mean of each two by two texels."""
    rows = tile[::2] + tile[1::2]
    return (rows[:, ::2] + rows[:, 1::2]) / 4


@cache
def noise(roughness: float, stretch: float = 1.0, seed: int = 0) -> Tile:
    """Tiling noise of deviation 1: white at a `roughness` of 0, cloudy at 2, drawn out along the rows."""
    across, along = np.meshgrid(np.fft.rfftfreq(SIDE, 1 / SIDE), np.fft.fftfreq(SIDE, 1 / SIDE))
    spectrum = np.fft.rfft2(np.random.default_rng(seed).normal(size=(SIDE, SIDE)))
    field = np.fft.irfft2(spectrum / (3 + np.hypot(across * stretch, along)) ** roughness)
    return (field - field.mean()) / field.std()


@cache
def pattern_tile(pattern: Pattern) -> Float[np.ndarray, "2 side side"]:
    """How much of the accent colour each texel takes, and its brightness."""
    mix, shade = _draw(pattern)
    return np.array(
        [np.broadcast_to(layer, (SIDE, SIDE)) for layer in (np.clip(mix, 0, 1), shade)], np.float32
    )


def _cells(columns: int, rows: int, stagger: float = 0.0) -> tuple[Tile, Tile, Tile]:
    """The place within each cell of a grid, from 0 to 1, and a random number for the cell."""
    u, v = np.meshgrid(*[(np.arange(SIDE) + 0.5) / SIDE] * 2)
    row = (v * rows).astype(int)
    column = (u * columns + row * stagger) % columns
    chance = np.random.default_rng(columns).uniform(-1, 1, (rows, columns))
    return column % 1, v * rows % 1, chance[row, column.astype(int)]


def _draw(pattern: Pattern) -> tuple[Tile | float, Tile | float]:
    folds = 1 + 0.04 * noise(2.4, 2.0) + 0.015 * noise(0)
    wear = 1 + 0.035 * noise(1.2, seed=1)
    match pattern:
        case Pattern.PLAIN:
            return 0.0, 1.0
        case Pattern.CLOTH:
            return 0.0, folds
        case Pattern.DENIM:
            return 0.15 + 0.08 * noise(2, 0.4, seed=2) + 0.05 * noise(0), folds
        case Pattern.STRIPES:
            return 1.0 * (_cells(1, 4)[1] < 0.4), folds
        case Pattern.PINSTRIPES:
            return 1.0 * (_cells(8, 1)[0] < 0.3), folds
        case Pattern.CHECKS:
            u, v, _ = _cells(4, 4)
            return 0.45 * (u < 0.45) + 0.45 * (v < 0.45), folds
        case Pattern.DOTS:
            u, v, _ = _cells(6, 6, 0.5)
            return (0.26 - np.hypot(u - 0.5, v - 0.5)) * 20, folds
        case Pattern.BLOTCHES:
            return 4 * noise(2.5, seed=3) - 1, folds
        case Pattern.HAIR:
            return 0.3 + 0.25 * noise(0.8, 8.0).T, 1 + 0.08 * noise(1.5)
        case Pattern.PLASTER:
            return 0.12 + 0.08 * noise(1.6, seed=4), 1 + 0.008 * noise(0.5)
        case Pattern.PLANKS:
            u, v, chance = _cells(2, 12, 0.37)
            return 0.35 + 0.25 * chance + 0.13 * noise(1, 8.0), 1 - 0.2 * ((v < 0.1) | (u < 0.015))
        case Pattern.TILES:
            u, v, chance = _cells(4, 4)
            return 1.0 * ((u < 0.04) | (v < 0.04)), wear + 0.05 * chance
        case Pattern.BRICKS:
            u, v, chance = _cells(6, 16, 0.5)
            return 0.8 * ((u < 0.05) | (v < 0.13)), wear + 0.1 * chance
        case Pattern.GRAIN:
            return 0.4 + 0.2 * noise(1.3, seed=5), 1 + 0.05 * noise(0.3, seed=6)
        case Pattern.WINDOWS:
            u, v, chance = _cells(2, 2)
            glass = (np.abs(u - 0.5) < 0.22) & (np.abs(v - 0.55) < 0.25) & (np.abs(u - 0.5) > 0.015)
            return glass * (0.88 + 0.12 * chance), wear
        case Pattern.SHELVES:
            _, v, chance = _cells(21, 4)
            books = v < 0.65 + 0.2 * chance
            return (v > 0.12) * books * (0.6 + 0.4 * chance), np.where(v > 0.12, np.where(books, 0.9, 0.4), 1)
        case Pattern.GRID:
            u, v, _ = _cells(2, 2)
            return 1.0 * ((np.abs(u - 0.5) > 0.47) | (np.abs(v - 0.5) > 0.47)), 1.0
