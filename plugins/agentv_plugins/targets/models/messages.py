"""A prompt and its files as chat messages."""

from __future__ import annotations

import base64
from contextlib import suppress
from copy import deepcopy
from typing import Any

from agentv_core import Attachment, Prompt, TargetError, to_text
from agentv_plugins.toolkit.data.values import strict_json
from agentv_plugins.toolkit.files.attachments import media_type, quoted_file


def chat_messages(prompt: Prompt, system: object = None) -> list[dict[str, Any]]:
    """Copies, since litellm edits the messages it is given."""
    messages = [dict(message) for message in prompt.chat]
    for message in messages:
        content = message.get("content")
        if content is not None and not _is_blocks(content):
            message["content"] = sendable(to_text(content))
    attached: dict[int, list[dict[str, Any]]] = {}
    for file in prompt.files:
        attached.setdefault(file.message % len(messages), []).append(_block(file))
    for index, blocks in attached.items():
        own = messages[index].get("content") or []
        blocks.extend([{"type": "text", "text": own}] if isinstance(own, str) else own)
        plain = all(block["type"] == "text" for block in blocks)
        messages[index]["content"] = "\n\n".join(b["text"] for b in blocks) if plain else blocks
    return [{"role": "system", "content": _system(system)}, *messages] if system else messages


def _system(given: object) -> object:
    """Text, Anthropic's blocks or Gemini's `parts`."""
    if isinstance(given, dict) and (parts := given.get("parts")):
        parts = parts if isinstance(parts, list) else [parts]
        return "\n".join(to_text(p.get("text", p) if isinstance(p, dict) else p) for p in parts)
    return deepcopy(given) if _is_blocks(given) else to_text(given)


def for_gemini(
    prompt: Prompt, system: object, model: str
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The messages for litellm to translate, and the fields to send as they are."""
    fields = _gemini_fields(prompt)
    messages = chat_messages(Prompt("...") if fields else prompt, system)
    told = [message["content"] for message in messages if message.get("role") == "system"]
    # litellm makes them the user's words for a model that it does not list. Gemma needs that.
    if told and (fields or "gemma" not in model) and all(isinstance(text, str) for text in told):
        if not fields.keys() & {"system_instruction", "systemInstruction"}:
            fields["system_instruction"] = {"parts": [{"text": text} for text in told]}
        messages = [message for message in messages if message.get("role") != "system"] or messages
    return messages, fields


def _gemini_fields(prompt: Prompt) -> dict[str, Any]:
    """The fields of the request, if the prompt is written in Gemini's own format."""
    data: Any = prompt.messages
    if data is None and prompt.text.lstrip().startswith(("[", "{")):
        with suppress(ValueError):
            data = strict_json(prompt.text)
    fields = dict(data) if isinstance(data, dict) and "contents" in data else {"contents": data}
    turns = fields["contents"] if isinstance(fields["contents"], list) else [fields["contents"]]
    if not turns or not all(isinstance(turn, dict) and _has_parts(turn) for turn in turns):
        return {}
    if prompt.files:
        raise TargetError("a prompt in Gemini's own format takes files as its `parts`")
    fields["contents"] = [
        {"role": "model" if turn.get("role") == "assistant" else turn.get("role", "user")}
        | {"parts": turn["parts"]}
        for turn in turns
        if turn.get("role") != "system"
    ]
    if system := [turn["parts"] for turn in turns if turn.get("role") == "system"]:
        fields["system_instruction"] = {"parts": system[0]}
    return fields


def _has_parts(turn: dict[str, Any]) -> bool:
    parts = turn.get("parts")
    return all(isinstance(p, dict) for p in (parts if isinstance(parts, list) else [parts]))


def sendable(text: str) -> str:
    """Half a surrogate pair has no UTF-8 form."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _is_blocks(content: object) -> bool:
    return isinstance(content, list) and all(
        isinstance(block, dict) and "type" in block for block in content or [None]
    )


def _block(file: Attachment) -> dict[str, Any]:
    if (media := media_type(file)) is None:
        return {"type": "text", "text": quoted_file(file)}
    try:
        url = f"data:{media};base64,{base64.b64encode(file.path.read_bytes()).decode()}"
    except OSError as error:
        raise TargetError(f"cannot read {file.name}: {error.strerror}") from None
    if media.startswith("image/"):
        return {"type": "image_url", "image_url": {"url": url}}
    return {"type": "file", "file": {"filename": file.path.name, "file_data": url}}
