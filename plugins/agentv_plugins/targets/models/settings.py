"""A provider's `config`, under one name for each setting."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from agentv_core import Keys, SuiteError, to_json
from agentv_plugins.toolkit.call_options import CALL_KEYS
from agentv_plugins.toolkit.data.values import listed, strict_json
from agentv_plugins.toolkit.files.references import (
    DOCUMENTS,
    Reference,
    expand,
    is_reference,
    without_scheme,
)

_NUMBERS = {
    **dict.fromkeys(("temperature", "top_p", "presence_penalty", "frequency_penalty"), float),
    **dict.fromkeys(("min_p", "top_a", "typical_p", "repeat_penalty", "repetition_penalty"), float),
    **dict.fromkeys(("max_tokens", "max_completion_tokens", "min_tokens", "top_k", "seed"), int),
    **dict.fromkeys(("top_logprobs", "dimensions", "num_ctx"), int),
}
_PRICES = dict.fromkeys(("cost", "input_cost", "output_cost"), float)
SENT = (
    *_NUMBERS,
    *("stop", "logit_bias", "logprobs", "user", "response_format", "safety_settings"),
    *("tools", "tool_choice", "parallel_tool_calls", "functions", "function_call"),
    *("reasoning_effort", "thinking", "think", "verbosity", "web_search_options"),
    *("service_tier", "store", "prompt_cache_key", "keep_alive", "format"),
)
"""Settings that litellm takes under the same name."""

IN_BODY = {
    **dict.fromkeys(("models", "provider", "route", "transforms"), ("chat", "responses")),
    **dict.fromkeys(("reasoning_format", "include_reasoning", "safe_prompt"), ("chat",)),
    **dict.fromkeys(("include", "truncation", "previous_response_id"), ("responses",)),
    "max_tool_calls": ("responses",),
    "output_config": ("messages",),
    "metadata": ("chat", "responses", "messages"),
}
"""Settings that are sent as written, and the protocols that have them."""

CLOUD = ("region", "project_id", "profile", "access_key_id", "secret_access_key", "session_token")
_OWN = (
    *("api_base_url", "api_host", "api_key", "api_key_envar", "api_key_required", "api_format"),
    *("model", "headers", "passthrough", "system", "reasoning", "thinking_budget"),
    *("response_schema", "response_json_schema", "response_mime_type", "media_resolution"),
    *("thinking_config", "tool_config", "is_reasoning_model"),
    *("api_version", "organization", "azure_ad_token"),
    *CLOUD,
)
_WITHOUT_EFFECT = ("stream", "omit_defaults", "base_path")
"""They change nothing in the answer: replies are read whole, and no default is ever sent."""
_LIKE_A_KEY = re.compile(r"^sk-|(?=[A-Za-z]*\d)[A-Za-z\d]{20}")
_GROUPS = ("generation_config", "inference_config")
_MAPPINGS = (
    *("headers", "passthrough", "response_format", "response_schema", "response_json_schema"),
    *("reasoning", "thinking_config", "tool_config"),
)
_KEYS = Keys(
    "a model's config",
    (*SENT, *IN_BODY, *_OWN, *_PRICES, *_WITHOUT_EFFECT, *CALL_KEYS),
    aliases={
        **dict.fromkeys(("base_url", "endpoint", "api_base"), "api_base_url"),
        **dict.fromkeys(("max_output_tokens", "num_predict", "max_new_tokens"), "max_tokens"),
        **dict.fromkeys(("extra_headers", "default_headers"), "headers"),
        **dict.fromkeys(("instructions", "system_instruction", "system_prompt"), "system"),
        **dict.fromkeys(("deployment", "deployment_name"), "model"),
        "extra_body": "passthrough",
        "stop_sequences": "stop",
        "output_format": "response_format",
        "effort": "reasoning_effort",
        "o1": "is_reasoning_model",
        "version": "api_version",
        "input_cost_per_token": "input_cost",
        "output_cost_per_token": "output_cost",
    },
    refused=dict.fromkeys(
        ("mcp", "function_tool_callbacks"),
        "is not supported: tools are not run for a model; use a Python provider",
    ),
)


def read_settings(
    config: Mapping[str, Any], base_dir: Path, warn: Callable[[str], None]
) -> dict[str, Any]:
    """The settings that have a value, checked, with the files they name loaded."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        flat |= value if Keys.snake(key) in _GROUPS and isinstance(value, dict) else {key: value}
    given = {key: value for key, value in flat.items() if value is not None and value != ""}
    found = _KEYS.read(given, warn)
    for name, value in found.items():
        try:
            found[name] = _checked(name, value, base_dir)
        except SuiteError as error:
            written = next(key for key in given if _KEYS.names.get(Keys.snake(key)) == name)
            raise error.under(written) from None
    return found


def _checked(name: str, value: Any, base_dir: Path) -> Any:
    if kind := _NUMBERS.get(name) or _PRICES.get(name):
        return _number(value, kind, price=name in _PRICES)
    if name == "thinking_budget":
        return _number(value, int, price=False)
    if name in ("tools", "functions"):
        loaded = [_loaded(item, base_dir) for item in listed(value)]
        tools = [tool for item in loaded for tool in listed(item)]
        if None in loaded or not all(isinstance(tool, dict) for tool in tools):
            raise SuiteError("must be a list of tools, each a mapping of keys to values")
        return tools
    if name in ("response_format", "response_schema", "response_json_schema", "system"):
        value = _loaded(value, base_dir)
    if name == "response_schema" and isinstance(value, str):
        with suppress(ValueError):
            value = strict_json(value)
    if name == "api_key_envar" and _LIKE_A_KEY.search(str(value)):
        raise SuiteError("must be the name of a variable, and not the key; `apiKey` takes that")
    if name == "is_reasoning_model" and not isinstance(value, bool):
        raise SuiteError("must be true or false")
    if name in _MAPPINGS and not isinstance(value, dict):
        raise SuiteError("must be a mapping of keys to values")
    if name == "api_format" and value not in ("chat", "responses"):
        raise SuiteError("must be 'chat' or 'responses'")
    if name == "response_format" and value.get("type") == "json_schema" and "schema" in value:
        # The Responses API's flat spelling.
        inner = {key: item for key, item in value.items() if key != "type"}
        return {"type": "json_schema", "json_schema": {"name": "response", **inner}}
    return value


def _number(value: Any, kind: type, *, price: bool) -> float:
    try:
        number = value if type(value) is int else float(value)
        if kind(number) == number and not isinstance(value, bool) and not (price and number < 0):
            return int(number) if kind is int else number
    except (TypeError, ValueError, OverflowError):
        pass
    what = "dollars per token" if price else "a whole number" if kind is int else "a number"
    raise SuiteError(f"must be {what}, not {to_json(value)}")


def _loaded(value: Any, base_dir: Path) -> Any:
    """The value with each reference to a file replaced by that file's data."""
    if isinstance(value, dict):
        return {
            key: item if key == "properties" else _loaded(item, base_dir)
            for key, item in value.items()
        }
    if not is_reference(value):
        return value
    from agentv_plugins.toolkit.files.documents import read_document
    from agentv_plugins.toolkit.files.references import read_text

    if Reference.parse(value, base_dir).is_code:
        raise SuiteError("a script is not supported here; use a JSON or YAML file")
    found = [
        _loaded(read_document(path), path.parent)
        if path.suffix.lower() in DOCUMENTS
        else read_text(path)
        for path in expand(without_scheme(value), base_dir)
    ]
    return found[0] if len(found) == 1 else [item for each in found for item in listed(each)]
