"""Runs whose verdicts come from a fault in the setup, and not from the target's quality."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from agentv_core import EvaluationResult, Finding, Pool, Rule, clip
from agentv_plugins.analyzer.diagnosis.answers import Cause, Column
from agentv_plugins.analyzer.diagnosis.failures import FENCED, Failures
from agentv_plugins.toolkit.display.wording import counted, some_of

_MOST_COLUMNS = 200


class Broken(Rule):
    """One finding for each cause, and none for what merely follows from another."""

    kinds = ("broken",)

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        self._columns: dict[tuple[str, str, str], Column] = {}
        self._failures = Failures()
        self._statuses: Counter[str] = Counter()

    def see_row(self, row: EvaluationResult) -> None:
        self._statuses[row.status] += 1
        key = row.suite, row.target, row.prompt_label
        if (column := self._columns.get(key)) is None and len(self._columns) < _MOST_COLUMNS:
            column = self._columns[key] = Column()
        if column is None or column.see(row):
            self._failures.see(row, column)

    def findings(self, pools: Sequence[Pool]) -> list[Finding]:
        causes = {key: column.causes() for key, column in self._columns.items()}
        failures, statuses = self._failures, self._statuses
        failures.excuse({self._columns[key] for key, own in causes.items() if own})
        found = [*self._of_columns(causes), *failures.throwing(), *failures.never_passed()]
        if not (found or statuses["pass"]) and statuses["fail"] + statuses["error"] > 1:
            found += failures.commonest()
        if len(fenced := [finding for finding in found if finding.advice == FENCED]) > 1:
            first, *others = fenced
            first.evidence += f" It is the same for {some_of([each.evaluator for each in others])}."
            first.test_ids = list({test: None for each in fenced for test in each.test_ids})
            found = [finding for finding in found if finding is first or finding.advice != FENCED]
        return found

    def _of_columns(self, causes: Mapping[tuple[str, str, str], list[Cause]]) -> Iterator[Finding]:
        shared: defaultdict[tuple[str, str], dict[tuple[str, str, str], Cause]] = defaultdict(dict)
        for key, own in causes.items():
            for cause in own:
                shared[cause.pattern, cause.detail][key] = cause
        for (pattern, _), columns in shared.items():
            first, *_ = each = list(columns.values())
            count = sum(cause.group.count for cause in each)
            cases = counted(sum(self._columns[key].rows for key in columns), "case")
            names = {
                clip(f"{key[1]} {key[2]}" if len(columns) < len(causes) else key[1], 60): None
                for key in columns
            }
            case = first.group.first
            yield Finding(
                kind="broken",
                pattern=pattern,
                test_ids=list({test: None for cause in each for test in cause.group.tests}),
                evidence=f"On {some_of(list(names))}, {count:,} of {cases} {first.what}",
                advice=first.advice,
                cases=[case] if case.output.strip() else [],
                impact=10 * count,
            )
