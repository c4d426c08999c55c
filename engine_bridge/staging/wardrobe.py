"""Drawing a person: build, skin, hair and clothes."""

from dataclasses import replace

import numpy as np

from engine_bridge.people.body import Zone, load_body
from engine_bridge.scene import ALWAYS_COVERED, Garment, Look
from engine_bridge.staging.palette import dye, near, scaled
from engine_bridge.staging.settings import Assets, Bottom, Hair, People, Top, allowed, choose
from engine_bridge.surfaces import Colour, Pattern, Surface

_SKIN_TONES = np.array(
    [(0.93, 0.77, 0.68), (0.86, 0.67, 0.54), (0.74, 0.54, 0.39), (0.55, 0.37, 0.26), (0.33, 0.22, 0.17)]
)
_DARK_HAIR = ((0.09, 0.08, 0.075), (0.13, 0.1, 0.08), (0.25, 0.17, 0.11))
_FAIR_HAIR = ((0.38, 0.26, 0.16), (0.7, 0.56, 0.34), (0.5, 0.25, 0.12))
_GREY_HAIR = ((0.5, 0.49, 0.48), (0.76, 0.75, 0.73))
_EYES = ((0.22, 0.13, 0.07), (0.3, 0.2, 0.1), (0.3, 0.42, 0.52), (0.3, 0.37, 0.24))
_TROUSERS = (
    (0.12, 0.12, 0.13),
    (0.14, 0.17, 0.28),
    (0.35, 0.35, 0.37),
    (0.64, 0.56, 0.42),
    (0.3, 0.32, 0.22),
)
_PRINTS = (Pattern.STRIPES, Pattern.PINSTRIPES, Pattern.CHECKS, Pattern.DOTS, Pattern.BLOTCHES)
_SLEEVES = (Zone.UPPER_ARM, Zone.ELBOW, Zone.FOREARM)
_LEGS = (Zone.WAIST, Zone.SEAT, Zone.THIGH, Zone.KNEE, Zone.CALF, Zone.ANKLE)
_MENS_HAIR: tuple[Hair, ...] = (
    "bald",
    "cropped",
    "cropped",
    "short",
    "short",
    "short",
    "short",
    "full",
    "bob",
)
_WOMENS_HAIR: tuple[Hair, ...] = ("short", "full", "bob", "bob", "long", "long", "long")
_MENS_BOTTOMS: tuple[Bottom, ...] = ("trousers", "trousers", "jeans", "jeans", "shorts")
_WOMENS_BOTTOMS: tuple[Bottom, ...] = ("trousers", "jeans", "leggings", "shorts", "skirt", "skirt")


def sample_look(rng: np.random.Generator, people: People, assets: Assets = "all") -> Look:
    """An adult within the settings. Hair and clothes that they leave open follow the gender."""
    # Most people are near one end of the scale of gender, and women are shorter on the whole.
    gender = float(np.interp(rng.beta(0.3, 0.3), (0, 1), people.gender))
    age, weight, muscle = (rng.uniform(*span) for span in (people.age, people.weight, people.muscle))
    height = float(np.interp(0.65 * rng.random() + 0.35 * (1 - gender), (0, 1), people.height))
    tone, woman = rng.uniform(*people.skin_tone), gender > 0.5
    skin = [float(np.interp(tone, np.linspace(0, 1, len(channel)), channel)) for channel in _SKIN_TONES.T]
    hair = near(rng, *(_GREY_HAIR if rng.random() < age**5 else _DARK_HAIR + _FAIR_HAIR * (tone < 0.4)))
    bottom = choose(rng, people.bottoms or (_WOMENS_BOTTOMS if woman else _MENS_BOTTOMS))
    garments = [
        *_shoes(rng),
        *_bottom(rng, bottom),
        _top(rng, choose(rng, people.tops), tucked=bottom == "skirt"),
        *_hair(rng, choose(rng, people.hair or (_WOMENS_HAIR if woman else _MENS_HAIR)), hair),
    ]
    garments = [_unlike_skin(garment, skin) for garment in garments]
    if not people.patterns:
        garments = [replace(garment, surface=Surface(garment.surface.colour)) for garment in garments]
    return Look(
        traits=_nearest_allowed((gender, age, weight, muscle), assets),
        height=height,
        skin=(skin[0], skin[1] * rng.uniform(0.97, 1.03), skin[2] * rng.uniform(0.94, 1.04)),
        eyes=choose(rng, _EYES[: 4 if tone < 0.4 else 2]),
        hair=hair,
        beard=0.0 if woman else choose(rng, (0.0, 0.1, 0.3, 0.9)),
        garments=tuple(garments),
    )


def _nearest_allowed(traits: tuple[float, ...], assets: Assets) -> tuple[float, ...]:
    if assets == "all":
        return traits
    body = load_body()
    return tuple(body.traits[body.nearest(traits, allowed(assets, range(len(body.traits))))].tolist())


def _unlike_skin(garment: Garment, skin: list[float]) -> Garment:
    """From a few metres, cloth of the skin's hue and about its lightness looks like none. It turns bluish."""
    ratios = np.log(np.maximum(garment.surface.colour, 0.01) / skin)
    if ALWAYS_COVERED.isdisjoint(garment.zones) or np.ptp(ratios) > 0.45 or abs(ratios.mean()) > 0.4:
        return garment
    blue, green, red = sorted(garment.surface.colour, reverse=True)
    return replace(garment, surface=replace(garment.surface, colour=(0.85 * red, green, blue)))


def _cloth(rng: np.random.Generator, colour: Colour, printed: float) -> Surface:
    pattern = choose(rng, _PRINTS) if rng.random() < printed else Pattern.CLOTH
    return Surface(colour, dye(rng), pattern, rng.uniform(0.22, 0.5))


def _top(rng: np.random.Generator, kind: Top, tucked: bool) -> Garment:
    sleeves = {"vest": 0, "tshirt": 1, "shirt": int(rng.integers(2, 4)), "sweater": 3}[kind]
    zones = [Zone.TORSO, *_SLEEVES[:sleeves]]
    zones += [Zone.NECKLINE] * (kind == "sweater" or (kind != "vest" and rng.random() < 0.7))
    zones += [Zone.WAIST] * (not tucked and (kind == "sweater" or rng.random() < 0.7))
    surface = _cloth(rng, dye(rng), 0.65 if kind == "shirt" else 0.35)
    return Garment(tuple(zones), surface, 0.011 if kind == "sweater" else 0.006, rng.uniform(0.3, 1))


def _bottom(rng: np.random.Generator, kind: Bottom) -> list[Garment]:
    colour = near(rng, *_TROUSERS) if rng.random() < 0.7 else dye(rng)
    match kind:
        case "trousers":
            return [Garment(_LEGS, _cloth(rng, colour, 0.1), 0.004, rng.uniform(0.6, 1))]
        case "jeans":
            blue = near(rng, (0.13, 0.19, 0.32), (0.25, 0.35, 0.5), (0.15, 0.16, 0.19))
            return [
                Garment(
                    _LEGS, Surface(blue, (0.6, 0.67, 0.76), Pattern.DENIM, 0.5), 0.004, rng.uniform(0.3, 0.9)
                )
            ]
        case "leggings":
            return [Garment(_LEGS[: rng.integers(4, 7)], _cloth(rng, colour, 0.15), 0.002)]
        case "shorts":
            return [
                Garment(_LEGS[: rng.integers(2, 4)], _cloth(rng, colour, 0.25), 0.004, rng.uniform(0.5, 1))
            ]
        case "skirt":
            # The legs are lined with the same cloth as far as the hem, in case a knee comes through.
            long = rng.integers(2)
            zones = (*_LEGS[: 3 + long], *(Zone.SKIRT, Zone.LONG_SKIRT)[: 1 + long])
            return [Garment(zones, _cloth(rng, dye(rng), 0.5), 0.001)]


def _shoes(rng: np.random.Generator) -> list[Garment]:
    colour = near(rng, (0.1, 0.1, 0.1), (0.3, 0.19, 0.12), (0.85, 0.85, 0.83), dye(rng))
    zones = (Zone.FOOT, Zone.ANKLE) if rng.random() < 0.2 else (Zone.FOOT,)
    sole = near(rng, (0.85, 0.84, 0.8), scaled(colour, 0.6))
    return [Garment(zones, Surface(colour), 0.006), Garment((Zone.SOLE,), Surface(sole), 0.008)]


def _hair(rng: np.random.Generator, kind: Hair, colour: Colour) -> list[Garment]:
    if kind == "bald":
        return []
    zones = (Zone.SCALP, Zone.BOB, Zone.LONG_HAIR)[: {"bob": 2, "long": 3}.get(kind, 1)]
    fullness = {"cropped": 0.08, "full": 0.9}.get(kind, 0.35) * rng.uniform(0.8, 1.1)
    return [
        Garment(
            zones, Surface(scaled(colour, 0.85), scaled(colour, 1.4), Pattern.HAIR, 0.25), 0.003, fullness
        )
    ]
