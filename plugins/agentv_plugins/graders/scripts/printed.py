"""Finds a verdict in the plain text that a command printed."""

from __future__ import annotations

import re
from typing import Any

from agentv_core import clip
from agentv_plugins.graders.scripts.verdicts import BadResultError

_NUMBER = r"(?:\d+(?:[.,]\d*)?|\.\d+)(?:e[-+]?\d+)?"
_LINE = re.compile(
    r"(?:(?:\w+ )?(?:score|pass|passed|result|verdict)\s*[:=]\s*)?[\"'(\[]?(?:"
    r"(?P<yes>true|pass|passed|yes)|(?P<no>false|fail|failed|failure|no|not ok|incorrect)"
    r"|(?P<junk>[-+]?(?:nan|inf|infinity)|null|none|nil|undefined|error)"
    rf"|(?P<number>[-+]?{_NUMBER})\s*(?:(?P<percent>%)|/\s*(?P<whole>{_NUMBER}))?"
    r")[\"')\]]?[.!]?",
    re.IGNORECASE,
)
_EXPLAINED = re.compile(
    r"\W{0,3}(?:FAIL(?:ED)?\b|(?i:false|fail|failed)(?::| -|,) )(?![\s:=]*0\b)|not ok \d"
)


def bare_verdict(text: str) -> dict[str, Any] | None:
    """The `pass` or the `score` that the last line with one gives, such as `false` or `.25`."""
    verdict: dict[str, Any] | None = None
    said, junk = set(), None
    for line in map(str.strip, text.splitlines()):
        found = _LINE.fullmatch(line) if len(line) < 100 else None
        if found and (found["junk"] or (found["whole"] and not _number(found["whole"]))):
            junk = line
        elif found and found["number"]:
            whole = 100 if found["percent"] else _number(found["whole"] or "1")
            verdict, junk = {"score": _number(found["number"]) / whole}, None
        elif found or _EXPLAINED.match(line):
            said.add(passed := bool(found and found["yes"]))
            verdict, junk = {"pass": passed, "reason": None if found else line}, None
    if junk:
        raise BadResultError(f"it printed {junk}, which is no verdict")
    if False in said and verdict and verdict.get("pass") is not False:
        raise BadResultError(f"it printed two verdicts that disagree: {clip(text)}")
    return verdict


def _number(text: str) -> float:
    return float(text.replace(",", "."))
