"""Cutting the mesh along every hem, so that dressing a person only has to look zones up in a table."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int

from engine_bridge.bake.surface import Faces, ramp
from engine_bridge.people.body import FACE_SPAN, PLAIN_SKIN, Zone
from skeletal.skeleton import INDEX

_HEAD_AXIS_Z = 0.055
_EYE_HEIGHT = 0.728
# Degrees from the nose, and the template's height at which the hair starts there.
_HAIRLINE = ([0, 40, 58, 70, 80, 108, 128, 180], [0.792, 0.786, 0.762, 0.725, 0.752, 0.752, 0.69, 0.655])


@dataclass(frozen=True)
class Places:
    """Points on the mesh."""

    template: Float[np.ndarray, "points 3"]
    """In MakeHuman's A-pose."""
    rest: Float[np.ndarray, "points 3"]
    """On an average adult in the T-pose."""
    kinds: Int[np.ndarray, " points"]

    def hairline(self) -> Float[np.ndarray, " points"]:
        """Height above the edge of the hair."""
        x, y, z = self.template.T
        return y - np.interp(np.degrees(np.arctan2(np.abs(x), z - _HEAD_AXIS_Z)), *_HAIRLINE)


Line = tuple[Bool[np.ndarray, " points"], Float[np.ndarray, " points"], int]
"""Where a hem applies, the signed distance past it, and the zone that starts there; -1 discards."""


def hem_lines(places: Places, joints: Float[np.ndarray, "54 3"]) -> list[Line]:
    """Every hem. The body is `TORSO` until a line says otherwise, and later lines win."""
    arm, elbow, wrist = (joints[INDEX[f"Left{name}"], 0] for name in ("Arm", "ForeArm", "Hand"))
    hip, knee, ankle = (joints[INDEX[f"Left{name}"], 1] for name in ("UpLeg", "Leg", "Foot"))
    side, height = np.abs(places.rest[:, 0]), places.rest[:, 1]
    x, y, z = places.template.T
    skin, skirt, hair = (places.kinds == kind for kind in (Zone.SKIN, Zone.SKIRT, Zone.BOB))
    arms = skin & (height > joints[INDEX["Spine3"], 1] - 0.06)
    return [
        (arms, side - arm - 0.015, Zone.UPPER_ARM),
        (arms, side - (0.4 * arm + 0.6 * elbow), Zone.ELBOW),
        (arms, side - elbow - 0.07, Zone.FOREARM),
        (arms, side - wrist + 0.02, Zone.SKIN),
        (skin, y - 0.572 + 0.55 * np.maximum(z, -0.01) - 5 * x * x, Zone.NECKLINE),
        (skin, y - 0.588 + 0.45 * z - 3 * x * x, Zone.SKIN),
        (skin & (y > 0.6), places.hairline(), Zone.SCALP),
        (skin, hip + 0.115 - height, Zone.WAIST),
        (skin, hip + 0.005 - height, Zone.SEAT),
        (skin, (hip + knee) / 2 - 0.02 - height, Zone.THIGH),
        (skin, knee + 0.06 - height, Zone.KNEE),
        (skin, knee - 0.15 - height, Zone.CALF),
        (skin, ankle + 0.1 - height, Zone.ANKLE),
        (skin, ankle + 0.012 - height, Zone.FOOT),
        (skin, 0.016 - height, Zone.SOLE),
        (skirt, np.ones(len(x)), Zone.SKIRT),
        (skirt, knee + 0.05 - height, Zone.LONG_SKIRT),
        (skirt, knee - 0.17 - height, -1),
        (hair, np.ones(len(x)), Zone.BOB),
        (hair, 0.63 - y, Zone.LONG_HAIR),
    ]


def cut(
    values: Float[np.ndarray, "vertices n"], faces: Faces, lines: Callable[[np.ndarray], list[Line]]
) -> tuple[Float[np.ndarray, "more n"], Faces, Int[np.ndarray, " faces"]]:
    """Split the triangles along the `lines` of the vertices' `values`, and give each its zone."""
    for number in range(len(lines(values))):
        values, faces = _split(values, faces, *lines(values)[number][:2])
    zones = np.full(len(faces), int(Zone.TORSO))
    for region, distance, zone in lines(values):
        zones[region[faces].all(axis=1) & (distance[faces].mean(axis=1) > 0)] = zone
    used, kept = np.unique(faces[zones >= 0], return_inverse=True)
    return values[used], kept.reshape(-1, 3), zones[zones >= 0]


def _split(
    values: np.ndarray, faces: Faces, region: np.ndarray, distance: np.ndarray
) -> tuple[np.ndarray, Faces]:
    # A vertex that is nearly on the line counts as on it, which spares slivers.
    distance = np.where(np.abs(distance) < 0.002, 0, distance)
    added: dict[tuple[int, int], int] = {}
    pending, done = faces.tolist(), []
    while pending:
        face = pending.pop()
        for a, b, c in (face, face[1:] + face[:1], face[2:] + face[:2]):
            if max(a, b) < len(values) and region[a] and region[b] and distance[a] * distance[b] < 0:
                middle = added.setdefault((min(a, b), max(a, b)), len(values) + len(added))
                pending += [[a, middle, c], [middle, b, c]]
                break
        else:
            done.append(face)
    a, b = np.array(list(added), dtype=int).reshape(-1, 2).T
    share = (distance[a] / (distance[a] - distance[b]))[:, None]
    return np.concatenate([values, values[a] * (1 - share) + values[b] * share]), np.array(done)


def hems(faces: Faces, zones: Int[np.ndarray, " faces"]) -> Int[np.ndarray, "edges 2"]:
    """The edges between zones, as `Body.hems`."""
    corners = {
        edge: corner for corner, edge in enumerate(zip(faces.flat, np.roll(faces, -1, 1).flat, strict=True))
    }
    pairs = np.array(
        [(corner, corners[b, a]) for (a, b), corner in corners.items() if a < b and (b, a) in corners]
    )
    return pairs[zones[pairs[:, 0] // 3] != zones[pairs[:, 1] // 3]]


def unwrap(
    places: Places, faces: Faces, zones: Int[np.ndarray, " faces"], joints: Float[np.ndarray, "54 3"]
) -> Float[np.ndarray, "faces 3 2"]:
    """Cloth wraps around the trunk and each limb; the face is seen from the front."""
    x, y, z = np.moveaxis(places.rest[faces], -1, 0)
    arm, leg = joints[INDEX["LeftArm"]], joints[INDEX["LeftUpLeg"]]

    def around(across: np.ndarray, ahead: np.ndarray, radius: float, along: np.ndarray) -> np.ndarray:
        return np.stack([np.unwrap(np.arctan2(across, ahead), axis=1) * radius, along], axis=-1)

    uv = around(x, z - 0.02, 0.14, y)
    sleeves = np.isin(zones, (Zone.UPPER_ARM, Zone.ELBOW, Zone.FOREARM))
    uv[sleeves] = around(z - arm[2], y - arm[1], 0.045, np.abs(x))[sleeves]
    legs = (zones >= Zone.SEAT) & (zones <= Zone.SOLE) & (y.mean(axis=1) < leg[1] - 0.07)
    uv[legs] = around(np.abs(x) - leg[0], z - leg[2], 0.07, y)[legs]
    template = places.template[faces]
    front = (template[..., 2].min(axis=1) > 0.07) & (template[..., 1].min(axis=1) > 0.605)
    face = np.clip(
        template[..., :2] + (FACE_SPAN / 2, 0.64 * FACE_SPAN - _EYE_HEIGHT),
        PLAIN_SKIN,
        FACE_SPAN - PLAIN_SKIN,
    )
    bare = zones == Zone.SKIN
    uv[bare] = np.where(front[:, None, None], face, PLAIN_SKIN)[bare]
    return uv


def slack(places: Places, joints: Float[np.ndarray, "54 3"]) -> Float[np.ndarray, " vertices"]:
    """`Body.slack`: trousers hang straight over the shins, tops over the waist; hair rises from its edge."""
    x, y, z = places.rest.T
    hip, shoulder = joints[INDEX["LeftUpLeg"]], joints[INDEX["LeftArm"]]
    thin = np.clip(0.068 - np.hypot(np.abs(x) - hip[0], z - hip[2]), 0, 0.03)
    legs = (0.008 * ramp(y, hip[1], hip[1] - 0.2) + 0.7 * thin * ramp(y, hip[1] - 0.2, hip[1] - 0.35)) * (
        y < hip[1]
    )
    top = 0.014 * ramp(y, hip[1] - 0.15, hip[1]) * ramp(y, shoulder[1] + 0.02, shoulder[1] - 0.2)
    sleeves = 0.011 * ramp(np.abs(x), shoulder[0], shoulder[0] + 0.15) * (y > hip[1])
    hair = 0.035 * ramp(places.hairline(), -0.004, 0.045) * (places.template[:, 1] > 0.6)
    hanging = (0.006 + 0.055 * ramp(places.template[:, 1], 0.68, 0.59)) * (places.kinds == Zone.BOB)
    return np.where(places.kinds == Zone.SKIN, legs + np.maximum(top, sleeves) + hair, hanging)
