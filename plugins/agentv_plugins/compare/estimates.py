"""Means with their uncertainty, where the values of one cluster tend to agree."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from math import sqrt

from agentv_core import mean_interval

_FEWEST = 8
"""However few clusters there are, about this many must break for it to show."""
_Z_DETECTION = 1.96 + 0.8416
"""How many standard errors a change must be to show four times out of five."""


class Sample:
    """Values from `least` to 1. Those without a cluster are independent."""

    def __init__(self, least: float = 0) -> None:
        self._least = least
        self._alone: Counter[tuple[float, int]] = Counter()
        self._shared: dict[Hashable, tuple[float, int]] = {}

    def add(self, total: float, size: int = 1, cluster: Hashable = None) -> None:
        """Add `size` values that belong together, and whose sum is `total`."""
        if cluster is None:
            self._alone[total, size] += 1
        else:
            so_far, count = self._shared.get(cluster, (0, 0))
            self._shared[cluster] = so_far + total, count + size

    def _counted(self) -> Iterable[tuple[tuple[float, int], int]]:
        return (self._alone + Counter(self._shared.values())).items()

    @property
    def clusters(self) -> int:
        return self._alone.total() + len(self._shared)

    @property
    def size(self) -> int:
        return sum(size * count for (_, size), count in self._counted())

    @property
    def mean(self) -> float:
        return sum(total * count for (total, _), count in self._counted()) / self.size

    @property
    def standard_error(self) -> float:
        """The cluster-robust one, without a correction for few clusters."""
        mean = self.mean
        squares = sum(
            count * (total - mean * size) ** 2 for (total, size), count in self._counted()
        )
        return sqrt(squares) / self.size

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval for the mean. Unlike the standard error, it allows for few clusters."""
        span = 1 - self._least
        scaled: Counter[tuple[float, int]] = Counter()
        for (total, size), count in self._counted():
            scaled[(total / size - self._least) / span, size] += count
        low, high = mean_interval(scaled)
        return self._least + span * low, self._least + span * high

    @property
    def detectable(self) -> float:
        """For changes: the least share of clusters whose breaking would show, four times in five.

        Such a share d of n clusters adds d(1 - d) / n to the variance of the mean, and `interval`
        sets one made-up cluster against it. So d solves (d - 1/n)² = z² (variance + d(1 - d) / n).
        """
        n = self.size**2 / sum(count * size**2 for (_, size), count in self._counted())
        k, noise = _Z_DETECTION**2 / n, (_Z_DETECTION * self.standard_error) ** 2
        a, b, c = 1 + k, k + 2 / n, 1 / n**2 - noise
        share = (b + sqrt(max(0, b * b - 4 * a * c))) / (2 * a)
        return min(1, max(share, _FEWEST / n))
