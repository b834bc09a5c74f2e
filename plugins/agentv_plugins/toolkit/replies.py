"""Makes a `Response` of what a user's function, command or service answered."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from itertools import takewhile
from typing import Any

from pydantic import ValidationError

from agentv_core import (
    Keys,
    Message,
    NoVerdictError,
    Response,
    Scope,
    TargetError,
    ToolCall,
    clip,
    to_text,
)
from agentv_plugins.toolkit.data.error_objects import has_error, is_only_error
from agentv_plugins.toolkit.data.tool_calls import parsed_arguments, reported_calls, tool_calls_in
from agentv_plugins.toolkit.data.values import is_message, present, snake_keys, strict_json

_TEXTS = ("text", "output_text")
_ANSWERS = ("response", "text", "content", "reply", "result", "message", "completion")
_COUNTS = {"prompt", "completion", "cached", "total"}
_CONTEXTS = ("context", "contexts", "retrieved_context", "retrieved_contexts", "retrieval_context")
_ONLY_CALLS = object()
"""The answer of a last turn that calls tools and says nothing."""
_FIGURES = {"token_usage", "cost_usd", "tool_calls"}
"""Only an envelope has these."""
_BESIDE_TEXT = {"text", "duration_ms", "trace", "error", "finish_reason", "is_refusal", *_FIGURES}
_READ = {"output", "output_messages", "usage", "cost", "latency_ms", "cached", "metadata"}
_READ |= _BESIDE_TEXT - {"trace", "is_refusal"}


def from_result(result: Any) -> Response:
    """An object with `output` or `error` is Promptfoo's envelope. All else is the output itself."""
    if result is None:
        raise TargetError("it returned nothing; it must return text, or an object with an `output`")
    match result:
        case [None, str(why)]:
            raise TargetError(f"it returned None and {clip(why)!r}; return text, or an `error`")
    if not isinstance(result, dict):
        return from_output(result)
    if not result:  # what JSON makes of JavaScript's `{output: undefined}`
        raise TargetError("it returned an empty object; if that is the answer, put it in `output`")
    if not is_envelope(result):
        if is_only_error(result):
            raise TargetError(
                f"it reported an error: {clip(to_text(result))} "
                "(if that is the answer, put it in `output`)"
            )
        _require_data(result)
        return from_output(result)
    given = result.get("transcript") or result.get("messages")
    messages = given if isinstance(given, list) and all(map(is_message, given)) else None
    output = result.get("output")
    return _response(
        result, _last_answer(messages, None) if messages and output is None else output, messages
    )


def _require_data(result: Mapping[Any, Any]) -> None:
    """Raise for what was meant as an envelope, and is no answer itself."""
    for key, value in result.items():
        is_a_slip = Keys.snake(key) != "outputs" and Keys.nearest(Keys.snake(key), ["output"], 0.9)
        if is_a_slip or (key in _ANSWERS and value is None and len(result) == 1):
            raise TargetError(
                f"it returned {clip(to_text(result), 100)}; put the answer under `output`"
            )


def is_envelope(result: Mapping[Any, Any]) -> bool:
    """Whether a mapping wraps an answer in keys such as `output`, rather than being one."""
    if result.keys() & {"output", "tokenUsage", "isRefusal"} or _failed(result):
        return True
    # With a key of the user's own, `error: null` is part of the answer.
    marks = result.keys() & {"error", "latencyMs", "finishReason", "cached"}
    return bool(marks) and snake_keys(result).keys() <= _READ - {"text"}


def _failed(reply: Mapping[Any, Any]) -> bool:
    return has_error({"error": reply.get("error")})


def from_output(output: Any) -> Response:
    """The response for a bare output, with the tool calls that it reports."""
    return Response(output=output, tool_calls=reported_calls(output))


def from_cli(text: str) -> Response:
    """AgentV's reply, with messages or only a `text`. Anything else is the answer as it is."""
    try:
        reply = strict_json(text)
    except ValueError:
        return from_output(text)
    if not isinstance(reply, dict):
        return from_output(text)
    given = snake_keys(reply)
    messages = given.get("output") or given.get("output_messages")
    if isinstance(messages, list) and any(map(is_message, messages)):
        if not all(isinstance(each, dict) for each in messages):
            raise TargetError("in its reply, each message must be an object")
        return _response(reply, _last_answer(messages, reply.get("text")), messages)
    holders = given.keys() & {"text", "output", "output_messages"}
    if (
        not messages
        and given.keys() - holders <= _BESIDE_TEXT
        and (holders or given.keys() & _FIGURES)
    ):
        return _response(reply, reply.get("text"), None)
    if given.keys() & _FIGURES or _failed(reply):
        return _response(reply, text, None)
    return from_output(text)


def _is_assistants(message: Mapping[str, Any]) -> bool:
    return str(message.get("role")).lower() == "assistant"


def _last_answer(messages: list[dict[str, Any]], fallback: Any) -> Any:
    """What the assistant said in the turn that ends the transcript. `None` if there is none."""
    spoken = (each for each in reversed(messages) if each.get("role") != "system")
    for message in takewhile(_is_assistants, spoken):
        content = message.get("content")
        if isinstance(content, list) and all(isinstance(b, dict) and "type" in b for b in content):
            texts = [b.get("text", b.get("value", "")) for b in content if b["type"] in _TEXTS]
            content = "\n".join(map(to_text, texts))
        if content is not None and to_text(content).strip():
            return content
        if not _calls_of(message):
            return fallback or None
        fallback = fallback or _ONLY_CALLS
    return fallback or None


def _response(
    reply: Mapping[str, Any], output: Any, messages: list[dict[str, Any]] | None
) -> Response:
    """Raises if the reply is no answer, with as much of it as must be billed and shown."""
    try:
        response = _read(reply, output, messages)
    except NoVerdictError as error:
        spent = None
        with suppress(ValidationError):
            spent = Response(**_spending(snake_keys(reply)))
        raise TargetError(to_text(reply.get("error") or str(error)), partial=spent) from None
    if reply.get("error"):
        fault = to_text(reply["error"])
    elif reply.get("error") == "" and not (response.text.strip() or response.tool_calls):
        fault = "it gave no output, and an `error` with no message"  # as `str(TimeoutError())` is
    elif output is not None or response.refused or (response.tool_calls and not messages):
        return response
    elif messages:
        fault = "its transcript does not end with an answer from the assistant"
    elif "output" in reply:
        fault = f"in its reply, `output` is {to_text(reply['output'])}"
    else:
        fault = f"its reply has no `output`; it has: {clip(', '.join(map(str, reply)))}"
    raise TargetError(fault, partial=response)


def _read(reply: Mapping[str, Any], output: Any, messages: list[dict[str, Any]] | None) -> Response:
    given = snake_keys(reply)
    metadata = given.get("metadata") or {}
    if not isinstance(metadata, dict):
        raise TargetError("in its reply, `metadata` must be an object")
    said = [call for each in messages or () if _is_assistants(each) for call in _calls_of(each)]
    calls = said or _listed_calls(reply) or _listed_calls(metadata) or reported_calls(output)
    reported = messages or "tool_calls" in given or "tool_calls" in snake_keys(metadata)
    extra = {
        str(key): value
        for key, value in reply.items()
        if Keys.snake(key) not in _READ and value is not messages
    }
    if isinstance(usage := reply.get("tokenUsage"), dict) and usage.keys() - _COUNTS:
        extra["tokenUsage"] = {name: n for name, n in usage.items() if name not in _COUNTS}
    try:
        return Response(
            output="" if output is None or output is _ONLY_CALLS else output,
            tool_calls=calls or ([] if reported else calls),
            messages=[*map(_message, messages)] if messages else None,
            context=next((_passages(given[key]) for key in _CONTEXTS if key in given), None),
            duration_ms=given.get("latency_ms", given.get("duration_ms")),
            finish_reason=given.get("finish_reason"),
            refused=given.get("is_refusal") or False,
            cached=given.get("cached") or False,
            metadata={**extra, **metadata} or None,
            **_spending(given),
        )
    except ValidationError as error:
        raise TargetError(f"in its reply, {Scope.mistake(error, 'a field')}") from None


def _message(given: Mapping[str, Any]) -> Message:
    own = {str(key): value for key, value in given.items() if Keys.snake(key) != "tool_calls"}
    calls = _calls_of(given) if _is_assistants(given) else []
    return Message.model_validate(
        {**own, "role": str(given.get("role")).lower(), "tool_calls": calls or None}
    )


def _passages(context: Any) -> list[Any] | None:
    """What was retrieved, as a list. Any other `context` is the target's own, and is metadata."""
    listed = [] if context is None else [context] if isinstance(context, str) else context
    is_passages = isinstance(listed, list) and all(isinstance(p, (str, dict)) for p in listed)
    return listed if is_passages else None


def _spending(given: Mapping[str, Any]) -> dict[str, Any]:
    usage = _usage(given.get("token_usage") or given.get("usage"))
    return {"usage": usage, "cost_usd": given.get("cost", given.get("cost_usd"))}


def _calls_of(message: Mapping[str, Any]) -> list[ToolCall]:
    return (
        _listed_calls(message)
        or tool_calls_in(dict(message))
        or tool_calls_in(message.get("content") or [])
    )


def _listed_calls(holder: Mapping[str, Any]) -> list[ToolCall]:
    listed = holder.get("tool_calls") or holder.get("toolCalls") or []
    if not isinstance(listed, list):
        raise TargetError("in its reply, `tool_calls` must be a list")
    try:
        return [_call(item) for item in listed]
    except ValidationError as error:
        raise TargetError(f"in its reply, {Scope.mistake(error, 'a tool call')}") from None


def _call(item: Any) -> ToolCall:
    fields = snake_keys(item) if isinstance(item, dict) else {"tool": item}
    if "tool" not in fields and (found := tool_calls_in([item], bare_names=True)):
        fields |= found[0].model_dump(exclude_none=True)
    if fields.get("id") is not None:
        fields["id"] = to_text(fields["id"])
    if fields.get("is_error"):
        fields["status"] = "error"
    names = ("input", "arguments", "args", "tool_input", "parameters")
    arguments = next((fields[name] for name in names if name in fields), None)
    return ToolCall.model_validate({**fields, "input": parsed_arguments(arguments)})


def _is_estimate(count: Any) -> bool:
    """Such as a quarter of the text's length."""
    return isinstance(count, float) and math.isfinite(count)


def _usage(usage: Any) -> Any:
    if not isinstance(usage, dict):
        return usage
    counts = {name.removesuffix("_tokens"): n for name, n in present(**snake_keys(usage)).items()}
    counts |= {name: math.ceil(n) for name, n in counts.items() if _is_estimate(n)}
    given = counts.get("prompt", counts.get("input"))
    made = counts.get("completion", counts.get("output"))
    # With a total alone, the split is unknown, but a limit on the total must still hold.
    if isinstance(total := counts.get("total"), int) and None in (given, made):
        given, made = (total - made, made) if made else (given or 0, total - (given or 0))
    elif isinstance(total, int) and isinstance(given, int) and isinstance(made, int):
        made = max(made, total - given)  # some vendors count thinking only in the total
    return present(input=given, output=made, cached=counts.get("cached")) or None
