"""Vendors' prompt caches: which prefixes they keep, and the mark that some of them need."""

from __future__ import annotations

from typing import Any

from agentv_plugins.targets.models import catalogue
from agentv_plugins.targets.models.ids import Route
from agentv_plugins.targets.models.messages import sendable

_USUAL_MINIMUM = 1024
"""Tokens in the shortest prefix that is kept, for a model whose own minimum is not listed."""
_BYTES_PER_TOKEN = 3
"""On the low side, since a vendor ignores the mark on a prefix that is too short."""
_HOSTS_OF_CLAUDE = ("bedrock", "vertex_ai", "azure_ai", "openrouter")


def needs_mark(route: Route) -> bool:
    """Claude caches only what is marked. litellm turns the mark into each host's own."""
    is_hosted = route.vendor in _HOSTS_OF_CLAUDE and "claude" in route.model
    return is_hosted or route.vendor == "anthropic"


def is_cached(route: Route, prefix: str) -> bool:
    """Whether the model has a prompt cache, and this text is long enough for it."""
    facts = catalogue.facts(route.model)
    least: float = facts.get("prompt_cache_min_tokens") or _USUAL_MINIMUM
    is_long = len(prefix.encode(errors="replace")) >= least * _BYTES_PER_TOKEN
    return is_long and bool(facts.get("supports_prompt_caching") or needs_mark(route))


def mark(message: dict[str, Any], prefix: str) -> None:
    """Splits the message's text after the prefix, and asks for all up to there to be cached."""
    content, prefix = message["content"], sendable(prefix)
    *files, last = [{"text": content}] if isinstance(content, str) else content
    message["content"] = [
        *files,
        {
            "type": "text",
            "text": last["text"][: len(prefix)],
            "cache_control": {"type": "ephemeral"},
        },
        {"type": "text", "text": last["text"][len(prefix) :]},
    ]
