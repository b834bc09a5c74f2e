"""What the rules read off a row: its separate checks, and the sort of message that it holds."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from functools import cache, lru_cache

from agentv_core import CriterionResult, EvaluationResult, Finding, Grader, Response, SubScore, clip
from agentv_plugins.analyzer.checks import build, holds
from agentv_plugins.analyzer.pooling import is_judged
from agentv_plugins.analyzer.trees import Check, wording

Mark = tuple[Hashable, SubScore, CriterionResult | None]
"""What is the same for a check in every row, its node, and its line if a rubric has several."""

MOST_TESTS_NAMED = 1000
_DETAILS = re.compile(r"\"[^\"]*\"|'[^']*'|\w*\d[\w.-]*")
_REMEDIES = {
    r"\b429\b|rate.?limit|quota": "Make fewer calls at once, or raise your quota.",
    r"\b40[13]\b|api.?key|unauthori[sz]ed|authenticat": "Give the {} a key that is valid.",
    r"\b404\b|not.found|does not exist": "Check the {}'s model name, address or path.",
    r"ECONNREFUSED|connect|fetch failed": "Start the {}'s server, or correct its address.",
    r"timed? ?out": "Find out why the {} is slow, or raise `--timeout`.",
}


def marks(nodes: Sequence[SubScore]) -> list[Mark]:
    """The checks that each have to pass. A choice among checks counts as one."""
    found: list[Mark] = []
    for node in nodes:
        fields = node.__dict__  # a model's attributes are slow to read
        if not fields["weight"] or fields["skipped"]:
            continue
        is_whole, lines = fields["negated"] or fields["weight"] < 0, fields["criteria"]
        if fields["children"] and not is_whole and node.aggregation not in ("any", "majority"):
            found += marks(fields["children"])
        elif lines and len(lines) > 1 and not is_whole:
            found += [(line.criterion, node, line) for line in lines if line.weight]
        else:
            found.append((fields["id"] or _written(node), node, None))
    return found


def _written(node: SubScore) -> int:
    """Stands for the `id` that imported nodes lack."""
    value = (node.templates or node.parameters or {}).get("value") or node.description or node.name
    members = [_written(child) for child in node.children or ()]
    return hash((node.type, node.negated, str(value), *members))


def title(node: SubScore, line: CriterionResult | None) -> tuple[str, str]:
    """The `evaluator` and `criterion` of a finding about this check."""
    if line:
        return node.name, line.criterion.strip()
    if is_judged(node):
        return node.name, wording(node)
    check = Check.of_node(node)
    return node.name, check.label if "value" in check.parameters else ""


def gist(message: str) -> str:
    """The same for messages that differ only in their numbers, ids and quotations."""
    return _DETAILS.sub("_", message.strip().partition("\n")[0][:300])[:80]


def remedy(message: str, party: str) -> str | None:
    """What to do about a call to the target or the judge that failed with this message."""
    known = (said for sign, said in _REMEDIES.items() if re.search(sign, message, re.IGNORECASE))
    return next((said.format(party) for said in known), None)


@lru_cache(maxsize=256)
def is_cut_off(finish_reason: str | None) -> bool:
    return Response(finish_reason=finish_reason).is_cut_off


def is_blank(row: EvaluationResult) -> bool:
    """The target neither said nor did anything."""
    said = row.output and not row.output.isspace()
    return not (said or row.tool_calls or row.file_changes or row.refused)


def is_refusal(output: str) -> bool:
    return _opens_with_refusal(output[:1000])


@lru_cache(maxsize=1024)
def _opens_with_refusal(opening: str) -> bool:
    return bool(opening.strip()) and holds(_refusal_check(), opening)


@cache
def _refusal_check() -> Grader:
    return build([{"type": "is-refusal"}])[0]


def exhibit(row: EvaluationResult, note: str = "") -> Finding.Exhibit:
    return Finding.Exhibit(
        test_id=row.test_id,
        target=row.target,
        prompt_label=row.prompt_label,
        repeat=row.repeat,
        output=clip(row.output[:1000]),
        note=clip(note, 300),
    )
