"""Tells a service's report of its own failure from an answer that is about errors."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from agentv_core import Keys
from agentv_plugins.toolkit.data.values import snake_keys

_ERROR = (
    "error",
    "error_message",
    "error_msg",
    "error_code",
    "errcode",
    "err",
    "is_error",
    "error_text",
)
_NO_ERROR = ("", "0", "ok", "no", "none", "null", "false", "success")
_FAILED = ("error", "fail", "failed", "failure", "timeout", "unauthorized", "forbidden")
_PENDING = ("queued", "pending", "processing", "running", "in_progress", "started", "submitted")
_JOB = {"job", "job_id", "task_id", "run_id", "created_at", "status_url", "position", "progress"}
_GATEWAY_MESSAGE = (
    r"(?:internal server error|bad gateway|service unavailable|gateway time-?out|too many requests"
    r"|unauthorized|forbidden|missing authentication token|endpoint request timed out)\.?"
)
_WRAPPERS = ("data", "result", "response", "body")
_BOOKKEEPING = {
    *_ERROR,
    *("errors", "exception", "fault", "status", "status_code", "code", "type", "object", "result"),
    *("success", "ok", "message", "msg", "detail", "details", "description", "reason", "title"),
    *("id", "request_id", "trace_id", "session_id", "timestamp", "path", "instance", "jsonrpc"),
    *("extensions", "meta", "metadata", "stack", "traceback", "retry_after", "usage", "model"),
}


def has_error(data: Mapping[str, Any]) -> bool:
    """Whether an `error` field is set. A fraction there is a measurement."""
    return any(Keys.snake(key) in _ERROR and _is_set(value) for key, value in data.items())


def is_error_object(data: Any) -> bool:
    """Whether parsed JSON is a service's report of a failure, rather than an answer."""
    if isinstance(data, list):
        return len(data) == 1 and is_error_object(data[0]) and not _has_content(data[0])
    if not isinstance(data, dict):
        return False
    fields = snake_keys(data)
    if has_error(data) or fields.get("success") is False or fields.get("ok") is False:
        return True
    if _has_failing_status(fields) or _is_framework_error(fields):
        return True
    if _has_content(data):
        # A wrapped result that says `success: false` may be about the task, not about the service.
        wrapped = [fields.get(key) for key in _WRAPPERS]
        return any(isinstance(inner, dict) and has_error(inner) for inner in wrapped)
    # Beside real content, these are what a validator, a classifier or an order's record holds.
    return (
        any(_is_set(fields.get(key)) for key in ("errors", "exception", "fault"))
        or _word(fields.get("status")) in _FAILED
        or _is_failing_status(fields.get("code"))
        or (
            len(data) > 1
            and "error" in [_word(fields.get(k)) for k in ("type", "object", "result")]
        )
    )


def is_only_error(data: Any) -> bool:
    """Whether data reports a failure and holds nothing that could be an answer."""
    if not isinstance(data, dict):
        return False
    fields = snake_keys(data)
    if fields.get("is_error") is True and ("result" in fields or fields.get("type") == "result"):
        return True  # a coding agent's `result` is then the message
    is_error = has_error(data) or _has_failing_status(fields) or _is_framework_error(fields)
    return is_error and not _has_content(data)


def is_pending(data: Any) -> bool:
    """Whether parsed JSON only says that the work is yet to be done."""
    if not isinstance(data, dict) or _word(data.get("status")) not in _PENDING:
        return False
    return not _has_content({k: value for k, value in data.items() if Keys.snake(k) not in _JOB})


def _has_failing_status(fields: Mapping[str, Any]) -> bool:
    codes = fields.get("status"), fields.get("status_code")
    return _word(codes[0]) == "error" or any(map(_is_failing_status, codes))


def _is_framework_error(fields: Mapping[str, Any]) -> bool:
    """FastAPI and Django answer a failure with a lone `detail`, and gateways with a `message`."""
    if fields.keys() == {"message"}:
        return bool(re.fullmatch(_GATEWAY_MESSAGE, _word(fields["message"])))
    return fields.keys() == {"detail"} and _is_set(fields["detail"])


def _word(value: object) -> str:
    return value.strip().lower() if isinstance(value, str) else ""


def _is_failing_status(value: object) -> bool:
    return isinstance(value, (int, str)) and len(code := str(value)) == 3 and "400" <= code <= "599"


def _is_set(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_is_set, value.values()))
    if isinstance(value, str):
        return _word(value) not in _NO_ERROR
    return bool(value) and not isinstance(value, float)


def _has_content(data: Any) -> bool:
    return isinstance(data, dict) and any(
        not _is_blank(value) and (Keys.snake(key) not in _BOOKKEEPING or _is_result(key, value))
        for key, value in data.items()
    )


def _is_result(key: str, value: object) -> bool:
    return Keys.snake(key) == "result" and _word(value) != "error"


def _is_blank(value: object) -> bool:
    if isinstance(value, dict):
        return all(map(_is_blank, value.values()))
    return value is None or (isinstance(value, (str, list)) and not value)
