"""Checks and transforms that run the user's own code."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from agentv_core import Context, Grader, Scope, hookimpl, registry
from agentv_plugins.toolkit.files.references import is_reference

_CODE_CHECKS = {
    "python": f"{__name__}.python_check:Python",
    "javascript": f"{__name__}.javascript_check:JavaScript",
}
"""They read the file that their `value` names themselves."""


@hookimpl
def agentv_graders() -> dict[str, object]:
    return {
        **_CODE_CHECKS,
        **dict.fromkeys(("script", "code-grader", "code-judge"), f"{__name__}.command:Script"),
        "webhook": f"{__name__}.webhook:Webhook",
    }


@hookimpl
def agentv_transform(source: str, scope: Scope | None) -> Callable[[Context], Any]:
    from agentv_plugins.graders.scripts.transforms import compile_transform

    return compile_transform(source, scope or Scope())


@lru_cache(maxsize=1024)
def _is_registered(name: str) -> bool:
    return not is_reference(name) and registry.has("graders", name)


registry.on_change(_is_registered.cache_clear)


@hookimpl
def agentv_build_grader(spec: dict[str, Any], scope: Scope) -> Grader | None:
    if callable(value := spec.get("value")) and spec["type"] == "python":
        from agentv_plugins.graders.scripts.functions import function_check

        return function_check(spec, scope)
    has_files = any(map(is_reference, value)) if type(value) is list else is_reference(value)
    has_files = has_files and spec["type"] not in _CODE_CHECKS
    if _is_registered(spec["type"]) and not (has_files or "command" in spec or "script" in spec):
        return None
    from agentv_plugins.graders.scripts.building import build

    return build(spec, scope)
