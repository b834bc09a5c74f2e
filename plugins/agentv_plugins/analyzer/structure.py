"""Tests whose checks are missing, repeated, or unable to fail."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from agentv_core import (
    EvaluationResult,
    Finding,
    Grader,
    NoVerdictError,
    Pool,
    Rule,
    SuiteError,
    Test,
    registry,
    to_json,
)
from agentv_plugins.analyzer.checks import (
    COUNTS,
    FORMATS,
    SEARCHES,
    build,
    holds,
    is_inert,
    is_plain,
)
from agentv_plugins.analyzer.trees import Check
from agentv_plugins.toolkit.data.patterns import matches
from agentv_plugins.toolkit.data.values import strict_json

_ADVICE = {
    "no checks": ("unchecked", "Add a check. Until then this test can neither pass nor fail."),
    "criteria": ("ungraded", "`criteria` is context, not a check. Add it to `assert` as well."),
    "repeated": ("duplicate", "Remove the copy. If it should count for more, use `weight`."),
    "cannot fail": ("vacuous", "Tighten it, or remove it: it only raises the score."),
    "empty passes": ("vacuous", "Add a check for something that a real answer must contain."),
}
_IMPACT = {"unchecked": 3, "ungraded": 3, "vacuous": 3, "duplicate": 0.5}
_CONDITION = re.compile(r"[$^]|\\[bB]|\(\?<?[=!]")
_ANYTHING = re.compile(r"(?:\(\?[imsu]+\))?(?:\^?\.\*|\.\*\$|\^?\[\\s\\S\]\*\$?|\^|\$)")

_Fault = tuple[str, str, str, str]
"""A key of `_ADVICE`, the evaluator, the criterion and the evidence."""


@lru_cache(maxsize=4096)
def _grades_empty(spec: str) -> bool | None:
    checks = [strict_json(spec)]
    try:
        return holds(build(checks)[0], "") if is_plain(checks) else None
    except SuiteError:
        return None


@lru_cache(maxsize=4096)
def _matches_empty(pattern: str) -> bool | None:
    with suppress(SuiteError, NoVerdictError):
        return matches(pattern, "") if is_inert(pattern) else None
    return None


def _on_empty(check: Check) -> bool | None:
    """Its verdict on an empty output. `None` if only running something could tell."""
    value, verdict = check.parameters.get("value"), None
    if check.parameters.get("transform"):
        return None
    if check.members:
        verdicts = [_on_empty(member) for member in check.members if member.weight > 0]
        if check.aggregator == "any" and True in verdicts:
            verdict = True
        elif verdicts and None not in verdicts and check.threshold is None:
            verdict = all(verdicts) if check.aggregator != "majority" else None
    elif check.type in SEARCHES or check.type in FORMATS:
        verdict = value == "" and check.type in SEARCHES
    elif check.type == "equals" and value is not None:
        verdict = value == ""
    elif check.type == "regex" and isinstance(value, str):
        verdict = _matches_empty(value)
    elif check.type in COUNTS and value is not None:
        verdict = _grades_empty(to_json({"type": check.type, "value": value}))
    return None if verdict is None else verdict != check.negated


def _never_fails(check: Check) -> str | None:
    value = check.parameters.get("value")
    if check.negated:
        return None
    if check.members and check.threshold == 0 and not any(m.required for m in check.members):
        return "Its threshold is 0, which every score reaches."
    if check.parameters.get("min_score") == 0:
        return "Its `min_score` is 0, which every score reaches."
    if check.type in SEARCHES and value == "":
        return "Every output has the empty text in it."
    if (
        check.type == "regex"
        and isinstance(value, str)
        and (_ANYTHING.fullmatch(value) or (_on_empty(check) and not _CONDITION.search(value)))
    ):
        return "Its pattern needs no character, so it matches every output."
    if check.type in COUNTS and value in ({"min": 0}, {"min": 0, "max": None}):
        return "Every output has at least 0."
    return None


def _share_a_value(checks: Sequence[Check]) -> bool:
    return len({(check.type, str(check.parameters.get("value"))) for check in checks}) < len(checks)


def _repeats(checks: Sequence[Check]) -> Iterator[_Fault]:
    lines: list[tuple[str, str]] = []
    if len({check.type for check in checks}) < len(checks) and _share_a_value(checks):
        # Without its parameters, as in some imported rows, one check cannot be told from another.
        known = [
            c
            for c in checks
            if c.members or c.parameters.keys() - {"negate", "weight"} or c.type in FORMATS
        ]
        seen = Counter(identities := [check.identity() for check in known])
        for check, identity in zip(known, identities, strict=True):
            if (count := seen.pop(identity, 0)) > 1:
                yield "repeated", check.kind, check.label, f"The same check is there {count} times."
    for check in checks:
        if check.judged and isinstance(value := check.parameters.get("value"), list):
            lines += [(check.name, line.strip()) for line in value if isinstance(line, str)]
        elif check.members and check.aggregator != "majority":
            yield from _repeats(check.members)
    for (name, line), count in Counter(lines).items() if lines else ():
        if count > 1:
            yield "repeated", name, line, f"The judge is given this line {count} times."


@lru_cache(maxsize=1024)
def _may_read_criteria(kind: str) -> bool:
    try:
        cls = registry.load("graders", kind)
    except SuiteError:
        return True
    is_class = isinstance(cls, type) and issubclass(cls, Grader)  # a function declares nothing
    return not is_class or bool(cls.judged or cls.runs_code)


def _faults(checks: list[Check], threshold: float | None, criteria: str | None) -> Iterator[_Fault]:
    everything: list[Check] = []
    for check in checks:
        everything += check.walk() if check.members else (check,)
    if criteria and not any(c.judged or _may_read_criteria(c.type) for c in everything):
        unread = "No judge or script of this test reads its `criteria`."
        yield "criteria", "", criteria[:300], unread
    if not checks:
        yield "no checks", "", "", "It has no checks."
        return
    yield from _repeats(checks)
    for check in everything:
        if check.weight and (why := _never_fails(check)):
            yield "cannot fail", check.name, check.label, why
    deciding = [check for check in checks if check.weight]
    if threshold == 0 and not any(check.required for check in checks):
        yield "cannot fail", "", "", "The test's threshold is 0, which every score reaches."
    elif not deciding and threshold is None:
        yield "cannot fail", "", "", "Every check of the test has weight 0, so none decides."
    elif deciding and all(_on_empty(check) and check.weight > 0 for check in deciding):
        names = ", ".join(dict.fromkeys(check.kind for check in deciding))
        if not any(check.type == "equals" and not check.negated for check in deciding):
            yield "empty passes", names, "", "An empty output passes every check of the test."


class Structure(Rule):
    """Faults that show in a test's checks, with no need for results."""

    kinds = tuple(_IMPACT)

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        self._seen: set[int] = set()
        self._tests: dict[_Fault, dict[str, None]] = {}

    def _note(self, test_id: str, faults: Iterator[_Fault]) -> None:
        for fault in faults:
            self._tests.setdefault(fault, {})[test_id] = None

    def see_row(self, row: EvaluationResult) -> None:
        if not row.subscores and row.status != "unchecked":
            return
        if (key := hash((row.test_key, row.test_id))) not in self._seen:
            self._seen.add(key)
            checks = [*map(Check.of_node, row.subscores)]
            self._note(row.test_id, _faults(checks, row.threshold, row.criteria))

    def see_test(self, test_id: str, test: Test) -> None:
        if not test.unsupported:
            checks = [Check.of_grader(check) for check in test.checks]
            self._note(test_id, _faults(checks, test.threshold, test.criteria))

    def findings(self, pools: Sequence[Pool]) -> Iterator[Finding]:
        for (pattern, evaluator, criterion, evidence), tests in self._tests.items():
            kind, advice = _ADVICE[pattern]
            yield Finding(
                kind=kind,
                pattern=pattern,
                test_ids=list(tests),
                evaluator=evaluator,
                criterion=criterion,
                evidence=evidence,
                advice=advice,
                impact=_IMPACT[kind] * len(tests),
            )
