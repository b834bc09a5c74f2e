"""`agentv report`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from agentv_core import open_run
from agentv_plugins.toolkit.commands.flags import baseline_run, labels_file, run_argument
from agentv_plugins.toolkit.display.reporting import reporting_on
from agentv_plugins.toolkit.labels.correction import with_labels

if TYPE_CHECKING:
    from agentv_plugins.toolkit.labels.matching import Labels


@click.command()
@run_argument
@click.option(
    "-o",
    "--output",
    "outputs",
    metavar="FILE",
    multiple=True,
    type=click.Path(path_type=Path),
    help="A file to write, in the format that its name implies: .html, .md, .json, .jsonl, .csv, "
    ".junit.xml, .yaml, .txt or grading.json. May be repeated.",
)
@labels_file
@baseline_run
def report(
    source: Path | None, outputs: tuple[Path, ...], labels: Labels | None, baseline: str | None
) -> None:
    """Export a run, or print it as Markdown.

    RUN is a run folder or a results file, Promptfoo's and the TypeScript AgentV's included.
    By default it is the latest run. The exit status does not depend on the verdicts.
    """
    with reporting_on(source) as stored:
        run = with_labels(stored, labels)
        run.baseline = open_run(baseline) if baseline else None
        for path in outputs:
            run.export(path)
            click.echo(f"Wrote {click.format_filename(path)}")
        if not outputs:
            from agentv_plugins.exporters.files.markdown import markdown

            click.echo(markdown(run), nl=False)
