"""`agentv view`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agentv_core import Run, open_run
from agentv_plugins.toolkit.commands.flags import baseline_run, labels_file, run_argument
from agentv_plugins.toolkit.display.reporting import reporting_on
from agentv_plugins.toolkit.labels.correction import with_labels

if TYPE_CHECKING:
    from agentv_plugins.toolkit.labels.matching import Labels


@click.command()
@run_argument
@click.option("--no-open", is_flag=True, help="Only write the report and print its path.")
@labels_file
@baseline_run
def view(source: Path | None, no_open: bool, labels: Labels | None, baseline: str | None) -> None:
    """Open a run's report in the browser.

    RUN is a run folder or a results file, Promptfoo's and the TypeScript AgentV's included.
    By default it is the latest run.
    """
    import webbrowser

    with reporting_on(source) as stored:
        run = with_labels(stored, labels)
        run.baseline = open_run(baseline) if baseline else None
        path = _place(run).resolve()
        run.export(path)
    click.echo(click.format_filename(path))
    if not (no_open or webbrowser.open(path.as_uri())):
        click.echo("No browser was found; open that file in one.", err=True)


def _place(run: Run) -> Path:
    """In the run's own folder if it has one, but never over a file that is not a report."""
    from tempfile import mkdtemp

    from agentv_plugins.exporters.html.page import is_report

    path = run.folder / "report.html"
    ours = run.summary.started is not None and os.access(run.folder, os.W_OK)
    if ours and (not path.exists() or is_report(path)):
        return path
    return Path(mkdtemp(prefix="agentv-"), "report.html")
