"""The output of a reply that calls tools. It holds the text and the calls, so checks see both."""

from __future__ import annotations

from typing import Any

from agentv_core import to_json
from agentv_plugins.targets.models.protocols import Json


def in_chat_form(text: str, calls: Any) -> Any:
    """OpenAI's: the calls alone, or a message if there is a text too."""
    key = "tool_calls" if isinstance(calls, list) else "function_call"
    return {"role": "assistant", "content": text, key: calls} if text else calls


def in_vendors_form(text: str, body: Json) -> Any:
    """What Promptfoo makes of a reply from Gemini, Anthropic or the Responses API, or `None`."""
    said = [text] if text else []
    match body:
        case {"candidates": [{"content": {"parts": list(parts)}}, *_]}:
            return [{"text": each} for each in said] + [p for p in parts if "functionCall" in p]
        case {"type": "message", "content": list(blocks)}:
            return "\n\n".join(said + [to_json(b) for b in blocks if b.get("type") == "tool_use"])
        case {"output": list(items)}:
            return "\n".join(said + [to_json(i) for i in items if i.get("type") == "function_call"])
    return None
