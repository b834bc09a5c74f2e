"""Everything that can be said about a run, from Python or on the command line."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from math import inf
from numbers import Real
from pathlib import Path
from typing import Any, TypedDict, cast

from agentv_core.common.errors import AgentVError
from agentv_core.common.keys import unknown
from agentv_core.model.results import EvaluationResult
from agentv_core.suites.suite import Suite
from agentv_core.suites.test import Case

StrPath = str | os.PathLike[str]

_RANGES: dict[str, tuple[float, float]] = {
    **dict.fromkeys(("jobs", "repeat"), (1, inf)),
    **dict.fromkeys(("timeout", "budget_usd"), (0, inf)),
    **dict.fromkeys(("threshold", "min_pass_rate", "min_test_pass_rate"), (0, 1)),
}

KEPT_OPTIONS = (
    *("repeat", "threshold", "timeout", "min_pass_rate", "min_test_pass_rate", "allow_unchecked"),
    *("cache", "jobs", "budget_usd", "economy"),
)
"""Those that a run stores, and still has when it is resumed."""


class Observer:
    """Is told how a run is going. Override what you need."""

    def started(self, folder: Path, total: int, kept: int) -> None:
        """`total` cases are to be run, beside `kept` rows from before a resume."""

    def retained(self, row: EvaluationResult) -> None:
        """A row from before a resume still stands. These come before `started`."""

    def finished(self, row: EvaluationResult) -> None:
        """A row was saved."""


class RunOptions(TypedDict, total=False):
    """A key that is left out, or `None`, takes the suite's setting or the default."""

    run_dir: StrPath | None
    description: str | None
    """A note to know the run by, in place of the suites' own descriptions."""
    outputs: Sequence[StrPath] | None
    """Files to export the run to."""
    jobs: int | None
    repeat: int | None
    threshold: float | None
    """For tests that have none of their own."""
    timeout: float | None
    """Seconds for each call to a target, a judge or a script."""
    cache: bool | None
    economy: bool | None
    """Put a case's rubrics to their judge in one call, and skip what the verdict does not need."""
    resume: bool | None
    retry_errors: bool | None
    retry_failures: bool | None
    budget_usd: float | None
    min_pass_rate: float | None
    """Succeed if each column reaches this pass rate, even though some cases fail."""
    allow_unchecked: bool | None
    """Succeed even though nothing in some suite is checked."""
    min_test_pass_rate: float | None
    """The share of a test's repeats that must pass."""
    select: Callable[[Case], bool] | None
    """Called with every case, in order, on each walk of the suites."""
    replay: Callable[[Case], Any] | None
    """Gives each case a stored `Response` to grade, or an error, so that no target is called."""
    executor: str | None
    """An executor's name, and after a colon, its argument."""
    observer: Observer | None


def settle(options: RunOptions, suites: Sequence[Suite]) -> RunOptions:
    """The caller's options, over the most cautious of what the suites ask for the whole run."""
    for key in options.keys() - RunOptions.__annotations__.keys():
        raise AgentVError(unknown("option", key, RunOptions.__annotations__))
    settled: dict[str, Any] = {}
    for key in ("jobs", "budget_usd", "cache"):
        if values := [s.settings[key] for s in suites if s.settings.get(key) is not None]:
            settled[key] = min(values)
    settled["outputs"] = [path for suite in suites for path in suite.settings.get("outputs", ())]
    settled |= {key: value for key, value in options.items() if value is not None}
    for key, (least, most) in _RANGES.items():
        value = settled.get(key, least)
        if not isinstance(value, Real) or not least <= float(value) <= most:
            wanted = f"at least {least}" if most == inf else f"from {least} to {most}"
            raise AgentVError(f"{key} must be {wanted}, not {value!r}")
    return cast("RunOptions", settled)
