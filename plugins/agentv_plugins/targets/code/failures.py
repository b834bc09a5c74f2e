"""Failures that a function or a command hands over as if they were its answer."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

from agentv_core import Request, Response, TargetError, clip, to_text
from agentv_plugins.toolkit.data.error_objects import is_only_error
from agentv_plugins.toolkit.data.lost_values import (
    IN_A_COMMAND,
    IN_JAVASCRIPT,
    UNAWAITED,
    lost_value,
)
from agentv_plugins.toolkit.data.values import strict_json

_OPENS_REPLY = re.compile(
    r'\{\s*"(?:output|output_messages|outputMessages)"\s*:\s*\[|\{\s*"text"\s*:'
    r'|(?:\[\s*)?\{\s*"(?:role"|type"\s*:\s*"(?:result|system|thread\.started)")'
    r'|\{[^\[]*\[\s*\{\s*"role"'
)


def require_value(reply: Response, request: Request, *, javascript: bool = False) -> Response:
    """The reply, unless its text is what code prints for a value that it did not have."""
    if isinstance(reply.output, str):
        _reject(IN_JAVASCRIPT if javascript else UNAWAITED, reply, request)
    return reply


def require_success(reply: Response, request: Request) -> Response:
    """A command's reply, unless its text is an error, a lost value or half of a transcript."""
    if not isinstance(reply.output, str):
        return reply
    _reject(IN_A_COMMAND, reply, request)
    if (text := reply.output.strip()).startswith(("{", "[")):
        first, last = text.partition("\n")[0], text.rpartition("\n")[2]
        data = _parsed(text)
        if is_lines := data is None and _parsed(first) is not None:
            data = _parsed(last)
        if data is None and _OPENS_REPLY.match(text) and (not is_lines or last.startswith("{")):
            raise TargetError(f"its JSON is cut short or malformed: {clip(text)}", partial=reply)
        ending = data[-1] if isinstance(data, list) and data and _is_result(data[-1]) else data
        if is_only_error(ending):
            raise TargetError(f"it reported an error: {clip(to_text(ending), 500)}", partial=reply)
    return require_value(reply, request)


def _is_result(event: Any) -> bool:
    return isinstance(event, dict) and event.get("type") == "result"


def _parsed(text: str) -> Any:
    with suppress(ValueError):
        return strict_json(text)
    return None


def _reject(lost: re.Pattern[str], reply: Response, request: Request) -> None:
    given = request.prompt.text, request.test.vars, request.test.expected_output or ""
    if value := lost_value(lost, reply.output, given):
        raise TargetError(f"its output has `{value}` in place of an answer", partial=reply)
