"""Deletes old runs."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from agentv_core import AgentVError, explain
from agentv_plugins.history.listing import readable, started
from agentv_plugins.toolkit.commands.saved_flags import remember

KEPT = 10
_VIEWED = "report.html"
"""What `agentv view` leaves in a run's folder."""


@dataclass
class Pruned:
    """The folders that were deleted, and the old runs that were not, each with the reason."""

    deleted: list[Path] = field(default_factory=list)
    spared: dict[Path, str] = field(default_factory=dict)


def prune(
    suite: str | None = None,
    *,
    keep: int | None = None,
    older_than_days: float | None = None,
    dry_run: bool = False,
) -> Pruned:
    """Delete all but the last `keep` runs of each suite, if they are older than so many days.

    `keep` is 10 by default, or 1 if an age is given. Only complete, unfiltered runs count.
    """
    if keep is None:
        keep = KEPT if older_than_days is None else 1
    if keep < 0 or not (older_than_days or 0) >= 0:
        raise AgentVError("keep and older_than_days must be at least 0")
    pruned, later, now = Pruned(), Counter[frozenset[str]](), datetime.now(UTC)
    for run in readable(suite):
        summary = run.saved_summary
        if later[names := frozenset(each.name for each in summary.suites)] < keep:
            later[names] += summary.state == "complete" and not summary.filtered
            continue
        if older_than_days and (now - started(run)).total_seconds() < older_than_days * 86_400:
            continue
        try:
            if not (reason := run.why_kept(_VIEWED)) and not dry_run:
                run.delete(_VIEWED)
                remember(run.folder, {})
        except (AgentVError, OSError) as error:
            reason = explain(error)
        if reason:
            pruned.spared[run.folder] = reason
        else:
            pruned.deleted.append(run.folder)
    return pruned
