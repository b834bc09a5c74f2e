"""Seeded simulations of how often the statistics mislead."""

from collections import Counter
from random import Random
from statistics import fmean, median

import pytest

from agentv_plugins.compare.estimates import Sample
from agentv_plugins.toolkit.comparing.chance import Counts, real_changes


def passes(rng, tries, chance):
    return sum(rng.random() < chance for _ in range(tries))


def regression_rate(before, after, repeats, draws):
    """How often any test is called a regression, given each test's chance of passing."""
    rng = Random(0)

    def draw():
        tests = Counter(
            Counts(passes(rng, repeats, old), repeats, passes(rng, repeats, now), repeats)
            for old, now in zip(before, after, strict=True)
        )
        return any(counts.fell for _, counts in real_changes({"": tests}) if counts in tests)

    return fmean(draw() for _ in range(draws))


@pytest.mark.parametrize("repeats", [2, 3, 5, 10])
@pytest.mark.parametrize("chances", [[0.7] * 40, [0.5] * 5 + [0.9] * 20 + [1] * 25])
def test_chance_alone_is_seldom_a_regression(chances, repeats):
    assert regression_rate(chances, chances, repeats, 300) <= 0.1


@pytest.mark.parametrize("later", [[0.7] * 40 + [0], [0.5] * 40 + [1]])
def test_one_broken_test_or_a_broad_drop_is_found_among_flaky_tests(later):
    assert regression_rate([0.7] * 40 + [1], later, 5, 100) >= 0.95


def covers(sample, truth):
    low, high = sample.interval
    return low <= truth <= high


@pytest.mark.parametrize(("clusters", "rate"), [(8, 0.5), (30, 0.7), (30, 0.97)])
def test_clustered_intervals_cover_the_rate_where_plain_ones_do_not(clusters, rate):
    rng = Random(0)

    def draw():
        clustered, plain = Sample(), Sample()
        for cluster in range(clusters):
            chance = rng.betavariate(rate, 1 - rate)
            for _ in range(rng.randint(2, 14)):
                clustered.add(passed := rng.random() < chance, cluster=cluster)
                plain.add(passed)
        return covers(clustered, rate), covers(plain, rate)

    clustered, plain = map(fmean, zip(*(draw() for _ in range(250)), strict=True))
    assert clustered >= 0.94 > plain


def changes(rng, clusters, size, noise, broken=0):
    """Each cluster breaks, or else drifts up or down by chance."""
    sample = Sample(least=-1)
    for cluster in range(clusters):
        change = -1 if rng.random() < broken else passes(rng, 1, noise) - passes(rng, 1, noise)
        sample.add(change * size, size, cluster)
    return sample


SUITES = [(12, 1, 0), (100, 1, 0), (100, 1, 0.2), (30, 8, 0), (30, 8, 0.2)]


@pytest.mark.parametrize("suite", SUITES)
def test_the_interval_of_a_difference_covers_zero_when_nothing_changed(suite):
    rng = Random(0)
    assert fmean(covers(changes(rng, *suite), 0) for _ in range(150)) >= 0.94


@pytest.mark.parametrize("suite", SUITES)
def test_the_detectable_difference_is_detected_and_half_of_it_is_not(suite):
    rng = Random(0)
    least = median(changes(rng, *suite).detectable for _ in range(21))

    def power(broken):
        return fmean(changes(rng, *suite, broken).interval[1] < 0 for _ in range(200))

    assert power(least) >= 0.75
    assert power(least / 2) < 0.5
