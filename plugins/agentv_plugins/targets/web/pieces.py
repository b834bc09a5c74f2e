"""Tells the pieces of a streamed answer from the other things that a stream says."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from agentv_plugins.targets.web.streams import Event

VENDOR, PLAIN = "the model's own events", "plain text"
FIELDS = (
    *("delta", "text_delta", "textDelta", "token", "chunk", "content", "text", "answer"),
    *("response", "completion", "output", "message", "data"),
)
"""The fields in which services put the pieces of an answer, the likeliest first."""
_SPEAKING = {*FIELDS, "", "stream", "assistant", "agent_message", "message_delta", "content_delta"}
_SPEAKING |= {"text_chunk", "content_chunk", "text_message_content", "textdelta"}
_CLOSING = {"done", "end", "final", "complete", "completed", "result", "finish"}
_NOT_ANSWERING = ("thinking", "reasoning", "searching", "retrieving")
_ASIDE = re.compile(
    r"(?:^|[_. ])(?:id|uuid|type|event|object|role|name|model|version|fingerprint|at|time(?:stamp)?"
    r"|created|session|conversation|thread|title|status|state|stage|phase|step|progress|percent"
    r"|ping|heartbeat|keep_?alive|connect(?:ed|ion)|ready|init|start(?:ed)?|done|finish(?:ed)?"
    r"|info|log|debug|trace|warning|meta(?:data)?|usage|source|citation|reference|context|document"
    r"|search|retrieval|query|question|prompt|input|user|suggestion|think(?:ing)?|thought"
    r"|reason(?:ing)?|tool|call)s?(?:$|[_. ])"
)
"""The names of the events and fields that a service sends around its answer."""
_WORKING = (
    r"(?:connect|start|initiali[sz]|load|process|think|search|retriev|generat|work|wait|fetch"
    r"|analy[sz]|prepar|look|typ|runn|queu)ing"
)
_STATUS = re.compile(
    rf"(?i)\W*(?:{_WORKING}(?:[^.!?\n]{{0,80}}(?:\.\.\.|…)"
    r"| (?:your|the) (?:request|query|question))?"
    r"|connected|queued|pending|please wait|one moment|in.progress|ping|keep.?alive|heartbeat"
    r"|(?:connection|stream|session) (?:established|open(?:ed)?|started|ended|closed|completed?)"
    r")\W*"
)
_SIGNAL = re.compile(
    r"(?i)\W*(?:ok|success|ready|start(?:ed)?|done|end|finished|completed?)\W*|\{\}"
)


class Piece(NamedTuple):
    field: str
    text: str
    event: Event
    is_known: bool = True
    """Whether answers are known to come in this field of this kind of event."""

    @property
    def is_whole(self) -> bool:
        """Whether its event closes the stream, and so may hold the whole answer."""
        return self.event.kind in _CLOSING


def is_aside(name: str) -> bool:
    return bool(_ASIDE.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


def is_status(text: Any) -> bool:
    """Whether a text only says that work is going on."""
    return isinstance(text, str) and len(text) < 200 and bool(_STATUS.fullmatch(text))


def is_signal(text: str) -> bool:
    """Whether a text, beside an answer, is no part of it. Alone, `OK` could be an answer."""
    return is_status(text) or (len(text) < 200 and bool(_SIGNAL.fullmatch(text)))


def piece_of(event: Event) -> Piece | None:
    """The text of an event, unless it is plainly no part of the answer."""
    data, kind = event.data, event.kind
    if (text := _vendor_text(data)) is not None:
        return Piece(VENDOR, text, event)
    is_known = kind in _SPEAKING or kind in _CLOSING
    if event.is_done or (not is_known and (is_aside(kind) or kind.startswith("response."))):
        return None
    match data:
        case {"choices": [{"message": dict(message)}, *_]}:
            data = message
    if not (isinstance(data, dict) and data):
        return None if kind in _CLOSING else Piece(PLAIN, event.text, event, is_known)
    if kind in _CLOSING or any(key in data for key in ("status", "progress", "stage", "step")):
        # Here a `message` of plain text describes the status.
        data = {k: v for k, v in data.items() if k != "message" or isinstance(v, dict)}
    found = list(_known_texts(data))
    if said := [each for each in found if each[1]] or found:
        return Piece(*said[0], event, is_known)
    if not _is_assistants(data) or kind in _CLOSING:
        return None
    others = (key for key, value in data.items() if isinstance(value, str) and not is_aside(key))
    return next((Piece(key, data[key], event, is_known=False) for key in others), None)


def _is_assistants(data: dict[str, Any]) -> bool:
    is_other = data.get("role", "assistant") != "assistant" or data.get("special")
    return not is_other and data.get("status") not in _NOT_ANSWERING


def _known_texts(data: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for key in FIELDS if _is_assistants(data) else ():
        if isinstance(value := data.get(key), str):
            yield key, value
        elif isinstance(value, dict):
            yield from _known_texts(value)
        elif key == "content" and isinstance(value, list):
            yield key, _text_of_parts(value)


def _text_of_parts(parts: list[Any]) -> str:
    said = (part for part in parts if isinstance(part, dict) and not part.get("thought"))
    return "".join(str(part.get("text", "")) for part in said)


def _vendor_text(data: Any) -> str | None:
    """What an event of OpenAI, Anthropic, Google or n8n adds to the answer, thinking left out."""
    match data:
        case {"choices": [{"index": int(index)}, *_]} if index:
            return ""
        case {"choices": [{"delta": dict(delta)}, *_]}:
            said = (text for _, text in _known_texts({**delta, "role": "assistant"}) if text)
            return next(said, str(delta.get("refusal") or ""))
        case (
            {"choices": [{"text": str(text)}, *_]}
            | {"type": "item", "content": str(text)}
            | {"type": "content_block_delta", "delta": {"text": str(text)}}
            | {"type": "content_block_start", "content_block": {"text": str(text)}}
            | {"type": "response.output_text.delta" | "response.refusal.delta", "delta": str(text)}
        ):
            return text
        case {"candidates": [{"content": {"parts": list(parts)}}, *_]}:
            return _text_of_parts(parts)
        case {"choices": [{"delta": _}, *_]} | {"type": "content_block_start" | "response.created"}:
            return ""
    return None
