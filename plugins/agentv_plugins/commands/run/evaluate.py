"""`agentv eval`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from agentv_core import Evaluation, RunOptions, Suite, load_suites
from agentv_plugins.commands.run import selection
from agentv_plugins.commands.run.resuming import FLAGS, ResumableCommand
from agentv_plugins.toolkit.commands.flags import labels_file, loading, option, resuming, running
from agentv_plugins.toolkit.commands.foreground import run_and_exit, run_options
from agentv_plugins.toolkit.commands.saved_flags import remember
from agentv_plugins.toolkit.commands.suite_flags import read_flags


@click.command(
    "eval", cls=ResumableCommand, short_help="Run suites and give a verdict on each case."
)
@loading
@running
@labels_file
@option("--repeat", type=click.IntRange(1), metavar="N", help="Run each test N times.")
@resuming
@option(
    "--retry-failures",
    "--rerun-failed",
    is_flag=True,
    help="Resume, and also rerun the cases that failed.",
)
@option("--dry-run", is_flag=True, help="Count the calls and estimate the cost; call nothing.")
@option("-w", "--watch", is_flag=True, help="Run again when a file that a suite read is saved.")
@option(
    "--watch-also",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="Watch this file or folder too, and ask the targets again when it changes. Repeatable.",
)
@selection.options
@option("--no-table", "--no-share", "--no-write", is_flag=True, hidden=True, expose_value=False)
def command(dry_run: bool, watch: bool, watch_also: tuple[Path, ...], **flags: Any) -> None:
    """Run suites: files, folders of them, or by default those in the working folder.

    Exits with 0 if nothing failed, 1 if a case failed, 2 for a mistake in the command or a suite,
    and 3 if a case reached no verdict or a suite checked nothing.
    """
    labels = flags.pop("labels")
    started = partial(remember, flags=click.get_current_context().meta[FLAGS])
    if watch or watch_also:
        if dry_run:
            raise click.UsageError("--watch runs the cases, so it cannot go with --dry-run")
        from agentv_plugins.commands.run.watching.terminal import watch_at_terminal

        watch_at_terminal(_load, flags, watch_also, started, labels)
        return
    reports: list[Path] = []
    with Evaluation.preparing(None if dry_run else flags["outputs"] or reports):
        evaluation = Evaluation(*_load(flags, reports))
    if not dry_run:
        run_and_exit(evaluation, started, labels)
    from agentv_plugins.commands.run.dry_run.estimate import show_estimate

    show_estimate(evaluation)


def _load(
    flags: dict[str, Any], reports: list[Path] | None = None
) -> tuple[list[Suite], RunOptions]:
    sources, options = read_flags(flags)
    suites = load_suites(sources, options if reports is None else replace(options, reports=reports))
    flags["select"] = selection.from_flags(flags, suites)
    return suites, run_options(flags)
