"""The store of models' replies."""

from pathlib import Path

from agentv_core import Session, hookimpl


@hookimpl
def agentv_cache(folder: Path) -> Session.Cache:
    from agentv_plugins.cache.store import Store

    return Store(folder)


@hookimpl
def agentv_commands() -> dict[str, object]:
    return {"cache": f"{__name__}.command:cache"}
