"""What decided a verdict, in the words of the terminal."""

from __future__ import annotations

from typing import Any

from agentv_core import EvaluationResult, SubScore
from agentv_plugins.toolkit.display.deciding import Whole, deciders, rule
from agentv_plugins.toolkit.display.shortfalls import shortfalls

_MOST_REASONS = 5


def notes(row: EvaluationResult) -> dict[str, Any]:
    """For a failure or an error, `why` in a few lines, and the path to it through the `tree`."""
    why = shortfalls(row, _MOST_REASONS)
    return {"why": why, "tree": _blame(row)} if why else {}


def _blame(whole: Whole) -> dict[str, Any]:
    """The rule that applied, and by their places, the children or criteria that broke it."""
    if not (blamed := set(map(id, deciders(whole)))):
        return {"decided": True}
    children = whole.children if isinstance(whole, SubScore) else whole.subscores
    criteria = whole.criteria if isinstance(whole, SubScore) else None
    return {
        "rule": rule(whole) if whole.error is None else "",
        "children": {n: _blame(c) for n, c in enumerate(children or ()) if id(c) in blamed},
        "criteria": {n: {"decided": True} for n, c in enumerate(criteria or ()) if id(c) in blamed},
    }
