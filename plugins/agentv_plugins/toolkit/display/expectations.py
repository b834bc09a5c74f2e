"""A row's tree of verdicts as a flat list."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from agentv_core import EvaluationResult, SubScore
from agentv_plugins.toolkit.display.shortfalls import shortfalls
from agentv_plugins.toolkit.display.wording import negation

Expectation = tuple[str, bool, str]
"""What should hold, whether it did, and the evidence."""


def expectations(row: EvaluationResult) -> list[Expectation]:
    """Each check or criterion of a graded row, as skill-creator lists them."""
    found = list(_of_nodes(row.subscores))
    if row.status == "fail" and all(passed for _, passed, _ in found):
        found.append(("The test passes as a whole", False, "; ".join(shortfalls(row))))
    return found


def _of_nodes(nodes: Sequence[SubScore]) -> Iterator[Expectation]:
    for node in nodes:
        if not node.weight or node.skipped:
            continue
        whole = node.negated or node.weight < 0 or node.aggregation in ("any", "majority")
        parts = [] if whole else _parts(node)
        # Parts stand in for a check only if they tell the same story as its verdict.
        if parts and all(passed for _, passed, _ in parts) == node.passed:
            yield from parts
        else:
            unmet = "; ".join(f"not met: {text}" for text, passed, _ in parts if not passed)
            evidence = node.reason or unmet or f"score {node.value:g}"
            yield _wanted(_sentence(node), node.weight), node.satisfied, evidence


def _parts(node: SubScore) -> list[Expectation]:
    criteria = [
        (_wanted(line.criterion or node.name, line.weight), line.satisfied, line.reason)
        for line in node.criteria or ()
        if line.weight
    ]
    return criteria or list(_of_nodes(node.children or ()))


def _wanted(text: str, weight: float) -> str:
    return negation(text) if weight < 0 else text


def _sentence(node: SubScore) -> str:
    if node.description:
        return node.description
    members = "; ".join(_sentence(child) for child in node.children or ())
    value = members or (node.parameters or {}).get("value")
    kind = f"not-{node.type}" if node.negated else node.type
    return f"{kind}: {value}" if value else node.name


def timing(tokens: int | None, duration_ms: float | None) -> dict[str, float]:
    """Tokens and time under skill-creator's names. What is not known is left out."""
    found: dict[str, float] = {} if tokens is None else {"total_tokens": tokens}
    if duration_ms is not None:
        found["duration_ms"] = round(duration_ms, 3)
        found["total_duration_seconds"] = round(duration_ms / 1000, 6)
    return found
