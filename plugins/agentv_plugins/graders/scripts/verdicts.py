"""Reads what a user's code returned as a verdict."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from agentv_core import NoVerdictError, SubScore, clip, reaches, to_json, to_text
from agentv_plugins.toolkit.data.error_objects import has_error
from agentv_plugins.toolkit.data.values import first_of

PASS_MARK = 0.8
"""For a function or a command that gives a score and no verdict."""
_EXPECTED = "true or false, a number, or an object with `pass` or `score`"
_TREE_KEYS = ("namedScores", "named_scores", "componentResults", "component_results")
_PASS_KEYS = ("pass", "pass_", "passed")
_SUCCESS = ("success", "ok", "valid", "isValid", "is_valid", "correct", "isCorrect", "is_correct")
_READ = {*_PASS_KEYS, "score", "reason", "assertion", *_TREE_KEYS}


class BadResultError(ValueError):
    """The result is no verdict."""


def number(value: Any, what: str) -> float:
    if not isinstance(value, (int, float)) or abs(value) > 1e300 or math.isnan(value):
        raise BadResultError(f"{what} must be a finite number, not {clip(repr(value), 60)}")
    return float(value)


def stated(result: Mapping[str, Any]) -> tuple[bool | None, float | None]:
    """The verdict and the score that an object gives, if it does."""
    passed, score = first_of(result, *_PASS_KEYS), result.get("score")
    if not isinstance(passed, bool) and not result.keys().isdisjoint(_PASS_KEYS):
        raise BadResultError(f"`pass` must be true or false, not {clip(to_json(passed), 60)}")
    if score is None:
        return passed, None
    return passed, number(score, "`score`")


def unless_error_reported(node: SubScore, result: Mapping[str, Any]) -> SubScore:
    """A result that reports an error, or no success, never passes. Nor does its negation."""
    # A number under `error` is a measurement.
    notes = {k: v for k, v in result.items() if k != "error" or type(v) not in (int, float)}
    if has_error(notes):
        if node.passed:
            raise NoVerdictError(f"it reported an error: {clip(to_json(result))}")
    elif first_of(result, *_PASS_KEYS) is not None or first_of(result, *_SUCCESS) is not False:
        return node
    node.value, node.passed, node.raised = 0.0 if node.passed else node.value, False, True
    node.reason = node.reason or f"it returned {clip(to_json(result))}"
    return node


def objects(value: Any, what: str) -> list[dict[str, Any]]:
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise BadResultError(f"`{what}` must be a list of objects")
    return value


def named(result: Mapping[str, Any]) -> dict[str, float] | None:
    scores = first_of(result, "namedScores", "named_scores") or {}
    if not isinstance(scores, dict):
        raise BadResultError("`namedScores` must map names to numbers")
    return {
        name: number(score, f"the named score '{name}'")
        for name, score in scores.items()
        if score is not None
    } or None


def read_verdict(result: Any, threshold: float | None, *, gates_objects: bool) -> SubScore:
    """`gates_objects` lets the threshold fail an object that says that it passed."""
    if isinstance(result, bool):
        return SubScore(value=result, passed=result)
    if isinstance(result, (int, float)):
        result = {"score": result}
    passed, score = stated(result) if isinstance(result, dict) else (None, None)
    if score is None:
        if passed is None:
            got = "nothing" if result is None else clip(to_json(result), 80)
            raise BadResultError(f"it returned {got}, but must return {_EXPECTED}")
        score = float(passed)
    if passed is not None and not gates_objects:
        threshold = None
    if threshold is not None:
        passed = passed is not False and reaches(score, threshold)
    parts = objects(first_of(result, *_TREE_KEYS[2:]) or [], "componentResults")
    node = SubScore.from_number(
        score,
        passed=score > 0 if passed is None else passed,
        threshold=threshold,
        reason=to_text(result.get("reason") or "") or None,
        named_scores=named(result),
        children=[_component(part, index) for index, part in enumerate(parts, 1)] or None,
        metadata={key: value for key, value in result.items() if key not in _READ},
    )
    return unless_error_reported(node, result)


def _component(part: dict[str, Any], index: int) -> SubScore:
    node = read_verdict(part, None, gates_objects=False)
    about = part["assertion"] if isinstance(part.get("assertion"), dict) else {}
    node.name, node.type = f"component-{index}", "component"
    node.description = to_text(first_of(about, "metric", "value", "type") or "") or None
    node.named_scores = None  # only the check's own are reported
    return node
