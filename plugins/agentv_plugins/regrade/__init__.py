"""Grades a run's stored outputs again, calling no target."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from agentv_core import hookimpl
from agentv_plugins.toolkit.lazy import lazy_exports

if TYPE_CHECKING:
    from collections.abc import Sequence

    from agentv_core import Evaluation, LoadOptions, Run, RunOptions
    from agentv_plugins.regrade.api import aregrade, regrade

__all__ = ["aregrade", "regrade"]
__getattr__ = lazy_exports(__name__, aregrade="api", regrade="api")


@hookimpl
def agentv_regrade(
    run: Run, suites: Sequence[Any], loading: LoadOptions, options: RunOptions
) -> Evaluation:
    from agentv_plugins.regrade.planning import regrading

    return regrading(run, suites, loading, options)


@hookimpl
def agentv_commands() -> dict[str, object]:
    return {"regrade": f"{__name__}.command:command"}
