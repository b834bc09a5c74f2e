"""The answer in a field that holds a chat, so that checks see no user's turn and no thinking."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import takewhile
from typing import Any

from agentv_core import Message, NoVerdictError, Response
from agentv_plugins.loaders.suites.reading.fields import is_blank, opened, value_at
from agentv_plugins.toolkit.data.tool_calls import reported_calls

_ANSWERING = ("assistant", "ai", "model")
_ASKING = ("user", "human")
_ROLES = (*_ANSWERING, *_ASKING, "system", "developer", "tool", "function")
_PARTS = ("thinking", "redacted_thinking", "reasoning", "tool_use")


def logged_reply(row: Mapping[str, Any], path: str) -> Any:
    """What a row has to grade at a path, or a `NoVerdictError` that says why it has nothing."""
    value = value_at(row, path)
    above, _, key = path.rpartition(".")
    if key == "content" and _role(message := opened(value_at(row, above))):
        if isinstance(value, str) and _role(message) in _ANSWERING:
            return value if value.strip() else _nothing(path, "is empty")
        return _last_answer([message], path)
    if is_blank(value):
        return _nothing(path, "is empty")
    messages = _messages(opened(value))
    return _last_answer(messages, path) if messages else value


def _role(message: Any) -> str | None:
    """Who said it, if it is a chat message."""
    if not isinstance(message, dict) or message.keys().isdisjoint(("content", "tool_calls")):
        return None
    role = str(message.get("role", message.get("type"))).lower()
    return role if role in _ROLES else None


def _messages(data: Any) -> list[Any]:
    match data:
        case {"choices": [{"message": inner}, *_]} | {"messages": list(inner)}:
            return _messages(inner)
        case [_, *_] if all(map(_role, data)):
            return list(data)
        case [_, *_] if any(isinstance(part, dict) and part.get("type") in _PARTS for part in data):
            return [{"role": "assistant", "content": data}]
    return [data] if _role(data) else []


def _text(message: Mapping[str, Any]) -> str:
    return Message(role="", content=message.get("content")).text


def _last_answer(messages: list[Any], path: str) -> Any:
    """The last message, with the tools that were called since the user last spoke."""
    if (role := _role(messages[-1])) not in _ANSWERING:
        return _nothing(path, f"ends with a message whose role is '{role}'")
    since = takewhile(lambda each: not (_role(each) in _ASKING and _text(each)), messages[::-1])
    calls, text = reported_calls([*since][::-1]), _text(messages[-1])
    if not (calls or text.strip()):
        return _nothing(path, "holds no answer")
    return Response(output=text, tool_calls=calls)


def _nothing(path: str, cause: str) -> NoVerdictError:
    return NoVerdictError(f"there is no output to grade: '{path}' {cause} in this row")
