"""Promptfoo's environment variables that change what a suite asks."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from agentv_core import SuiteError

_OPTIONS = {
    "PROMPTFOO_DISABLE_VAR_EXPANSION": "disableVarExpansion",
    "PROMPTFOO_DISABLE_CONVERSATION_VAR": "disableConversationVar",
}
_REFUSED = {
    "PROMPTFOO_PROMPT_SEPARATOR": "give each prompt a file, and name it as {file: PATH}",
    "PROMPTFOO_DISABLE_TEMPLATING": "put the text inside {% raw %}",
    "PROMPTFOO_DISABLE_JSON_AUTOESCAPE": "print a list or an object with `| dump`",
}
_OFF = ("", "0", "false", "no", "off", "---")
"""The last is the usual separator of prompts."""


def switched_defaults(env: Mapping[str, str], *, has_timeout: bool) -> dict[str, Any]:
    """What they set for every test, as a `defaultTest` would."""

    def is_on(name: str) -> bool:
        return env.get(name, "").lower() not in _OFF

    for name in filter(is_on, _REFUSED):
        raise SuiteError(f"agentv does not support {name}; unset it, and {_REFUSED[name]}")
    found: dict[str, Any] = {}
    if options := {_OPTIONS[name]: True for name in filter(is_on, _OPTIONS)}:
        found["options"] = options
    if (limit := env.get("PROMPTFOO_EVAL_TIMEOUT_MS", "")).isdecimal() and not has_timeout:
        found["execution"] = {"timeout_ms": int(limit)}
    return found
