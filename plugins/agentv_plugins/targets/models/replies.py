"""A reply as the vendor sent it: whether it is an answer, a refusal or neither."""

from __future__ import annotations

import re
from typing import Any

from agentv_core import Response, TargetError, ToolCall, Usage, agrade, clip, to_text
from agentv_plugins.targets.models.call_outputs import in_chat_form, in_vendors_form
from agentv_plugins.targets.models.wire import Exchange
from agentv_plugins.toolkit.data.tool_calls import parsed_arguments, reported_calls

_BLOCK_CODES = {"invalid_prompt", "content_filter", "content_policy_violation", "cyber_policy"}
_BLOCK_CODES |= {"bio_policy", "data_inspection_failed", "ResponsibleAIPolicyViolation"}
_BLOCK_WORDS = re.compile(
    r"(?i)content (?:management|filtering) policy|ContentPolicyViolation|Content Exists Risk"
    r"|was flagged|violates usage guidelines"
)
_FOR_THE_CALLER = ("function_call", "custom_tool_call", "tool_use", "message", "text")
_INPUT_COUNTS = "prompt_tokens input_tokens inputTokens promptTokenCount prompt_eval_count"
_OUTPUT_COUNTS = "completion_tokens output_tokens outputTokens candidatesTokenCount eval_count"


def dig(data: Any, *paths: str) -> Any:
    """The value at the first of the dotted paths that has one."""
    for path in paths:
        value = data
        for step in path.split("."):
            if step == "0" and isinstance(value, list):
                value = next(iter(value), None)
            else:
                value = value.get(step) if isinstance(value, dict) else None
        if value is not None:
            return value
    return None


def blocked(exchange: Exchange) -> Response | None:
    """The refusal, if the vendor turned the prompt away unanswered."""
    body = exchange.body
    if reason := dig(body, "promptFeedback.blockReason"):
        return _refusal(Response(usage=_usage(body)), reason, flaggedInput=True)
    if exchange.status not in (200, 400, 403, 451) or dig(body, "choices.0", "output.0"):
        return None
    said = to_text(dig(body, "error.message", "error") or "")
    codes = {str(dig(body, f"error.{path}")) for path in ("code", "type", "innererror.code")}
    if exchange.vendor == "openrouter":  # there it stands for any mistake in a request
        codes.discard("invalid_prompt")
    if codes & _BLOCK_CODES or dig(body, "error.metadata.reasons") or _BLOCK_WORDS.search(said):
        usage = _usage(body)
        return _refusal(
            Response(usage=usage, cost_usd=None if usage else 0), said, flaggedInput=True
        )
    return None


def _refusal(reply: Response, reason: str, **flags: bool) -> Response:
    guardrails = {"flagged": True, **flags, "reason": clip(reason, 500)}
    reply.refused = True
    reply.metadata = {**(reply.metadata or {}), "isRefusal": True, "guardrails": guardrails}
    return reply


def _ending(reason: str) -> str:
    return Response(finish_reason=reason).ending


def finish_reason(exchange: Exchange) -> str:
    """The vendor's own word, which litellm turns into `stop` when it does not know it."""
    body = exchange.body
    if body.get("done") is False:
        return "unfinished"
    if dig(body, "choices.0.error") or (body.get("error") and dig(body, "choices.0")):
        return "error"
    # A gateway quotes the reason of the vendor behind it, beside a `stop` of its own.
    if _ending(quoted := str(dig(body, "choices.0.native_finish_reason"))) == "broken":
        return quoted
    paths = ["choices.0.finish_reason", "candidates.0.finishReason", "stop_reason", "stopReason"]
    paths += ["done_reason", "finish_reason", "incomplete_details.reason"]
    return str(dig(body, *paths, *(["status"] if "output" in body else [])) or "")


def explains_itself(exchange: Exchange) -> bool:
    """Whether the reply says why it has no answer, even if litellm cannot read it."""
    is_whole = _ending(finish_reason(exchange)) in ("whole", "calls")
    return exchange.status == 200 and (not is_whole or bool(_refusal_words(exchange.body)))


def _parts(body: dict[str, Any], field: str) -> list[str]:
    """One field of each part of the messages in a reply of the Responses API."""
    items = body["output"] if isinstance(body.get("output"), list) else []
    messages = [item for item in items if dig(item, "type") == "message"]
    parts = [part for message in messages for part in message.get("content") or ()]
    return [text for part in parts if isinstance(text := dig(part, field), str)]


def _refusal_words(body: dict[str, Any]) -> str:
    return to_text(dig(body, "choices.0.message.refusal") or "".join(_parts(body, "refusal")))


async def read(exchange: Exchange, parsed: Any, *, show_thinking: bool, natively: bool) -> Response:
    """`parsed` is litellm's reading, or `None` where it gave up on a reply that explains itself."""
    reply, thought, calls = _said(exchange.body, parsed)
    reply.duration_ms = exchange.duration_ms
    native = finish_reason(exchange) or _noted_reason(parsed) or reply.finish_reason or ""
    text = reply.text if reply.output is not None else ""
    if refusal := _refusal_words(exchange.body):
        reply.output = text or refusal
        return _refusal(reply, refusal)
    if (ending := _ending(native)) == "filter":
        reply.finish_reason, reply.output = "content_filter", text
        # Bedrock's guardrails put their owner's own message in the answer's place.
        is_answer = text.strip() and native != "guardrail_intervened" and not await _declines(text)
        if reply.tool_calls or is_answer:
            raise _no_answer(reply, f"a content filter cut the answer short ({native})")
        return _refusal(reply, native, flaggedOutput=True)
    if ending == "limit":
        reply.finish_reason = "length"
    elif ending in ("broken", "unknown"):
        reply.finish_reason = native
        why = dig(exchange.body, "choices.0.error.message", "error.message")
        detail = f": {clip(to_text(why), 300)}" if why else ""
        raise _no_answer(reply, reply.why_no_answer + detail)
    is_lost = ending == "calls" and not reply.tool_calls and _lost_calls(exchange.body)
    if is_lost or ((thought or ending == "limit") and not text.strip()):
        raise _no_answer(reply, Response(finish_reason=native).why_no_answer)
    if reply.output is None:
        raise _no_answer(reply, "the reply has no content: it is null")
    if show_thinking and thought and isinstance(reply.output, str):
        reply.output = f"Thinking: {thought}\n\n{text}"
    if calls:
        said = reply.output if isinstance(reply.output, str) else ""
        said = (said if show_thinking else Response(output=said).answer).strip()
        own_form = natively and in_vendors_form(said, exchange.body)
        reply.output = own_form or in_chat_form(said, calls)
    return reply


def _lost_calls(body: dict[str, Any]) -> bool:
    """litellm's reading cannot tell, since it makes text of a call that stands for a schema."""
    return "choices" in body and not dig(body, "choices.0.message.tool_calls")


def _noted_reason(parsed: Any) -> str | None:
    """litellm keeps some of the reasons that it rewrites."""
    choice = next(iter(getattr(parsed, "choices", None) or ()), None)
    noted = dig(getattr(choice, "provider_specific_fields", None), "native_finish_reason")
    return None if noted is None else str(noted)


async def _declines(text: str) -> bool:
    return bool((await agrade(text, [{"type": "is-refusal"}])).passed)


def _no_answer(reply: Response, why: str) -> TargetError:
    reply.output = "" if reply.output is None else reply.output
    return TargetError(why, partial=reply)


def _said(body: dict[str, Any], parsed: Any) -> tuple[Response, str, Any]:
    """The reply, the reasoning that came apart from it, and its calls as OpenAI writes them."""
    choices = list(parsed.choices or ()) if parsed is not None else []
    # litellm makes a choice of each item in a reply of the Responses API.
    choices = choices if isinstance(body.get("output"), list) else choices[:1]
    messages = [choice.message for choice in choices]
    calls = [
        call.model_dump(include={"id", "type", "function"})
        for message in messages
        for call in message.tool_calls or ()
    ]
    functions = [(call["id"], call["function"]) for call in calls]
    functions += [(None, m.function_call.model_dump()) for m in messages if m.function_call]
    texts = [message.content for message in messages if message.content is not None]
    content = "\n\n".join(filter(None, texts)) if texts else None
    thought = "".join(getattr(m, "reasoning_content", None) or "" for m in messages)
    # litellm moves a leading `<think>` block out of the content.
    sent = dig(body, "choices.0.message.content", "choices.0.text", "message.content", "response")
    sent = "".join(_parts(body, "text")) or sent
    if isinstance(blocks := dig(body, "output.message.content"), list):  # Bedrock's
        sent = "".join(dig(block, "text") or "" for block in blocks) or None
        content = content or None
    if isinstance(sent, str) and (content is not None or not functions):
        content, thought = sent, "" if thought in sent and "<" in sent else thought
    written = calls or (functions[-1][1] if functions else None)
    reply = Response(
        output=content or written or content,
        tool_calls=[*_run_by_the_vendor(body), *(_tool_call(*function) for function in functions)],
        finish_reason=choices[-1].finish_reason if choices else None,
        **(spending(parsed) or {"usage": _usage(body)}),
    )
    if choices and (tokens := getattr(getattr(choices[0], "logprobs", None), "content", None)):
        reply.metadata = {"logprobs": [token.logprob for token in tokens]}
    return reply, thought, written


def _run_by_the_vendor(body: dict[str, Any]) -> list[ToolCall]:
    """Such as a web search or a call to an MCP server, which litellm leaves out."""
    items = dig(body, "output", "content")
    return [
        call.model_copy(update={"status": _status(item)})
        for item in (items if isinstance(items, list) else ())
        if dig(item, "type") not in _FOR_THE_CALLER
        for call in reported_calls([item]) or ()
    ]


def _status(item: dict[str, Any]) -> str:
    if item.get("error") or item.get("status") == "failed":
        return "error"
    return "pending" if item.get("type") == "mcp_approval_request" else "completed"


def _tool_call(call_id: str | None, function: dict[str, Any]) -> ToolCall:
    given = parsed_arguments(function.get("arguments") or "{}")
    return ToolCall(tool=function.get("name") or "", input=given, id=call_id)


def spending(parsed: Any) -> dict[str, Any]:
    """litellm writes 0 for tokens that were not reported, and for some prices it does not know."""
    counted: Any = getattr(parsed, "usage", None)
    if not (getattr(counted, "prompt_tokens", 0) or getattr(counted, "completion_tokens", 0)):
        return {}
    usage = Usage(
        input=counted.prompt_tokens or 0,
        output=counted.completion_tokens or 0,
        cached=getattr(counted.prompt_tokens_details, "cached_tokens", None) or 0,
    )
    thought = getattr(counted.completion_tokens_details, "reasoning_tokens", None)
    if thought and counted.total_tokens == usage.total + thought:
        # Some servers count thinking only in the total, and litellm then leaves it unpriced.
        return {"usage": usage.model_copy(update={"output": usage.output + thought})}
    return {"usage": usage, "cost_usd": parsed._hidden_params.get("response_cost") or None}


def _usage(body: dict[str, Any]) -> Usage | None:
    """The tokens of a reply that litellm did not read."""
    counts = dig(body, "usage", "usageMetadata") or body
    asked = dig(counts, *_INPUT_COUNTS.split())
    written = (dig(counts, *_OUTPUT_COUNTS.split()) or 0) + (dig(counts, "thoughtsTokenCount") or 0)
    return Usage(input=asked or 0, output=written) if asked or written else None


def unread(exchange: Exchange) -> Response | None:
    """What was paid for, when a reply that reports its tokens could not be read."""
    usage = _usage(exchange.body)
    return Response(usage=usage, duration_ms=exchange.duration_ms) if usage else None
