"""Answers an agent's model calls, so that the key stays here and a failure is seen at once."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Iterator
from dataclasses import dataclass, field

from agentv_core import Request, Response, TargetError, Usage, explain
from agentv_plugins.targets.models.agents.settings import Settings
from agentv_plugins.targets.models.model import Model
from agentv_plugins.targets.models.protocols import Json

_SHARED = "tools tool_choice temperature top_p"
_FIELDS = {
    "messages": f"{_SHARED} messages system max_tokens stop_sequences top_k thinking output_config",
    "responses": f"{_SHARED} input instructions max_output_tokens parallel_tool_calls reasoning "
    "text include store prompt_cache_key",
    "chat/completions": f"{_SHARED} messages max_tokens max_completion_tokens stop "
    "parallel_tool_calls reasoning_effort response_format",
}
"""What an agent may say in each protocol. litellm would take a field such as `api_base` for an
argument of its own, and send the key there."""


@dataclass
class Relay:
    model: Model
    request: Request
    settings: Settings
    failure: asyncio.Future[TargetError]
    """Set at the first call that cannot be answered."""
    replies: list[Response] = field(default_factory=list)

    async def answer(self, protocol: str, body: Json) -> Json | list[Json]:
        """The reply, or its events if the agent asked for a stream."""
        fields = {name: body[name] for name in _FIELDS[protocol].split() if name in body}
        try:
            self._check_limits()
            data = await self._call_with_retries(protocol, fields)
        except Exception as error:
            if not self.failure.done():
                # A second attempt would start in the folder that the first has changed.
                fatal = isinstance(error, TargetError) and error.fatal
                fatal = fatal and not (self.replies or getattr(error, "transient", False))
                self.failure.set_result(TargetError(explain(error), fatal=fatal))
            raise ValueError("the model call failed") from None
        return list(_STREAMS[protocol](data)) if body.get("stream") else data

    def _check_limits(self) -> None:
        turns, budget = self.settings.max_turns, self.settings.max_budget_usd
        if turns and len(self.replies) >= turns:
            raise TargetError(
                f"it had not finished after its {turns} turn(s); raise `max_turns` to allow more"
            )
        if budget and self.replies:
            if (spent := self.spending().cost_usd) is None:
                raise TargetError("`max_budget_usd` needs a price; give the model's `cost`")
            if spent >= budget:
                raise TargetError(
                    f"it had not finished after spending ${spent:.4f}; "
                    "raise `max_budget_usd` to allow more"
                )

    async def _call_with_retries(self, protocol: str, fields: Json) -> Json:
        options, failures = self.model.call_options, 0
        while True:
            try:
                data, reply = await self.model.relay(self.request, protocol, fields)
            except TargetError as error:
                if error.partial is not None:
                    self.replies.append(error.partial)
                if not error.transient or failures >= options.retries:
                    raise
                delay = options.first_retry_delay * options.backoff_factor**failures
                await asyncio.sleep(min(error.retry_after or delay, options.longest_retry_delay))
                failures += 1
            else:
                self.replies.append(reply)
                return data

    def spending(self) -> Response:
        usages = [reply.usage for reply in self.replies if reply.usage]
        costs = [reply.cost_usd for reply in self.replies if reply.cost_usd is not None]
        return Response(
            usage=sum(usages, Usage()) if usages else None,
            cost_usd=sum(costs) if costs and len(costs) == len(self.replies) else None,
            finish_reason=self.replies[-1].finish_reason if self.replies else None,
        )


def _messages(data: Json) -> Iterator[Json]:
    yield {"type": "message_start", "message": {**data, "content": [], "stop_reason": None}}
    for index, block in enumerate(data.get("content") or ()):
        deltas = [
            {"type": f"{name}_delta", name: block[name]}
            for name in ("text", "thinking", "signature")
            if block.get(name)
        ]
        empty: Json = {name: "" for name in ("text", "thinking", "signature") if name in block}
        if "input" in block:
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
            empty = {"input": {}}
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {name: data.get(name) for name in ("stop_reason", "stop_sequence")}
    yield {"type": "message_delta", "delta": ending, "usage": data.get("usage") or {}}
    yield {"type": "message_stop"}


def _responses(data: Json) -> Iterator[Json]:
    yield {"type": "response.created", "response": {**data, "output": []}}
    for index, item in enumerate(data.get("output") or ()):
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    ending = "incomplete" if data.get("status") == "incomplete" else "completed"
    yield {"type": f"response.{ending}", "response": data}


def _chat(data: Json) -> Iterator[Json]:
    choice = data["choices"][0]
    calls = choice["message"].get("tool_calls") or ()
    delta = choice["message"] | {"tool_calls": [c | {"index": n} for n, c in enumerate(calls)]}
    whole = {"index": 0, "delta": delta, "finish_reason": choice["finish_reason"]}
    yield {**data, "object": "chat.completion.chunk", "choices": [whole]}


_STREAMS = {"messages": _messages, "responses": _responses, "chat/completions": _chat}
"""The model is asked for a whole reply, which can be checked before the agent acts on it."""
