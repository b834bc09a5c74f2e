"""Tells a real drop in a test's passes from the luck of its repeats.

If nothing changed, a test's passes are dealt at random among the repeats of both runs. The earlier
run's share is then hypergeometric, which is what Fisher's exact test rests on.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from itertools import accumulate
from math import comb, erfc, sqrt
from typing import NamedTuple

LEVEL = 0.025
"""How often each of the two tests may report a drop where there is none."""


class Counts(NamedTuple):
    """The passes and verdicts of one test in two runs."""

    passed_before: int
    before: int
    passed_after: int
    after: int

    def reversed(self) -> Counts:
        """The same with the runs exchanged, which turns a rise into a drop."""
        return Counts(self.passed_after, self.after, self.passed_before, self.before)

    @property
    def fell(self) -> bool:
        return self.passed_after * self.before < self.passed_before * self.after

    @property
    def broke(self) -> bool:
        """It always passed and now always fails, so nothing shows it to be flaky."""
        return self.passed_before == self.before and not self.passed_after

    @property
    def tails(self) -> tuple[float, ...]:
        """For each number, the chance of no more passes than that in the later run."""
        return _tails(self.passed_before + self.passed_after, self.before, self.after)


@lru_cache(maxsize=4096)
def _tails(passes: int, before: int, after: int) -> tuple[float, ...]:
    ways = (comb(after, k) * comb(before, passes - k) for k in range(min(passes, after) + 1))
    total = comb(before + after, passes)
    return tuple(each / total for each in accumulate(ways))


def sharp_drops(tests: Mapping[Counts, int]) -> set[Counts]:
    """Those that fell by more than luck explains among so many. `tests` counts each kind.

    It is Benjamini and Hochberg's procedure with exact chances, so a test that never varies
    makes no other harder to catch.
    """
    p_values = {counts: counts.tails[counts.passed_after] for counts in tests if counts.fell}
    for limit in sorted({p for p in p_values.values() if p <= LEVEL}, reverse=True):
        found = {counts for counts, p in p_values.items() if p <= limit}
        by_luck = sum(
            number * max((p for p in counts.tails if p <= limit), default=0)
            for counts, number in tests.items()
        )
        if by_luck <= LEVEL * sum(tests[counts] for counts in found):
            return found
    return set()


def fell_together(tests: Mapping[Counts, int], level: float) -> bool:
    """Whether they lost more passes in all than luck explains, by Cochran, Mantel and Haenszel."""
    lost = variance = 0.0
    for (passed_before, before, passed_after, after), number in tests.items():
        size = before + after
        rate = (passed_before + passed_after) / size
        lost += number * (after * rate - passed_after)
        variance += number * before * after * rate * (1 - rate) / (size - 1)
    return variance > 0 and erfc((lost - 0.5) / sqrt(2 * variance)) / 2 <= level
