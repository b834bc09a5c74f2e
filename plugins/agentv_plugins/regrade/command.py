"""`agentv regrade`."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import click

from agentv_core import Evaluation, LoadOptions, track_file
from agentv_plugins.regrade.planning import regrading, saved_flags
from agentv_plugins.toolkit.commands.flags import NAME, embedder, labels_file, run_argument, running
from agentv_plugins.toolkit.commands.foreground import run_and_exit, run_options
from agentv_plugins.toolkit.commands.own_suites import suites_of
from agentv_plugins.toolkit.commands.saved_flags import remember
from agentv_plugins.toolkit.commands.suite_flags import provider_from_here
from agentv_plugins.toolkit.display.console import warn
from agentv_plugins.toolkit.display.reporting import reporting_on


@click.command("regrade", short_help="Grade a run's outputs again, calling no target.")
@run_argument
@click.argument("suites", nargs=-1, type=NAME, metavar="[SUITE]...")
@click.option(
    "-c",
    "--config",
    "--suite",
    multiple=True,
    type=NAME,
    metavar="SUITE",
    help="The same as giving SUITE as an argument.",
)
@running
@embedder
@labels_file
def command(
    source: Path | None, suites: tuple[str, ...], config: tuple[str, ...], **flags: Any
) -> None:
    """Grade the outputs of RUN, by default the latest, into a new run.

    The checks come from the suites, as they are now. If those are gone, the rubrics stored in the
    run are put to the judge that --grader names, and every other verdict is kept.
    """
    labels = flags.pop("labels")
    with Evaluation.preparing(flags["outputs"]):
        if source:
            track_file(source)  # so that no report takes its place
        with reporting_on(source) as run:
            judge = provider_from_here(flags.pop("judge"))
            overrides = {"embedder": provider_from_here(flags.pop("embedder"))}
        if named := [*suites, *config] or suites_of(run):
            click.echo(f"Grading with {', '.join(named)}", err=True)
        else:
            click.echo(
                "The suite is not at hand, so the checks stored in the run are used", err=True
            )
        given = LoadOptions(judge=judge, overrides=overrides, warn=warn)
        evaluation = regrading(run, named, given, run_options(flags))
    run_and_exit(evaluation, partial(remember, flags={**saved_flags(run), "suites": named}), labels)
