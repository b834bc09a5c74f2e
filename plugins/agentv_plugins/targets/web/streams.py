"""Reads the events of a stream, and how a model's reply ended, whether streamed or not."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from agentv_plugins.toolkit.web import Reply

_ERROR_EVENT = re.compile(r"^event: ?error\s*$|^data: ?\[ERROR\]", re.MULTILINE)
_JSON_LINES = re.compile(r"ndjson|jsonl|json-lines")
_DONE = re.compile(r"^data: ?\[DONE\]\s*$", re.MULTILINE)
_NO_CONTENT = re.compile(
    r"\s*|(?::|event:|id:|retry:).*|data: ?(?:\[DONE\]|ping|keep-?alive|heartbeat)?\s*"
)
_FAILURE = re.compile(
    r"(?:(?:run|stream|server|internal|fatal|message|chat|generation|agent|llm|model)[_.])*"
    r"(?:error|exception|fail(?:ed|ure)|abort(?:ed)?|cancell?ed|timeout)"
)
"""The kinds of event that end an answer early. A tool's failure is not one: agents recover."""
_OPENING_EVENTS = (
    *("message_start", "response.created", "text_start", "start_step"),
    *("run_started", "workflow_started"),
)
_CLOSING_EVENTS = (
    *("message_stop", "message_end", "response.completed", "finish"),
    *("run_finished", "workflow_finished"),
)
LAST_EVENT = re.compile(
    r"(?:(?:run|message|stream|chat|agent|workflow)[_.])?"
    r"(?:done|end|close|final|completed?|finish(?:ed)?|result)"
)
"""One of these closes a stream if nothing follows it."""
_CODED = re.compile(r'[03g]:"|[28]:\[|[9bfh]:\{')
"""How a data stream of Vercel's AI SDK 4 may open. Each line is a code, a colon and JSON."""
_CODES = {"0": "text", "3": "error", "f": "start_step"}
_UNANSWERED = re.compile("(?i)failed|rejected|cancel|working|submitted|unknown|auth.required")
"""The states in which a task of the A2A protocol has no answer."""
_OLLAMA_KEYS = {"model", "created_at", "response", "message", "thinking", "done"}


def is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def is_events(reply: Reply) -> bool:
    kind = reply.headers.get("content-type", "")
    return "event-stream" in kind or reply.text.startswith(("data:", "event:"))


@dataclass(slots=True)
class Event:
    """One server-sent event, or one line of a stream of JSON."""

    name: str
    text: str
    line: int
    """The line of the reply on which its data ends, counted from 1."""
    data: Any = None
    """Its text as JSON, if it is that."""

    def __post_init__(self) -> None:
        with suppress(ValueError, RecursionError):
            self.data = json.loads(self.text)

    @property
    def kind(self) -> str:
        """What the service calls it, in its data or else in its name."""
        data = self.data if isinstance(self.data, dict) else {}
        return str(data.get("type") or data.get("event") or self.name).lower().replace("-", "_")

    @property
    def is_done(self) -> bool:
        return self.text.strip() == "[DONE]"


def events_of(reply: Reply) -> list[Event]:
    """The events of a stream. Any other reply has none."""
    lines = reply.text.split("\n")
    if _CODED.match(reply.text) and is_json(lines[0][2:]):
        coded = ((number, line.partition(":")) for number, line in enumerate(lines, 1) if line)
        return [Event(_CODES.get(code, "metadata"), text, n) for n, (code, _, text) in coded]
    if is_events(reply):
        return list(_server_sent(reply.text))
    if len(lines) == 1 or not lines[0].startswith(("{", "[")) or not is_json(lines[0]):
        return []
    found = [Event("", line, number) for number, line in enumerate(lines, 1) if line.strip()]
    is_declared = _JSON_LINES.search(reply.headers.get("content-type", ""))
    return found if len(found) > 1 or is_declared else []


def _server_sent(text: str) -> Iterator[Event]:
    name = ""
    lines: list[Event] = []
    for number, line in enumerate([*re.split(r"\r\n|\r|\n", text), ""], 1):
        field, _, value = line.partition(":")
        if field == "event":
            name = value.strip()
        elif field == "data":
            lines.append(Event(name, value.removeprefix(" "), number))
        elif not line:
            # Some servers leave out the blank lines between events of JSON.
            if len(lines) > 1 and not isinstance(lines[0].data, dict):
                lines = [Event(name, "\n".join(each.text for each in lines), lines[-1].line)]
            if len(lines) == 1:
                lines[0].name = name
            yield from lines
            name, lines = "", []


def is_cut(reply: Reply, events: Sequence[Event]) -> bool:
    """Whether a stream stops in the middle of an event."""
    if not events or isinstance((last := events[-1]).data, dict) or last.is_done:
        return False
    if not is_events(reply):
        return last.text.startswith("{") or (last.data is None and bool(last.name))
    if last.text.startswith('{"') and any(isinstance(event.data, dict) for event in events):
        return True
    return "event-stream" in reply.headers.get("content-type", "") and reply.text[-1] not in "\r\n"


def has_no_events(reply: Reply) -> bool:
    """Whether a stream holds only what keeps it open or closes it."""
    return is_events(reply) and all(map(_NO_CONTENT.fullmatch, reply.text.split("\n")))


def has_error_event(text: str, events: Sequence[Event]) -> bool:
    has_failed = any(_FAILURE.fullmatch(event.kind) for event in events)
    return has_failed or bool(events and _ERROR_EVENT.search(text))


def finish_reason(reply: Reply, events: Sequence[Event], found: Sequence[Any]) -> str | None:
    """Why the model stopped, or `unfinished` if a vendor's kind of stream lacks its end.

    `found` is the JSON of the whole reply, if it has no `events`.
    """
    kinds = [event.kind for event in events]
    openings = [index for index, kind in enumerate(kinds) if kind in _OPENING_EVENTS]
    start = max(openings, default=0)  # an earlier step's ending says nothing of the last
    found = [event.data for event in events[start:]] or found
    if reason := next(filter(None, map(_stated_reason, reversed(found))), None):
        return reason
    is_closed = any(kind in _CLOSING_EVENTS for kind in kinds[start:]) or any(map(_closes, found))
    if is_closed or _DONE.search(reply.text) or (kinds and LAST_EVENT.fullmatch(kinds[-1])):
        return None
    is_open = openings or any(_promises_more(data, is_events(reply)) for data in found)
    return "unfinished" if is_open else None


def _stated_reason(data: Any) -> str | None:
    match data:
        case {
            "result": {"task": {"status": {"state": str(state)}}}
            | {"status": {"state": str(state)}},
            "jsonrpc": _,
        }:
            return "unfinished" if _UNANSWERED.search(state) else "completed"
        case {"event": "workflow_finished", "data": {"status": "stopped" | "failed"}}:
            return "unfinished"
        case {"status": "incomplete", "output": list(items)} if "message" not in map(_type, items):
            return "incomplete"
        case {"choices": [{"finish_reason": "length", "message": {"content": "" | None}}, *_]}:
            return "incomplete"
        case (
            {"choices": [{"finish_reason": str(reason)}, *_]}
            | {"type": "message-end", "delta": {"finish_reason": str(reason)}}
            | {"candidates": [{"finishReason": str(reason)}, *_]}
            | {"stop_reason": str(reason)}
            | {"delta": {"stop_reason": str(reason)}}
            | {"done_reason": str(reason)}
            | {"incomplete_details": {"reason": str(reason)}}
            | {"object": "response", "status": str(reason)}
            | {"output": list(), "status": "incomplete" as reason}
        ):
            return reason
        case {"finish_reason": str(reason)} | {"finishReason": str(reason)}:
            return reason if _type(data) in (None, "finish", "done", "end") else None
        case {"type": "response.incomplete" | "response.failed", "response": response}:
            return _stated_reason(response) or "incomplete"
    return None


def _type(event: Any) -> Any:
    return event.get("type") if isinstance(event, dict) else None


def _closes(data: Any) -> bool:
    return isinstance(data, dict) and data.get("done") is True


def _promises_more(event: Any, is_streamed: bool) -> bool:
    match event:
        case {"choices": [{"text": str()}, *_]} | {"candidates": [{"content": dict()}, *_]}:
            return is_streamed
        case {"choices": [{"delta": dict()}, *_]}:
            return True
        case {"is_finished": False, "event_type": _} | {"type": "item", "content": str()}:
            return True
        case {"event": "message" | "agent_message", "task_id": _, "answer": str()}:  # Dify's
            return is_streamed
        case {"done": False, "response": str()} | {"done": False, "message": dict()}:
            return is_streamed or bool(event.keys() <= _OLLAMA_KEYS)
        case {"done": False}:
            return is_streamed
    return False
