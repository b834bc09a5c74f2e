"""Tool calls, in the shapes that model vendors and agent frameworks write them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from agentv_core import Context, NoVerdictError, ToolCall, clip, to_json
from agentv_plugins.toolkit.data.fences import split_fences
from agentv_plugins.toolkit.data.values import json_spans, strict_json

_LISTS = ("tool_calls", "toolCalls", "functionCalls", "function_calls", "invalid_tool_calls")
_SINGLES = (
    *("function", "custom", "function_call", "functionCall"),
    *("tool_use", "toolUse", "tool_call", "toolCall"),
)
_WRAPPERS = ("toolCall", "choices", "candidates", "message", "content", "parts", "output")
_NO_CALLS = ("tools", "functions", "tool_choice", "toolChoice", "toolResults", "tool_results")
"""These name tools without calling them."""
_CALL_TYPE = re.compile(r"(?:\w+_)?tool_use|\w+_call|tool-call")
_BUILT_IN = re.compile(
    r"(web_search|file_search|code_interpreter|image_generation|computer|shell|local_shell|apply_patch)_call"
)
_TOOL_NAMES = ("tool", "toolName", "tool_name")
_OF_A_CALL = frozenset({"name", "type", "part_kind", *_TOOL_NAMES, *_SINGLES})
_HOLDERS = frozenset({*_WRAPPERS, "messages"})
_ARGUMENTS = ("arguments", "input", "args", "tool_input", "toolInput")
_RESULT_TYPES = ("tool-result", "tool-return", "tool_result")
_TRACES = re.compile(r"(?i)tools?_?(?:use|call|invo|result|exec)|used_?tools|actions|\w*steps")
_REST_OF_LINE = re.compile(r"[^\S\n]*+(?:\n|\Z)")
_MARKER = re.compile(r"^[^\S\n]*+(?:<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>)", re.MULTILINE)
"""What open models write before a call, which reaches us if their server does not parse it."""


def tool_calls_in(value: object, *, bare_names: bool = False) -> list[ToolCall]:
    """The calls in a reply, given as data or as JSON text.

    With `bare_names`, any list item that has a `name` is taken for a call. Raises
    `NoVerdictError` for what is clearly a call but cannot be read.
    """
    if not isinstance(value, str):
        return list(_calls(value, bare_names, is_call=_is_lone_call(value)))
    try:
        blocks = [strict_json(value)]
    except ValueError:
        blocks = list(_blocks_among_prose(value))
    return [call for block in blocks for call in tool_calls_in(block, bare_names=bare_names)]


def reported_calls(value: object) -> list[ToolCall] | None:
    """The calls in a reply. `None` if it does not show whether any were made."""
    if isinstance(value, str):
        if not value.lstrip().startswith(("{", "[")) and '"name"' not in value:
            return None
        with suppress(ValueError):
            value = strict_json(value)
    try:
        calls = tool_calls_in(value)
    except NoVerdictError:
        return None
    return calls if calls or (_would_show_calls(value) and not hints_at_calls(value)) else None


def hints_at_calls(data: object) -> bool:
    """Whether some data bears the traces of a tool's use, in whatever shape."""
    if isinstance(data, list):
        return any(map(hints_at_calls, data))
    if not isinstance(data, dict):
        return False
    if data.get("role") in ("tool", "function") or str(data.get("type")).startswith("tool"):
        return True
    return any(
        (isinstance(item, list) and item and _TRACES.match(str(key))) or hints_at_calls(item)
        for key, item in data.items()
        if isinstance(item, (list, dict)) and key not in ("tools", "tool_choice")
    )


def _would_show_calls(data: object) -> bool:
    """Whether it is a vendor's own reply, a transcript, or has a place for calls."""
    if isinstance(data, list):
        return any(map(_would_show_calls, data))
    if not isinstance(data, dict):
        return False
    if data.get("role") in ("assistant", "model") or not data.keys().isdisjoint(_LISTS):
        return True
    return any(_would_show_calls(data[key]) for key in _HOLDERS.intersection(data))


def parsed_arguments(arguments: Any) -> Any:
    """Arguments that are JSON text as data. Malformed ones stay as the model wrote them."""
    if isinstance(arguments, str):
        with suppress(ValueError):
            return strict_json(arguments or "{}")
    return arguments


def _blocks_among_prose(text: str) -> Iterator[Any]:
    """JSON on lines of its own. Inside a sentence or a code fence it is only an example."""
    for prose in (piece for label, piece in split_fences(text) if label is None):
        plain, *marked = _MARKER.split(prose)
        previous = 0
        for block, start, end in json_spans(plain, arrays=True):
            _, newline, indent = plain[previous:start].rpartition("\n")
            if (newline or not previous) and not indent.strip() and _REST_OF_LINE.match(plain, end):
                yield block
            previous = end
        for rest in marked:
            yield {"tool_calls": next(iter(json_spans(rest, arrays=True)), (rest,))[0]}


def _is_lone_call(data: object) -> bool:
    if not isinstance(data, dict) or not _name(data):
        return False
    rest = data.keys() - {"name", *_TOOL_NAMES, "id", "type"}
    return len(rest) == 1 and rest <= {*_ARGUMENTS, "parameters"}


def _calls(
    data: object, bare_names: bool, *, is_call: bool = False, in_reply: bool = True
) -> Iterator[ToolCall]:
    """Outside the places where vendors put calls (`in_reply`), a name is not proof enough."""
    if isinstance(data, list):
        for item in data:
            named = in_reply and isinstance(item, dict) and _name(item)
            likely = named and (bare_names or _has_arguments(item))
            yield from _calls(item, bare_names, is_call=is_call or bool(likely), in_reply=in_reply)
    elif isinstance(data, dict) and (call := _as_call(data, is_call, in_reply)):
        yield call
    elif is_call and data:
        raise NoVerdictError(f"a tool call is of an unknown shape: {clip(to_json(data))}")
    elif isinstance(data, dict):
        for key, item in data.items():
            if key in _LISTS and not isinstance(item, (int, float)):
                yield from _calls(parsed_arguments(item) or [], False, is_call=True)
            elif isinstance(item, (dict, list)) and key not in _NO_CALLS:
                yield from _calls(item, False, in_reply=in_reply and key in _WRAPPERS)


def _as_call(data: dict[str, Any], is_call: bool, in_reply: bool) -> ToolCall | None:
    if _OF_A_CALL.isdisjoint(data):
        return None
    kind = str(data.get("type") or data.get("part_kind"))
    if kind in _RESULT_TYPES or data.get("role") == "tool":
        return None
    for inner in (data[key] for key in _SINGLES if isinstance(data.get(key), dict)):
        if (name := _name(inner)) and (in_reply or _has_arguments(inner)):
            return _call(name, inner, data)
    if name := _name(data):
        is_evident = _has_arguments(data) and any(key in data for key in _TOOL_NAMES)
        if is_call or is_evident or _CALL_TYPE.fullmatch(kind):
            return _call(name, data, data)
    elif built_in := _BUILT_IN.fullmatch(kind):
        return _call(built_in[1], {"input": data.get("action")}, data)
    return None


def _name(data: dict[str, Any]) -> str | None:
    for key in ("name", *_TOOL_NAMES):
        if isinstance(name := data.get(key), str):
            return name
    return None


def _has_arguments(data: dict[str, Any]) -> bool:
    return any(key in data for key in _ARGUMENTS)


def _call(name: str, call: dict[str, Any], outer: dict[str, Any]) -> ToolCall:
    arguments = next((call[key] for key in (*_ARGUMENTS, "parameters") if key in call), None)
    key = outer.get("call_id") or outer.get("id") or call.get("id")
    return ToolCall(
        tool=name, input=parsed_arguments(arguments), id=None if key is None else str(key)
    )


def calls_of(ctx: Context) -> list[ToolCall]:
    """The calls that the target reported, else those that its transcript or output spells out."""
    if ctx.turns:
        return [call for turn in ctx.turns for call in calls_of(turn)]
    messages = [each.model_dump(exclude_none=True) for each in ctx.response.messages or ()]
    calls = ctx.tool_calls or tool_calls_in(messages)
    if not calls and (calls := tool_calls_in(ctx.value)) and made_no_call(ctx):
        raise NoVerdictError(
            f"the model wrote a call to {calls[0].tool} as text, and its server reported none; "
            "check that the server parses this model's tool calls"
        )
    if not calls and hints_at_calls(messages):
        raise NoVerdictError("the transcript shows that tools were used, but in an unknown shape")
    return calls


def made_no_call(ctx: Context) -> bool:
    """Whether a model that was given tools is known to have answered with text alone."""
    has_tools = ctx.target.cacheable and any(map(ctx.target.config.get, ("tools", "functions")))
    if not has_tools or ctx.response.tool_calls != []:
        return False
    return bool((ctx.with_thinking or ctx.output) == ctx.response.output)


def reports_calls(ctx: Context) -> bool:
    """Whether we would know of a call. A target that tells of none may have made any."""
    if ctx.turns:
        return any(map(reports_calls, ctx.turns))
    if ctx.response.tool_calls is not None or (ctx.response.messages and not ctx.response.turns):
        return True
    return reported_calls(ctx.value) is not None or bool(calls_of(ctx))


def words_beside_calls(ctx: Context) -> str:
    """The output without the tool calls that end it, unless they are all that it has."""
    match ctx.data:
        case [{"text": str(words)}, {"functionCall": _}, *_]:
            return words
    lines = ctx.output.split("\n") if ctx.response.tool_calls else []
    while lines and (not lines[-1] or reported_calls(lines[-1])):
        lines.pop()
    return "\n".join(lines) or ctx.output


def calls_picked(ctx: Context) -> list[ToolCall]:
    """Those of the calls that were made which a transform has picked from the output, if it has."""
    is_transformed = ctx.data is not None and ctx.data != ctx.response.output and not ctx.turns
    picked = (is_transformed and reported_calls(ctx.data)) or []
    made = [(call.tool, call.input) for call in ctx.tool_calls]
    return picked if all((call.tool, call.input) in made for call in picked) else []
