"""`agentv stats`."""

from __future__ import annotations

import json
from pathlib import Path

import click

from agentv_plugins.compare.flags import grouping
from agentv_plugins.compare.rates import PassRate, pass_rates
from agentv_plugins.compare.tables import names, share, span
from agentv_plugins.toolkit.commands.flags import run_argument
from agentv_plugins.toolkit.display.console import table, warn
from agentv_plugins.toolkit.display.reporting import caveats, reporting_on
from agentv_plugins.toolkit.display.wording import filled_columns


@click.command("stats", short_help="Show a run's pass rates by group, with their uncertainty.")
@run_argument
@grouping
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(
    source: Path | None, group_by: str | None, cluster_by: str | None, as_json: bool
) -> None:
    """Show the pass rate of each target in RUN, which by default is the latest."""
    with reporting_on(source) as run:
        rates = pass_rates(run, group_by=group_by, cluster_by=cluster_by)
        for note in caveats(run):
            warn(note)
    if as_json:
        rows = [json.loads(each.to_json()) for each in rates]
        click.echo(json.dumps({"pass_rates": rows}, indent=2, ensure_ascii=False))
    else:
        table(filled_columns([_row(each, clustered=bool(cluster_by)) for each in rates]))


def _row(rate: PassRate, *, clustered: bool) -> dict[str, str]:
    return {
        **names(rate.target, rate.group),
        "passed": f"{rate.passed:,} of {rate.graded:,}",
        "no verdict": f"{rate.no_verdict:,}" if rate.no_verdict else "",
        "clusters": f"{rate.clusters:,}" if clustered else "",
        "pass rate": share(rate.pass_rate),
        "95% interval": span(rate.interval),
        "standard error": share(rate.standard_error),
        "unclustered": share(rate.unclustered_standard_error) if clustered else "",
    }
