"""Finding everybody in footage. Unlike a live tracker, this may look hard, look twice and look back."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from fourA.footage import Picture
from fourA.pose import candidates
from fourA.pose.blazepose import Body, look
from fourA.pose.candidates import LEAP, SURE, alike, apart, confirmed, moved, settle
from fourA.pose.networks import Region
from fourA.pose.painting import clothes, without
from skeletal.keypoints import in_picture

MAX_TRACKING_STEP = 0.11
"""Seconds between pictures beyond which a person's last place is only a hint."""
_LOOK_BACK = 48
"""Pictures that are kept, so that someone who is found late can be followed backwards."""
_SWEEP_EVERY, _SWEEP_WHEN_WANTING = 30, 8
_GUESSES = 8
"""That are tried in one sweep."""
_PATIENCE = 10
"""Pictures for which someone who was lost is sought where they were."""
_SPARE_PEOPLE = 2
"""Followed besides those who are wanted, since it is not yet known who the actor is."""
_CONFIRM_EVERY, _LONGEST_UNCONFIRMED = 10, 45
_PRESENT, _FAINT = 0.5, 0.1
"""The body model's presence at which it may be followed, and at which it may still be right."""
_TURNS = ((0, 2, -2), (0, 1, -1), (0, np.pi))
"""Radians, tried by turns on someone who is lost."""
_OTHER_CLOTHES = 50
"""Of 255."""
_SAME_PERSON = 0.06
_DISTANT = 0.3
"""Someone this much smaller than another is part of the background."""


@dataclass(eq=False)
class _Frame:
    time: float
    picture: Picture
    bodies: list[Body] = field(default_factory=list)

    def add(self, body: Body) -> bool:
        """Keep `body` if it is someone new in this picture."""
        is_new = all(apart(body, other) > _SAME_PERSON for other in self.bodies)
        self.bodies += [body] * is_new
        return is_new


@dataclass(eq=False)
class _Lead:
    """Someone who is being followed."""

    body: Body
    time: float
    colours: np.ndarray
    misses: int = 0
    unconfirmed: int = 0
    """Pictures since a second opinion last agreed."""

    def unlike(self, picture: Picture, body: Body) -> float:
        """How unlike their clothes the picture is where `body` is."""
        return float(np.abs(clothes(picture, body) - self.colours).mean())

    def follow(self, frame: _Frame, back_to_front: list[Body]) -> bool:
        """Seek them in the next frame, forwards or backwards; False once that is hopeless."""
        last = self.body.region
        picture = without(frame.picture, back_to_front, self.body)
        after_gap = bool(abs(frame.time - self.time) >= MAX_TRACKING_STEP)
        body = None if after_gap else look(picture, last)
        lost = body is None or body.presence < _PRESENT
        leapt = body is not None and moved(last, body.region) > LEAP
        # Once someone has left the picture, the model is apt to find them in the floor or a chair.
        leaving = not in_picture(np.array(last[:2]), (picture.shape[1], picture.shape[0]))
        if leaving and (lost or leapt):
            return False
        self.unconfirmed += 1
        sure = body is not None and body.presence > SURE and not leapt
        if not sure and (regained := _regain(picture, last, self._guesses(after_gap, lost))):
            body, self.unconfirmed = regained, 0
        elif sure and body and self.unconfirmed % _CONFIRM_EVERY == 0 and confirmed(picture, body):
            self.unconfirmed = 0
        if body and body.presence < SURE:
            body = _doubted(body, last)
        if body and (leaving or not sure) and len(back_to_front) == 1:
            body = body if self.unlike(frame.picture, body) < _OTHER_CLOTHES else None

        if body is None or self.unconfirmed > _LONGEST_UNCONFIRMED:
            self.misses += 1
            return self.misses < _PATIENCE
        self.body, self.time, self.misses = body, frame.time, 0
        self.colours = self.colours + 0.03 * (clothes(frame.picture, body) - self.colours)
        return frame.add(body)  # unless they have merged with someone else

    def _guesses(self, after_gap: bool, lost: bool) -> list[tuple[float, float]]:
        """How their region may have grown and turned."""
        turns = _TURNS[self.unconfirmed % len(_TURNS)] if lost else ()
        # After a gap their old place has not been tried yet, and is the likeliest.
        unchanged = [(1.0, 0.0)] * (after_gap and not self.misses)
        return list(dict.fromkeys([*unchanged, (1.3, 0.0), *((1.0, turn) for turn in turns)]))


def _doubted(body: Body, last: Region) -> Body | None:
    """A doubtful pose is worth keeping, but not worth steering by."""
    believable = body.presence > _FAINT and moved(last, body.region) < 2 * LEAP
    return replace(body, region=last._replace(x=body.region.x, y=body.region.y)) if believable else None


def find_people(
    pictures: Iterable[tuple[float, Picture]], count: int, people: int
) -> Iterator[tuple[float, Picture, list[Body]]]:
    """Each of `count` timed `pictures`, with the bodies in it. At least `people` are followed if present."""
    recent: deque[_Frame] = deque()
    leads: list[_Lead] = []
    swept, in_vain = -_SWEEP_EVERY, 0
    for number, (time, picture) in enumerate(pictures):
        frame = _Frame(time, picture)
        back_to_front = [
            lead.body for lead in sorted(leads, key=lambda lead: -lead.unlike(picture, lead.body))
        ]
        leads = [lead for lead in leads if lead.follow(frame, back_to_front)]
        wanting = len(frame.bodies) < people
        # In a short clip every frame counts, and sweeps cost little in all. An empty room gets ever fewer.
        wait = min(_SWEEP_WHEN_WANTING, count // 6) if wanting else _SWEEP_EVERY
        in_vain *= wanting
        if number - swept >= min(wait * max(in_vain - 5, 1), _LOOK_BACK) / (1 + (number == count - 1)):
            swept, in_vain = number, in_vain + 1
        if swept == number or wanting:
            earlier = recent[max(-len(recent), -_SWEEP_WHEN_WANTING)] if recent else frame
            for body in _newcomers(frame, earlier.picture, swept == number, wanting):
                leads.append(_Lead(body, time, clothes(frame.picture, body)))
                _look_back(replace(leads[-1]), recent)
            leads.sort(key=lambda lead: (lead.misses, -lead.body.region.side))
            del leads[people + _SPARE_PEOPLE :]
        recent.append(frame)
        if len(recent) > _LOOK_BACK:
            done = recent.popleft()
            yield done.time, done.picture, done.bodies
    yield from ((frame.time, frame.picture, frame.bodies) for frame in recent)


def _look_back(lead: _Lead, recent: deque[_Frame]) -> None:
    for frame in reversed(recent):
        known = any(alike(lead.body.region, body.region) for body in frame.bodies)
        if known or not lead.follow(frame, [*frame.bodies, lead.body]):
            return


def _regain(picture: Picture, region: Region, guesses: Iterable[tuple[float, float]]) -> Body | None:
    """Someone near where they last were, by `guesses` of how the region has grown and turned."""
    for side, turn in guesses:
        body = settle(picture, region._replace(side=region.side * side, angle=region.angle + turn))
        if body and 0.55 < body.region.side / region.side < 1.8 and confirmed(picture, body):
            return body
    return None


def _newcomers(frame: _Frame, earlier: Picture, sweep: bool, wanting: bool) -> Iterator[Body]:
    """People who are not yet in `frame`, which they are added to."""
    picture, changed = without(frame.picture, frame.bodies), candidates.changes(frame.picture, earlier)
    tried: list[Region] = []
    for region in candidates.sweep(picture, changed, wanting) if sweep else candidates.glance(picture)[:1]:
        known = [body.region for body in frame.bodies]
        is_distant = any(region.side < _DISTANT * other.side for other in known)
        if len(tried) < _GUESSES and not is_distant and not any(alike(region, r) for r in tried + known):
            tried.append(region)
            body = settle(picture, region)
            if body and candidates.is_person(picture, body, changed) and frame.add(body):
                yield body
                picture = without(picture, [body])
