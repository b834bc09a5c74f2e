"""Lists stored runs, prunes them, and prints their cases."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentv_core import hookimpl
from agentv_plugins.toolkit.lazy import lazy_exports

if TYPE_CHECKING:
    from agentv_plugins.history.cases import show
    from agentv_plugins.history.listing import Listed, runs
    from agentv_plugins.history.pruning import Pruned, prune

__all__ = ["Listed", "Pruned", "prune", "runs", "show"]
__getattr__ = lazy_exports(
    __name__, Listed="listing", runs="listing", Pruned="pruning", prune="pruning", show="cases"
)


@hookimpl
def agentv_commands() -> dict[str, object]:
    return {name: f"{__name__}.commands:{name}" for name in ("runs", "show")}
