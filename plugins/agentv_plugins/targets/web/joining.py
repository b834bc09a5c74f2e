"""Puts a streamed answer together from its pieces."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from agentv_core import TargetError, clip
from agentv_plugins.targets.web.pieces import (
    FIELDS,
    PLAIN,
    VENDOR,
    Piece,
    is_signal,
    is_status,
    piece_of,
)
from agentv_plugins.targets.web.streams import Event
from agentv_plugins.toolkit.data.values import strings_in

_LIKELIEST_FIRST = (VENDOR, *FIELDS, PLAIN)


@dataclass(slots=True)
class Joined:
    text: str | None = None
    """`None` if the stream is of no form that is known, or its answer is in doubt."""
    doubt: str | None = None
    first_line: int | None = None
    """The line of the reply on which the answer starts."""
    calls: dict[Any, dict[str, Any]] = field(default_factory=dict)
    usage: dict[str, Any] = field(default_factory=dict)
    shows_calls: bool = False


def join(events: Sequence[Event]) -> Joined:
    joined = Joined()
    for event in events:
        _note_usage(event.data, joined)
        _note_calls(event, joined)
    pieces = [piece for piece in map(piece_of, events) if piece]
    if not (chosen := _answer_among(pieces)):
        return joined
    text = _text_of(chosen)
    for others in _beside(chosen, pieces):
        more = _text_of(others)
        if others[0].is_whole and more.startswith(text):
            text = more
        elif more.strip() not in text:
            joined.doubt = (
                f"the stream has text in both {_place(chosen[0])} and {_place(others[0])}, "
                "so its answer is in doubt"
            )
    if _only_reports_progress(chosen) and text == _text_of(chosen):
        joined.doubt = "the stream seems to report only its status, with no answer"
    joined.text = None if joined.doubt else text
    starts = [piece.event.line for piece in chosen if piece.text.strip()][:1]
    joined.first_line = min([*starts, *filter(None, [joined.first_line])], default=None)
    return joined


def _answer_among(pieces: list[Piece]) -> list[Piece]:
    """The pieces in the likeliest field, or else the whole that a closing event gives."""
    fields: dict[str, list[Piece]] = {}
    for piece in pieces:
        if piece.is_known and not piece.is_whole:
            fields.setdefault(piece.field, []).append(piece)
    choices = [fields[name] for name in _LIKELIEST_FIRST if name in fields]
    choices += [[piece] for piece in reversed(pieces) if piece.is_whole]
    spoken = (each for each in choices if any(piece.text for piece in each))
    answers = (each for each in spoken if not _only_reports_progress(each))
    return next(answers, choices[0] if choices else [])


def _beside(chosen: list[Piece], pieces: list[Piece]) -> Iterable[list[Piece]]:
    """The other pieces that say something, by the event and the field that they are in."""
    taken, places = set(map(id, chosen)), defaultdict(list)
    for piece in pieces:
        if id(piece) in taken or is_signal(piece.text):
            continue
        if piece.field == PLAIN and piece.text.startswith('{"'):
            cut = clip(piece.text)
            raise TargetError(f"an event of the stream is cut short or malformed: {cut}")
        places[piece.event.kind, piece.field].append(piece)
    return places.values()


def _only_reports_progress(pieces: list[Piece]) -> bool:
    said = [piece for piece in pieces if piece.text.strip()]
    if len(said) != 1 or not isinstance(data := said[0].event.data, dict):
        return bool(said) and said[0].field != VENDOR and all(is_status(p.text) for p in said)
    if said[0].field == VENDOR or said[0].is_whole or data.get("done") or data.get("role"):
        return False
    # In any language, one bare `message` is how services greet a client.
    is_bare = said[0].field == "message" and said[0].event.kind in ("", "message")
    return is_bare or is_status(said[0].text) or is_status(data.get("status"))


def _text_of(pieces: list[Piece]) -> str:
    is_quoted = all(isinstance(piece.event.data, str) for piece in pieces)
    texts = [piece.event.data if is_quoted else piece.text for piece in pieces]
    texts = [text for text in texts if text]
    return "".join(texts if pieces[0].field == VENDOR else _without_repeats(texts))


def _place(piece: Piece) -> str:
    name = piece.field if piece.field in (VENDOR, PLAIN) else f"`{piece.field}`"
    is_named = piece.event.kind and piece.field != VENDOR
    return f"{name} of the event '{piece.event.kind}'" if is_named else name


def _without_repeats(texts: list[str]) -> list[str]:
    """Some services send all that they have so far each time, or the whole again at the end."""
    if len(texts) > 2 and len(set(texts)) > 2 and all(b.startswith(a) for a, b in pairwise(texts)):
        return texts[-1:]
    return texts[:-1] if len(texts) > 2 and texts[-1] == "".join(texts[:-1]) else texts


def _note_usage(data: Any, joined: Joined) -> None:
    match data:
        case (
            {"usage": dict(usage)}
            | {"type": "message_start", "message": {"usage": dict(usage)}}
            | {"response": {"usage": dict(usage)}}
        ):
            joined.usage |= {key: n for key, n in usage.items() if isinstance(n, int) and n >= 0}


def _note_calls(event: Event, joined: Joined) -> None:
    match event.data:
        case {"choices": [{"delta": dict()}, *_]} | {"type": "message_start" | "response.created"}:
            joined.shows_calls = True
    for index, identifier, name, arguments in _call_pieces(event.data):
        call = joined.calls.setdefault(index, {"id": identifier, "tool": name, "arguments": ""})
        call["tool"] = call["tool"] or name
        call["arguments"] += arguments if isinstance(arguments, str) else ""
        joined.first_line = joined.first_line or event.line


def _call_pieces(data: Any) -> Iterator[tuple[Any, Any, Any, Any]]:
    """For each piece of a tool call: which call it is of, its id, its name and more arguments."""
    match data:
        case {"choices": [{"delta": {"tool_calls": list(calls)}}, *_]}:
            for call in calls:
                match call:
                    case {"function": dict(function)}:
                        index = call.get("index", call.get("id"))
                        yield index, call.get("id"), function.get("name"), function.get("arguments")
        case {"choices": [{"delta": {"function_call": dict(function)}}, *_]}:
            yield 0, None, function.get("name"), function.get("arguments")
        case {"type": "content_block_start", "content_block": {"name": name} as block}:
            yield data.get("index"), block.get("id"), name, ""
        case {"type": "content_block_delta", "delta": {"partial_json": more}}:
            yield data.get("index"), None, None, more
        case {"type": "response.output_item.done", "item": {"type": str(kind)} as item}:
            if kind.endswith("_call"):
                name = item.get("name") or kind.removesuffix("_call")
                index = data.get("output_index", item.get("call_id"))
                yield index, item.get("call_id"), name, item.get("arguments")


def line_starting(output: str, events: Sequence[Event]) -> int | None:
    """In a stream of an unknown form, the line that holds the start of a transform's output."""
    output = output.lstrip()
    starts = (
        event.line
        for event in events
        if any(text.strip() and output.startswith(text.strip()) for text in strings_in(event.data))
    )
    return next(starts, None)
