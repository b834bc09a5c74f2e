"""What one round of a watch changed, case by case."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from agentv_core import EvaluationResult
from agentv_plugins.toolkit.display.wording import case_name, column

Outcomes = dict[tuple[str, str, str, int], tuple[str, str]]
"""The status and the hash of the output of each case."""


@dataclass(frozen=True)
class Change:
    """A case whose status or output is not what it was."""

    suite: str
    case: str
    target: str
    before: str | None
    """Its status. `None` for a new case."""
    after: str | None
    """`None` for a case that is gone."""


def outcomes(rows: Iterable[EvaluationResult]) -> Outcomes:
    """Tests that share an id are told apart by their order in the suite."""
    found: Outcomes = {}
    named = sorted(
        (r.suite, r.test_index or 0, case_name(r), column(r), r.status, r.output_hash or "")
        for r in rows
    )
    met = Counter[tuple[str, str, str]]()
    for suite, _, case, target, status, output in named:
        met[suite, case, target] += 1
        found[suite, case, target, met[suite, case, target]] = status, output
    return found


def changes(before: Outcomes, after: Outcomes) -> list[Change]:
    lacking = (None, None)
    return [
        Change(*key[:3], before.get(key, lacking)[0], after.get(key, lacking)[0])
        for key in after | before
        if before.get(key) != after.get(key)
    ]
