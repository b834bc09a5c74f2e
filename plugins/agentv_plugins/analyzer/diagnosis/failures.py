"""Checks that throw, or that nothing passes."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence, Set
from dataclasses import dataclass, field

from agentv_core import CriterionResult, EvaluationResult, Finding, SubScore, clip
from agentv_plugins.analyzer.diagnosis.marks import (
    MOST_TESTS_NAMED,
    exhibit,
    gist,
    marks,
    remedy,
    title,
)
from agentv_plugins.analyzer.pooling import class_of
from agentv_plugins.toolkit.display.wording import counted

ENOUGH = 3
"""Cases, not counting repeats. Fewer may only be a hard test."""
_MOST_CHECKS = 5000
_THREW = ("Custom function threw error", "Python code execution failed", "Ruby code execution")
"""How Promptfoo's results word a script that threw."""
_NOT_CODE = re.compile(r"Unexpected token '\w{2,}'|Illegal return|IndentationError")
_NOT_JSON = re.compile(r"JSON|(?i:unexpected token)")
FENCED = "The output is in a Markdown fence. Ask for bare JSON, or use `contains-json`."
_DENIAL = re.compile(r"(?i)\b(?:no[nt]?|never)\b|n['’]t\b")
_READ_IT = (
    "Read the case. The target may be at fault every time. If not, then no output can meet the "
    "check, or the prompt never asks for it."
)
_NOT_COMPILED = (
    "The script does not compile. One line is an expression, without `return`; "
    "write statements on several lines, under `value: |`."
)
_MEND_IT = "Mend the check, or the output's format if it is at fault."


@dataclass(slots=True)
class _Tally:
    """One check, or all the checks of a type."""

    runs: int = 0
    passes: int = 0
    throws: int = 0
    failed_cases: int = 0
    """Not counting repeats or throws."""
    is_at_fault: bool = False
    names: tuple[str, str] = ("", "")
    kind: str = ""
    hint: str = ""
    failure: Finding.Exhibit | None = None
    throw: Finding.Exhibit | None = None
    tests: dict[str, None] = field(default_factory=dict)
    columns: set[Hashable] = field(default_factory=set)
    """Where it failed."""


def _hint(node: SubScore, output: str) -> str:
    """What a near miss shows."""
    value, text = (node.parameters or {}).get("value"), output.strip()
    if node.negated:
        return ""
    complaint = node.error or node.reason or ""
    if text.startswith("```") and (node.type == "is-json" or _NOT_JSON.search(complaint)):
        return FENCED
    if (node.parameters or {}).get("transform"):  # the check saw another text
        return "Mend the check's `transform`, or the output's format." if node.error else ""
    if "[object Object]" in (node.reason or ""):
        return "The script parses an output that is an object already. Use `output` as it is."
    if node.type not in ("equals", "contains", "starts-with") or not isinstance(value, str):
        return ""
    if "{{" in value or "${" in value:
        return "Its value holds a template that was never filled in."
    if node.type == "equals" and value.strip() == text:
        return "Only the white space around the output differs. Trim it before the check."
    is_there = re.search(rf"(?i)(?<!\w){re.escape(value)}(?!\w)", text)
    if is_there and not _DENIAL.search(text[: is_there.start()][-40:]):
        if value not in text:
            return "The text is there in another letter case. Use `icontains`."
        return "The text is there, with more around it. Use `contains`, or ask for it alone."
    return ""


def _has_partial_credit(node: SubScore) -> bool:
    """Inspect has no pass mark, so a score such as an F1 of 0.9 is no sign of a fault."""
    return node.value > 0 and node.type.startswith("inspect:")


def _thrown(node: SubScore) -> str | None:
    if node.error or not node.reason:
        return node.error
    threw = class_of(node.type).runs_code if node.raised else node.reason.startswith(_THREW)
    return node.reason if threw else None


class Failures:
    def __init__(self) -> None:
        self._checks: dict[Hashable, _Tally] = {}
        self._kinds: defaultdict[tuple[str, bool], _Tally] = defaultdict(_Tally)
        self._rows = 0

    def see(self, row: EvaluationResult, column: Hashable) -> None:
        self._rows += 1
        checks, kinds = self._checks, self._kinds
        for key, node, line in marks(row.subscores):
            if (tally := checks.get(key)) is None and len(checks) < _MOST_CHECKS:
                tally = checks[key] = _Tally()
            fields = node.__dict__  # a model's attributes are slow to read
            kind = kinds[fields["type"], not fields["negated"]]
            kind.runs += 1
            if (line or node).satisfied or _has_partial_credit(node):
                kind.passes += 1
                if tally:
                    tally.runs += 1
                    tally.passes += 1
            elif tally:
                tally.runs += 1
                tally.columns.add(column)
                self._note(tally, row, node, line)

    @staticmethod
    def _note(
        tally: _Tally, row: EvaluationResult, node: SubScore, line: CriterionResult | None
    ) -> None:
        if not tally.kind:
            tally.kind = f"not-{node.type}" if node.negated else node.type
            evaluator, criterion = title(node, line)
            tally.names = evaluator, criterion[:2000]
            tally.hint = _hint(node, row.output)
        if thrown := _thrown(node):
            tally.throws += 1
            if tally.throw is None:
                tally.throw = exhibit(row, thrown.strip().partition("\nStack Trace")[0])
                is_not_code = _NOT_CODE.search(thrown)
                tally.is_at_fault = bool(node.error or is_not_code)
                tally.hint = _NOT_COMPILED if is_not_code else tally.hint
        elif tally.passes:
            return
        else:
            tally.failed_cases += not row.repeat
            if tally.failure is None:
                tally.failure = exhibit(row, (line.reason if line else node.reason) or "")
        if len(tally.tests) < MOST_TESTS_NAMED // 10:
            tally.tests[row.test_id] = None

    def excuse(self, columns: Set[Hashable]) -> None:
        """Forget the failures that only follow from a fault of these columns."""
        self._checks = {
            key: tally
            for key, tally in self._checks.items()
            if tally.is_at_fault or not tally.columns <= columns
        }

    def _of_kind(self, kind: str) -> _Tally:
        return self._kinds[kind.removeprefix("not-"), not kind.startswith("not-")]

    def throwing(self) -> Iterator[Finding]:
        """One finding for each message, however many checks end in it."""
        groups: defaultdict[str, list[_Tally]] = defaultdict(list)
        for tally in self._checks.values():
            if tally.throw and 2 * tally.throws > tally.runs:
                groups[gist(tally.throw.note)].append(tally)
        for group in groups.values():
            first, throws = group[0], sum(tally.throws for tally in group)
            is_most = 2 * throws > self._of_kind(first.kind).runs and (throws > 1 or self._rows < 2)
            is_often = max(tally.throws for tally in group) >= ENOUGH
            if first.throw and (is_most or is_often or (first.is_at_fault and throws > 1)):
                runs = sum(tally.runs for tally in group)
                who = "It" if len(group) == 1 else f"{len(group):,} checks"
                evidence = f"{who} threw or erred {throws:,} times in {runs:,}: {first.throw.note}"
                is_judged = class_of(first.kind.removeprefix("not-")).judged
                advice = (is_judged and remedy(first.throw.note, "judge")) or first.hint or _MEND_IT
                case = first.throw.model_copy(update={"note": ""})
                yield _finding("throws", group, evidence, advice, case)

    def never_passed(self) -> Iterator[Finding]:
        """Checks share a finding if they miss in the same way, or if none of their type passes."""
        groups: defaultdict[Hashable, list[_Tally]] = defaultdict(list)
        for key, tally in self._checks.items():
            if tally.failure and not tally.passes and 2 * tally.throws <= tally.runs:
                is_general = not self._of_kind(tally.kind).passes
                groups[(tally.kind, tally.hint) if is_general else key].append(tally)
        for group in groups.values():
            if sum(tally.failed_cases for tally in group) >= ENOUGH:
                yield _unmet("never passes", group)

    def commonest(self) -> Iterator[Finding]:
        """For a run in which nothing passed: the type of check that failed most.

        A few hard tests, each of which meets most of its own checks, are no sign of a fault.
        """
        groups: defaultdict[str, list[_Tally]] = defaultdict(list)
        for tally in self._checks.values():
            if not tally.passes and tally.kind:
                groups[tally.kind].append(tally)
        if groups:
            worst = max(groups.values(), key=lambda group: sum(tally.runs for tally in group))
            finding, kind = _unmet("nothing passes", worst), self._of_kind(worst[0].kind)
            is_scattered = all(len(tally.tests) == 1 and not tally.hint for tally in worst)
            if is_scattered and len(finding.test_ids) <= ENOUGH and 2 * kind.passes > kind.runs:
                return
            finding.evidence = f"No case of the run passed. {finding.evidence}"
            yield finding


def _unmet(pattern: str, group: Sequence[_Tally]) -> Finding:
    first, runs = group[0], sum(tally.runs for tally in group)
    evidence = f"No target ever passed it, in {counted(runs, 'output')}."
    if len(group) > 1:
        evidence = f"It and {len(group) - 1:,} more `{first.kind}` failed all {runs:,} times."
    return _finding(pattern, group, evidence, first.hint or _READ_IT, first.failure or first.throw)


def _finding(
    pattern: str, group: Sequence[_Tally], evidence: str, advice: str, case: Finding.Exhibit | None
) -> Finding:
    return Finding(
        kind="broken",
        pattern=pattern,
        test_ids=list({test: None for tally in group for test in tally.tests}),
        evaluator=group[0].names[0],
        criterion=group[0].names[1],
        evidence=clip(evidence, 500),
        advice=advice,
        cases=[case] if case else [],
        impact=sum(tally.runs - tally.passes for tally in group),
    )
