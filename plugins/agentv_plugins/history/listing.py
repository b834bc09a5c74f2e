"""The runs of the working folder, with the figures that tell them apart."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from agentv_core import AgentVError, Run, Totals, clip
from agentv_plugins.toolkit.display import spending, verdict, wording
from agentv_plugins.toolkit.display.console import table

_OF_THE_RUN = ("started", "duration_s", "description", "git_commit", "git_branch")
_COUNTS = ("cases", "passed", "failed", "errors", "unchecked")


@dataclass(frozen=True)
class Listed:
    """One run, as `agentv runs --json` prints it."""

    id: str
    path: str
    started: str | None
    duration_s: float | None
    state: str
    """`complete`, `running`, `interrupted` or `stopped`."""
    exit_code: int
    description: str | None
    suites: list[str]
    git_commit: str | None
    git_branch: str | None
    cases: int
    passed: int
    failed: int
    errors: int
    unchecked: int
    pass_rate: float | None
    """Over the cases that have a verdict."""
    cost_usd: float | None
    """What its new calls cost. `None` if the price of one is not known."""
    columns: list[dict[str, Any]]
    """The `target`, `prompt_label`, `cases`, `pass_rate` and `cost_usd` of each."""


def runs(suite: str | None = None) -> list[Listed]:
    """The runs that were started from the working folder, the latest first.

    With `suite`, which is a suite's name or path, only the runs that had that suite.
    """
    return [listed(run) for run in readable(suite)]


def readable(suite: str | None) -> Iterator[Run]:
    """One run that cannot be read, such as a newer agentv's, does not hide the others."""
    for run in Run.history():
        try:
            if run.saved_summary and (suite is None or run.has_suite(suite)):
                yield run
        except (AgentVError, OSError) as error:
            warnings.warn(f"{run.folder} is left out: {error}", stacklevel=1)


def listed(run: Run) -> Listed:
    summary = run.saved_summary
    totals = summary.totals
    return Listed(
        id=run.folder.resolve().name,
        path=str(run.folder),
        state=_state(run),
        exit_code=summary.exit_code,
        suites=[suite.name for suite in summary.suites],
        **{name: getattr(summary, name) for name in _OF_THE_RUN},
        **{name: getattr(totals, name) for name in _COUNTS},
        **_figures(totals),
        columns=[
            {"target": each.target, "prompt_label": each.prompt_label, "cases": each.cases}
            | _figures(each)
            for each in summary.columns
        ],
    )


def _figures(totals: Totals) -> dict[str, Any]:
    rate = totals.pass_rate
    return {"pass_rate": rate.value if rate else None, "cost_usd": spending.spent_usd(totals)}


def _state(run: Run) -> str:
    state = run.saved_summary.state
    return "interrupted" if state == "running" and not run.in_progress else state


def started(run: Run) -> datetime:
    """In the local zone. A run whose summary was lost goes by the time of its last row."""
    try:
        return datetime.fromisoformat(run.saved_summary.started or "").astimezone()
    except ValueError:
        return datetime.fromtimestamp(run.path.stat().st_mtime).astimezone()


def print_runs(found: Sequence[Run]) -> None:
    """A table, without the columns that no run has anything in."""
    table(wording.filled_columns([_cells(run) for run in found]))


def _cells(run: Run) -> dict[str, str]:
    summary, name, state = run.saved_summary, run.folder.resolve().name, _state(run)
    totals, began = summary.totals, started(run)
    commit = (summary.git_commit or "")[:7]
    return {
        "run": name,
        "started": "" if name.startswith(f"{began:%Y%m%d-}") else f"{began:%Y-%m-%d %H:%M}",
        "verdict": verdict.headline(summary)[1] if state == "complete" else state.capitalize(),
        "passed": f"{totals.passed:,} of {totals.cases:,}",
        "pass rate": wording.percent(totals.pass_rate.value) if totals.pass_rate else "none",
        "cost": spending.spent(totals),
        "git": f"{commit} {clip(summary.git_branch or '', 24)}".strip(),
        "suite": clip(wording.some_of([suite.name for suite in summary.suites]), 48),
        "description": clip(summary.description or "", 60),
    }
