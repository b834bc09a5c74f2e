"""`agentv compare`."""

from __future__ import annotations

from pathlib import Path

import click

from agentv_core import AgentVError
from agentv_plugins.compare import views
from agentv_plugins.compare.comparison import compare
from agentv_plugins.compare.model import Comparison
from agentv_plugins.toolkit.display.console import warn
from agentv_plugins.toolkit.display.reporting import replacing, reporting_on
from agentv_plugins.toolkit.display.wording import unfinished

_PATH = click.Path(path_type=Path)


def _as_json(found: Comparison) -> str:
    return found.to_json(indent=2).decode() + "\n"


_FORMATS = {".json": _as_json, ".md": views.markdown}


@click.command("compare", short_help="Show what regressed and what was fixed between two runs.")
@click.argument("a", type=_PATH)
@click.argument("b", type=_PATH)
@click.option("--target-a", metavar="LABEL", help="Use only this target of A.")
@click.option("--target-b", metavar="LABEL", help="Use only this target of B.")
@click.option("--json", "form", flag_value=".json", help="Print JSON.")
@click.option("--markdown", "form", flag_value=".md", help="Print Markdown.")
@click.option(
    "-o", "--output", "outputs", multiple=True, type=_PATH, help="Also write a .json or .md file."
)
@click.option("--fail-on-regression", is_flag=True, help="Exit with 1 if any test did worse.")
@click.option(
    "--fail-on-drop", is_flag=True, help="Exit with 1 if a pass rate fell by more than chance."
)
def command(
    a: Path,
    b: Path,
    target_a: str | None,
    target_b: str | None,
    form: str | None,
    outputs: tuple[Path, ...],
    fail_on_regression: bool,
    fail_on_drop: bool,
) -> None:
    """Compare the run B with the earlier run A. Either may be another tool's results.

    With a --fail-on option, it exits with 3 if anything that A has could not be compared, or if B
    has errors or is unfinished.
    """
    with reporting_on(a) as before, reporting_on(b) as after:
        for path in outputs:
            if path.suffix.lower() not in _FORMATS:
                raise AgentVError(f"cannot write {path}; a comparison is saved as .json or .md")
            before.require_not_input(path)
            after.require_not_input(path)
        found = compare(before, after, target_a=target_a, target_b=target_b)
    if note := unfinished(before.summary):
        warn(f"{a}: {note}")
    if form:
        click.echo(_FORMATS[form](found), nl=False)
    else:
        views.show(found)
    for path in outputs:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(_FORMATS[path.suffix.lower()](found))
    code = found.exit_code(fail_on_regression=fail_on_regression, fail_on_drop=fail_on_drop)
    if form and code:  # what was printed may have gone into a file
        for obstacle in found.obstacles:
            warn(obstacle)
    raise click.exceptions.Exit(code)
