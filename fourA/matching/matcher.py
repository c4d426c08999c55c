"""The cost of each class for each query: dynamic time warping against the examples and their variants."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Self

import numpy as np
from jaxtyping import Float

from dsi.blending import warp_path
from fourA.matching.bodies import Body
from fourA.matching.features import SAMPLES, describe
from fourA.matching.options import MatchOptions

MAX_PEOPLE = 2
_DETOUR_COST = 0.05
_CELLS_AT_ONCE = 1 << 19

Sequences = Float[np.ndarray, "clips samples features"]


@dataclass(frozen=True, eq=False)
class Action:
    """One clip, ready to compare."""

    versions: Sequences
    """Itself first, then with its people exchanged, and mirrored."""

    @classmethod
    def of(cls, people: Sequence[Body], places: int, options: MatchOptions) -> Self:
        """With room for `places` people. One who is absent looks like one who is not seen."""
        versions = []
        for side in (people, [body.mirrored() for body in people])[: 1 + options.mirror]:
            each = [describe(body, options.alignment) for body in side]
            each += [np.zeros_like(each[0])] * (places - len(each))
            versions += [np.concatenate(order, axis=1) for order in permutations(each)]
        return cls(np.array(versions))


def class_costs(
    queries: Sequence[Action], classes: Sequence[Sequence[Action]], blend: bool
) -> Float[np.ndarray, "queries classes"]:
    """The cost of the nearest version of any example of each class; infinite for a class with none."""
    asked = np.array([query.versions[0] for query in queries])
    costs = np.full((len(queries), len(classes)), np.inf)
    shown = [column for column, examples in enumerate(classes) if examples]
    known = [np.concatenate([example.versions for example in classes[column]]) for column in shown]
    if blend:
        known = [_with_blends(every, len(queries[0].versions)) for every in known]
    starts = np.cumsum([0, *map(len, known[:-1])])
    costs[:, shown] = np.minimum.reduceat(warp_costs(asked, np.concatenate(known)), starts, axis=1)
    return costs


def warp_costs(ours: Sequences, theirs: Sequences) -> Float[np.ndarray, "ours theirs"]:
    """The mean cost of a moment on `warp_path`'s kind of path, each way round, for all pairs at once."""
    rows, at_once = [], max(1, _CELLS_AT_ONCE // (len(theirs) * SAMPLES**2))
    for start in range(0, len(ours), at_once):
        cells = _moment_costs(ours[start : start + at_once], theirs)
        rows.append((_cheapest(cells) + _cheapest(cells.swapaxes(0, 1))) / (2 * SAMPLES))
    return np.concatenate(rows)


def _moment_costs(ours: Sequences, theirs: Sequences) -> Float[np.ndarray, "samples samples ours theirs"]:
    """Distance relative to how unusual both are, or else the blandest example would be nearest to all."""
    a, b = ours.swapaxes(0, 1)[:, None], theirs.transpose(1, 2, 0)[None]
    sizes_a, sizes_b = np.square(a).sum(axis=3, keepdims=True), np.square(b).sum(axis=2, keepdims=True)
    apart = np.maximum(sizes_a + sizes_b - 2 * (a @ b), 0)
    return np.sqrt(apart / (np.sqrt(sizes_a + 1) * np.sqrt(sizes_b + 1)))


def _cheapest(cells: Float[np.ndarray, "samples samples ours theirs"]) -> Float[np.ndarray, "ours theirs"]:
    total = cells[0]
    for row in cells[1:]:
        best = total + _DETOUR_COST
        best[2:] = np.minimum(best[2:], best[:-2])
        best[1:] = np.minimum(best[1:], total[:-1])
        total = best + row
    return total.min(axis=0)


def _with_blends(every: Sequences, versions: int) -> Sequences:
    """`every` version of a class's examples, then the mean of each and the most alike of another example."""
    if len(every) == versions:
        return every
    example = np.arange(len(every)) // versions
    partners = every[np.where(example[:, None] == example, np.inf, warp_costs(every, every)).argmin(axis=1)]
    in_step = [
        partner[warp_path(_moment_costs(own[None], partner[None])[..., 0, 0])[0]]
        for own, partner in zip(every, partners, strict=True)
    ]
    return np.concatenate([every, (every + in_step) / 2])
