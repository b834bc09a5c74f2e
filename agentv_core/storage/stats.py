"""Pass rates with honest uncertainty. A test's repeats are one cluster, not independent trials."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from math import comb, exp, lgamma, log, log1p

_TAIL = 0.025

Clusters = Mapping[tuple[int, int], int]
"""How many tests had each pair of (passes, graded repeats)."""


def pass_rate_interval(clusters: Clusters) -> tuple[float, float] | None:
    """The 95% interval for passes over graded cases."""
    rates = {(passes / size, size): count for (passes, size), count in clusters.items()}
    return mean_interval(rates) if any(rates.values()) else None


def mean_interval(sample: Mapping[tuple[float, int], int]) -> tuple[float, float]:
    """The 95% interval for a mean of values in 0..1, given the count of each (value, weight).

    For values that are all 0 or 1, with one weight, it is Clopper and Pearson's exact interval.
    """
    values = [(value, weight, count) for (value, weight), count in sample.items() if count]
    return _lower_bound(values), 1 - _lower_bound([(1 - v, w, n) for v, w, n in values])


def _lower_bound(values: list[tuple[float, int, int]]) -> float:
    """A quantile of the mean under Dirichlet weights, as a beta with the same two moments.

    One more test, of value 0 and the greatest weight, joins the sample. It stands for a rare kind
    that always fails, of which the spread in a sample that missed them all would show nothing.
    """
    padded = [*values, (0, max(w for _, w, _ in values), 1)]
    total = sum(n * w for _, w, n in padded)
    if not (mean := sum(n * w * v for v, w, n in padded) / total):
        return 0.0
    squares = sum(n * w * w for _, w, n in padded)
    variance = sum(n * (w * (v - mean)) ** 2 for v, w, n in padded) / (total**2 + squares)
    # Unequal weights can imply more spread than independent tests of 0 and 1 would have.
    size = max(mean * (1 - mean) / variance - 1, total**2 / squares)
    return _low_quantile(mean, size)


@lru_cache(maxsize=64)  # a run with one column asks twice for the same
def _low_quantile(mean: float, size: float) -> float:
    low, high = 0.0, mean
    for _ in range(36):
        middle = (low + high) / 2
        is_below = _beta_cdf(middle, mean * size, (1 - mean) * size) < _TAIL
        low, high = (middle, high) if is_below else (low, middle)
    return low


def _beta_cdf(x: float, a: float, b: float) -> float:
    """The regularised incomplete beta function, by its continued fraction."""
    if x > (a + 1) / (a + b + 2):  # the fraction converges quickly only below this
        return 1 - _beta_fraction(1 - x, b, a)
    return _beta_fraction(x, a, b)


def _beta_fraction(x: float, a: float, b: float) -> float:
    # Lentz's method: `upper` and `lower` are the ratios of successive numerators and denominators.
    fraction, upper, lower, step = 1.0, 1.0, 0.0, 0
    while abs(upper * lower - 1) > 1e-11:
        step += 1
        m = step // 2
        top = -(a + m) * (a + b + m) if step % 2 else m * (b - m)
        term = top * x / ((a + step - 1) * (a + step))
        upper, lower = 1 + term / upper, 1 / (1 + term * lower)
        fraction *= upper * lower
    scale = lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x)
    return exp(scale) / (a * fraction)


def pass_at(k: int, clusters: Clusters) -> float | None:
    """The chance that at least one of `k` tries passes, averaged over tests with `k` repeats."""
    all_fail = pass_all(k, {(size - passes, size): n for (passes, size), n in clusters.items()})
    return None if all_fail is None else 1 - all_fail


def pass_all(k: int, clusters: Clusters) -> float | None:
    """The chance that all of `k` tries pass, averaged likewise."""
    enough = {pair: count for pair, count in clusters.items() if pair[1] >= k}
    total = sum(count * comb(passes, k) / comb(size, k) for (passes, size), count in enough.items())
    return total / sum(enough.values()) if enough else None
