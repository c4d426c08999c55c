"""Accuracies with bootstrap intervals, over test clips and seeds at once."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import sparse

from fourA.benchmarking.splits import Trial
from skeletal.seeds import derive_rng

DRAWS, LEVEL = 2000, 0.95


@dataclass(frozen=True)
class Estimate:
    """A fraction, and the interval that holds it 19 times in 20."""

    mean: float
    low: float
    high: float


def estimate(draws: Float[np.ndarray, " draws"]) -> Estimate:
    """From what `Bootstrap.accuracies` gave, or the difference of two such."""
    low, high = np.quantile(draws[1:], [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return Estimate(float(draws[0]), float(low), float(high))


class Bootstrap:
    """One set of resamples for all the rows of a test, so that their differences are paired.

    The first is the test as it is. A clip that several splits test on, or that has units, is drawn whole.
    """

    def __init__(self, trials: Sequence[Trial], seeds: int) -> None:
        self._wholes = _numbered([trial.whole for trial in trials])
        self._bins = _numbered([(trial.stratum, trial.clip.label) for trial in trials])
        self._strata = np.zeros(self._bins.max() + 1, int)
        self._strata[self._bins] = _numbered([trial.stratum for trial in trials])
        self._clips = _resamples(self._wholes.max() + 1, "clips")
        self._seeds = _resamples(seeds, "seeds") / seeds
        self._totals = self._counts(np.ones(len(trials), bool))

    def accuracies(
        self, hits: Bool[np.ndarray, "seeds trials"], by_class: bool
    ) -> tuple[Float[np.ndarray, " draws"], list[float]]:
        """In each resample, and for each seed on the test as it is."""
        each = np.stack([self._accuracy(self._counts(own), by_class) for own in hits], axis=1)
        return (each * self._seeds).sum(axis=1), each[0].tolist()

    def _counts(self, hits: Bool[np.ndarray, " trials"]) -> Float[np.ndarray, "draws bins"]:
        return (self._clips @ sparse.csr_array((hits.astype(np.float32), (self._wholes, self._bins)))).astype(
            float
        )

    def _accuracy(
        self, right: Float[np.ndarray, "draws bins"], by_class: bool
    ) -> Float[np.ndarray, " draws"]:
        totals, members = self._totals, np.eye(self._strata.max() + 1)[self._strata]
        if by_class:
            right, totals = right / np.maximum(totals, 1), totals > 0
        right, totals = right @ members, totals @ members
        return (right / np.maximum(totals, 1)).sum(axis=1) / (totals > 0).sum(axis=1)


def _numbered(values: Sequence[Hashable]) -> Int[np.ndarray, " values"]:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values])


def _resamples(count: int, purpose: str) -> Float[np.ndarray, "draws count"]:
    rng, counts = derive_rng(0, "bootstrap", purpose), np.ones((DRAWS + 1, count), np.float32)
    for row in counts[1:]:
        row[:] = np.bincount(rng.integers(count, size=count), minlength=count)
    return counts
