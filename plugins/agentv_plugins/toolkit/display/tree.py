"""A case's whole grading tree as text."""

from __future__ import annotations

from collections.abc import Iterator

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


def branches(whole: Whole, *, decided: bool = True, width: int = _WIDTH) -> Iterator[str]:
    """A line for each check and criterion, indented by depth. Those that decided say so.

    `width` limits each description and reason.
    """
    parts: list[Part] = (
        [*(whole.criteria or ()), *(whole.children or ())]
        if isinstance(whole, SubScore)
        else [*whole.subscores]
    )
    blamed = {id(part) for part in deciders(whole)} if decided else set()
    if len(parts) > 1 and whole.error is None and not needs_all(whole) and (text := rule(whole)):
        yield f"rule: {text}"
    for part in parts:
        is_blamed = id(part) in blamed
        if isinstance(part, CriterionResult):
            yield _criterion(part, width) + _DECIDED * is_blamed
        else:
            yield _check(part, width) + _DECIDED * (is_blamed and not deciders(part))
            yield from (f"  {line}" for line in branches(part, decided=is_blamed, width=width))


def _check(node: SubScore, width: int) -> str:
    if node.error is not None:
        said = "" if node.children else _said(width, node.error)
        return f"ERROR {node.name}{_notes(node, node.aggregation)}{said and ': '}{said}"
    if node.skipped:
        said = _said(width, node.description)
        return f"skipped {node.name}{_notes(node, node.aggregation)}{said and ': '}{said}"
    mark = None if node.threshold is None else f"{mark_name(node)} {node.threshold:g}"
    notes = _notes(node, number(node.value), node.aggregation, mark)
    said = "" if node.criteria else _said(width, node.description, node.reason)
    return f"{_verdict(node)} {node.name}{notes}{said and ': '}{said}"


def _criterion(line: CriterionResult, width: int) -> str:
    score = None if line.score is None else number(line.score)
    mark = None if line.min_score is None else f"min_score {line.min_score:g}"
    return (
        f"{_verdict(line)} {_said(width, line.criterion, line.reason)}{_notes(line, score, mark)}"
    )


def _verdict(part: Part) -> str:
    return "pass " if part.satisfied else "FAIL "


def _said(width: int, *texts: str | None) -> str:
    return " — ".join(clip(text, width) for text in texts if text)


def _notes(part: Part, *figures: str | None) -> str:
    weight = None if part.weight == 1 else f"weight {part.weight:g}"
    notes = ", ".join(filter(None, (*figures, weight, "required" * bool(part.required))))
    return notes and f" ({notes})"
