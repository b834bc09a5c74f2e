"""Prompts in a vendor's own format, which litellm would refuse or take for text."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from agentv_core import Prompt, TargetError
from agentv_plugins.targets.models.protocols import Json
from agentv_plugins.toolkit.data.values import listed, strict_json

_OWN_TYPES = {
    "messages": {"image", "document", "tool_use", "tool_result"},
    "responses": {"input_text", "input_image", "input_file", "output_text", "function_call"},
}


def native_fields(prompt: Prompt, protocol: str, system: object) -> Json:
    """The fields of the request that hold the prompt, if it is in this protocol's own format.

    The provider's `system` comes before any that the prompt has.
    """
    if protocol != "gemini" and protocol not in _OWN_TYPES:
        return {}
    data: Any = prompt.messages
    if data is None and prompt.text.lstrip().startswith(("[", "{")):
        with suppress(ValueError):
            data = strict_json(prompt.text)
    is_gemini = protocol == "gemini"
    fields = _for_gemini(data, system) if is_gemini else _for_others(data, system, protocol)
    if fields and prompt.files:
        raise TargetError("a prompt in a vendor's own format must hold its files itself")
    return fields


def _for_others(items: Any, system: object, protocol: str) -> Json:
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        return {}
    if not any("role" in item for item in items):
        return {}
    parts = [*items, *(part for item in items for part in listed(item.get("content")))]
    if _OWN_TYPES[protocol].isdisjoint(str(p.get("type")) for p in parts if isinstance(p, dict)):
        return {}
    if system:
        items = [{"role": "system", "content": system}, *items]
    if protocol == "responses":
        return {"input": items}
    fields: Json = {"messages": []}
    for item in items:
        blocks = [*map(_anthropics_block, listed(item.get("content")))]
        if item.get("role") == "system":
            fields["system"] = fields.get("system", []) + blocks
        else:
            fields["messages"].append({**item, "content": blocks})
    return fields


def _anthropics_block(part: Any) -> Any:
    """An image var is a data URL, of which Anthropic takes only the data."""
    match part:
        case str():
            return {"type": "text", "text": part}
        case {"type": "image_url", "image_url": {"url": str(url)}}:
            kind, _, data = url.removeprefix("data:").partition(";base64,")
            inline = {"type": "base64", "media_type": kind, "data": data}
            return {"type": "image", "source": inline if data else {"type": "url", "url": url}}
        case {"source": {"type": "base64", "data": str(data)} as source}:
            return {**part, "source": {**source, "data": data.rpartition(";base64,")[2]}}
    return part


def _for_gemini(data: Any, system: object) -> Json:
    fields = dict(data) if isinstance(data, dict) and "contents" in data else {"contents": data}
    turns = fields["contents"] if isinstance(fields["contents"], list) else [fields["contents"]]
    if not turns or not all(isinstance(turn, dict) and _has_parts(turn) for turn in turns):
        return {}
    fields["contents"] = [
        {"role": "model" if turn.get("role") == "assistant" else turn.get("role", "user")}
        | {"parts": turn["parts"]}
        for turn in turns
        if turn.get("role") != "system"
    ]
    told = [system, fields.pop("system_instruction", None), fields.pop("systemInstruction", None)]
    told += [turn for turn in turns if turn.get("role") == "system"]
    if parts := [part for each in told if each for part in _geminis_parts(each)]:
        fields["system_instruction"] = {"parts": parts}
    return fields


def _geminis_parts(told: Any) -> list[Any]:
    parts = listed(told.get("parts", told) if isinstance(told, dict) else told)
    return [{"text": part.get("text") if isinstance(part, dict) else part} for part in parts]


def _has_parts(turn: Json) -> bool:
    parts = turn.get("parts")
    return all(isinstance(p, dict) for p in (parts if isinstance(parts, list) else [parts]))
