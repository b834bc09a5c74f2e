import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentv_plugins.calibration.kappa import gain_interval, kappa, kappa_interval, labels_to_settle
from support.labelled_runs import draw


def table(tp, fn, fp, tn):
    return {(True, True): tp, (True, False): fn, (False, True): fp, (False, False): tn}


@pytest.mark.parametrize(
    ("counts", "expected"),
    [((20, 5, 10, 15), 0.4), ((9, 0, 0, 1), 1), ((0, 5, 5, 0), -1), ((9, 0, 1, 0), 0)],
)
def test_known_values(counts, expected):
    assert kappa(table(*counts)) == pytest.approx(expected)


@given(st.tuples(*[st.integers(0, 40)] * 4).filter(any))
def test_any_table_has_an_interval_around_its_kappa(counts):
    value, (low, high) = kappa(table(*counts)), kappa_interval(table(*counts), sum(counts))
    assert (value is None) == (sum(counts) in (counts[0], counts[3]))
    assert -1 <= low <= (low if value is None else value) <= high <= 1


@pytest.mark.parametrize("judge", [(0.5, 0.5), (0.88, 0.9), (0.98, 0.97), (0.97, 0.3)])
@pytest.mark.parametrize(("count", "rate"), [(30, 0.5), (30, 0.9), (200, 0.7)])
def test_the_interval_covers_the_true_kappa(count, rate, judge):
    rng, (tpr, tnr) = random.Random(2), judge
    truth = kappa(table(rate * tpr, rate * (1 - tpr), (1 - rate) * (1 - tnr), (1 - rate) * tnr))
    found = [kappa_interval(Counter(draw(rng, count, rate, *judge)), count) for _ in range(600)]
    assert sum(low <= truth <= high for low, high in found) >= 0.93 * 600


def test_two_equally_good_judges_are_seldom_told_apart():
    rng, alarms = random.Random(3), 0
    for _ in range(600):
        labels = [rng.random() < 0.6 for _ in range(60)]
        cells = Counter((y, y == (rng.random() < 0.8), y == (rng.random() < 0.8)) for y in labels)
        low, high = gain_interval(cells, 60)
        alarms += not low <= 0 <= high
    assert alarms <= 0.07 * 600


def test_the_labels_that_it_asks_for_are_just_enough():
    counts = table(18, 2, 3, 17)
    more = labels_to_settle(counts, 40, 0.6)
    assert kappa_interval(counts, 40 + more - 1)[0] < 0.6 <= kappa_interval(counts, 40 + more)[0]
    assert labels_to_settle(counts, 40, 0.2) == 0
    assert labels_to_settle(counts, 40, kappa(counts)) is None
