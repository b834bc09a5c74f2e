"""Options that more than one command takes."""

from __future__ import annotations

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NAME = click.Path(readable=False)
"""Text that a shell completes as a file's name, though it may be a glob or the content itself."""


class Amount(click.FloatRange):
    """A range that NaN, which compares false with any bound, cannot slip through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail("is not a number", param, ctx)
        return number


SHARE = Amount(0, 1)


def together(*options: Decorator) -> Decorator:
    def apply(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def pairs(
    _ctx: click.Context, _param: click.Parameter, given: tuple[str, ...]
) -> list[tuple[str, str]]:
    for pair in given:
        if "=" not in pair:
            raise click.BadParameter(f"'{pair}' should be KEY=VALUE, such as language=French")
    return [pair.partition("=")[::2] for pair in given]


option = click.option

run_argument = click.argument(
    "source", metavar="[RUN]", required=False, type=click.Path(path_type=Path)
)
"""The argument that names a run. The command is given it as `source`, or `None` for the latest."""

resuming = together(
    option("--resume", is_flag=True, help="Continue the last run, or the one in --run-dir."),
    option(
        "--retry-errors", is_flag=True, help="Resume, and also rerun the cases that were errors."
    ),
)
"""The options that go on with an earlier run."""

budget = option(
    "--budget-usd",
    type=Amount(0),
    metavar="X",
    help="Stop before spending more than X dollars. The run can be resumed.",
)
"""The option that limits what a run may spend."""

running = together(
    option(
        "--run-dir", type=click.Path(file_okay=False, path_type=Path), help="Where to save the run."
    ),
    option("--description", metavar="TEXT", help="A note to know the run by in `agentv runs`."),
    option(
        *("-o", "--output", "outputs"),
        multiple=True,
        type=click.Path(path_type=Path),
        help="Also write a report: .html, .md, .json, .jsonl, .csv or .junit.xml. Repeatable.",
    ),
    option(
        *("-j", "--max-concurrency", "--workers", "jobs"),
        type=click.IntRange(1),
        metavar="N",
        help="How many cases run at once. The default is 16, or 4 for your own code.",
    ),
    option(
        "--grader",
        "--grader-target",
        "judge",
        metavar="ID",
        help="Use this judge instead of the suite's.",
    ),
    option(
        "--threshold",
        type=SHARE,
        metavar="X",
        help="Pass a test if its weighted score reaches X, even if a check fails.",
    ),
    option("--cache/--no-cache", default=None, help="Reuse the replies of models. On by default."),
    option(
        "--economy/--no-economy",
        default=None,
        help="Judge a case's rubrics in one call, and skip those that its verdict does not need.",
    ),
    option(
        "--timeout",
        type=Amount(0, min_open=True),
        metavar="SECONDS",
        help="The time limit for each call or script.",
    ),
    budget,
    option(
        "--min-pass-rate",
        type=SHARE,
        metavar="X",
        help="Exit with 0 if each target passes at least this share of its cases.",
    ),
    option(
        "--min-test-pass-rate",
        type=SHARE,
        metavar="X",
        help="The share of each test's repeats that must pass.",
    ),
    option(
        "--allow-unchecked",
        is_flag=True,
        default=None,
        help="Exit with 0 even if a suite has no checks.",
    ),
    option(
        "--executor",
        metavar="NAME[:ARG]",
        help="Run the cases in other processes, as with dask:4 or dask:tcp://HOST:8786.",
    ),
    option("--no-progress-bar", is_flag=True, help="Print plain lines, as in CI."),
)

embedder = option(
    *("--embedder", "--embedding-model", "embedder"),
    metavar="ID",
    help="Use this embedding model for `similar` instead of the suite's.",
)
"""The option that names the embedding model."""


def _read_labels(_ctx: click.Context, _param: click.Parameter, path: Path | None) -> object:
    if path is None:
        return None
    from agentv_plugins.toolkit.labels.matching import Labels

    return Labels.read(path)


labels_file = option(
    "--labels",
    type=FILE,
    callback=_read_labels,
    help="A file of people's verdicts on some outputs, used to correct the judge's pass rate.",
)
"""The option that names a file of labels. The command is given its `Labels`, or `None`."""

baseline_run = option(
    "--baseline",
    metavar="RUN",
    type=NAME,
    help="Compare with this run, such as `previous`, in the HTML report. Its answers go into "
    "the page where they differ.",
)
"""The option that names the run for `Run.baseline`."""

loading = together(
    click.argument("suites", nargs=-1, type=NAME, metavar="[SUITE]..."),
    option(
        "-c",
        "--config",
        multiple=True,
        type=NAME,
        metavar="SUITE",
        help="The same as giving SUITE as an argument.",
    ),
    option(
        *("-r", "--target", "--provider", "targets"),
        multiple=True,
        metavar="ID",
        help="Run on this target, by its name or provider id. Repeatable.",
    ),
    option(
        *("--targets", "--providers", "providers"),
        type=NAME,
        metavar="FILE",
        help="The file that defines targets by name.",
    ),
    option(
        "-p",
        "--prompts",
        multiple=True,
        type=NAME,
        metavar="FILE",
        help="Use these prompts instead of the suite's.",
    ),
    option(
        "-t",
        "--tests",
        multiple=True,
        type=NAME,
        metavar="FILE",
        help="Use these tests instead of the suite's.",
    ),
    option(
        "--var",
        "variables",
        multiple=True,
        callback=pairs,
        metavar="K=V",
        help="Set a var, as if in defaultTest. Repeatable.",
    ),
    option(
        "--env-file",
        "--env-path",
        "env_files",
        multiple=True,
        type=click.Path(dir_okay=False, path_type=Path),
        help="Read environment variables from this file. Repeatable.",
    ),
    embedder,
    option(
        "--skip-redteam",
        is_flag=True,
        help="Leave out a suite's `redteam` block, and run its other tests.",
    ),
)
