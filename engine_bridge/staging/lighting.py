"""Drawing the light: the sun by the hour and the weather, a lamp, or what a photo holds."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from jaxtyping import Float

from engine_bridge.scene import Light, Radiance, Sky, Weather
from engine_bridge.sky import panorama
from engine_bridge.staging.framing import towards
from engine_bridge.staging.settings import Lighting, choose
from skeletal import rotations as rot

_LOWEST_SUN = np.radians(15)
_SUN_SHARE = 0.45
"""How much of a sun's strength the average surface gets."""
# The sun's strength and angular size, how grey the sky is, and its cloud cover.
_WEATHER: dict[Weather, tuple[float, float, float, float]] = {
    "clear": (2.0, 0.03, 0.2, 0.1),
    "cloudy": (1.1, 0.15, 0.35, 0.5),
    "overcast": (0.25, 0.6, 0.95, 0.4),
    "fog": (0.12, 0.6, 1.0, 0.0),
    "rain": (0.15, 0.6, 0.95, 0.3),
    "snow": (0.2, 0.6, 0.9, 0.3),
}


def _tuple(values: Float[np.ndarray, "3"]) -> Radiance:
    return float(values[0]), float(values[1]), float(values[2])


def _tint(warmth: float) -> Float[np.ndarray, "3"]:
    return np.exp(warmth * np.array([0.3, 0.0, -0.45]))


def exposed(light: Light, level: float) -> Light:
    """The light made brighter or darker, as a camera would, until the average surface gets `level`."""
    ambient = panorama(light.sky).ambient
    gain = level / (
        (ambient[3] + 0.3 * ambient[1]).mean() * light.sky_strength + _SUN_SHARE * np.mean(light.colour)
    )
    return replace(
        light, colour=_tuple(np.multiply(light.colour, gain)), sky_strength=float(light.sky_strength * gain)
    )


def daylight(rng: np.random.Generator, settings: Lighting) -> Light:
    """Outdoors. The sun is up from 6 to 18; at night a street lamp takes its place."""
    hour, weather = rng.uniform(*settings.hour), choose(rng, settings.weather)
    strength, softness, grey, clouds = _WEATHER[weather]
    rise = np.sin(np.pi * (hour - 6) / 12)
    dusk, night = np.exp(-((rise / 0.35) ** 2)), np.clip(-rise / 0.3, 0, 1)
    zenith, horizon = (
        np.array([0.22, 0.42, 0.95]),
        np.array([0.8, 0.9, 1.05]) * _tint(1.6 * dusk * (1 - night)),
    )
    zenith, horizon = (colour + (colour.mean() - colour) * grey for colour in (zenith + 0.2 * grey, horizon))
    sky = Sky(_tuple(zenith), _tuple(horizon), (0.3, 0.29, 0.26), clouds * rng.uniform(0.5, 1.5))
    elevation = np.radians(50) if night == 1 else max(np.radians(68) * rise, _LOWEST_SUN)
    direction = _tuple(towards(rng.uniform(0, 2 * np.pi), elevation))
    colour = _tuple(max(strength, night) * _tint(0.35 + max(dusk, 0.5 * night)))
    light = Light(direction, colour, softness, sky, 1 - 0.85 * night, hour, weather)
    return exposed(light, rng.uniform(0.8, 1.1) * (1 - 0.7 * night))


def lamplight(rng: np.random.Generator) -> Light:
    """Indoors, and before a picture: a soft lamp, and the light of a room."""
    direction = _tuple(towards(rng.uniform(0, 2 * np.pi), np.radians(rng.uniform(30, 75))))
    colour = _tuple(rng.uniform(0.6, 2.0) * _tint(rng.uniform(-0.5, 0.5)))
    tint = _tint(rng.uniform(-0.3, 0.4))
    room = Sky(_tuple(0.9 * tint), _tuple(1.1 * tint), _tuple(0.4 * tint))
    return exposed(Light(direction, colour, rng.uniform(0.1, 0.5), room, 1.0), rng.uniform(0.65, 1.1))


def photo_light(rng: np.random.Generator, photo: Path, world_from_stage: Float[np.ndarray, "3 3"]) -> Light:
    """The light of a panorama."""
    sky = Sky(photo=photo)
    x, y, z = world_from_stage @ panorama(sky).sun_direction
    direction = towards(np.arctan2(x, z), max(np.arcsin(np.clip(y, -1, 1)), _LOWEST_SUN))
    colour = np.clip(panorama(sky).sun_colour, 0.1, 4.0)
    return exposed(Light(_tuple(direction), _tuple(colour), 0.1, sky, 1.0), rng.uniform(0.7, 1.0))


def even_light(azimuth: float, backdrop: Radiance) -> Light:
    """A studio's: from the side of `azimuth`, before a sky of one colour."""
    sky = Sky(backdrop, backdrop, backdrop)
    return Light(_tuple(rot.normalize(towards(azimuth, np.radians(55)))), (0.6, 0.6, 0.6), 0.08, sky, 1.0)
