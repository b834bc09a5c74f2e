"""Makes a target of a provider in Promptfoo's shape, which the other dialects are put into."""

from __future__ import annotations

from agentv_core import Keys, Scope, SuiteError, Target, registry

_KEYS = Keys("a provider", ("id", "label", "config", "env", "transform", "delay"))


def build_target(spec: object, scope: Scope) -> Target:
    """`spec` is an id, or a mapping with one."""
    given = _KEYS.read({"id": spec} if isinstance(spec, str) else spec, scope.warn)
    if not isinstance(name := given.get("id"), str) or not name.strip():
        raise SuiteError("a provider needs an 'id'; write one with no space after its colon")
    for key in ("config", "env"):
        if not isinstance(given.get(key) or {}, dict):
            raise SuiteError("must be a mapping of keys to values", key)
    if (cls := registry.match("targets", name)) is None:
        raise SuiteError(f"no plugin provides '{name}'{registry.broken_note()}")
    delay = {"delay": given["delay"]} if given.get("delay") else {}
    target: Target = cls(
        id=name,
        label=str(given.get("label") or ""),
        config={**delay, **(given.get("config") or {})},
        base_dir=scope.base_dir,
        env={**scope.env, **{k: str(v) for k, v in (given.get("env") or {}).items()}},
        transform=scope.transform(given["transform"]) if given.get("transform") else None,
    )
    for message in target.warnings:
        scope.warn(message)
    return target
