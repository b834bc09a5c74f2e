"""Checks that do not help to choose between the targets or prompts of a run."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from agentv_core import EvaluationResult, Finding, Pool, Rule, clip
from agentv_plugins.analyzer.diagnosis.failures import ENOUGH
from agentv_plugins.analyzer.diagnosis.marks import exhibit, is_blank, marks, title
from agentv_plugins.toolkit.display.wording import column, counted, percent

MOST_TESTS = 2000
_MOST_CELLS = 50_000
_LEAD = 0.1
"""How far ahead on the other checks a target must be, to count as the better one."""
_BASELINE = re.compile(r"\b(?:without|no|old)[ _-]skills?\b", re.IGNORECASE)

_Test = tuple[str, str, str]
_Cells = dict[str, list[float]]
"""By column: the runs, the passes and the sum of the scores of one check in one test."""


@dataclass(slots=True)
class _Check:
    evaluator: str
    criterion: str
    tests: dict[_Test, _Cells] = field(default_factory=dict)
    failures: dict[str, Finding.Exhibit] = field(default_factory=dict)
    """The first in each column."""

    def rates(self) -> Iterator[tuple[str, float]]:
        for cells in self.tests.values():
            for name, (runs, passes, _) in cells.items():
                yield name, passes / runs

    @property
    def tells_apart(self) -> bool:
        return any(
            len({(passes / runs, round(total / runs, 2)) for runs, passes, total in cells.values()})
            > 1
            for cells in self.tests.values()
        )

    @property
    def test_ids(self) -> list[str]:
        return list(dict.fromkeys(test[1] for test in self.tests))


def _by_column(rates: Iterable[tuple[str, float]]) -> dict[str, tuple[float, int]]:
    found: defaultdict[str, list[float]] = defaultdict(list)
    for name, rate in rates:
        found[name].append(rate)
    return {name: (sum(each), len(each)) for name, each in found.items()}


class NoSignal(Rule):
    """It compares columns only on the tests that they share."""

    kinds = ("no-signal",)

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        self._checks: dict[Hashable, _Check] = {}
        self._tests: set[_Test] = set()
        self._cells = 0

    def see_row(self, row: EvaluationResult) -> None:
        test = row.suite, row.test_id, row.test_key
        if self._cells >= _MOST_CELLS or (
            len(self._tests) >= MOST_TESTS and test not in self._tests
        ):
            return
        if row.error or (row.answered and is_blank(row)):
            return
        self._tests.add(test)
        name = column(row)
        for key, node, line in marks(row.subscores):
            if (check := self._checks.get(key)) is None:
                evaluator, criterion = title(node, line)
                check = self._checks[key] = _Check(evaluator, criterion[:1000])
            cell = check.tests.setdefault(test, {}).setdefault(name, [0, 0, 0])
            self._cells += 1
            cell[0] += 1
            cell[1] += (is_met := (line or node).satisfied)
            if not is_met and name not in check.failures:
                check.failures[name] = exhibit(row, (line or node).reason or "")
            cell[2] += line.score or 0 if line else node.value

    def findings(self, pools: Sequence[Pool]) -> Iterator[Finding]:
        for check in self._checks.values():
            check.tests = {test: cells for test, cells in check.tests.items() if len(cells) > 1}
        checks = [check for check in self._checks.values() if check.tests]
        totals = _by_column(rate for check in checks for rate in check.rates())
        is_trial = any(map(_BASELINE.search, totals))
        silent = [check for check in checks if not check.tells_apart]
        if is_trial:
            yield from _by_test(silent)
        elif len(silent) < len(checks):  # targets that are equally good are no fault of a check
            for check in silent:
                # One that nothing passes is `broken`.
                if len(check.tests) >= ENOUGH and any(rate for _, rate in check.rates()):
                    yield _same([check])
        for check in checks:
            if finding := _backwards(check, totals, 1 if is_trial else ENOUGH):
                yield finding


def _by_test(checks: Sequence[_Check]) -> Iterator[Finding]:
    """A skill's evals have many expectations each, so those of a test are reported together."""
    groups: defaultdict[Hashable, list[_Check]] = defaultdict(list)
    for check in checks:
        groups[tuple(check.tests), frozenset(rate for _, rate in check.rates())].append(check)
    return map(_same, groups.values())


def _same(checks: Sequence[_Check]) -> Finding:
    first = checks[0]
    rates = [rate for _, rate in first.rates()]
    names = " and ".join(list(_by_column(first.rates()))[:6])
    verdict = {0.0: "failed", 1.0: "passed"}.get(fmean(rates), "got the same verdicts on")
    who = clip(names, 200) + (" both" if len(_by_column(first.rates())) == 2 else " all")
    what = "it" if len(checks) == 1 else f"these {len(checks):,} checks"
    advice = "Keep it as a guard if you need one, but it cannot show which is better."
    if not any(rates):
        advice = "See whether any output can meet it. Until one does, it lowers every score alike."
    return Finding(
        kind="no-signal",
        pattern="same",
        test_ids=first.test_ids,
        evaluator=first.evaluator if len(checks) == 1 else "",
        criterion="; ".join(check.criterion or check.evaluator for check in checks),
        evidence=f"{who} {verdict} {what}, in {counted(len(first.tests), 'test')}.",
        advice=f"{advice} To tell them apart, ask for what only the better one does.",
        impact=len(checks) * len(first.tests) / 2,
    )


def _backwards(
    check: _Check, totals: Mapping[str, tuple[float, int]], least: int
) -> Finding | None:
    own = _by_column(check.rates())
    others = {
        name: (totals[name][0] - passes) / (totals[name][1] - count)
        for name, (passes, count) in own.items()
        if totals[name][1] > count
    }
    if len(others) < 2:
        return None
    best, worst = max(others, key=others.__getitem__), min(others, key=others.__getitem__)
    gaps = [
        cells[worst][1] / cells[worst][0] - cells[best][1] / cells[best][0]
        for cells in check.tests.values()
        if best in cells and worst in cells
    ]
    lost, won = sum(gap for gap in gaps if gap > 0), -sum(gap for gap in gaps if gap < 0)
    is_chance = lost - won < max(least * 0.66, 1.5 * (lost + won) ** 0.5 * bool(won), len(gaps) / 5)
    if others[best] - others[worst] < _LEAD or is_chance:
        return None
    here = {name: percent(own[name][0] / own[name][1]) for name in (best, worst)}
    return Finding(
        kind="no-signal",
        pattern="backwards",
        test_ids=check.test_ids,
        evaluator=check.evaluator,
        criterion=check.criterion,
        evidence=(
            f"{best} does better than {worst} on the other checks ({percent(others[best])} against "
            f"{percent(others[worst])}), but fails this one more: it passes {here[best]} against "
            f"{here[worst]}, in {counted(len(gaps), 'test')}."
        ),
        advice="Read its failures. Either it punishes better answers, or it found a real weakness.",
        cases=[check.failures[best]],
        impact=3 * lost,
    )
