"""Drawing a room or a place outdoors around the people and the cameras."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float

from engine_bridge.scene import Box, Stage, Weather
from engine_bridge.staging.palette import any_hue, dye, near, scaled
from engine_bridge.staging.settings import choose
from engine_bridge.surfaces import Pattern, Surface

Rng = np.random.Generator
Part = tuple[tuple[float, float], tuple[float, float], tuple[float, float], Surface]
"""A box of a prop: its extent along a wall, upwards, and out from that wall."""

_ELBOW_ROOM = 0.6
_WOODS = ((0.62, 0.45, 0.28), (0.42, 0.28, 0.17), (0.75, 0.62, 0.44), (0.3, 0.21, 0.15))
_STONES = ((0.55, 0.54, 0.52), (0.68, 0.64, 0.56), (0.4, 0.4, 0.41), (0.76, 0.75, 0.72))
_BRICKS = ((0.55, 0.3, 0.22), (0.62, 0.5, 0.36), (0.4, 0.27, 0.23))
_LEAVES = ((0.25, 0.38, 0.15), (0.36, 0.45, 0.2), (0.2, 0.31, 0.16))


@dataclass(frozen=True)
class Clearing:
    """What must stay empty, as points on the floor in the stage's frame."""

    points: Float[np.ndarray, "points 2"]
    top: float

    def bounds(self) -> Float[np.ndarray, "2 2"]:
        """The least x and z, then the greatest."""
        return np.array([self.points.min(axis=0), self.points.max(axis=0)])

    def allows(self, boxes: list[Box]) -> bool:
        """Whether all the boxes keep out."""
        low = np.min([box.low[::2] for box in boxes], axis=0) - _ELBOW_ROOM
        high = np.max([box.high[::2] for box in boxes], axis=0) + _ELBOW_ROOM
        x, z = self.points.T
        return not np.any((x > low[0]) & (x < high[0]) & (z > low[1]) & (z < high[1]))


def indoors(rng: Rng, clearing: Clearing) -> Stage:
    """A room with doors, windows, pictures and furniture along its walls."""
    bounds = clearing.bounds() + rng.uniform(1.2, 3.5, (2, 2)) * [[-1], [1]]
    (x0, z0), (x1, z1) = bounds.tolist()
    height = max(rng.uniform(2.5, 4.5), clearing.top + 0.4)
    paint = any_hue(rng, (0.02, 0.3), (0.6, 0.92))
    walls = choose(
        rng, (*[Surface(paint, scaled(paint, 0.7), Pattern.PLASTER, 2.0)] * 4, _brick(rng), _wood(rng))
    )
    carpet = any_hue(rng, (0.05, 0.5), (0.3, 0.65))
    floor = choose(
        rng, (_wood(rng), _wood(rng), _paving(rng), Surface(carpet, scaled(carpet, 0.7), Pattern.GRAIN))
    )
    trim = _wood(rng)
    props = [
        box for wall in range(4) for box in _against(bounds, wall, 0, [((0, 1e3), (0, 0.1), (0, 0.02), trim)])
    ]
    props += _along_walls(rng, bounds, clearing, _furniture, (0.1, 1.2))
    return Stage(floor, Box((x0, 0, z0), (x1, height, z1), walls), tuple(props))


def outdoors(rng: Rng, clearing: Clearing, weather: Weather) -> Stage:
    """Grass, earth or paving, with hedges, walls, benches and trees, and houses further off."""
    green, earth = near(rng, *_LEAVES), near(rng, (0.7, 0.6, 0.44), (0.45, 0.36, 0.27), (0.33, 0.33, 0.34))
    grass = Surface(scaled(green, 0.8), near(rng, (0.5, 0.52, 0.26)), Pattern.GRAIN, rng.uniform(1.5, 3))
    floor = choose(
        rng, (grass, _paving(rng), Surface(earth, scaled(earth, 0.7), Pattern.GRAIN, rng.uniform(1, 3)))
    )
    if weather == "snow":
        floor = Surface((0.92, 0.93, 0.96), (0.78, 0.8, 0.86), Pattern.GRAIN, 3.0)
    if weather == "rain":
        floor = replace(floor, colour=scaled(floor.colour, 0.75), accent=scaled(floor.accent, 0.75))
    near_by, far_off = (
        clearing.bounds() + rng.uniform(low, high, (2, 2)) * [[-1], [1]] for low, high in ((2.5, 7), (15, 35))
    )
    props = _along_walls(rng, near_by, clearing, _street_furniture, (0.5, rng.uniform(2, 9)))
    props += _along_walls(rng, far_off, clearing, _house, (0.0, rng.uniform(3, 25)))
    return Stage(
        floor, props=tuple(props), haze={"fog": 0.12, "rain": 0.02, "snow": 0.03}.get(weather, 0.004)
    )


def _wood(rng: Rng) -> Surface:
    colour = near(rng, *_WOODS)
    return Surface(colour, scaled(colour, 0.7), Pattern.PLANKS, rng.uniform(1.3, 2.4))


def _brick(rng: Rng) -> Surface:
    return Surface(near(rng, *_BRICKS), (0.7, 0.68, 0.64), Pattern.BRICKS, 1.4)


def _paving(rng: Rng) -> Surface:
    colour = near(rng, *_STONES)
    return Surface(
        colour, scaled(colour, 0.65), choose(rng, (Pattern.TILES, Pattern.BRICKS)), rng.uniform(1.4, 3)
    )


def _against(bounds: Float[np.ndarray, "2 2"], wall: int, start: float, parts: list[Part]) -> list[Box]:
    """The `parts` on the inside of one of the four walls, `start` metres along it, cut off at its end."""
    axis, far = divmod(wall, 2)
    first, last, plane = float(bounds[0, 1 - axis]), float(bounds[1, 1 - axis]), float(bounds[far, axis])
    boxes = []
    for along, up, out, surface in parts:
        a0, a1 = (min(first + start + distance, last) for distance in along)
        b0, b1 = sorted(plane + distance * (1 - 2 * far) for distance in out)
        corners = ((a0, up[0], b0), (a1, up[1], b1)) if axis else ((b0, up[0], a0), (b1, up[1], a1))
        boxes += [Box(*corners, surface)] * (a1 > a0)
    return boxes


def _along_walls(
    rng: Rng,
    bounds: Float[np.ndarray, "2 2"],
    clearing: Clearing,
    prop: Callable[[Rng, float], list[Part]],
    gaps: tuple[float, float],
) -> list[Box]:
    boxes = []
    for wall in range(4):
        length = float(np.ptp(bounds[:, 1 - wall // 2]))
        # Around a very long walk the props thin out instead of multiplying.
        spacing = max(1.0, length / (12 * (1 + gaps[1])))
        start = rng.uniform(*gaps)
        while start < length - 0.5:
            parts = prop(rng, rng.uniform(0.8, 2.0))
            if (placed := _against(bounds, wall, start, parts)) and clearing.allows(placed):
                boxes += placed
            start += (max(part[0][1] for part in parts) + rng.uniform(*gaps)) * spacing
    return boxes


def _legs(width: float, height: float, depth: float, surface: Surface) -> list[Part]:
    return [((at, at + 0.05), (0, height), (0.05, depth - 0.05), surface) for at in (0.05, width - 0.1)]


def _furniture(rng: Rng, width: float) -> list[Part]:
    paint, white = dye(rng), Surface((0.88, 0.87, 0.84))
    match rng.integers(7):
        case 0:
            door = _wood(rng)
            return [((0, 1.04), (0, 2.12), (0, 0.03), white), ((0.07, 0.97), (0, 2.05), (0, 0.04), door)]
        case 1:
            glass = Surface((0.8, 0.9, 1.0), (0.55, 0.68, 0.55), Pattern.GRAIN, 3.0)
            panes = [(0.06, width / 2 - 0.03), (width / 2 + 0.03, width - 0.06)]
            return [
                ((0, width), (0.9, 2.2), (0, 0.04), white),
                *((p, (0.96, 2.14), (0, 0.05), glass) for p in panes),
            ]
        case 2:
            shelves = Surface(near(rng, *_WOODS), paint, Pattern.SHELVES, 1.4)
            return [((0, width), (0, rng.uniform(1.0, 2.1)), (0, 0.35), shelves)]
        case 3:
            cloth = Surface(paint, paint, Pattern.CLOTH, 0.8)
            arms = [(0, 0.2), (width + 0.2, width + 0.4)]
            seat: list[Part] = [((0.2, width + 0.2), (0, 0.42), (0.25, 0.85), cloth)]
            return [
                *seat,
                ((0, width + 0.4), (0, 0.85), (0, 0.25), cloth),
                *((a, (0, 0.6), (0.25, 0.88), cloth) for a in arms),
            ]
        case 4:
            wood = _wood(rng)
            thing: Part = ((0.2, 0.7), (0.76, rng.uniform(0.85, 1.2)), (0.15, 0.3), Surface(paint))
            return [((0, width), (0.71, 0.76), (0, 0.7), wood), *_legs(width, 0.71, 0.7, wood), thing]
        case 5:
            cupboard = Surface(paint, scaled(paint, 0.6), Pattern.TILES, 2.4)
            return [((0, width), (0, choose(rng, (0.6, 0.9, 1.9))), (0, 0.5), cupboard)]
        case _:
            art = Surface(paint, dye(rng), Pattern.BLOTCHES, rng.uniform(0.6, 2))
            return [((0, 0.6 * width), (rng.uniform(1.0, 1.4), rng.uniform(1.7, 2.1)), (0, 0.03), art)]


def _street_furniture(rng: Rng, width: float) -> list[Part]:
    green = near(rng, *_LEAVES)
    leaves = Surface(scaled(green, 1.3), scaled(green, 0.3), Pattern.GRAIN, 2.0)
    match rng.integers(6):
        case 0 | 1:
            return [((0, 3 * width), (0, rng.uniform(0.8, 2.2)), (-0.9, 0), leaves)]
        case 2:
            return [
                (
                    (0, 4 * width),
                    (0, rng.uniform(0.7, 2.4)),
                    (-0.25, 0),
                    choose(rng, (_brick(rng), _wood(rng))),
                )
            ]
        case 3:
            wood, length = _wood(rng), width + 0.6
            back: Part = ((0, length), (0.55, 0.85), (0, 0.05), wood)
            return [
                ((0, length), (0.4, 0.46), (0, 0.5), wood),
                back,
                *_legs(length, 0.4, 0.5, Surface((0.2,) * 3)),
            ]
        case 4:
            return [((0, 0.1), (0, 2.4 * width + 1), (0, 0.1), Surface(near(rng, *_STONES)))]
        case _:
            trunk: Part = ((width - 0.13, width + 0.13), (0, 2.6), (-width - 0.13, -width + 0.13), _wood(rng))
            crown = [
                ((s, 2 * width - s), (2.6 - s, 3.4 + width + s), (s - 2 * width, -s), leaves)
                for s in (0, 0.3)
            ]
            return [trunk, *crown]


def _house(rng: Rng, width: float) -> list[Part]:
    storey = rng.uniform(2.7, 3.3)
    front = Surface(near(rng, *_BRICKS, *_STONES), (0.16, 0.2, 0.26), Pattern.WINDOWS, 2 * storey)
    return [((0, 9 * width), (0, storey * int(rng.integers(1, 6))), (-10, rng.uniform(0, 4)), front)]
