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
    SubScore,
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
from agentv_plugins.analyzer.pooling import is_judged
from agentv_plugins.analyzer.trees import Check, as_node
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


def _value(check: SubScore) -> Any:
    return (check.parameters or {}).get("value")


def _on_empty(check: SubScore) -> bool | None:
    """Its verdict on an empty output. `None` if only running something could tell."""
    kind, given = check.type, check.parameters or {}
    value, verdict = given.get("value"), None
    if given.get("transform"):
        return None
    if members := check.children:
        verdicts = [_on_empty(member) for member in members if member.weight > 0]
        if check.aggregation == "any" and True in verdicts:
            verdict = True
        elif verdicts and None not in verdicts and check.threshold is None:
            verdict = all(verdicts) if check.aggregation != "majority" else None
    elif kind in SEARCHES or kind in FORMATS:
        verdict = value == "" and kind in SEARCHES
    elif kind == "equals" and value is not None:
        verdict = value == ""
    elif kind == "regex" and isinstance(value, str):
        verdict = _matches_empty(value)
    elif kind in COUNTS and value is not None:
        verdict = _grades_empty(to_json({"type": kind, "value": value}))
    return None if verdict is None else verdict != bool(check.negated)


def _never_fails(check: SubScore) -> str | None:
    kind, given = check.type, check.parameters or {}
    value = given.get("value")
    if check.threshold == 0 and check.children and not any(m.required for m in check.children):
        return "Its threshold is 0, which every score reaches."
    if given.get("min_score") == 0:
        return "Its `min_score` is 0, which every score reaches."
    if value == "" and kind in SEARCHES:
        return "Every output has the empty text in it."
    if (
        kind == "regex"
        and isinstance(value, str)
        and (_ANYTHING.fullmatch(value) or (_on_empty(check) and not _CONDITION.search(value)))
    ):
        return "Its pattern needs no character, so it matches every output."
    if kind in COUNTS and value in ({"min": 0}, {"min": 0, "max": None}):
        return "Every output has at least 0."
    return None


def _vacuous(checks: Sequence[SubScore]) -> Iterator[_Fault]:
    for check in checks:
        if check.weight and not check.negated and (why := _never_fails(check)):
            yield "cannot fail", check.name, Check.of_node(check).label, why
        if members := check.children:
            yield from _vacuous(members)


def _share_a_value(checks: Sequence[SubScore]) -> bool:
    return len({(check.type, str(_value(check))) for check in checks}) < len(checks)


def _repeats(checks: Sequence[SubScore]) -> Iterator[_Fault]:
    lines: list[tuple[str, str]] = []
    if len({check.type for check in checks}) < len(checks) and _share_a_value(checks):
        # Without its parameters, as in some imported rows, one check cannot be told from another.
        known = [
            c
            for c in map(Check.of_node, checks)
            if c.members or c.parameters.keys() - {"negate", "weight"} or c.type in FORMATS
        ]
        seen = Counter(identities := [check.identity() for check in known])
        for own, identity in zip(known, identities, strict=True):
            if (count := seen.pop(identity, 0)) > 1:
                yield "repeated", own.kind, own.label, f"The same check is there {count} times."
    for check in checks:
        if isinstance(value := _value(check), list) and is_judged(check):
            lines += [(check.name, line.strip()) for line in value if isinstance(line, str)]
        elif check.children and check.aggregation != "majority":
            yield from _repeats(check.children)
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


def _faults(
    checks: list[SubScore], threshold: float | None, criteria: str | None
) -> Iterator[_Fault]:
    if criteria and not any(
        is_judged(c) or _may_read_criteria(c.type) for top in checks for c in top.walk()
    ):
        unread = "No judge or script of this test reads its `criteria`."
        yield "criteria", "", criteria[:300], unread
    if not checks:
        yield "no checks", "", "", "It has no checks."
        return
    yield from _repeats(checks)
    yield from _vacuous(checks)
    deciding = [check for check in checks if check.weight]
    if threshold == 0 and not any(check.required for check in checks):
        yield "cannot fail", "", "", "The test's threshold is 0, which every score reaches."
    elif not deciding and threshold is None:
        yield "cannot fail", "", "", "Every check of the test has weight 0, so none decides."
    elif deciding and all(_on_empty(check) and check.weight > 0 for check in deciding):
        names = ", ".join(dict.fromkeys(Check.of_node(check).kind for check in deciding))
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
            self._note(row.test_id, _faults(row.subscores, row.threshold, row.criteria))

    def see_test(self, test_id: str, test: Test) -> None:
        if not test.unsupported:
            checks = [as_node(check) for check in test.checks]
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
