"""Hides from our calls what the user's own application has set on the `litellm` module."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import Any

_UNSET: dict[str, Any] = {
    **dict.fromkeys(("api_base", "gdc_api_base", "api_version", "organization", "project")),
    **dict.fromkeys(("headers", "proxy_auth", "cache", "model_fallbacks", "fallbacks")),
    "model_alias_map": {},
    "use_litellm_proxy": False,
    "use_chat_completions_url_for_anthropic_messages": True,  # as the model's id says
}
"""They decide where a request goes, what is sent with it and who answers. So do the `*_key`s."""


def isolate(litellm: ModuleType, is_ours: Callable[[], object]) -> None:
    """Make those settings read as unset wherever `is_ours`, and as they were set elsewhere."""
    settings = vars(litellm)

    def hidden(name: str, unset: Any) -> property:
        return property(
            lambda _: unset if is_ours() else settings[name],
            lambda _, value: settings.update({name: value}),
        )

    keys = [name for name in settings if name.endswith("_key")]
    unset = {name: None for name in keys if isinstance(settings[name], str | None)} | _UNSET
    members = {name: hidden(name, value) for name, value in unset.items() if name in settings}
    litellm.__class__ = type("module", (type(litellm),), members)
