"""The pass rates of one run, by group and with clustered tests."""

from __future__ import annotations

import os
from collections.abc import Sequence

from agentv_core import Record, Run, open_run
from agentv_plugins.compare.estimates import Sample
from agentv_plugins.compare.grouping import Grouping
from agentv_plugins.toolkit.comparing.run_index import Cell, RunIndex


class PassRate(Record):
    """The pass rate of one target and prompt, over all of its tests or those of one `group`."""

    target: str
    group: str | None = None
    passed: int
    graded: int
    no_verdict: int
    """The cases that erred or had no checks. They are in no other figure."""
    clusters: int
    pass_rate: float | None = None
    interval: tuple[float, float] | None = None
    standard_error: float | None = None
    unclustered_standard_error: float | None = None
    """What the standard error would be if all tests were independent."""


def pass_rates(
    run: str | os.PathLike[str] | Run | None = None,
    *,
    group_by: str | None = None,
    cluster_by: str | None = None,
) -> list[PassRate]:
    """Each target's pass rate, followed by that of each of its groups. Both are metadata keys."""
    grouping = Grouping(group_by, cluster_by)
    index = RunIndex(open_run(run), keys=grouping.keys)
    grouping.require_keys(index)
    columns: dict[str, list[Cell]] = {each.label: [] for each in index.run.saved_summary.columns}
    for cell in index.cells():
        columns.setdefault(cell.column.label, []).append(cell)
    return [
        _pass_rate(label, name, group, grouping)
        for label, cells in columns.items()
        for name, group in [(None, cells), *grouping.split(cells, lambda cell: cell)]
    ]


def _pass_rate(
    target: str, group: str | None, cells: Sequence[Cell], grouping: Grouping
) -> PassRate:
    clustered, plain = Sample(), Sample()
    for cell in cells:
        if cell.graded:
            clustered.add(cell.passed, cell.graded, grouping.cluster(cell))
            plain.add(cell.passed, cell.graded)
    found = PassRate(
        target=target,
        group=group,
        passed=sum(cell.passed for cell in cells),
        graded=plain.size,
        no_verdict=sum(cell.size - cell.graded for cell in cells),
        clusters=clustered.clusters,
    )
    if found.graded:
        found.pass_rate, found.interval = clustered.mean, clustered.interval
    if found.clusters > 1:
        found.standard_error = clustered.standard_error
        found.unclustered_standard_error = plain.standard_error
    return found
