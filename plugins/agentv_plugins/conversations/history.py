"""Says one thing to the target, with as much of the history as it needs."""

from __future__ import annotations

import json
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from agentv_core import Attachment, Case, Context, Message, NoVerdictError, Prompt, Response, Target
from agentv_plugins.toolkit.data.tool_calls import words_beside_calls

Chat = list[dict[str, Any]]

_INSTRUCTS = ("system", "developer")
_PRINTED = re.compile(r"\{\{-?\s*(sessionId|messages|lastUserMessage)\b")


def in_window(chat: Chat, size: int | None) -> list[int]:
    """The places of the system messages, and of all from the `size`th last user message on."""
    users = [index for index, message in enumerate(chat) if message["role"] == "user"]
    start = users[-size] if size and size < len(users) else 0
    return [i for i, message in enumerate(chat) if i >= start or message["role"] in _INSTRUCTS]


def as_text(chat: Chat) -> str:
    said = [message_of(each) for each in chat]
    if len(said) == 1 and said[0].role == "user":
        return said[0].text
    return "\n\n".join(f"{each.role.capitalize()}: {each.text.strip()}" for each in said)


def keeps_history(target: Target) -> bool:
    """Whether its requests name a session, and do not pick what they want from the chat."""
    printed = set(_PRINTED.findall(str(target.config)))
    return not target.cacheable and printed == {"sessionId"}


def opening(prompt: Prompt, role: str, script: Chat) -> Prompt:
    """A conversation's own prompt. Its `messages` seed the history; its text has the `script` too.

    A prompt that is plain text becomes a message of this `role`.
    """
    if prompt.make:
        text = f"{prompt.text} {as_text(script)}"
        return replace(prompt, text=text, make=partial(_made, prompt.make, role, script))
    plain = [{"role": role, "content": prompt.text}] if prompt.text.strip() else []
    seed = prompt.messages or plain
    return replace(prompt, text=as_text([*seed, *script]) if script else prompt.text, messages=seed)


async def _made(
    make: Callable[[Case], Awaitable[Prompt]], role: str, script: Chat, case: Case
) -> Prompt:
    return opening(await make(case), role, script)


@dataclass
class History:
    """What the two sides of one conversation have said."""

    ctx: Context
    as_json: bool
    """A target that takes text gets the messages as JSON, and not as a transcript."""
    stateful: bool
    """The target remembers, so it is sent only what is new."""
    window_size: int | None = None
    as_message: bool = False
    """What is sent is the text of one message, and not a chat."""
    chat: Chat = field(default_factory=list)
    _files: list[Attachment] = field(default_factory=list)
    _heard: int = 0
    """How many of the messages the target has had, or said."""
    _vars: dict[str, Any] = field(default_factory=dict)

    def add(self, messages: Chat, files: Sequence[Attachment] = ()) -> None:
        """More messages for the target. A file with no message of its own goes with the last."""
        start = len(self.chat)
        self.chat += messages
        for file in files:
            own = file.message if file.message >= 0 else max(len(messages) - 1, 0)
            is_spoken = not messages or messages[own]["role"] not in _INSTRUCTS
            place = start + own if is_spoken else len(self.chat)
            self._files.append(replace(file, message=place))

    async def hear(self, turn: Context) -> None:
        """Add a reply as its user would read it: after the target's transform, not the test's."""
        own = await turn.as_answered()
        self.chat.append({"role": "assistant", "content": words_beside_calls(own)})
        self._heard = len(self.chat)
        if session := (turn.response.metadata or {}).get("sessionId"):
            self._vars["sessionId"] = session

    async def send(self) -> Response:
        """The target's reply to the messages so far."""
        ctx, prompt = self.ctx, self._prompt()
        try:
            reply = await ctx.call(prompt, vars=self._vars)
            if not reply.text.strip() and not reply.tool_calls:
                raise NoVerdictError(f"{ctx.target.label} gave an empty reply")
        except NoVerdictError as error:
            raise NoVerdictError(f"turn {len(ctx.turns) + 1}: {error}") from error
        asked = [message_of(each) for each in self.chat[self._heard :]]
        steps = _without_echo(reply.messages or [], prompt.chat)
        return reply.model_copy(update={"asked": asked, "messages": steps or None})

    def _prompt(self) -> Prompt:
        if self.stateful:
            places = list(range(self._heard, len(self.chat)))
        else:
            places = in_window(self.chat, self.window_size)
        chat = [self.chat[place] for place in places]
        files = [
            replace(file, message=-1 if self.as_message else places.index(file.message))
            for file in self._files
            if file.message in places
        ]
        is_plain = self.as_message and all(isinstance(each.get("content"), str) for each in chat)
        is_json = self.as_json and not is_plain
        text = json.dumps(chat, ensure_ascii=False, default=str) if is_json else as_text(chat)
        return replace(self.ctx.prompt, text=text, messages=None if is_plain else chat, files=files)


def message_of(written: dict[str, Any]) -> Message:
    return Message(role=written["role"], content=written.get("content"))


def _without_echo(said: list[Message], sent: Chat) -> list[Message]:
    """An agent may return the messages that it was sent before its own."""
    echo = [(each.role, each.text) for each in map(message_of, sent)]
    is_echoed = [(each.role, each.text) for each in said[: len(echo)]] == echo
    return said[len(echo) :] if is_echoed else said
