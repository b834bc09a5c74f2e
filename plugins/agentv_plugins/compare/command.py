"""`agentv compare`."""

from __future__ import annotations

from pathlib import Path
from time import monotonic
from typing import Any

import click

from agentv_core import AgentVError
from agentv_plugins.compare import views
from agentv_plugins.compare.choosing import choose_runs
from agentv_plugins.compare.comparison import compare
from agentv_plugins.compare.flags import grouping
from agentv_plugins.compare.listing import LISTED
from agentv_plugins.compare.model import Comparison
from agentv_plugins.toolkit.commands.suite_flags import provider_from_here
from agentv_plugins.toolkit.display.console import warn
from agentv_plugins.toolkit.display.reporting import replacing, reporting_on

_PATH = click.Path(path_type=Path)
_SECONDS_BETWEEN_LINES = 5


class _Progress:
    """Prints a line now and then, while a judge is at work."""

    def __init__(self) -> None:
        self._due = monotonic() + _SECONDS_BETWEEN_LINES

    def __call__(self, done: int, total: int) -> None:
        if monotonic() >= self._due:
            self._due = monotonic() + _SECONDS_BETWEEN_LINES
            click.echo(f"Judged {done:,} of {total:,}", err=True)


def _as_json(found: Comparison, _limit: int | None) -> str:
    return found.to_json(indent=2).decode() + "\n"


_FORMATS = {".json": _as_json, ".md": views.markdown}


@click.command("compare", short_help="Show what regressed and what was fixed between two runs.")
@click.argument("a", required=False, type=_PATH)
@click.argument("b", required=False, type=_PATH)
@click.option("--target-a", metavar="LABEL", help="Use only this target of A.")
@click.option("--target-b", metavar="LABEL", help="Use only this target of B.")
@click.option(
    "--prompt-a", metavar="LABEL|N", help="Use only this prompt of A, by label or number."
)
@click.option(
    "--prompt-b", metavar="LABEL|N", help="Use only this prompt of B, by label or number."
)
@grouping
@click.option(
    "--judge",
    "criterion",
    metavar="CRITERION",
    help="Ask a judge which output meets this criterion better.",
)
@click.option("--grader", "judge", metavar="ID", help="The judge, in place of the run's.")
@click.option(
    *("-j", "--max-concurrency", "jobs"),
    type=click.IntRange(1),
    metavar="N",
    help="How many calls to the judge run at once.",
)
@click.option("--cache/--no-cache", default=True, help="Reuse the judge's replies. On by default.")
@click.option(
    "--all", "list_all", is_flag=True, help=f"List more than {LISTED} tests of each kind."
)
@click.option("--json", "form", flag_value=".json", help="Print JSON.")
@click.option("--markdown", "form", flag_value=".md", help="Print Markdown.")
@click.option(
    "-o", "--output", "outputs", multiple=True, type=_PATH, help="Also write a .json or .md file."
)
@click.option(
    "--fail-on-regression", is_flag=True, help="Exit with 1 if a test did worse, and is not flaky."
)
@click.option(
    "--fail-on-drop", is_flag=True, help="Exit with 1 if a pass rate fell by more than chance."
)
def command(
    a: Path | None,
    b: Path | None,
    list_all: bool,
    form: str | None,
    outputs: tuple[Path, ...],
    fail_on_regression: bool,
    fail_on_drop: bool,
    **options: Any,
) -> None:
    """Compare the run B with the earlier run A. Either may be another tool's results.

    B is by default the latest run, and A the run of the same suite before it. To compare two
    targets or prompts of one run, name both of them and at most one run.

    With a --fail-on option, it exits with 3 if anything that A has could not be compared, or if B
    has errors or is unfinished. With --judge, it exits with 3 if a pair could not be judged.
    """
    limit = None if list_all else LISTED
    options["judge"] = provider_from_here(options["judge"])
    old, new = choose_runs(a, b, options)
    with reporting_on(old) as before, reporting_on(new) as after:
        for path in outputs:
            if path.suffix.lower() not in _FORMATS:
                raise AgentVError(f"cannot write {path}; a comparison is saved as .json or .md")
            before.require_not_input(path)
            after.require_not_input(path)
        found = compare(before, after, limit=limit, progress=_Progress(), **options)
    if form:
        click.echo(_FORMATS[form](found, limit), nl=False)
    else:
        views.show(found, limit)
    for path in outputs:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(_FORMATS[path.suffix.lower()](found, limit))
    code = found.exit_code(fail_on_regression=fail_on_regression, fail_on_drop=fail_on_drop)
    is_gate = fail_on_regression or fail_on_drop
    if is_gate and code and (form or found.pairwise):  # what was printed may not have them
        for obstacle in found.obstacles:
            warn(obstacle)
    raise click.exceptions.Exit(code)
