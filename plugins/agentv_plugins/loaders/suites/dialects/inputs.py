"""AgentV's `input`, `input_files` and `expected_output`, in each of their shapes."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from agentv_core import Attachment, Keys, Prompt, SuiteError, to_text, track_file
from agentv_plugins.loaders.suites.reading.environment import folders_above
from agentv_plugins.toolkit.data.values import is_chat, is_message
from agentv_plugins.toolkit.files.references import is_file, read_text, resolve, without_scheme
from agentv_plugins.toolkit.files.walking import files_in

_VENDORS_KEYS = {"image_url", "input_audio", "source", "file", "tool_use_id"}
ROLES = ("system", "user", "assistant", "tool", "developer")


def as_messages(value: Any) -> list[dict[str, Any]]:
    if value is None:
        return []
    if is_chat(value):
        return list(value)
    if isinstance(value, list) and any(map(is_message, value)):
        index = next(i for i, item in enumerate(value) if not is_message(item))
        raise SuiteError("a message needs a 'role', such as user or assistant", index)
    return [value if is_message(value) else {"role": "user", "content": value}]


def join(pieces: Sequence[str]) -> str:
    """A lone piece as it is; several stripped, with a blank line between them."""
    return pieces[0] if len(pieces) == 1 else "\n\n".join(piece.strip() for piece in pieces)


def split_content(content: Any) -> tuple[str, list[str]]:
    """A message's text, and the paths in its file and image blocks."""
    blocks = content if isinstance(content, list) else []
    if not blocks or not all(isinstance(b, dict) and "type" in b for b in blocks):
        return "" if content is None or content == [] else to_text(content), []
    texts, files = [], []
    for block in blocks:
        if block["type"] in ("file", "image") and isinstance(block.get("value"), str):
            files.append(block["value"])
        elif block["type"] == "text":
            texts.append(to_text(block.get("value", block.get("text", ""))))
        else:
            return to_text(content), []
    return join([text for text in texts if text.strip()]), files


def _is_vendors(content: Any) -> bool:
    """Blocks in a vendor's own shape, such as OpenAI's `image_url`, go to the model untouched."""
    blocks = content if isinstance(content, list) else []
    return any(isinstance(b, dict) and "type" in b and b.keys() & _VENDORS_KEYS for b in blocks)


def _attach(name: str, message: int, base_dir: Path) -> Attachment:
    bare = without_scheme(name)
    for folder in folders_above(base_dir):
        for path in (resolve(bare, folder), resolve(bare.lstrip("/"), folder)):
            if is_file(path):
                track_file(path)
                return Attachment(name, path, message)
    raise SuiteError(f"the file {name} does not exist beside the suite or above it")


def _attach_all(name: str, message: int, base_dir: Path) -> list[Attachment]:
    """The file, or each file in the folder."""
    try:
        return [_attach(name, message, base_dir)]
    except SuiteError:
        places = (resolve(without_scheme(name), above) for above in folders_above(base_dir))
        if not (folder := next(filter(os.path.isdir, places), None)):
            raise
    if base_dir.resolve().is_relative_to(folder.resolve()):
        raise SuiteError(
            f"the folder {name} holds the suite itself, and so its answers; "
            "put the input files in a folder of their own"
        )
    files = {inner: path for inner, path in sorted(files_in(folder).items()) if is_file(path)}
    for path in files.values():
        track_file(path)
    return [Attachment(f"{name.rstrip('/')}/{n}", path, message) for n, path in files.items()]


def build_prompt(
    written: list[dict[str, Any]], files: Sequence[Any], base_dir: Path, label: str = ""
) -> Prompt:
    """One prompt from messages whose content may be blocks, and the files that go before them."""
    messages: list[dict[str, Any]] = []
    said: list[tuple[str, str]] = []
    attached = {str(name): -1 for name in files}
    for message in written:
        if message["role"] not in ROLES:
            raise SuiteError(Keys.unknown("role", str(message["role"]), ROLES))
        text, names = split_content(message.get("content"))
        for name in names:
            attached.setdefault(name, len(messages))
        if text.strip() or names or message.get("tool_calls"):
            content = message["content"] if _is_vendors(message.get("content")) else text
            messages.append({**message, "content": content})
        if text.strip():
            said.append((message["role"], text))
    if all(role == "user" for role, _ in said):
        text = join([text for _, text in said])
    else:
        text = "\n\n".join(f"{role.capitalize()}: {text.strip()}" for role, text in said)
    lone = len(messages) == 1 and messages[0]["role"] == "user" and messages[0]["content"] == text
    attachments = [
        file for name, at in attached.items() for file in _attach_all(name, at, base_dir)
    ]
    return Prompt(text, None if lone else messages, label, attachments)


def expected_messages(value: Any) -> list[dict[str, Any]]:
    """An expected output as messages. Data that only happens to have a `role` gives none."""
    messages = [value] if is_message(value) else value
    is_said = is_chat(messages) and all(message["role"] in ROLES for message in messages)
    return messages if is_said else []


def last_answer(messages: list[dict[str, Any]], read: Callable[[str], str]) -> Any:
    """The last that the assistant said, if anything. `read` gives the text of a file in it."""
    for message in reversed(messages):
        if message["role"] == "assistant":
            text, names = split_content(content := message.get("content"))
            if text := join([each for each in (text, *map(read, names)) if each.strip()]):
                return content if isinstance(content, dict) else text
    return None


def expected_answer(value: Any, base_dir: Path) -> Any:
    """The reference answer, with its files read into it. Messages with tool calls stay whole."""
    messages = expected_messages(value)
    if not messages or any("tool_calls" in message for message in messages):
        return value
    answer = last_answer(messages, lambda name: read_text(_attach(name, 0, base_dir).path))
    return value if answer is None and is_message(value) else answer
