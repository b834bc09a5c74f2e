"""`agentv analyze`."""

from __future__ import annotations

from pathlib import Path

import click

from agentv_core import Keys, analyze, registry
from agentv_plugins.analyzer import views
from agentv_plugins.analyzer.cost import MAX_SECONDS, MAX_TOKENS
from agentv_plugins.toolkit.display.console import warn
from agentv_plugins.toolkit.display.wording import counted, printable

SHOWN = 20
_NAMED = 10


def _kinds(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> set[str]:
    named = {kind.strip() for each in given for kind in each.split(",")}
    known = ["any", *(kind for rule in registry.entries("rules") for kind in rule.value.kinds)]
    for kind in sorted(named.difference(known)):
        raise click.BadParameter(Keys.unknown("kind", kind, known))
    return named


@click.command("analyze", short_help="Find broken runs, and lax, weak or wasteful checks.")
@click.argument("results", required=False, type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
@click.option("--markdown", is_flag=True, help="Print the findings as Markdown.")
@click.option("--all", "everything", is_flag=True, help=f"Show more than the first {SHOWN}.")
@click.option(
    "--fail-on",
    metavar="KIND",
    multiple=True,
    callback=_kinds,
    help="Exit with 1 on a finding of this kind, such as weak, upgrade, flaky or any.",
)
@click.option("--diff", is_flag=True, help="Print the proven upgrades as a patch for git apply.")
@click.option(
    "--challenge",
    is_flag=True,
    help="Give wrong outputs to the judges too, and to the scripts of a suite that is given.",
)
@click.option("--model", metavar="ID", help="Let this provider propose checks and better criteria.")
@click.option(
    "--suite",
    type=click.Path(exists=True, path_type=Path),
    help="The suite of these results, for its lines, judges and scripts.",
)
@click.option("--grader", metavar="ID", help="The judge, for checks that name none of their own.")
@click.option("--dry-run", is_flag=True, help="Show what the models would cost, and call nothing.")
@click.option("--cache/--no-cache", default=True, help="Reuse and keep the replies of models.")
@click.option(
    "--max-tokens",
    type=click.IntRange(min=0),
    default=MAX_TOKENS,
    show_default=True,
    help="Report a judge that spends more on a check that always scores 1.",
)
@click.option(
    "--max-seconds",
    type=click.FloatRange(min=0),
    default=MAX_SECONDS,
    show_default=True,
    help="Report a judge that takes longer over a yes or no.",
)
def command(
    results: Path | None,
    as_json: bool,
    markdown: bool,
    everything: bool,
    fail_on: set[str],
    **options: object,
) -> None:
    """Find what broke a run, tests that pass wrong outputs, and weak or wasteful checks.

    RESULTS is a run folder, the results of agentv, Promptfoo, AgentV, skill-creator or Inspect,
    or a suite. By default it is the latest run. No file is changed, and without --model or
    --challenge no model is called.
    """
    if as_json and markdown:
        raise click.UsageError("give --json or --markdown, not both")
    if options["diff"] and markdown:
        raise click.UsageError("give --diff or --markdown, not both")
    analysis = analyze(results, announce=lambda s: click.echo(printable(s), err=True), **options)
    limit = None if everything else SHOWN
    if as_json:
        click.echo(analysis.to_json(indent=2))
    elif analysis.diff is not None:
        click.echo(analysis.diff.encode(), nl=False)
        if not analysis.diff:
            click.echo("There is no proven upgrade to make.", err=True)
    elif markdown:
        click.echo(views.markdown(analysis, limit))
    else:
        views.show(analysis, limit)
    for warning in analysis.warnings:
        warn(warning)
    if lost := analysis.unreadable:
        warn(f"the results are not whole, for {counted(len(lost), 'reason')}:")
        for problem in lost[:_NAMED]:
            click.echo(f"  {printable(problem)}", err=True)
    gating = [f for f in analysis.findings if f.kind in fail_on or "any" in fail_on]
    if gating:
        click.echo(f"--fail-on: {views.tally(gating)}", err=True)
        raise SystemExit(1)
