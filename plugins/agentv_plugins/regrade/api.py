"""Regrading from Python."""

from __future__ import annotations

import os
import warnings
from typing import Any, Unpack

from agentv_core import LoadOptions, Run, RunOptions, open_run, run_sync
from agentv_plugins.regrade.planning import regrading
from agentv_plugins.toolkit.commands.own_suites import suites_of
from agentv_plugins.toolkit.data.values import listed


async def aregrade(
    run: str | os.PathLike[str] | Run | None = None,
    suite: Any = None,
    *,
    target: Any = None,
    judge: object = None,
    embedder: object = None,
    **options: Unpack[RunOptions],
) -> Run:
    """The async form of `regrade`."""
    earlier = open_run(run)
    sources = listed(suite or None) or suites_of(earlier)
    if not sources and any(each.path for each in earlier.summary.suites):
        warnings.warn(
            "the suite is not at hand, so the checks stored in the run are used; "
            "name the suite to use its checks",
            stacklevel=1,
        )
    given = LoadOptions(
        targets=listed(target or None), judge=judge, overrides={"embedder": embedder}
    )
    return await regrading(earlier, sources, given, options).run()


def regrade(
    run: str | os.PathLike[str] | Run | None = None,
    suite: Any = None,
    *,
    target: Any = None,
    judge: object = None,
    embedder: object = None,
    **options: Unpack[RunOptions],
) -> Run:
    """Grade the outputs of a run, by default the latest, into a new run. No target is called.

    `suite`, `judge` and the options are those of `evaluate`. By default the checks come from the
    run's own suites as they are now, or from its rows if those are not at hand. `target`
    is needed only for the transform of a target that no suite defines.
    """
    return run_sync(aregrade(run, suite, target=target, judge=judge, embedder=embedder, **options))
