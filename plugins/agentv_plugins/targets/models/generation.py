"""A model's settings, sorted into those that litellm translates and those sent as written."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from agentv_core import Keys, SuiteError
from agentv_plugins.targets.models import vendors
from agentv_plugins.targets.models.ids import Route
from agentv_plugins.targets.models.protocols import NAMES, Delivery, Json, merge, takes
from agentv_plugins.targets.models.settings import CLOUD, IN_BODY, SENT

_GEMINI_CONFIG = {
    "response_schema": "responseSchema",
    "response_json_schema": "responseJsonSchema",
    "response_mime_type": "responseMimeType",
    "thinking_config": "thinkingConfig",
    "media_resolution": "mediaResolution",
}


def delivery(route: Route, options: Mapping[str, Any], label: str) -> Delivery:
    """Raises `SuiteError` for a setting that the route's protocol has no way to say."""
    given = deepcopy(dict(options))
    fields: Json = {}
    _reasoning(route, given, fields)
    if route.protocol == "gemini":
        _gemini(given, fields)
    else:
        _google_spellings(route, given)
    if "tools" in given:
        given["tools"] = [each for tool in given["tools"] for each in _tools(route, tool)]
        if given["tools"] and route.model.startswith("ollama/"):
            raise SuiteError("Ollama takes `tools` only in a chat; write ollama:chat:MODEL")
    _tool_choice(route, given, fields)
    settings = {name: given[name] for name in SENT if name in given}
    if route.kind != "embedding":
        for name, value in settings.items():
            if not takes(route.protocol, name, value):
                raise _lacking(route, name)
    for name, protocols in IN_BODY.items():
        if name in given:
            if route.protocol not in protocols:
                raise _lacking(route, name)
            fields[name] = given[name]
    used = [setting for setting, *_ in vendors.cloud_arguments(route.vendor).values()]
    if unused := [name for name in CLOUD if name in given and name not in used]:
        raise SuiteError(f"`{unused[0]}` means nothing to this vendor; remove it")
    merge(fields, given.get("passthrough", {}))
    return Delivery(label, settings, fields)


def _lacking(route: Route, name: str) -> SuiteError:
    api = NAMES.get(route.protocol, "this vendor's API")
    return SuiteError(
        f"`{name}` is not a setting of {api}; remove it, "
        "or put it under `passthrough` to have it sent as written"
    )


def _reasoning(route: Route, given: Json, fields: Json) -> None:
    protocol, reasoning = route.protocol, given.get("reasoning", {})
    is_plain = reasoning.keys() <= {"effort"} and route.vendor != "openrouter"
    if reasoning and protocol in ("chat", "responses") and not is_plain:
        fields["reasoning"] = reasoning
    else:
        for key, value in reasoning.items():
            name = {"effort": "reasoning_effort", "max_tokens": "thinking_budget"}.get(
                Keys.snake(key)
            )
            if name is None:
                raise _lacking(route, f"reasoning.{key}")
            given.setdefault(name, value)
    if protocol == "gemini" and given.get("thinking") == {"type": "disabled"}:
        del given["thinking"]
        given["thinking_budget"] = 0
    if (budget := given.get("thinking_budget")) is not None:
        if protocol == "gemini":
            fields["generationConfig"] = {"thinkingConfig": {"thinkingBudget": budget}}
        elif route.vendor == "openrouter":
            merge(fields, {"reasoning": {"max_tokens": budget} if budget else {"enabled": False}})
        elif protocol == "chat" and route.vendor != "litellm_proxy":
            fields["thinking_budget"] = budget
        elif takes(protocol, "thinking", budget):
            enabled = {"type": "enabled", "budget_tokens": budget}
            given.setdefault("thinking", enabled if budget else {"type": "disabled"})
        else:
            raise _lacking(route, "thinking_budget")
    if given.get("is_reasoning_model") and protocol in ("chat", "responses"):
        given.pop("temperature", None)
        if "max_tokens" in given:
            given.setdefault("max_completion_tokens", given.pop("max_tokens"))
    elif given.get("is_reasoning_model") is False and protocol in ("chat", "responses"):
        fields |= {name: given[name] for name in ("temperature", "top_p") if name in given}


def _gemini(given: Json, fields: Json) -> None:
    config = {own: given[name] for name, own in _GEMINI_CONFIG.items() if name in given}
    if config.keys() & {"responseSchema", "responseJsonSchema"}:
        config.setdefault("responseMimeType", "application/json")
    if config:
        merge(fields, {"generationConfig": config})
    if "tool_config" in given:
        fields["toolConfig"] = given["tool_config"]
    tools = given.get("tools", ())
    if own := [tool for tool in tools if not tool.keys() & {"type", "name", "toolSpec"}]:
        others = [tool.get("function", tool) for tool in given.pop("tools") if tool not in own]
        declared = [
            {
                "parametersJsonSchema" if key == "parameters" else key: function[key]
                for key in ("name", "description", "parameters")
                if key in function
            }
            for function in others
        ]
        fields["tools"] = [*own, {"functionDeclarations": declared}] if declared else own


def _google_spellings(route: Route, given: Json) -> None:
    """Say in OpenAI's terms what a suite says in Google's."""
    if schema := given.get("response_schema") or given.get("response_json_schema"):
        wanted = {"name": "response", "schema": schema}
        given.setdefault("response_format", {"type": "json_schema", "json_schema": wanted})
    elif (media := given.get("response_mime_type", "text/plain")) == "application/json":
        given.setdefault("response_format", {"type": "json_object"})
    elif media != "text/plain":
        raise _lacking(route, "response_mime_type")
    for name in ("thinking_config", "tool_config", "media_resolution"):
        if name in given:
            raise _lacking(route, name)


def _tools(route: Route, tool: Json) -> list[Json]:
    functions = tool.get("functionDeclarations") or tool.get("function_declarations")
    if spec := tool.get("toolSpec"):  # Bedrock's
        functions = [{**spec, "parameters": spec.get("inputSchema", {}).get("json", {})}]
    elif "input_schema" in tool and route.protocol != "messages":
        functions = [{**tool, "parameters": tool["input_schema"]}]
    kept = ("name", "description", "parameters")
    return [
        {"type": "function", "function": {key: function[key] for key in kept if key in function}}
        for function in functions or ()
    ] or [tool]


def _tool_choice(route: Route, given: Json, fields: Json) -> None:
    """Anthropic's form goes to Anthropic as it is, and to any other vendor in OpenAI's."""
    choice = given.get("tool_choice")
    if not isinstance(choice, dict):
        return
    if choice.get("type") == "function" and "name" in choice:  # the Responses API's
        given["tool_choice"] = {"type": "function", "function": {"name": choice["name"]}}
    if (kind := choice.get("type")) not in ("auto", "any", "none", "tool"):
        return
    if route.protocol == "messages":
        fields["tool_choice"] = given.pop("tool_choice")
        return
    named = {"type": "function", "function": {"name": choice.get("name")}}
    given["tool_choice"] = named if kind == "tool" else "required" if kind == "any" else kind
    if choice.get("disable_parallel_tool_use"):
        given.setdefault("parallel_tool_calls", False)
