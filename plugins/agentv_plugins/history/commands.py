"""`agentv runs` and `agentv show`."""

from __future__ import annotations

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from agentv_core import redact
from agentv_plugins.history import cases, listing, pruning
from agentv_plugins.toolkit.commands.flags import NAME, Amount, option, run_argument
from agentv_plugins.toolkit.display.console import say
from agentv_plugins.toolkit.display.reporting import reporting_on
from agentv_plugins.toolkit.display.wording import counted

_LISTED = 20


@click.command(short_help="List earlier runs, or delete old ones.")
@click.argument("suite", required=False, type=NAME)
@option("--json", "as_json", is_flag=True, help="Print JSON.")
@option(
    *("-n", "--limit"),
    type=click.IntRange(1),
    metavar="N",
    help=f"Only the last N. By default {_LISTED} on a terminal, and all elsewhere.",
)
@option("--prune", is_flag=True, help="Delete old runs.")
@option(
    "--keep",
    type=click.IntRange(0),
    metavar="N",
    help="With --prune, keep the last N runs of each suite. "
    f"By default {pruning.KEPT}, or 1 with --older-than.",
)
@option(
    "--older-than",
    "older_than_days",
    type=Amount(0),
    metavar="DAYS",
    help="With --prune, delete only the runs that are older than this.",
)
@option("--dry-run", is_flag=True, help="Say what --prune would delete.")
def runs(suite: str | None, as_json: bool, limit: int | None, prune: bool, **how: Any) -> None:
    """List the runs that were started from this folder, or those of SUITE, the latest first.

    --prune never deletes a run in progress, or one whose folder you named or added a file to.
    """
    if prune:
        if limit:
            raise click.UsageError("--limit is for listing; to spare some runs, give --keep")
        _print_pruned(pruning.prune(suite, **how), as_json=as_json, dry_run=how["dry_run"])
        return
    if how["dry_run"] or (how["keep"], how["older_than_days"]) != (None, None):
        raise click.UsageError("--keep, --older-than and --dry-run go with --prune")
    found = list(listing.readable(suite))
    if as_json:
        _print_json([asdict(listing.listed(run)) for run in found[:limit]])
    elif found:
        limit = limit or (_LISTED if sys.stdout.isatty() else len(found))
        listing.print_runs(found[:limit])
        if len(found) > limit:
            say(f"… and {counted(len(found) - limit, 'earlier run')}; -n {len(found)} lists all")
    else:
        say(f"No run{f' of {suite}' if suite else ''} was started from this folder.")


def _print_json(data: object) -> None:
    click.echo(json.dumps(redact(data), indent=2))


def _print_pruned(pruned: pruning.Pruned, *, as_json: bool, dry_run: bool) -> None:
    if as_json:
        spared = {str(folder): reason for folder, reason in pruned.spared.items()}
        _print_json({"deleted": [*map(str, pruned.deleted)], "spared": spared})
        return
    verb = "Would delete" if dry_run else "Deleted"
    for folder in pruned.deleted:
        say(f"{verb} {folder}")
    for folder, reason in pruned.spared.items():
        say(f"Kept {folder}: {reason}")
    say(f"{verb} {counted(len(pruned.deleted), 'run')}.", bold=True)


@click.command(short_help="Print a run's cases, with their outputs and checks.")
@run_argument
@option(
    "--test-id",
    "test_ids",
    multiple=True,
    metavar="GLOB",
    help="Show only the tests whose id matches. Repeatable.",
)
@option(
    "--target",
    "targets",
    multiple=True,
    metavar="GLOB",
    help="Show only the targets whose label matches. Repeatable.",
)
@option(
    "--status",
    "statuses",
    multiple=True,
    type=click.Choice(cases.STATUSES, case_sensitive=False),
    help="Show only the tests that have this status on some target. Repeatable.",
)
@option("--full", is_flag=True, help="Show long texts in full, as --test-id also does.")
def show(source: Path | None, **choice: Any) -> None:
    """Print the cases of RUN, with each test's targets side by side.

    RUN is `latest`, which is the default, `previous`, the start of a run's id, a run folder or a
    results file. The exit status does not depend on the verdicts.
    """
    with reporting_on(source) as run:
        cases.show(run, **choice)
