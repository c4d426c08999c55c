"""Who is who: from the people seen in each frame, in any order, to the tracks of the main actors."""

from dataclasses import dataclass

import numpy as np
import scipy
from jaxtyping import Float, Int

from skeletal.errors import InputError
from skeletal.timeline import Times

MAX_PEOPLE = 8
_MEMORY = 3.0
"""Seconds for which someone who was looked for and not seen keeps their identity."""
_COASTING = 0.5
"""Seconds for which a lost person is taken to keep their speed."""
_LOOK_SPREAD = 45.0
"""The difference in colour, of 255, between two people who are clearly dressed differently."""
_NEW_PERSON = 2.0
_SHORTEST_ABSENCE = 1.0
_SHORTEST_VISIT = 0.5
_LEAST_PROMINENCE = 0.35
"""Of the main actor's. Anyone less prominent is a bystander even when alone."""

Rows = Int[np.ndarray, " rows"]


@dataclass(frozen=True, eq=False)
class Sightings:
    """Every person in every frame, one a row, in order of frame."""

    times: Times
    """Of all the frames that were looked at."""
    frame: Rows
    points: Float[np.ndarray, "rows 17 2"]
    confidence: Float[np.ndarray, "rows 17"]
    looks: Float[np.ndarray, "rows colours"] | None = None
    """The colours of the clothes, where there was a picture."""

    def extents(self) -> tuple[Float[np.ndarray, "rows 2"], Float[np.ndarray, " rows"]]:
        """Each body's centre, and about its height in pixels."""
        weights = (self.confidence + 1e-6)[..., None] / (self.confidence + 1e-6).sum(axis=1)[:, None, None]
        centre = (self.points * weights).sum(axis=1)
        return centre, 3.2 * np.sqrt(
            (np.square(self.points - centre[:, None]) * weights).sum(axis=(1, 2))
        ) + 1


@dataclass(frozen=True, eq=False)
class Cast:
    """The people worth recovering."""

    rows: Int[np.ndarray, "people frames"]
    """The sighting of each in each frame, or -1. The main actor is first."""
    visit: Int[np.ndarray, " frames"]
    """Counts up when the main actor has left and someone comes."""


def check_people(people: int) -> None:
    """Raise unless this many people can be followed."""
    if not 1 <= people <= MAX_PEOPLE:
        raise InputError(f"people must be from 1 to {MAX_PEOPLE}, not {people}")


def distance(
    points: Float[np.ndarray, "*batch 17 2"], others: Float[np.ndarray, "*batch 17 2"], weights: np.ndarray
) -> Float[np.ndarray, "*batch"]:
    """The weighted mean distance between like points."""
    return (np.linalg.norm(points - others, axis=-1) * weights).sum(axis=-1) / (weights.sum(axis=-1) + 1e-9)


@dataclass(eq=False)
class _Track:
    rows: list[int]
    velocity: np.ndarray
    look: np.ndarray


def link(seen: Sightings) -> list[Rows]:
    """The rows of each person, matched from frame to frame by where they were heading, pose and clothes."""
    centres, sizes = seen.extents()
    looks = np.zeros((len(sizes), 1)) if seen.looks is None else seen.looks
    times = seen.times[seen.frame]
    # Time in which no frame was looked at is no evidence that someone left.
    watched = np.r_[0, np.cumsum(np.minimum(np.diff(seen.times), _COASTING))][seen.frame]
    tracks: list[_Track] = []
    live: list[_Track] = []
    for rows in (
        np.split(np.arange(len(sizes)), np.flatnonzero(np.diff(seen.frame)) + 1) if len(sizes) else []
    ):
        live = [track for track in live if watched[rows[0]] - watched[track.rows[-1]] < _MEMORY]
        costs = np.zeros((len(live), len(rows)))
        for cost, track in zip(costs, live, strict=True):
            last = track.rows[-1]
            wait = times[rows[0]] - times[last]
            expected = seen.points[last] + track.velocity * min(wait, _COASTING)
            weights = seen.confidence[rows] * seen.confidence[last] + 1e-3
            reach = np.maximum(sizes[rows], sizes[last]) * (0.35 + 1.5 * min(wait, 1))
            cost += distance(seen.points[rows], expected, weights) / reach + 0.3 * min(wait, 1)
            cost += np.square(np.log(sizes[rows] / sizes[last]) / (0.6 + 0.25 * wait))
            cost += np.abs(looks[rows] - track.look).mean(axis=1) / _LOOK_SPREAD
        pairs = zip(*scipy.optimize.linear_sum_assignment(np.minimum(costs, _NEW_PERSON)), strict=True)
        owners = {rows[row]: live[owner] for owner, row in pairs if costs[owner, row] < _NEW_PERSON}
        for row in rows:
            if owner := owners.get(row):
                wait = times[row] - times[owner.rows[-1]]
                moved = (centres[row] - centres[owner.rows[-1]]) / wait
                owner.velocity = owner.velocity + (moved - owner.velocity) * min(wait / 0.2, 1)
                owner.look = owner.look + (looks[row] - owner.look) * max(0.1, 1 / (len(owner.rows) + 1))
                owner.rows.append(row)
            else:
                tracks.append(_Track([int(row)], np.zeros(2), looks[row]))
                live.append(tracks[-1])
    return [np.array(track.rows) for track in tracks]


def _prominence(seen: Sightings, tracks: list[Rows], image_size: tuple[int, int]) -> np.ndarray:
    """How much each track looks like the subject of the footage: large, central, whole and active."""
    centres, sizes = seen.extents()
    off_centre = (2 * centres / image_size - 1) * (1, 0.6)
    presence = np.minimum(sizes / image_size[1], 0.8) * np.exp(-0.7 * np.square(off_centre).sum(axis=1))
    presence *= seen.confidence.mean(axis=1)
    scores = []
    for rows in tracks:
        times = seen.times[seen.frame[rows]]
        later = rows[np.minimum(np.searchsorted(times, times + 0.3), len(rows) - 1)]
        before, after = ((seen.points[r] - centres[r, None]) / sizes[r, None, None] for r in (rows, later))
        weights = (seen.confidence[rows] * seen.confidence[later]) ** 2
        activity = min(distance(before, after, weights).mean() / 0.03, 2)
        scores.append(presence[rows].mean() * (1 + activity))
    return np.array(scores)


def cast(seen: Sightings, image_size: tuple[int, int], people: int = 1) -> Cast:
    """The main actor at each time, and up to `people` - 1 others who are seen with them."""
    tracks, count = link(seen), len(seen.times)
    prominence = _prominence(seen, tracks, image_size)
    order = np.argsort([-score * len(rows) for score, rows in zip(prominence, tracks, strict=True)])
    chosen, taken = np.full((people, count), -1), np.zeros((people, count), bool)
    spans = [slice(seen.frame[rows[0]], seen.frame[rows[-1]] + 1) for rows in tracks]
    starts = []
    for rank, number in enumerate(order):
        rows, span = tracks[number], spans[number]
        brief = np.ptp(seen.times[span]) < min(_SHORTEST_VISIT, np.ptp(seen.times) / 4)
        # A place is free for someone who at most overlaps with its holder in passing.
        free = np.flatnonzero((chosen[:, seen.frame[rows]] >= 0).mean(axis=1) < 0.3)
        if len(free) == 0 or (rank > 0 and brief):
            continue
        place = free[0]
        if place == 0 and prominence[number] < _LEAST_PROMINENCE * prominence[order[0]]:
            continue
        held = chosen[place, seen.frame[rows]] >= 0
        rows, shared = rows[~held], seen.times[seen.frame[rows[held]]]
        if place == 0 and len(shared) and np.ptp(shared) >= _SHORTEST_VISIT:
            # Two who are seen at once are surely not one, however soon the second takes over.
            starts += [seen.frame[rows[0]]] * int(held[0]) + [seen.frame[rows[-1]] + 1] * int(held[-1])
        chosen[place, seen.frame[rows]], taken[place, span] = rows, True
    present = np.flatnonzero(taken.any(axis=0))
    returns = (np.diff(present) > 1) & (np.diff(seen.times[present]) > _SHORTEST_ABSENCE)
    begins = np.isin(np.arange(count), [*starts, *present[1:][returns]])
    return Cast(chosen[: max(1, taken.any(axis=1).sum())], np.cumsum(begins))
