"""Makes a `Response` of a web service's reply."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from agentv_core import Response, TargetError
from agentv_plugins.targets.web import answers, streams
from agentv_plugins.targets.web.code import Code
from agentv_plugins.targets.web.joining import Joined, join, line_starting
from agentv_plugins.targets.web.pieces import is_aside, is_status
from agentv_plugins.targets.web.streams import Event
from agentv_plugins.targets.web.templates import Names
from agentv_plugins.toolkit.data.tool_calls import reported_calls
from agentv_plugins.toolkit.data.values import strict_json
from agentv_plugins.toolkit.replies import from_output, from_result, is_envelope
from agentv_plugins.toolkit.web import Reply

_PICKS_ERROR = re.compile(r"\s*json\??\.errors?\b[\w.?\[\]]*\s*")


async def response_of(reply: Reply, parser: Code | None, variables: Names) -> Response:
    code = parser.source if parser else ""
    # A failing status that `validateStatus` lets through is what the suite tests.
    if reply.ok:
        answers.require_whole(reply, may_be_empty=".response" in code)
    events = streams.events_of(reply) if reply.ok else []
    found = answers.documents(reply, events) if reply.ok else []
    may_fail = reply.ok and not _PICKS_ERROR.fullmatch(code)
    is_error = may_fail and answers.reports_error(reply, events, found)
    data, joined = None, _joined(reply, events)
    with suppress(ValueError):
        data = strict_json(reply.text)
    try:
        if joined and (not parser or "stream.text" in code):
            _require_answer(reply, joined)
        if parser:
            result = await _transformed(parser, reply, data, variables, joined, found)
        else:
            result = _streamed(reply, events, joined) if events else _whole(reply, data)
        is_wrapped = parser and (result is None or _is_envelope(result))
        response = from_result(result) if is_wrapped else from_output(result)
    except TargetError as error:
        raise _error_object(reply, error.partial) if is_error else error from None
    is_error = is_error or (may_fail and answers.errors_explain(response.output, data))
    if is_error and not (parser and _hands_over(result, data, reply.text)):
        raise _error_object(reply, response)
    if not response.tool_calls and (calls := reported_calls(data)) is not None:
        response.tool_calls = calls
    if joined:
        _add_stream(response, reply, events, joined)
    elif _is_streamed_text(reply):
        response.first_token_ms = reply.time_of_line(0)
    if response.duration_ms is None:
        response.duration_ms = reply.duration_ms
    response.finish_reason = response.finish_reason or streams.finish_reason(reply, events, found)
    return response


def _joined(reply: Reply, events: Sequence[Event]) -> Joined | None:
    is_stream = streams.is_events(reply) or all(e.name or isinstance(e.data, dict) for e in events)
    return join(events) if events and is_stream else None


def _whole(reply: Reply, data: Any) -> Any:
    if not reply.text.strip():
        raise TargetError(f"HTTP {reply.status}: the reply is empty")
    return data if isinstance(data, (dict, list, str)) else reply.text


def _require_answer(reply: Reply, joined: Joined) -> None:
    if joined.doubt:
        raise TargetError(
            f"{joined.doubt}; pick the answer from `context.stream.events` in "
            f"`transformResponse`. It said: {reply.excerpt}"
        )
    if joined.text is not None and not joined.text.strip() and not joined.calls:
        raise TargetError(f"the stream ended without an answer: {reply.excerpt}")


def _streamed(reply: Reply, events: Sequence[Event], joined: Joined | None) -> Any:
    if joined and joined.text is not None:
        return joined.text
    if not (
        streams.is_events(reply) or events[-1].name or streams.LAST_EVENT.fullmatch(events[-1].kind)
    ):
        return reply.text  # lines of JSON may be records, and so the answer itself
    match [event for event in events if not event.is_done]:
        case [Event(kind="" | "message", data=dict(only))]:
            if not all(is_aside(key) or is_status(value) for key, value in only.items()):
                return only
    # Words are split among events, so a check on the raw text would miss them.
    raise TargetError(
        "the stream has no answer in a form that is known; join it with `transformResponse`. "
        f"It said: {reply.excerpt}"
    )


async def _transformed(
    parser: Code, reply: Reply, data: Any, variables: Names, joined: Joined | None, found: list[Any]
) -> Any:
    facts = {"status": reply.status, "statusText": reply.reason, "headers": reply.headers}
    context = {"response": {**facts, "data": data}, "vars": variables}
    if joined:
        context["stream"] = {"text": joined.text, "events": found}
    result = await parser(data, reply.text, context)
    # An envelope without an output is explained where envelopes are read.
    output = result.get("output") or "" if _is_envelope(result) else result
    if answers.found_nothing(output, reply, variables):
        raise TargetError(f"{parser.name} found nothing in the reply: {reply.excerpt}")
    return {"output": result} if result == {} else result


def _add_stream(response: Response, reply: Reply, events: Sequence[Event], joined: Joined) -> None:
    """Add what the stream says besides its text, unless a transform has said it."""
    calls = list(joined.calls.values())
    said = from_result({"output": "", "usage": joined.usage, "tool_calls": calls})
    response.usage = response.usage or said.usage
    if not response.tool_calls and (calls or joined.shows_calls):
        response.tool_calls = said.tool_calls
    if line := joined.first_line or line_starting(response.text, events):
        response.first_token_ms = reply.time_of_line(line)


def _is_streamed_text(reply: Reply) -> bool:
    is_text = reply.headers.get("content-type", "").startswith("text/plain")
    return is_text and "content-length" not in reply.headers and bool(reply.text[:1].strip())


def _is_envelope(result: Any) -> bool:
    return isinstance(result, dict) and is_envelope(result)


def _hands_over(result: Any, data: Any, text: str) -> bool:
    """Whether a transform names the whole reply as the output."""
    return isinstance(result, dict) and "output" in result and result["output"] in (data, text)


def _error_object(reply: Reply, partial: Response | None) -> TargetError:
    return TargetError(
        f"the service reported an error, or unfinished work: {reply.excerpt} "
        "(to grade such replies, set `transformResponse` to `({output: json})`)",
        partial=partial,
    )
