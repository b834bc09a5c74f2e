"""Promptfoo's `componentResults` as nodes of the result tree."""

from __future__ import annotations

import re
from typing import Any

from agentv_core import SubScore, Usage, conceal, reaches, to_text
from agentv_plugins.loaders.results.importer import UNNAMED_JUDGE, Json, scored, usage, worded
from agentv_plugins.toolkit.data.values import printed

_RUBRICS = {"llm-rubric", "agent-rubric", "search-rubric", "model-graded-closedqa", "g-eval"}
_JUDGED = _RUBRICS | {
    "answer-relevance",
    "context-faithfulness",
    "context-recall",
    "context-relevance",
    "conversation-relevance",
    "factuality",
    "model-graded-factuality",
    "select-best",
    "trajectory:goal-success",
}
# How versions without `graderError` word a call or a reply that failed.
_JUDGE_FAILED = re.compile(
    r"API (?:call )?error\b|Could not extract JSON from|[\w-]+ produced (?:a )?malformed response"
    r"|Error parsing output:|No output$"
)
# A script that is itself at fault, or a service that a check could not use.
_CHECK_BROKE = re.compile(
    r"(?:Python|Ruby) code execution failed:.*\b(?:Name|UnboundLocal|Import|ModuleNotFound|Syntax"
    r"|Indentation)Error\b|Custom function threw error: (?:\S+ is not defined|Cannot find module)"
    r"|Webhook error:|Moderation API error:|Invalid regex pattern:|API (?:call )?error\b"
    r"|Unknown error fetching",
    re.DOTALL,
)
_SLOT = re.compile(r"\{\{\s*(\w+)\s*\}\}")


def provider_label(provider: Any) -> str | None:
    if isinstance(provider, dict):
        named = provider.get("label") or provider.get("id") or provider.get("text")
        return provider_label(named or provider.get("modelName"))
    if not isinstance(provider, str):
        return None
    return str(conceal(provider)) if "://" in provider else provider


def tokens(used: Json | None) -> Usage | None:
    if not used:
        return None
    received = used.get("completion") or 0
    return usage(used.get("prompt") or max((used.get("total") or 0) - received, 0), received)


def nodes(parts: list[Json], variables: Json, judge: Any) -> list[SubScore]:
    found = []
    position = 0
    while position < len(parts):
        part = parts[position]
        inner = part.get("componentResults") or []
        found.append(_node(part, inner, variables, judge))
        position += 1
        # A group's members are listed again right after it.
        if inner and _gist(parts[position : position + len(inner)]) == _gist(inner):
            position += len(inner)
    return SubScore.unique_names(found) if len(found) > 1 else found


def _gist(parts: list[Json]) -> list[tuple[Any, ...]]:
    return [(part.get("pass"), part.get("score"), part.get("reason")) for part in parts]


def _node(part: Json, inner: list[Json], variables: Json, judge: Any) -> SubScore:
    notes = part.get("metadata") or {}
    check = notes.get("assertionSet") or part.get("assertion") or {}
    written = check.get("type") or ("assert-set" if inner else "check")
    kind = written.removeprefix("not-")
    passed, score = part["pass"], part.get("score")
    reason = to_text(part.get("reason") or "")
    given, templates = _parameters(check, notes, variables)
    metric = given.get("metric")
    if kind != written:
        given["negate"] = True
    fields: Json = {
        "name": metric or written,
        "type": kind,
        **scored(passed if score is None else score),
        "passed": passed,
        "weight": 1 if check.get("weight") is None else check["weight"],
        "threshold": check.get("threshold"),
        "reason": None if reason == "Assertion passed" else reason or None,
        "metric": metric,
        "negated": kind != written or None,
        "parameters": given,
        "templates": templates or None,
    }
    if kind in ("cost", "latency", "levenshtein", "perplexity"):
        fields["threshold"] = None  # a limit on something else, not a pass mark for the score
    if fields["weight"] == 0 and not inner:  # recorded as a pass, whatever was found
        fields["passed"] = passed and reaches(fields["value"], fields["threshold"] or 0.5)
    if inner:
        fields["children"] = nodes(inner, variables, judge)
        fields["aggregation"] = "weighted" if kind == "assert-set" else None
    if kind in _JUDGED:
        fields["judge"] = provider_label(check.get("provider") or judge) or UNNAMED_JUDGE
        fields["usage"] = tokens(used := part.get("tokensUsed"))
        replayed = used and used.get("cached") and used["cached"] == used.get("total")
        fields["cached"] = bool(notes.get("cachedResponse") or replayed) or None
    # Some versions negate such a failure into a pass.
    failure = _JUDGE_FAILED if kind in _JUDGED else _CHECK_BROKE
    if notes.get("graderError") or ((not score or kind != written) and failure.match(reason)):
        fields.update(error=reason or "the judge failed", passed=False, reason=None)
    if kind in _RUBRICS:
        _as_rubric(fields)
    return SubScore.model_validate(fields)


def _as_rubric(fields: Json) -> None:
    value = fields["parameters"].get("value") or ""
    text = "\n".join(map(to_text, value)) if isinstance(value, list) else to_text(value).strip()
    fields["type"] = "llm-rubric"
    fields.update(worded(text, negated=fields["negated"]))
    if text and "error" not in fields:
        met = fields["passed"] != bool(fields["negated"])
        fields["criteria"] = [{"criterion": text, "passed": met, "reason": fields["reason"] or ""}]


def _parameters(check: Json, notes: Json, variables: Json) -> tuple[Json, Json]:
    given = {k: v for k, v in check.items() if k not in ("type", "assertionCount", "assert")}
    templates = {}
    for name in ("provider", "config"):
        if name in given:
            given[name] = conceal(given[name])
    for name in ("value", "metric"):
        if name in given and "{{" in str(written := given[name]):
            given[name], templates[name] = _filled(written, variables), written
    if "renderedAssertionValue" in notes:
        given["value"] = notes["renderedAssertionValue"]
    return given, templates


def _filled(value: Any, variables: Json) -> Any:
    """Only plain slots are filled in: a template in a result file is never run."""
    if isinstance(value, list):
        return [_filled(item, variables) for item in value]
    if not isinstance(value, str):
        return value
    return _SLOT.sub(lambda slot: printed(variables.get(slot[1], slot[0])), value)
