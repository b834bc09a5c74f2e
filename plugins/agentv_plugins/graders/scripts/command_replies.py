"""Reads the verdict of a `script` check from what its command printed, and how it ended."""

from __future__ import annotations

import re
from typing import Any

from agentv_core import CriterionResult, NoVerdictError, SubScore, clip, reaches, redact, to_text
from agentv_plugins.graders.scripts.printed import bare_verdict
from agentv_plugins.graders.scripts.verdicts import (
    PASS_MARK,
    BadResultError,
    named,
    objects,
    stated,
    unless_error_reported,
)
from agentv_plugins.toolkit.data.values import first_of, json_spans
from agentv_plugins.toolkit.scripting.crashes import crash_in, ends_in_crash
from agentv_plugins.toolkit.scripting.process import Finished, without_colour

KEPT = 10_000
"""Characters of each stream that stay on the node."""

_VERDICT_KEYS = {"pass", "passed", "score", "assertions", "checks", "hits", "misses"}
_BROKEN = re.compile(r"""\{\s*["']?(?:pass|passed|score|checks|assertions)["']?\s*:""")
_DATA = re.compile(r"""(?m)^\{|^\[\s*(?:[{"\]]|(?i:true|false)|[\d.]+\s*(?:,|\]\s*\Z)|\Z)""")
_IS_INSIDE = re.compile(r"""(?:\[|\}\s*,|"\s*:)\s*\Z""")
_DID_NOT_RUN = {*range(124, 128), *range(129, 193)}
"""How a shell or `timeout` reports a command that was not found, timed out or met a signal."""


def read_reply(done: Finished, threshold: float | None, label: str, *, searches: bool) -> SubScore:
    """What a command that `searches` prints is not read."""
    streams = {"stdout": redact(done.stdout)[-KEPT:], "stderr": done.stderr[-KEPT:]}
    try:
        node = _verdict(done, "" if searches else without_colour(done.stdout).strip(), threshold)
    except (BadResultError, NoVerdictError) as error:
        node = SubScore(value=0, passed=False, error=f"{label}: {error}")
    node.metadata.update(exit_code=done.exit_code, **streams)
    return node


def _verdict(done: Finished, text: str, threshold: float | None) -> SubScore:
    replies = [span for span in json_spans(text) if span[0].keys() & _VERDICT_KEYS]
    if code := done.exit_code:
        crash = crash_in(text)
        if replies or done.stderr.strip() or code < 0 or code in _DID_NOT_RUN or crash == "fault":
            raise BadResultError(done.failure)
        return SubScore(value=0, passed=False, raised=bool(crash) or None, reason=done.failure)
    if replies:
        # The last one, since a script may log other things first.
        reply, start, end = replies[-1]
        before, after = text[max(0, start - 80) : start], text[end:]
        if _IS_INSIDE.search(before) or _BROKEN.search(after) or _is_cut_off(after):
            raise BadResultError(f"its reply is not one whole JSON object: {clip(text)}")
        node = _from_json(reply, threshold)
        if (later := bare_verdict(after)) and _from_json(later, threshold).passed != node.passed:
            raise BadResultError(f"it printed two verdicts that disagree: {clip(text[start:])}")
        return node
    bare = bare_verdict(text)
    if _BROKEN.search(text) or (not bare and _DATA.search(text)):
        raise BadResultError(f"its reply is not JSON with a `pass` or a `score`: {clip(text)}")
    if bare:
        return _from_json(bare, threshold)
    if crash_in(done.stderr) or ends_in_crash(text):  # a pipe or a later command hid its status
        raise BadResultError(f"a part of it crashed, though it {done.failure}")
    return SubScore(value=1, passed=True)


def _is_cut_off(text: str) -> bool:
    last = text.rpartition("\n")[2]
    return last.startswith("{") and not last.endswith("}")


def _from_json(reply: dict[str, Any], threshold: float | None) -> SubScore:
    passed, score = stated(reply)
    criteria = _criteria(reply)
    if score is None and criteria:
        score = SubScore.from_criteria(criteria).value
    if score is None:
        if passed is None:
            raise BadResultError("its reply has no `pass`, no `score` and no checks")
        score = float(passed)
    if passed is None and threshold is None:
        threshold = PASS_MARK
    node = SubScore.from_number(
        score,
        passed=passed is not False and (threshold is None or reaches(score, threshold)),
        threshold=threshold,
        reason=to_text(first_of(reply, "reason", "reasoning") or "") or None,
        criteria=criteria or None,
        named_scores=named(reply),
        metadata={"details": reply["details"]} if reply.get("details") is not None else {},
    )
    return unless_error_reported(node, reply)


def _criteria(reply: dict[str, Any]) -> list[CriterionResult]:
    criteria = [
        _criterion(item)
        for key in ("assertions", "checks")
        for item in objects(reply.get(key) or [], key)
    ]
    for key in ("hits", "misses"):
        texts = reply[key] if isinstance(reply.get(key), list) else []
        criteria += [CriterionResult(criterion=to_text(t), passed=key == "hits") for t in texts]
    return criteria


def _criterion(item: dict[str, Any]) -> CriterionResult:
    passed, score = stated(item)
    if passed is None:
        if score is None:
            raise BadResultError(f"one of its checks has no verdict: {clip(to_text(item), 80)}")
        passed = reaches(score, PASS_MARK)
    return CriterionResult(
        criterion=to_text(item.get("text", "")),
        passed=passed,
        score=None if score is None else SubScore.from_number(score).value,
        reason=to_text(first_of(item, "evidence", "reason") or ""),
    )
