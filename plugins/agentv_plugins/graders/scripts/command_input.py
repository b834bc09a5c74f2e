"""The JSON that a `script` check reads, in the shape that AgentV's SDK validates."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from agentv_core import Context, to_json, to_text
from agentv_plugins.toolkit.data.values import is_chat, present

Messages = list[dict[str, Any]]

_STATUSES = ("ok", "error", "timeout", "cancelled", "unknown")


def said_and_done(ctx: Context) -> dict[str, Any]:
    """Only what the target gave, with nothing of the prompt or the test."""
    return {"output": ctx.output, "tool_calls": _calls(ctx), "file_changes": ctx.file_changes}


def whole_case(ctx: Context, config: Mapping[str, Any], files: ExitStack) -> dict[str, Any]:
    response, calls = ctx.response, _calls(ctx)
    answer = {"role": "assistant", "content": ctx.output, "tool_calls": calls}
    given = [message.model_dump(exclude_none=True) for message in response.messages or ()]
    messages, asked = _valid(given or [answer]), _valid(ctx.prompt.chat)
    reference = _valid(_as_messages(ctx.expected_output))
    durations: dict[str, list[float]] = {}
    for call in ctx.tool_calls:
        if call.duration_ms is not None:
            durations.setdefault(call.tool, []).append(call.duration_ms)
    summary = present(
        event_count=len(calls),
        tool_calls=Counter(call.tool for call in ctx.tool_calls),
        error_count=sum(call.status == "error" for call in ctx.tool_calls),
        llm_call_count=sum(message.get("role") == "assistant" for message in messages),
        tool_durations=durations or None,
    )
    spent = {
        "token_usage": response.usage and response.usage.model_dump(exclude_none=True),
        "cost_usd": response.cost_usd,
        "duration_ms": response.duration_ms,
    }
    turns = [present(role=each["role"], content=each.get("content")) for each in asked] + messages
    events = [{**each, "ordinal": n} for n, each in enumerate(_events(turns, ctx.output))]
    return {
        "output": ctx.output,
        **present(output_path=_spilled(ctx.output, files)),
        "input": asked,
        "expected_output": reference,
        "messages": messages,
        "criteria": ctx.test.criteria or "",
        "input_files": [str(file.path) for file in ctx.prompt.files],
        "vars": ctx.vars,
        "metadata": ctx.test.metadata or {},
        "config": config,
        "trace": {**summary, **present(**spent), "messages": messages, "events": events},
        "trace_summary": summary,
        **spent,
        "start_time": None,
        "end_time": None,
        "file_changes": ctx.file_changes,
        "workspace_path": ctx.workspace,
        "answer": ctx.output,
        "question": ctx.prompt.text,
        "reference_answer": to_text(reference[-1].get("content", "")) if reference else "",
    }


def _calls(ctx: Context) -> list[dict[str, Any]]:
    return [call.model_dump(exclude_none=True) for call in ctx.tool_calls]


def _as_messages(expected: Any) -> Messages:
    if expected is None:
        return []
    items = expected if isinstance(expected, list) and expected else [expected]
    return items if is_chat(items) else [{"role": "assistant", "content": expected}]


def _valid(messages: Messages) -> Messages:
    """No key is null, and content is text, an object or a list of objects."""

    def content(value: Any) -> Any:
        parts = value if isinstance(value, list) else [value]
        return value if value is None or all(isinstance(p, dict) for p in parts) else to_text(value)

    return [present(**{**each, "content": content(each.get("content"))}) for each in messages]


def _events(messages: Messages, output: str) -> Iterator[dict[str, Any]]:
    final = None
    for index, message in enumerate(messages):
        own, said = (
            f"message-{index}",
            present(role=message["role"], content=message.get("content")),
        )
        yield {"event_id": own, "type": "message", "message": said}
        final = own if message["role"] == "assistant" else final
        for number, call in enumerate(message.get("tool_calls", ())):
            name, status = f"{own}-tool-{number}", call.get("status", "ok")
            tool = present(
                name=call["tool"],
                call_id=call.get("id"),
                input=call.get("input"),
                output=call.get("output"),
                status=status if status in _STATUSES else "unknown",
            )
            timed = present(duration_ms=call.get("duration_ms"))
            yield _inside(own, name, "tool_call", tool=tool, **timed)
            if "output" in call:
                yield _inside(name, f"{name}-result", "tool_result", tool=tool)
    if final:
        said = {"role": "assistant", "content": output}
        yield _inside(final, "final-response", "final_response", message=said)


def _inside(parent: str, name: str, kind: str, **more: Any) -> dict[str, Any]:
    return {"event_id": name, "parent_event_id": parent, "type": kind, **more}


def _spilled(output: str, files: ExitStack) -> Path | None:
    """Scripts written for AgentV look for a long output in a file."""
    if len(output.encode(errors="replace")) <= 50_000:
        return None
    path = Path(files.enter_context(TemporaryDirectory(prefix="agentv-")), "output.json")
    path.write_text(to_json(output), encoding="utf-8", errors="replace")
    return path
