"""Tells a real drop in a test's passes from the luck of its repeats.

If nothing changed, a test's passes are dealt at random among the repeats of both runs. The earlier
run's share is then hypergeometric, which is what Fisher's exact test rests on.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import accumulate, product
from math import comb, erfc, sqrt
from typing import NamedTuple

_LEVEL = 0.025
"""How often each of the two tests may report a drop where there is none."""

_LUCKY_BREAKS = 0.1
"""The share of the tests that broke which may be expected to have done so by luck."""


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


Tests = Mapping[Counts, int]
"""How many tests had each of these counts."""


@lru_cache(maxsize=4096)
def _tails(passes: int, before: int, after: int) -> tuple[float, ...]:
    ways = (comb(after, k) * comb(before, passes - k) for k in range(min(passes, after) + 1))
    total = comb(before + after, passes)
    return tuple(each / total for each in accumulate(ways))


def real_changes(columns: Mapping[str, Tests]) -> set[tuple[str, Counts]]:
    """The drops and rises that luck does not explain, each after the label of its column."""
    everything = _pooled(columns)
    extreme = _sure_breaks(everything) | {c.reversed() for c in _sure_breaks(_reversed(everything))}
    rest = {label: _without(tests, extreme) for label, tests in columns.items()}
    rises = _real_drops({label: _reversed(tests) for label, tests in rest.items()})
    return {
        *product(columns, extreme),
        *_real_drops(rest),
        *((label, counts.reversed()) for label, counts in rises),
    }


def _pooled(columns: Mapping[str, Tests]) -> Tests:
    return sum(map(Counter, columns.values()), Counter())


def _reversed(tests: Tests) -> Tests:
    return {counts.reversed(): number for counts, number in tests.items()}


def _without(tests: Tests, some: set[Counts]) -> Tests:
    return {counts: number for counts, number in tests.items() if counts not in some}


def _real_drops(columns: Mapping[str, Tests]) -> Iterator[tuple[str, Counts]]:
    """Those that stand out alone, and all of a column's if the rest of it fell as a whole."""
    sharp = _sharp_drops(_pooled(columns))
    for label, tests in columns.items():
        is_broad = _fell_together(_without(tests, sharp), _LEVEL / len(columns))
        yield from ((label, each) for each in tests if each in sharp or (is_broad and each.fell))


def _sure_breaks(tests: Tests) -> set[Counts]:
    """Those that broke, unless so many others are flaky that luck may well have done it.

    A test with as many passes in all, but mixed between the runs, is one that luck could have
    broken. Their number tells how many it is likely to have broken.
    """
    sure = set()
    for broken in (counts for counts in tests if counts.broke):
        passes, before, _, after = broken
        mixes = (Counts(passes - k, before, k, after) for k in range(1, min(passes, after) + 1))
        mixed = sum(tests.get(each, 0) for each in mixes if not each.reversed().broke)
        ways_to_mix = comb(before + after, before) - 1 - (before == after)
        if mixed <= _LUCKY_BREAKS * tests[broken] * ways_to_mix:
            sure.add(broken)
    return sure


def _sharp_drops(tests: Tests) -> set[Counts]:
    """Those that fell by more than luck explains among so many.

    It is Benjamini and Hochberg's procedure with exact chances, so a test that never varies
    makes no other harder to catch.
    """
    p_values = {counts: counts.tails[counts.passed_after] for counts in tests if counts.fell}
    for limit in sorted({p for p in p_values.values() if p <= _LEVEL}, reverse=True):
        found = {counts for counts, p in p_values.items() if p <= limit}
        by_luck = sum(
            number * max((p for p in counts.tails if p <= limit), default=0)
            for counts, number in tests.items()
        )
        if by_luck <= _LEVEL * sum(tests[counts] for counts in found):
            return found
    return set()


def _fell_together(tests: Tests, level: float) -> bool:
    """Whether they lost more passes in all than luck explains, by Cochran, Mantel and Haenszel."""
    lost = variance = 0.0
    for (passed_before, before, passed_after, after), number in tests.items():
        size = before + after
        rate = (passed_before + passed_after) / size
        lost += number * (after * rate - passed_after)
        variance += number * before * after * rate * (1 - rate) / (size - 1)
    return variance > 0 and erfc((lost - 0.5) / sqrt(2 * variance)) / 2 <= level
