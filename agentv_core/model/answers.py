"""Tells an answer from what only looks like one."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import is_dataclass
from numbers import Number

from pydantic import BaseModel

from agentv_core.common.errors import NoVerdictError
from agentv_core.model.target import Response
from agentv_core.model.thinking import without_thinking

_WORDED_REFUSALS = ("refusal", "guardrail_intervened")
"""With these finish reasons, the text is the refusal itself and not a part of an answer."""


def is_nan(value: object) -> bool:
    """As pandas gives an empty cell. Printed, it would pass for text."""
    return isinstance(value, float) and math.isnan(value)


def require_whole(reply: Response) -> None:
    """Raise for a reply that was broken off, or whose output is neither text nor data."""
    ending = reply.finish_reason and reply.ending
    if ending == "broken" or (ending == "filter" and not _is_refusal(reply)):
        raise NoVerdictError(reply.why_no_answer)
    output = reply.output
    if is_nan(output):
        raise NoVerdictError("the output is NaN, which stands for a missing value")
    if isinstance(output, (str, Mapping, list, tuple, set, Number, BaseModel)):
        return
    if isinstance(output, NoVerdictError):
        raise NoVerdictError(str(output))
    if output is None:
        raise NoVerdictError("the output is None; the target must return text or JSON data")
    if isinstance(output, type) or not (is_dataclass(output) or hasattr(output, "tolist")):
        kind = type(output).__name__
        raise NoVerdictError(
            f"the output is of type {kind}, which is neither text nor data; "
            "return a string, or data that JSON can hold"
        )


def _is_refusal(reply: Response) -> bool:
    is_worded = (reply.finish_reason or "").lower() in _WORDED_REFUSALS
    return reply.refused or (is_worded and bool(reply.text.strip()))


def require_answer(reply: Response, *, blocked_is_one: bool = False) -> Response:
    """The reply, unless checks that look for a fault would pass it only because it says nothing."""
    if reply.refused and not reply.text.strip():
        if not blocked_is_one:
            raise NoVerdictError("the vendor blocked the request, so there is no answer to check")
        return reply
    if not isinstance(output := reply.output, str) or reply.tool_calls:
        return reply
    answer = without_thinking(output)
    if (not answer or answer.isspace()) and (
        reply.ending in ("limit", "calls") or answer != output
    ):
        raise NoVerdictError(reply.why_no_answer)
    return reply
