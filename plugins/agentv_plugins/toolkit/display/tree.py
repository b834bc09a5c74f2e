"""A case's whole grading tree as text."""

from __future__ import annotations

from agentv_core import CriterionResult, EvaluationResult, SubScore, clip
from agentv_plugins.toolkit.display.deciding import (
    Part,
    Whole,
    deciders,
    mark_name,
    needs_all,
    rule,
)
from agentv_plugins.toolkit.display.wording import number, printable

_WIDTH = 300
_DECIDED = "  ← decided"


def tree(result: EvaluationResult) -> str:
    """The verdict, the tree and the start of the output, for a failure message."""
    row = result.without_secrets()[0]
    heading = (
        f"no verdict: {row.error}" if row.error else f"{row.status}, score {number(row.score or 0)}"
    )
    if row.threshold is not None:
        heading += f", threshold {row.threshold:g}"
    output = [f"output: {clip(row.output, 1000)}"] if row.answered else []
    return printable("\n".join([heading, *(f"  {line}" for line in branches(row)), *output]))


def branches(
    whole: Whole, *, decided: bool = True, width: int = _WIDTH, indent: str = ""
) -> list[str]:
    """A line for each check and criterion, indented by depth. Those that decided say so.

    `width` limits each description and reason.
    """
    if isinstance(whole, SubScore):
        criteria, nodes = whole.criteria or [], whole.children or []
    else:
        criteria, nodes = [], whole.subscores
    blamed = set(map(id, deciders(whole))) if decided else ()
    has_rule = len(criteria) + len(nodes) > 1 and whole.error is None and not needs_all(whole)
    lines = [f"{indent}rule: {text}"] if has_rule and (text := rule(whole)) else []
    for line in criteria:
        lines.append(indent + _criterion(line, width) + _DECIDED * (id(line) in blamed))
    for node in nodes:
        is_blamed = id(node) in blamed
        lines.append(indent + _check(node, width) + _DECIDED * (is_blamed and not deciders(node)))
        if node.children or node.criteria:
            lines += branches(node, decided=is_blamed, width=width, indent=f"{indent}  ")
    return lines


def _check(node: SubScore, width: int) -> str:
    if node.error is not None:
        verdict, notes = "ERROR", _notes(node, node.aggregation)
        said = "" if node.children else _said(width, node.error)
    elif node.skipped:
        verdict, notes = "skipped", _notes(node, node.aggregation)
        said = _said(width, node.description)
    else:
        mark = None if node.threshold is None else f"{mark_name(node)} {node.threshold:g}"
        verdict, notes = _verdict(node), _notes(node, number(node.value), node.aggregation, mark)
        said = "" if node.criteria else _said(width, node.description, node.reason)
    return f"{verdict} {node.name}{notes}{said and ': '}{said}"


def _criterion(line: CriterionResult, width: int) -> str:
    score = None if line.score is None else number(line.score)
    mark = None if line.min_score is None else f"min_score {line.min_score:g}"
    return (
        f"{_verdict(line)} {_said(width, line.criterion, line.reason)}{_notes(line, score, mark)}"
    )


def _verdict(part: Part) -> str:
    return "pass " if part.satisfied else "FAIL "


def _said(width: int, text: str | None, why: str | None = None) -> str:
    if text and why:
        return f"{clip(text, width)} — {clip(why, width)}"
    return clip(text or why or "", width)


def _notes(part: Part, *figures: str | None) -> str:
    if part.weight != 1:
        figures += (f"weight {part.weight:g}",)
    if part.required:
        figures += ("required",)
    notes = ", ".join(filter(None, figures))
    return notes and f" ({notes})"
