"""N-way K-shot accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fourA.matching.matcher import Action, class_costs
from fourA.matching.options import Episodes
from skeletal.errors import InputError
from skeletal.seeds import derive_rng


@dataclass(frozen=True)
class Sample:
    """A labelled clip."""

    label: str
    action: Action | None
    """None where it could not be read, or showed nobody."""
    group: str
    """A query is not scored against examples of its own group."""


def episode_accuracy(
    support: Sequence[Sample], query: Sequence[Sample], episodes: Episodes, blend: bool, seed: int = 0
) -> float:
    """The mean accuracy on a class of an episode, with all its queries. A failed query is wrong."""
    examples: dict[str, list[tuple[str, Action]]] = {}
    asked: dict[str, list[Sample]] = {}
    for sample in support:
        if sample.action:
            examples.setdefault(sample.label, []).append((sample.group, sample.action))
    for sample in query:
        asked.setdefault(sample.label, []).append(sample)
    labels = sorted(label for label in asked if len(examples.get(label, ())) >= episodes.shots)
    if len(labels) < episodes.ways:
        raise InputError(
            f"{episodes.ways}-way {episodes.shots}-shot episodes need {episodes.ways} classes with a query"
            f" and {episodes.shots} or more usable examples, but there are {len(labels)}"
        )

    rng, shares = derive_rng(seed, "episodes"), []
    for _ in range(episodes.count):
        ways = [labels[index] for index in rng.choice(len(labels), episodes.ways, replace=False)]
        shots = [
            [examples[way][i] for i in rng.permutation(len(examples[way]))[: episodes.shots]] for way in ways
        ]
        shown = {group for row in shots for group, _ in row}
        fair = [sample for way in ways for sample in asked[way] if sample.group not in shown]
        truth, right = np.array([ways.index(sample.label) for sample in fair]), np.zeros(len(fair), bool)
        if found := [sample.action for sample in fair if sample.action]:
            usable = np.array([sample.action is not None for sample in fair])
            costs = class_costs(found, [[action for _, action in row] for row in shots], blend)
            right[usable] = costs.argmin(axis=1) == truth[usable]
        shares += [right[truth == way].mean() for way in np.unique(truth)]
    if not shares:
        raise InputError("no episode has a query that is not also an example, or in the group of one")
    return float(np.mean(shares))
