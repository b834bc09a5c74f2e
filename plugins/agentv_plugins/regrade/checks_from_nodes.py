"""Checks made of stored nodes. Rubrics are asked again; no code in the rows is ever run."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NoReturn

from agentv_core import Context, EvaluationResult, Grader, Scope, SubScore, SuiteError, to_json
from agentv_plugins.toolkit.checks import EmbeddingGrader
from agentv_plugins.toolkit.files.references import SCHEME

_TAG = re.compile(r"\{[{%#]")
_OF_CONVERSATIONS = ("conversation", "turn")


class KeptVerdict(Grader):
    """A verdict that stands, since the output is the same."""

    nodes: list[SubScore]
    """One for each repeat."""

    async def grade(self, ctx: Context) -> SubScore:
        node = self.nodes[ctx.repeat].model_copy(deep=True)
        for part in node.walk():
            part.cached = part.asked_judge or None
        return node


class _AskedAgain(Grader):
    """A check that was built anew, and whose node is still known as the stored one was."""

    check: Grader
    labels: dict[str, Any]

    @property
    def members(self) -> Sequence[Grader]:
        return [self.check]

    async def grade(self, ctx: Context) -> SubScore:
        return (await self.check.grade(ctx)).model_copy(update=self.labels)


class _WithoutCode(Scope):
    def transform(self, source: object) -> NoReturn:
        raise SuiteError("it needs the suite's code or files")


class CheckBuilder:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._scope = _WithoutCode(warn=lambda _: None)
        self._warned: set[str] = set()

    def check(self, nodes: list[SubScore], rows: Sequence[EvaluationResult]) -> Grader:
        """`nodes` are those of one check in the `rows`, which are repeats of one case."""
        node = nodes[0]
        parts = [part for each in nodes for part in each.walk()]
        if any(part.asked_judge or part.skipped for part in parts):
            try:
                _require_evidence(rows)
                labels = node.model_dump(include={"type", "id", "parameters", "templates"})
                check = self._build(nodes, rows)
                return _AskedAgain(
                    check=check, labels=labels, weight=check.weight, required=check.required
                )
            except SuiteError as error:
                if any(part.skipped for part in parts):
                    why = f"it was skipped, and cannot be graded now: {error.message}"
                    lost = {"error": why, "passed": False, "skipped": None}
                    return KeptVerdict(nodes=[each.model_copy(update=lost) for each in nodes])
                if error.message not in self._warned:
                    self._warned.add(error.message)
                    self._warn(f"'{node.name}' keeps its stored verdict: {error.message}")
        return KeptVerdict(nodes=nodes)

    def _build(self, nodes: list[SubScore], rows: Sequence[EvaluationResult]) -> Grader:
        node = nodes[0]
        given, cls = _parameters(node), Scope.grader_class(node.type)
        if cls.runs_code or given.get("transform") or SCHEME in to_json(given):
            raise SuiteError("it needs the suite's code or files")
        if cls.compares:
            raise SuiteError("it needs the suite, to compare a test's outputs")
        if issubclass(cls, EmbeddingGrader):
            raise SuiteError("it needs the suite's embedding model")
        spec = {"type": node.type, "name": node.name, "weight": node.weight, "metric": node.metric}
        spec |= {"negate": bool(node.negated), "required": bool(node.required)}
        if cls.judged:
            return self._judged(node, spec, rows[0])
        if node.type in _OF_CONVERSATIONS:
            return self._of_conversation({**given, **spec}, nodes, rows)
        if not node.aggregation or len({len(each.children or ()) for each in nodes}) > 1:
            raise SuiteError("it cannot be rebuilt from its node")
        members = zip(*(each.children or () for each in nodes), strict=True)
        group = {
            "type": "assert-set",
            "aggregator": node.aggregation,
            "threshold": given.get("threshold") if "min_score" in given else node.threshold,
            "min_score": given.get("min_score"),
            "config": given.get("config"),
            "assert": [self.check(list(same), rows) for same in members],
        }
        return Scope().grader({**spec, **group})

    def _of_conversation(
        self, spec: dict[str, Any], nodes: list[SubScore], rows: Sequence[EvaluationResult]
    ) -> Grader:
        parts = [each.children or [] for each in nodes]
        if len(set(map(len, parts))) > 1 or len({len(row.turns or ()) for row in rows}) > 1:
            raise SuiteError("its repeats ended at different turns")
        members = [list(same) for same in zip(*parts, strict=True)]
        # A turn that was never sent has no checks, and its parent notes it afresh.
        sent = [same for same in members if same[0].type != "turn" or same[0].children]
        checks = [self.check(same, rows) for same in sent]
        return Scope().grader({**spec, "required": False, "assert": checks})

    def _judged(self, node: SubScore, spec: dict[str, Any], row: EvaluationResult) -> Grader:
        given = _parameters(node)
        cls = Scope.grader_class(node.type)
        value = cls.model_fields.get("value")
        needs_rubric = cls.grades_criteria or (value and value.is_required())
        has_rubric = {"value", "criteria", "rubrics", "prompt"} & given.keys()
        if needs_rubric and not has_rubric and node.criteria:
            items = [each.criterion for each in node.criteria]
            given["value"] = items[0] if len(items) == 1 else items
        # Tags in a filled field may be a var's text, so that field is filled afresh.
        written = {
            name: template
            for name, template in (node.templates or {}).items()
            if _TAG.search(to_json(given.get(name)))
        }
        check = replace(self._scope, variables=row.vars).grader({**given, **written, **spec})
        if any(check.parameters.get(name) != given.get(name) for name in check.templates):
            raise SuiteError("the results do not hold all that its template printed")
        if not (check.describe_parts() or row.criteria or row.expected_output is not None):
            raise SuiteError("the results do not hold its rubric")
        return check


def _parameters(node: SubScore) -> dict[str, Any]:
    """A judge that the rows name is never called."""
    return {k: v for k, v in (node.parameters or {}).items() if k not in ("provider", "target")}


def _require_evidence(rows: Sequence[EvaluationResult]) -> None:
    """A judge must be shown all that the first one saw."""
    if any(row.files for row in rows):
        raise SuiteError("the results do not hold the test's attachments")
    if any(row.file_changes for row in rows):
        raise SuiteError("the case's working folder is gone")
    if any(row.masked for row in rows):
        raise SuiteError("a secret in the output was masked")
