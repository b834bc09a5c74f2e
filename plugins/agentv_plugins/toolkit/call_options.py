"""The settings that every provider takes, under the names that each dialect gives them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from agentv_core import SuiteError, Target
from agentv_plugins.toolkit.data.values import snake_keys

_NUMBERS: dict[str, tuple[str, float]] = {
    "max_concurrency": ("concurrency", 1),
    "workers": ("concurrency", 1),
    "requests_per_minute": ("requests_per_minute", 1),
    "rpm": ("requests_per_minute", 1),
    "delay": ("delay", 1000),
    "timeout_seconds": ("timeout", 1),
    "timeout_ms": ("timeout", 1000),
    "timeout": ("timeout", 1000),
    "max_retries": ("retries", 1),
    "retry_initial_delay_ms": ("first_retry_delay", 1000),
    "retry_max_delay_ms": ("longest_retry_delay", 1000),
    "retry_backoff_factor": ("backoff_factor", 1),
}
"""Each key's field, and how many of its units make one of the field's. The first spelling wins."""
_SWITCHES = ("cache", "show_thinking")

CALL_KEYS = frozenset({*_NUMBERS, *_SWITCHES})
"""The keys of a provider's `config` that agentv itself acts on."""
INCIDENTAL_KEYS = frozenset({*_NUMBERS, "cache", "api_key", "api_key_envar"})
"""The keys that change how calls are made, but not what is answered."""


def read_call_options(config: Mapping[str, Any]) -> Target.CallOptions:
    """The limits, retries and caching that a provider's `config` asks for."""
    settings = snake_keys(config)
    fields: dict[str, Any] = {}
    for key, (name, units) in _NUMBERS.items():
        if key in settings:
            amount = _number(key, settings[key], least=int(name == "concurrency")) / units
            is_count = name in ("concurrency", "retries")
            fields[name] = fields.get(name) or (int(amount) if is_count else amount)
    for key in settings.keys() & _SWITCHES:
        if not isinstance(settings[key], bool):
            raise SuiteError("must be true or false", "config", key)
        fields[key] = settings[key]
    return Target.CallOptions(**fields, incidental=INCIDENTAL_KEYS)


def _number(key: str, value: Any, least: int) -> float:
    try:
        if least <= float(value) < float("inf"):
            return float(value)
    except (TypeError, ValueError):
        pass
    raise SuiteError(f"must be a number, {least} or more", "config", key)
