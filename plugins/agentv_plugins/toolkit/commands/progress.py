"""Shows how a run is going: a bar on a terminal, and a plain line now and then elsewhere."""

from __future__ import annotations

import os
import sys
from collections import Counter
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

import click

from agentv_core import EvaluationResult, Observer
from agentv_plugins.toolkit.commands.failures import FailureList
from agentv_plugins.toolkit.display.wording import counted

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

_SECONDS_BETWEEN_LINES = 10


class Progress(Observer):
    def __init__(self, *, plain: bool) -> None:
        self.failures = FailureList()
        self.folder: Path | None = None
        self._plain = plain or not sys.stderr.isatty() or bool(os.environ.get("CI"))
        self._bar: Bar | None = None
        self._counts: Counter[str] = Counter()
        self._total = 0
        self._due = monotonic() + _SECONDS_BETWEEN_LINES

    def started(self, folder: Path, total: int, kept: int) -> None:
        self.folder, self._total = folder, total
        keeping = f", keeping {kept:,} from before" if kept else ""
        click.echo(f"Running {counted(total, 'case')}{keeping}", err=True)
        if not self._plain:
            self._bar, self._due = _new_bar(total), 0

    def see(self, row: EvaluationResult) -> None:
        """Take note of a row, whether it is new or was kept from before."""
        self.failures.add(row)

    def retained(self, row: EvaluationResult) -> None:
        self.see(row)

    def finished(self, row: EvaluationResult) -> None:
        self.see(row)
        counts = self._counts
        counts[row.status] += 1
        if monotonic() < self._due:
            return
        self._due = monotonic() + (0.02 if self._bar else _SECONDS_BETWEEN_LINES)
        words = f"{counts['pass']:,} passed, {counts['fail']:,} failed"
        words += f", {counted(counts['error'], 'error')}" if counts["error"] else ""
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=counts.total(), description=words)
        else:
            click.echo(f"{counts.total():,} of {self._total:,}: {words}", err=True)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()


def _new_bar(total: int) -> Bar:
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.description}"),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task("", total=total)
    bar.start()
    return bar
