"""Where in a picture someone may be, and whether what the body model sees there is really a person."""

from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np
from scipy.special import logit

from fourA.footage import Picture
from fourA.pose.blazepose import Body, look, propose
from fourA.pose.networks import Region
from skeletal.tracking import distance

SURE = 0.9
"""The body model's presence below which it is only guessing."""
LEAP = 0.16
"""A change of the region, in its sides, that no person makes from one frame to the next."""
_AGREEMENT = 0.035
"""How far, in sides of the region, a second opinion may differ."""
_ENOUGH_EVIDENCE = 10
_PROPOSER_SIDE = 224
_MOTION_SIDE = 96
_SILHOUETTE_PIXELS = 200_000
_STIR = 10
"""Grey levels. Compression alone changes a shrunken picture by less."""


def apart(body: Body, other: Body) -> float:
    """In sides of the larger region. Left and right are often confused, so they may be exchanged."""
    weights = body.visibility + other.visibility
    twins = other.points[[0, *(np.arange(16) ^ 1) + 1]]
    nearest = min(distance(body.points, points, weights) for points in (other.points, twins))
    return float(nearest / max(body.region.side, other.region.side))


def moved(before: Region, after: Region) -> float:
    """How much a region has changed, in its sides."""
    turn = np.arccos(np.cos(after.angle - before.angle))
    return max(np.abs(np.subtract(after[:3], before[:3])).max() / before.side, turn / 4)


def alike(region: Region, other: Region) -> bool:
    """Whether the body model would find the same person in both."""
    near = np.hypot(region.x - other.x, region.y - other.y) < 0.12 * max(region.side, other.side)
    return bool(near and 0.6 < region.side / other.side < 1.7 and np.cos(region.angle - other.angle) > 0.7)


def settle(picture: Picture, region: Region) -> Body | None:
    """A body that the model believes in, after moving a rough `region` onto it."""
    body = None
    for _ in range(3):
        body, before = look(picture, region), region
        if body is None or body.region.side < 0.1 * min(picture.shape[:2]):
            return None
        region = body.region
        if moved(before, region) < LEAP / 2:
            break
    return body if body and body.presence > 0.7 else None


def confirmed(picture: Picture, body: Body) -> bool:
    """On furniture the model mostly imagines a different body each time; on a person it does not."""
    second = look(picture, body.region, mirrored=True)
    return second is not None and second.presence > SURE and apart(body, second) < _AGREEMENT


def changes(picture: Picture, earlier: Picture) -> np.ndarray:
    """A small mask of where something has moved against the background."""
    scale = _MOTION_SIDE / max(picture.shape)
    now, before = (cv2.resize(p, None, None, scale, scale, cv2.INTER_AREA) for p in (picture, earlier))
    (x, y), _ = cv2.phaseCorrelate(*(np.float32(p).mean(axis=-1) for p in (before, now)))
    panned = cv2.warpAffine(
        before, np.array([[1, 0, x], [0, 1, y]]), now.shape[1::-1], borderMode=cv2.BORDER_REPLICATE
    )
    change = np.minimum(cv2.absdiff(now, before), cv2.absdiff(now, panned)).max(axis=-1)
    # A pan is never undone exactly, and what is left of it shows at edges.
    edges = cv2.morphologyEx(now, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).max(axis=-1)
    return change > max(_STIR, 5 * np.median(change)) + 0.4 * min(np.hypot(x, y), 1) * edges


def is_person(picture: Picture, body: Body, changed: np.ndarray) -> bool:
    """Enough to start a track on. Each cue is weighed by how well it parts people from empty scenes."""
    region, size = body.region, np.array(picture.shape[1::-1])
    second = look(picture, region, mirrored=True)
    third = second and look(picture, region._replace(side=1.2 * region.side, angle=region.angle + 0.3))
    if not (second and third):
        return False
    presence = np.minimum(logit([body.presence, second.presence, third.presence]), 6).sum()
    disagreement = 100 * (apart(body, second) + apart(body, third))
    face = max((score for score, found in _proposed(picture, region) if alike(found, region)), default=0)
    # Without a face to show for it, a body on its side is mostly a row of trees or a lamp.
    upright = min(max(np.cos(region.angle), face, -0.3), 0.7)
    trunk = body.points[[5, 6, 11, 12]] / size
    cut_off = face == 0 and (np.abs(trunk - 0.5) > 0.47).any()
    x, y = (
        np.clip(body.points / size * changed.shape[::-1], 0, np.subtract(changed.shape[::-1], 1))
        .astype(int)
        .T
    )
    still = changed[y, x].mean() < 0.15
    return bool(
        presence - disagreement + 8 * (face + upright - cut_off) - (8 - 4 * face) * still > _ENOUGH_EVIDENCE
    )


def glance(picture: Picture) -> list[Region]:
    """The plain detector's guesses, likeliest first."""
    return [
        region for score, region in sorted(_proposed(picture, _whole(picture)), reverse=True) if score > 0.5
    ]


def sweep(picture: Picture, changed: np.ndarray, thorough: bool) -> list[Region]:
    """Guesses from enlarged parts too, likeliest first. If `thorough`, from every other cue as well."""
    height, width = picture.shape[:2]
    whole, side = _whole(picture), 0.62 * max(min(width, height), max(width, height) / 1.5)
    across, down = (
        np.linspace(side / 2, length - side / 2, int(np.ceil(1.25 * length / side - 0.25)))
        for length in (width, height)
    )
    views = [whole, *(Region(x, y, side) for x, y in product(across, down))]
    views += [whole._replace(angle=turns * np.pi / 2) for turns in (1, -1, 2) if thorough]
    found = [guess for view in views for guess in _proposed(picture, view)]
    if thorough:
        # The proposer looks for faces. Where none shows, the body model may still find the subject.
        found += [(0.4, whole._replace(side=zoom * height)) for zoom in (1.1, 0.7)]
        found += [(0.6, region) for region in _moving(changed, width / changed.shape[1])]
        found += [(0.5, region) for region in _silhouettes(picture)]
    return [region for _, region in sorted(found, reverse=True)]


def _whole(picture: Picture) -> Region:
    return Region(picture.shape[1] / 2, picture.shape[0] / 2, max(picture.shape))


def _moving(changed: np.ndarray, scale: float) -> Iterator[Region]:
    """Around the largest patch of change, unless the whole picture moves."""
    patches = cv2.morphologyEx(changed.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    _, _, stats, centres = cv2.connectedComponentsWithStats(patches)
    if 0.002 < changed.mean() < 0.3:
        largest = 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
        for margin in (1.2, 2.1):
            x, y = centres[largest] * scale
            yield Region(x, y, float(margin * scale * stats[largest, 2:4].max()))


def _silhouettes(picture: Picture) -> Iterator[Region]:
    """The likeliest outlines of standing people, by OpenCV's classic detector, which needs no face."""
    scale = np.sqrt(_SILHOUETTE_PIXELS / np.prod(picture.shape[:2]))
    small = cv2.resize(picture, None, None, scale, scale, cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    detector = cv2.HOGDescriptor()
    detector.setSVMDetector(np.array(cv2.HOGDescriptor.getDefaultPeopleDetector()))
    boxes, scores = detector.detectMultiScale(small, -0.7, (8, 8), (24, 24), 1.15, 0)
    for _, (x, y, width, height) in sorted(zip(-np.ravel(scores), map(tuple, boxes), strict=True))[:3]:
        yield Region((x + width / 2) / scale, (y + height / 2) / scale, height / scale)


def _proposed(picture: Picture, view: Region) -> Iterator[tuple[float, Region]]:
    zoom = _PROPOSER_SIDE / view.side
    shrink = min(2 * zoom, 1)
    if shrink < 1:
        picture = cv2.resize(picture, None, None, shrink, shrink, cv2.INTER_AREA)
    warp = cv2.getRotationMatrix2D((view.x * shrink, view.y * shrink), np.degrees(view.angle), zoom / shrink)
    warp[:, 2] = warp[:, 2] + _PROPOSER_SIDE / 2 - np.array(view[:2]) * shrink
    back = cv2.invertAffineTransform(warp) / shrink
    for score, axis in propose(cv2.warpAffine(picture, warp, (_PROPOSER_SIDE, _PROPOSER_SIDE))):
        yield score, Region.along(*(axis @ back[:, :2].T + back[:, 2]))
