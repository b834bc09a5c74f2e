"""Tells cheaply whether a list of checks is anything but the very checks to run."""

from __future__ import annotations

from typing import Any

from agentv_plugins.toolkit.files.references import is_reference

MEMBERS = frozenset(("assert", "assertions", "evaluators", "graders"))
"""The keys under which sets hold their checks."""
_INDIRECT = frozenset(("when", "include", "$ref"))
_NOTABLE = MEMBERS | _INDIRECT


def is_indirect(specs: Any) -> bool:
    """Whether a check in it, at any depth, has a condition or is written in another place."""
    for spec in specs if isinstance(specs, (list, tuple)) else ():
        if type(spec) is not dict:
            if is_reference(spec) or is_indirect(spec):
                return True
        elif not _NOTABLE.isdisjoint(spec) and (
            not _INDIRECT.isdisjoint(spec) or any(map(is_indirect, map(spec.get, MEMBERS)))
        ):
            return True
    return False
