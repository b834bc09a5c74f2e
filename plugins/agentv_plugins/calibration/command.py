"""`agentv calibrate`."""

from __future__ import annotations

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from agentv_plugins.calibration import views
from agentv_plugins.calibration.api import calibrate
from agentv_plugins.toolkit.commands.flags import FILE, SHARE, Amount
from agentv_plugins.toolkit.commands.suite_flags import provider_from_here
from agentv_plugins.toolkit.display.console import warn
from agentv_plugins.toolkit.display.reporting import reporting_on
from agentv_plugins.toolkit.labels.correction import name_problems


@click.command("calibrate", short_help="Check a run's judges against people's labels.")
@click.argument("runs", metavar="[[BEFORE] RUN]", nargs=-1, type=click.Path(path_type=Path))
@click.option("--labels", type=FILE, help="A table or JSONL with a test_id and a label.")
@click.option("--column", metavar="NAME", help="The tests' column of labels, if not human_label.")
@click.option(
    "--grader",
    "judges",
    multiple=True,
    metavar="ID",
    help="Have this judge grade the labelled outputs too. Repeatable.",
)
@click.option("--min-kappa", type=SHARE, metavar="X", help="Exit with 1 if kappa is below this.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option(
    "-j", "jobs", type=click.IntRange(1), metavar="N", help="How many cases are graded at once."
)
@click.option("--cache/--no-cache", default=None, help="Reuse judges' replies. On by default.")
@click.option(
    "--timeout",
    type=Amount(0, min_open=True),
    metavar="SECONDS",
    help="The time limit for each call.",
)
@click.option("--budget-usd", type=Amount(0), metavar="X", help="The most to spend on each judge.")
def command(runs: tuple[Path, ...], judges: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """Compare the verdicts of RUN, by default the latest, with people's labels.

    It gives the agreement of each check and each judge, the disagreements, and each target's
    corrected pass rate. With two runs, it says whether RUN agrees better than BEFORE.

    Exits with 1 if kappa is below --min-kappa, and with 3 if there is too little to go by.
    """
    if len(runs) > 2:
        raise click.UsageError("give one run, or two to compare")
    with (
        reporting_on(runs[0]) if len(runs) == 2 else nullcontext() as baseline,
        reporting_on(runs[-1] if runs else None) as run,
    ):
        named = [provider_from_here(judge) for judge in judges]
        found = calibrate(run, baseline=baseline, judges=named, **flags)
    for note in found.notes:
        warn(note)
    name_problems(found.problems)
    if as_json:
        click.echo(found.to_json(indent=2))
        for reason in [*found.shortfalls, *found.obstacles]:  # the JSON may have gone into a file
            warn(reason)
    else:
        views.show(found)
    raise click.exceptions.Exit(found.exit_code)
