"""Watching from Python."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Sequence
from typing import Unpack

from agentv_core import AgentVError, LoadOptions, RunOptions, load_suites, run_sync
from agentv_plugins.commands.run.watching.rounds import Round, Watch
from agentv_plugins.toolkit.data.values import listed

_Path = str | os.PathLike[str]


def watch(
    suite: _Path | Sequence[_Path] | None = None,
    *,
    target: str | Sequence[str] | None = None,
    judge: str | None = None,
    also: Sequence[_Path] = (),
    **options: Unpack[RunOptions],
) -> Iterator[Round]:
    """Run suites, and again after each save. Taking the next round blocks until there is one.

    The arguments are those of `evaluate`. A save to a file or folder in `also` asks every target
    again.
    """
    targets = listed(target or None)
    if any(map(callable, (*targets, judge))):
        raise AgentVError(
            "a function cannot be loaded again after a save; name it as file://bot.py:function"
        )
    given = LoadOptions(targets=targets, judge=judge)
    return (
        Watch(
            lambda: (load_suites(suite, given), options),
            lambda evaluation: run_sync(evaluation.run()),
            outputs=options.get("outputs"),
            also=listed(also),
            warn=warnings.warn,
        )
    ).rounds()
