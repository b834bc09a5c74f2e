"""The answer in a field that holds a chat, so that checks see no user's turn and no thinking."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import takewhile
from typing import Any

from agentv_core import NoVerdictError, Response, clip, to_text
from agentv_plugins.loaders.suites.reading.fields import is_blank, opened, value_at
from agentv_plugins.toolkit.data.error_objects import is_only_error
from agentv_plugins.toolkit.data.tool_calls import reported_calls

_ANSWERING = ("assistant", "ai", "model", "gpt")
_ASKING = ("user", "human")
_ROLES = (*_ANSWERING, *_ASKING, "system", "developer", "tool", "function")
_PARTS = ("thinking", "redacted_thinking", "reasoning", "tool_use")
_BODIES = ("content", "parts", "value")
_ITEMS = ("reasoning", "function_call", "function_call_output", "web_search_call")
"""What stands between the messages in OpenAI's Responses API."""
_OF_A_REPLY = re.compile(r"(?i)(?:response_?)?id|(?:model|usage)\w*|created?\w*")
_SHEET_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:ERROR|VALUE|REF|DIV/0|NUM|NULL|SPILL|CALC)!)")


def logged_reply(row: Mapping[str, Any], path: str) -> Any:
    """What a row has to grade at a path, or a `NoVerdictError` that says why it has nothing."""
    value = value_at(row, path)
    above, _, key = path.rpartition(".")
    if key in _BODIES and _role(message := opened(value_at(row, above))):
        if isinstance(value, str) and _role(message) in _ANSWERING:
            return value if value.strip() else _nothing(path, "is empty")
        return _last_answer([message], path)
    if is_blank(value):
        return _nothing(path, "is empty")
    messages = _messages(data := opened(value))
    return logged_failure(data, path) or (_last_answer(messages, path) if messages else value)


def logged_failure(data: Any, path: str) -> NoVerdictError | None:
    """The error for a row that has a service's or a spreadsheet's failure in place of an answer."""
    if _is_failure(data):
        return _nothing(path, f"holds a failure, {clip(to_text(data), 100)},")
    return None


def _is_failure(data: Any) -> bool:
    match data:
        case str():
            return data == "[object Object]" or bool(_SHEET_ERROR.fullmatch(data))
        case {"choices": [], **rest} | {"candidates": [], **rest} if _is_about_a_reply(rest):
            return True
        case {"custom_id": _, "response": response, "error": error}:  # a line of a batch's results
            return bool(error) or _is_failure(response)
        case {"status_code": int(status), "body": body}:
            return status >= 400 or _is_failure(body)
        case {"choices": [{"finish_reason": str(reason)}, *_]} | {
            "candidates": [{"finishReason": str(reason)} | {"finish_reason": str(reason)}, *_]
        }:
            is_broken = Response(finish_reason=reason).ending in ("broken", "filter")
            return is_broken or ("candidates" in data and not _messages(data))
        case (
            {"object": "response" | "chat.completion"}
            | {"promptFeedback": {"blockReason": _}}
            | {"prompt_feedback": {"block_reason": _}}
        ):
            return not _messages(data) or data.get("status") == "failed"
        case {"success": False, **rest} if rest.keys() <= {"message", "code", "status"}:
            return True
        case [only]:
            return is_only_error(only)
    return is_only_error(data)


def _is_about_a_reply(fields: Mapping[Any, Any]) -> bool:
    return all(_OF_A_REPLY.fullmatch(str(key)) for key in fields)


def _role(message: Any) -> str | None:
    """Who said it, if it is a chat message."""
    if not isinstance(message, dict) or message.keys().isdisjoint((*_BODIES, "tool_calls")):
        return None
    role = str(message.get("role") or message.get("from") or _kind(message)).lower()
    return role if role in _ROLES else None


def _kind(message: Mapping[str, Any]) -> Any:
    """LangChain gives the role as the `type` of a message with `content`."""
    kind = message.get("type")
    return kind if "content" in message and kind in ("ai", "human", "system", "tool") else None


def _is_item(item: Any) -> bool:
    return isinstance(item, dict) and item.get("type") in _ITEMS


def _messages(data: Any) -> list[Any]:
    match data:
        case {"candidates": [{"content": dict(content)}, *_]}:
            return _messages({**content, "role": content.get("role") or "model"})
        case (
            {"choices": [{"message": inner}, *_]}
            | {"custom_id": _, "response": inner}
            | {"object": "response", "output": inner}
            | {"messages": list(inner)}
            | {"status_code": _, "body": inner}
        ):
            return _messages(inner)
        case [_, *_] if any(map(_role, data)) and all(_role(e) or _is_item(e) for e in data):
            return list(data)
        case [_, *_] if any(isinstance(part, dict) and part.get("type") in _PARTS for part in data):
            return [{"role": "assistant", "content": data}]
    return [data] if _role(data) else []


def _text(message: Mapping[str, Any]) -> str:
    body = next((message[key] for key in _BODIES if key in message), None)
    if isinstance(body, list) and all(isinstance(part, dict) for part in body):
        said = (p for p in body if not (p.get("thought") or p.get("type") in _PARTS))
        return "\n".join(to_text(part["text"]) for part in said if "text" in part)
    return "" if body is None else to_text(body)


def _last_answer(messages: list[Any], path: str) -> Any:
    """The last message, with the tools that were called since the user last spoke."""
    if _role(messages[-1]) not in _ANSWERING:
        return _nothing(path, "does not end with the assistant's message")
    since = takewhile(lambda each: not (_role(each) in _ASKING and _text(each)), messages[::-1])
    calls, text = reported_calls([*since][::-1]), _text(messages[-1])
    if not (calls or text.strip()):
        return _nothing(path, "holds no answer")
    return Response(output=text, tool_calls=calls)


def _nothing(path: str, cause: str) -> NoVerdictError:
    return NoVerdictError(f"there is no output to grade: '{path}' {cause} in this row")
