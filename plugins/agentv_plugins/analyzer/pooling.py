"""Gathers each judged criterion across the tests and repeats that share it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from sys import getsizeof
from typing import Any

from agentv_core import (
    CriterionResult,
    EvaluationResult,
    Grader,
    Judgement,
    Pool,
    Scope,
    SubScore,
    SuiteError,
    Test,
    clip,
)
from agentv_plugins.analyzer.spending import total

MOST_CRITERIA = 10_000
MOST_VERDICTS = 150_000
KEPT_TEXT = 30_000_000
"""Bytes of outputs and reasons to hold. Past that, each criterion keeps its first few, until as
much again is held."""
ALWAYS_KEPT = 2
_ROLES_KEPT = 8
_ABOUT_THE_REPLY = re.compile(r"(?i)(?:the )?(?:final )?(?:response|reply|answer)\b")
_ABOUT_DEEDS = re.compile(
    r"(?i)\b(?:no|not|never|without|avoids?|most|code|files?|calls?|tools?|commands?|runs?)\b|n['’]t"
)
"""A ban, too, may cover an agent's files and calls, which a plain check cannot see."""


@lru_cache(maxsize=1024)
def class_of(kind: str) -> type[Grader]:
    """The installed grader of this type. For one that is not installed, the base class."""
    try:
        return Scope.grader_class(kind)
    except SuiteError:
        return Grader


def is_judged(node: SubScore) -> bool:
    """Whether this node itself stands for a call to a judge."""
    fields = node.__dict__  # a model's attributes are slow to read
    if fields["judge"] or fields["usage"]:
        return True
    return not fields["children"] and class_of(fields["type"]).judged


def _pairs(rendered: Any, written: Any) -> Iterator[tuple[str, str]]:
    if isinstance(rendered, str) and isinstance(written, str):
        yield rendered.strip(), written.strip()
    elif isinstance(rendered, list) and isinstance(written, list):
        for pair in zip(rendered, written, strict=False):
            yield from _pairs(*pair)
    elif isinstance(rendered, dict) and isinstance(written, dict):
        for key in rendered.keys() & written.keys():
            yield from _pairs(rendered[key], written[key])


def _vars_in(text: str, variables: dict[str, Any]) -> dict[str, Any]:
    if "{{" in text:
        return {name: value for name, value in variables.items() if name in text}
    return {
        name: value
        for name, value in variables.items()
        if isinstance(value, (str, int, float)) and value != "" and str(value) in text
    }


def _short(variables: dict[str, Any]) -> dict[str, Any]:
    return {name: clip(v) if isinstance(v, str) else v for name, v in variables.items()}


def _shares(node: SubScore, among: int) -> list[float | None]:
    """One line's part of the tokens, the cost and the time of a call, or of all those of a vote."""
    wholes: list[float | None]
    if votes := node.children:
        wholes = [
            total([vote.usage.total for vote in votes if vote.usage]),
            total([vote.cost_usd for vote in votes]),
            total([vote.duration_ms for vote in votes]),
        ]
    else:
        wholes = [node.usage.total if node.usage else None, node.cost_usd, node.duration_ms]
    return wholes if among == 1 else [whole and whole / among for whole in wholes]


def lines_of(node: SubScore) -> list[CriterionResult]:
    """The verdict on each line before any negation. Of a vote, that of the majority."""
    votes = (node.children and node.graded_children) or [node]
    if not (first := votes[0].criteria):
        # An imported node may have no words at all, and its name is only a label.
        text = ((node.claim if node.negated else node.description) or "").strip()
        held = node.passed != bool(node.negated)
        return [CriterionResult(criterion=text, passed=held)] if text else []
    if len(votes) == 1:
        return first
    lines = []
    for said in zip(*(vote.criteria or () for vote in votes), strict=False):
        most = 2 * sum(line.passed for line in said) > len(said)
        lines.append(next(line for line in said if line.passed == most))
    return lines


def _items(check: Grader, count: int) -> list[dict[str, Any]]:
    """How each line of a rubric was written, or empty mappings if the check has no such list."""
    for given in check.parameters.values():
        if isinstance(given, list):
            items = [item if isinstance(item, dict) else {} for item in given]
            if len(items := [item for item in items if item.get("weight", 1)]) == count:
                return items
    return [{}] * count


_role = lru_cache(maxsize=1024)(Pool.Role)


class Pools:
    """Every judged criterion of a run or a suite."""

    def __init__(self) -> None:
        self.all: list[Pool] = []
        self._by_key: dict[tuple[str, str, bool, bool], Pool] = {}
        self._criteria: set[str] = set()
        self._room = KEPT_TEXT
        self._verdicts = self._left_out = 0

    @property
    def warnings(self) -> list[str]:
        limit = f"{MOST_VERDICTS:,} verdicts on {MOST_CRITERIA:,} criteria"
        said = f"only the first {limit} are examined; {self._left_out:,} more were left out"
        return [said] if self._left_out else []

    def _knows(self, lines: list[CriterionResult]) -> bool:
        return any(line.criterion.strip() in self._criteria for line in lines)

    def _has_room(self, key: tuple[str, str, bool, bool]) -> bool:
        fits = len(self.all) < MOST_CRITERIA or key in self._by_key
        self._left_out += not fits
        return fits

    def _join(
        self, key: tuple[str, str, bool, bool], name: str, role: Pool.Role, test: str, expected: Any
    ) -> Pool:
        if (pool := self._by_key.get(key)) is None:
            if expected is not None and self._room > -KEPT_TEXT:
                self._room -= len(str(expected))
            else:
                expected = None
            pool = self._by_key[key] = Pool(key[0], name or key[1], *key[1:], expected)
            self.all.append(pool)
            self._criteria.add(key[0])
        if role not in pool.roles and len(pool.roles) < _ROLES_KEPT:
            pool.roles += (role,)
        pool.test_ids[test] = None
        return pool

    def add_test(self, test_id: str, test: Test) -> None:
        for check in test.checks:
            self._add_check(test_id, test, check, transformed=False)

    def _add_check(self, test_id: str, test: Test, check: Grader, *, transformed: bool) -> None:
        transformed = transformed or bool(check.transform)
        for member in check.members:
            self._add_check(test_id, test, member, transformed=transformed)
        if not check.judged:
            return
        written = dict(_pairs(check.parameters, check.templates))
        parts = check.describe_parts() or ([test.criteria.strip()] if test.criteria else [])
        metric, alone = check.templates.get("metric", check.metric), len(parts) == 1
        items = _items(check, len(parts))
        whole = sum(abs(item.get("weight", 1)) for item in items)
        for part, item in zip(parts, items, strict=True):
            share = check.weight * abs(item.get("weight", 1)) / whole
            optional = not alone and item.get("required") is False
            role = _role(share, metric, check.required, alone, optional)
            key = (written.get(part, part), check.kind, not check.negate, transformed)
            if self._has_room(key):
                name = check.name or check.metric or ""
                self._join(key, name, role, test_id, test.expected_output)

    def add_row(self, row: EvaluationResult) -> None:
        verdicts = self._verdicts
        self._add_nodes(row, row.subscores, "weighted", transformed=False)
        if self._verdicts > verdicts and self._room > 0:
            self._room -= getsizeof(row.output)

    def _add_nodes(
        self, row: EvaluationResult, nodes: list[SubScore], how: str | None, *, transformed: bool
    ) -> None:
        """`how` is the aggregation of the set that holds the nodes."""
        for node in nodes:
            fields = node.__dict__
            if (children := fields["children"]) or is_judged(node):
                here = transformed or bool((fields["parameters"] or {}).get("transform"))
                own = fields["aggregation"]
                if children and not (own == "majority" and class_of(node.type).judged):
                    self._add_nodes(row, children, own, transformed=here)
                elif node.has_verdict:
                    self._add_node(row, node, how, transformed=here)

    def _add_node(
        self, row: EvaluationResult, node: SubScore, how: str | None, *, transformed: bool
    ) -> None:
        if self._verdicts >= MOST_VERDICTS:
            self._left_out += len(node.criteria or ()) or 1
            return
        templates, lines = node.templates, lines_of(node)
        written = dict(_pairs(node.parameters, templates)) if templates else {}
        if len(self.all) >= MOST_CRITERIA and not (written or self._knows(lines)):
            self._left_out += len(lines)
            return
        votes, flipped, alone = node.children or [node], bool(node.negated), len(lines) == 1
        calls, cached = len(votes) * alone, bool(votes[0].cached)
        tokens, cost, time = _shares(node, len(lines) or 1)
        metric = templates.get("metric") if templates else None
        metric = metric if isinstance(metric, str) else node.metric
        whole = sum([abs(line.weight) for line in lines]) or 1
        test, output = row.test_id, row.output
        is_replayable = row.answered and not (transformed or row.turns)
        has_deeds = bool(row.tool_calls or row.file_changes)
        for line in lines:
            weight, passed = line.weight, line.passed
            text = written.get(rendered := line.criterion.strip(), rendered)
            key = (text, node.type, flipped == (weight < 0), transformed)
            if not self._has_room(key):
                continue
            self._verdicts += 1
            share = node.weight * abs(weight) / whole
            optional, bound = not (alone or line.required), not (alone or how == "weighted")
            role = _role(share, metric, bool(node.required), alone, optional, bound)
            runs = (pool := self._join(key, node.name, role, test, row.expected_output)).runs
            if has_deeds and not _ABOUT_THE_REPLY.match(text):
                pool.transformed |= not pool.wanted or bool(_ABOUT_DEEDS.search(text))
            reason = line.reason or (node.reason or "" if alone else "")
            variables = _vars_in(text, row.vars)
            if kept := self._room > -KEPT_TEXT * (len(runs) < ALWAYS_KEPT):
                held = (reason, *variables.values(), *[output] * (self._room <= 0))
                self._room -= sum(map(getsizeof, held))
            else:
                reason, variables = "", variables and _short(variables)
            score = (1 - node.value if flipped else node.value) if alone else line.score
            runs.append(
                Judgement(
                    test,
                    row.target,
                    output if kept and is_replayable else None,
                    passed,
                    float(passed) if score is None else score,
                    reason,
                    variables,
                    calls,
                    cached,
                    tokens,
                    cost,
                    time,
                )
            )
