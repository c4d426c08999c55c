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
_CELLS_AT_ONCE = 1 << 21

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
    for column, examples in enumerate(classes):
        if examples:
            known = [example.versions for example in examples] + (_blends(examples) if blend else [])
            costs[:, column] = warp_costs(asked, np.concatenate(known)).min(axis=1)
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


def _blends(examples: Sequence[Action]) -> list[Sequences]:
    """The mean of each example and the version of another that is most like it, brought into step."""
    if len(examples) < 2:
        return []
    every = np.concatenate([example.versions for example in examples])
    count = len(examples[0].versions)
    costs, blends = warp_costs(every, every), []
    for number, version in enumerate(every):
        costs[number, np.arange(len(every)) // count == number // count] = np.inf
        partner = every[costs[number].argmin()]
        path, _ = warp_path(_moment_costs(version[None], partner[None])[..., 0, 0])
        blends.append((version + partner[path])[None] / 2)
    return blends
