import random
from collections import Counter
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, binomtest, hypergeom

from agentv_core.storage.stats import pass_all, pass_at, pass_rate_interval
from agentv_plugins.compare.estimates import Sample


@given(st.integers(0, 200), st.integers(1, 200))
def test_without_repeats_the_interval_is_the_exact_one(passes, failures):
    expected = binomtest(passes, passes + failures).proportion_ci(method="exact")
    assert pass_rate_interval({(1, 1): passes, (0, 1): failures}) == pytest.approx(
        expected, abs=1e-8
    )


def test_repeats_that_always_agree_add_no_certainty():
    assert pass_rate_interval({(10, 10): 15, (0, 10): 5}) == pytest.approx(
        pass_rate_interval({(1, 1): 15, (0, 1): 5})
    )


@given(
    st.integers(1, 20).flatmap(
        lambda n: st.tuples(st.just(n), st.integers(0, n), st.integers(1, n))
    )
)
def test_pass_at_k_and_pass_all_k_are_hypergeometric(drawn):
    repeats, passes, k = drawn
    draws = hypergeom(repeats, passes, k)
    assert pass_at(k, {(passes, repeats): 3}) == pytest.approx(draws.sf(0))
    assert pass_all(k, {(passes, repeats): 3}) == pytest.approx(draws.pmf(k))


def test_a_million_tests():
    expected = binomtest(999_990, 10**6).proportion_ci()
    assert pass_rate_interval({(1, 1): 999_990, (0, 1): 10}) == pytest.approx(expected)


def test_repeats_that_disagree_narrow_the_interval():
    low, high = pass_rate_interval({(4, 10): 20, (5, 10): 20, (6, 10): 20})
    assert high - low < 0.08


@pytest.mark.parametrize("tests", [5, 20, 50, 500])
@pytest.mark.parametrize("broken", [0.002, 0.02, 0.05, 0.3])
def test_coverage_when_some_tests_always_fail(tests, broken):
    covered = 0
    for count in range(tests + 1):
        if (chance := binom.pmf(count, tests, broken)) > 1e-5:
            low, high = pass_rate_interval({(0, 5): count, (5, 5): tests - count})
            covered += chance * (low <= 1 - broken <= high)
    assert covered >= 0.95


@pytest.mark.parametrize(
    ("tests", "repeats"), [(5, [5]), (20, [20]), (50, [5]), (30, [1, 1, 2, 20])]
)
@pytest.mark.parametrize(
    "kinds", [{0: 0.05, 0.97: 0.95}, {0: 0.1, 0.6: 0.2, 1: 0.7}, {0.02: 0.9, 1: 0.1}, {0.5: 1}]
)
def test_coverage_when_tests_are_flaky(tests, repeats, kinds):
    rng, covered = random.Random(7), 0
    interval = cache(lambda seen: pass_rate_interval(dict(seen)))
    for _ in range(250):
        rates = rng.choices(list(kinds), list(kinds.values()), k=tests)
        clusters = Counter(
            (sum(rng.random() < rate for _ in range(size)), size)
            for rate, size in zip(rates, rng.choices(repeats, k=tests), strict=True)
        )
        low, high = interval(frozenset(clusters.items()))
        covered += low <= sum(rate * share for rate, share in kinds.items()) <= high
    assert covered / 250 >= 0.94


@pytest.mark.parametrize("tests", [5, 30, 200])
@pytest.mark.parametrize(("worse", "better"), [(0.02, 0.02), (0.1, 0), (0.3, 0.1), (0.9, 0)])
def test_the_paired_interval_covers_the_true_difference(tests, worse, better):
    rng, covered = random.Random(7), 0

    @cache
    def interval(changes):
        sample = Sample(least=-1)
        for change in changes:
            sample.add(change)
        return sample.interval

    for _ in range(400):
        changes = rng.choices([-1, 1, 0], [worse, better, 1 - worse - better], k=tests)
        low, high = interval(tuple(sorted(changes)))
        covered += low <= better - worse <= high
    assert covered / 400 >= 0.94
