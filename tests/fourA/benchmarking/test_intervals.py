from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from fourA.benchmarking.intervals import Bootstrap, estimate
from fourA.benchmarking.splits import Trial
from fourA.clips import Clip


def trials(labels, strata=None, wholes=None):
    places = range(len(labels))
    clips = [
        Clip(Path(str(whole)), str(label)) for whole, label in zip(wholes or places, labels, strict=True)
    ]
    return [Trial(clips[n], clips[n], (strata[n] if strata else 0, "")) for n in places]


def width(draws):
    return estimate(draws).high - estimate(draws).low


def test_the_interval_of_one_seed_is_the_binomial_one():
    draws, _ = Bootstrap(trials([0] * 400), 1).accuracies(np.arange(400)[None] < 240, by_class=False)
    found, exact = estimate(draws), stats.binomtest(240, 400).proportion_ci()
    assert (found.mean, found.low, found.high) == pytest.approx((0.6, exact.low, exact.high), abs=0.006)


def test_classes_and_strata_count_alike_whatever_their_size():
    bootstrap = Bootstrap(trials("aaabab", [0, 0, 0, 0, 1, 1]), 2)
    hits = np.array([[1, 1, 1, 0, 1, 1], [0, 0, 0, 1, 0, 0]], bool)
    assert bootstrap.accuracies(hits, by_class=False)[1] == pytest.approx([(3 / 4 + 1) / 2, 1 / 8])
    draws, seeds = bootstrap.accuracies(hits, by_class=True)
    assert (estimate(draws).mean, *seeds) == pytest.approx((1 / 2, 3 / 4, 1 / 4)) and np.isfinite(draws).all()


def test_a_gain_is_paired_and_seeds_that_disagree_widen_it():
    bootstrap, places = Bootstrap(trials([0] * 100), 3), np.arange(100)
    base, steady, erratic = (
        bootstrap.accuracies(places < np.array(counts)[:, None], by_class=False)[0]
        for counts in ([50] * 3, [56] * 3, [30, 56, 82])
    )
    assert estimate(steady).low < estimate(base).mean and estimate(steady - base).low > 0
    assert estimate(erratic - base).mean == pytest.approx(0.06) and estimate(erratic - base).low < -0.1


def test_units_of_one_video_are_not_taken_for_more_evidence():
    hits = np.arange(50)[None] < 25
    whole, _ = Bootstrap(trials([0] * 50), 1).accuracies(hits, False)
    units, _ = Bootstrap(trials([0] * 500, wholes=np.repeat(range(50), 10).tolist()), 1).accuracies(
        hits.repeat(10, 1), False
    )
    assert width(units) == pytest.approx(width(whole))
