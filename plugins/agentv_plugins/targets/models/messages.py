"""A prompt and its files as chat messages."""

from __future__ import annotations

import base64
import re
from copy import deepcopy
from typing import Any

from agentv_core import Attachment, Prompt, TargetError, to_text
from agentv_plugins.targets.models.ids import Route
from agentv_plugins.targets.models.native_prompts import native_fields
from agentv_plugins.toolkit.data.values import strict_json
from agentv_plugins.toolkit.files.attachments import media_type, quoted_file

_LIKE_A_CHAT = re.compile(r'(?s)\s*(?:\[\s*\{\s*"role"\s*:.*\}[\s,]*+\]\s*\Z|- role:)')
_IMAGE_LINE = re.compile(r"(?m)^[ \t]*(data:image/[\w+.-]+;base64,[\w+/=]+)[ \t]*$")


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


def for_protocol(
    prompt: Prompt, system: object, route: Route
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The messages for litellm to translate, and the fields to send as they are."""
    if fields := native_fields(prompt, route.protocol, _system(system) if system else None):
        return chat_messages(Prompt("...")), fields
    if prompt.messages is None and _LIKE_A_CHAT.match(prompt.text):
        _require_readable(prompt.text)
    messages = chat_messages(prompt, system)
    if route.protocol != "gemini":
        return messages, fields
    told = [message["content"] for message in messages if message.get("role") == "system"]
    # litellm makes them the user's words for a model that it does not list. Gemma needs that.
    if told and "gemma" not in route.model and all(isinstance(text, str) for text in told):
        fields["system_instruction"] = {"parts": [{"text": text} for text in told]}
        messages = [message for message in messages if message.get("role") != "system"] or messages
    return [*map(_with_images, messages)], fields


def _require_readable(chat: str) -> None:
    """A model would be sent the source of a broken chat, and answer it all the same."""
    from agentv_plugins.toolkit.files.documents import parse_yaml

    try:
        (strict_json if chat.lstrip().startswith("[") else parse_yaml)(chat)
    except ValueError as error:
        raise TargetError(
            f"the prompt starts as a list of messages, but cannot be read as one: {error}; "
            "print each var in it with `| dump`, and without quotes around it"
        ) from None


def _with_images(message: dict[str, Any]) -> dict[str, Any]:
    """An image var on a line of its own is shown to the model, as Promptfoo does for Gemini."""
    if message.get("role") != "user" or not isinstance(text := message.get("content"), str):
        return message
    if len(pieces := _IMAGE_LINE.split(text)) == 1:
        return message
    blocks = [
        {"type": "image_url", "image_url": {"url": piece}}
        if index % 2
        else {"type": "text", "text": piece.strip()}
        for index, piece in enumerate(pieces)
        if piece.strip()
    ]
    return {**message, "content": blocks}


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
