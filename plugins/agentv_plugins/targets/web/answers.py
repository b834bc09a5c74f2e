"""Tells a web service's answer from what only came with a good status."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from agentv_core import TargetError, to_text
from agentv_plugins.targets.web import streams
from agentv_plugins.targets.web.streams import Event
from agentv_plugins.toolkit.data.error_objects import is_error_object, is_pending
from agentv_plugins.toolkit.web import Reply

_UNFINISHED = {202: "only accepted the request", 206: "sent only a part of its answer"}
_PAGE = re.compile(
    r"(?is)\s*+(?:<\?xml[^>]*+>\s*+|<!--.*?-->\s*+)*+"
    r"<(?:!doctype\s+html|html|head|body|meta|script)[\s>]"
)
_PASSWORD_FIELD = re.compile(r"""(?i)<input\b[^<>]*\btype=["']?password""")
_OPENS_JSON = re.compile(r'\{\s*(?:"|\Z)|\[\s*(?:[\[{"]|\Z)|"[^"]*\Z')
_FAILING = range(400, 600)
_LOST_VALUES = ("undefined", "[object object]")


def require_whole(reply: Reply, *, may_be_empty: bool) -> None:
    if reply.status in _UNFINISHED:
        raise TargetError(f"HTTP {reply.status}: the service {_UNFINISHED[reply.status]}")
    is_empty = reply.text.strip() in ("", "null") or streams.has_no_events(reply)
    if is_empty and not may_be_empty:
        raise TargetError(f"HTTP {reply.status}: the reply is empty")


def require_no_page(reply: Reply, sent: Mapping[str, str]) -> None:
    """Raise for a web page from something that stands before the service, such as a login."""
    accepted = sent.get("accept", "").lower()
    if not reply.text.lstrip().startswith("<") or "html" in accepted:
        return
    is_unexpected = reply.redirected or "json" in accepted + sent.get("content-type", "").lower()
    if (is_unexpected and _PAGE.match(reply.text)) or _PASSWORD_FIELD.search(reply.text):
        raise TargetError(
            "the reply is a web page, perhaps a login. If pages are the answers, send the header "
            f"`Accept: text/html`. It said: {reply.excerpt}"
        )


def documents(reply: Reply, events: Sequence[Event]) -> list[Any]:
    """The JSON in a reply: one value, or one for each line or event of a stream."""
    text, kind = reply.text.strip(), reply.headers.get("content-type", "").lower()
    with suppress(ValueError, RecursionError):
        return [json.loads(text, strict=False)]
    if streams.is_cut(reply, events):
        raise TargetError(f"the stream is cut short in the middle of an event: {reply.excerpt}")
    # As plain text, bad JSON may be a model's own, for a check to fail.
    if not events and ("json" in kind or not kind) and _OPENS_JSON.match(text):
        raise TargetError(f"the reply's JSON is cut short or malformed: {reply.excerpt}")
    return [event.data for event in events if event.data is not None]


def reports_error(reply: Reply, events: Sequence[Event], found: list[Any]) -> bool:
    """`found` is the reply's `documents`."""
    if streams.has_error_event(reply.text, events):
        return True
    match found:
        case [str(inner)] if streams.is_json(inner):  # it was encoded twice
            found = [json.loads(inner)]
        case [[dict(body), int(status)]] if status in _FAILING:  # Flask's pair, which FastAPI sends
            found = [{**body, "status_code": status}]
    return any(map(is_error_object, found)) or (len(found) == 1 and is_pending(found[0]))


def errors_explain(output: Any, data: Any) -> bool:
    """Whether GraphQL's `errors`, which may stand beside good data, took the answer's place."""
    match data:
        case {"data": _, "errors": [{"message": _}, *_]}:
            return output in (data, data["data"]) or not to_text(output).strip()
    return False


def found_nothing(output: Any, reply: Reply, variables: Mapping[str, Any]) -> bool:
    """Whether a transform's output is what code prints for a value that is not there."""
    if output is None:
        return True
    text = to_text(output).strip()
    if text in ("null", "None", "NaN"):
        return reply.text.lstrip().startswith(("{", "[")) and f'"{text}"' not in reply.text
    if text == "{}":  # JSON leaves out the fields that are undefined
        return not re.search(r"\{\s*\}", reply.text)
    if not (lost := [word for word in _LOST_VALUES if word in text.lower()]):
        return False
    # A stream may split a word that the transform joins again.
    strands = _strands(documents(reply, streams.events_of(reply)))
    said = [reply.text, to_text(variables), *strands.values()]
    return any(all(word not in source.lower() for source in said) for word in lost)


def _strands(data: Any, key: str = "", found: dict[str, str] | None = None) -> dict[str, str]:
    """For each name of a field, the texts of all the fields of that name, joined."""
    found = {} if found is None else found
    if isinstance(data, str):
        found[key] = found.get(key, "") + data
    elif isinstance(data, (dict, list)):
        for name, item in data.items() if isinstance(data, dict) else ((key, i) for i in data):
            _strands(item, name, found)
    return found
