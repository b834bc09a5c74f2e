"""Has other judges grade the labelled outputs of a run, by way of the plugin that regrades."""

from __future__ import annotations

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from agentv_core import (
    Evaluation,
    LoadOptions,
    Run,
    RunOptions,
    Scope,
    Target,
    load_suites,
    registry,
)
from agentv_plugins.toolkit.commands.own_suites import suites_of
from agentv_plugins.toolkit.labels.matching import Labelled


def find_judge(run: Run, given: object) -> Target:
    """A name may be one that the run's suites define."""
    if isinstance(given, str) and (suites := suites_of(run)):
        given = load_suites(suites[0], LoadOptions(judge=given, warn=_ignore))[0].judge
    return Scope().target(given)


def _ignore(_: str) -> None:
    """The run has warned of its suites already, and only the labelled cases are wanted."""


@asynccontextmanager
async def trial(
    run: Run, labelled: Sequence[Labelled], judge: Target, options: RunOptions
) -> AsyncIterator[tuple[Run, list[str]]]:
    """The labelled cases as `judge` grades them, and why any of their checks were not put to it.

    The stored checks are used if they can be, since those are the ones that the run's judge was
    given, and since they leave out any judge that a check names for itself.
    """
    rows = {each.case: each.row for each in labelled}.values()
    with TemporaryDirectory(prefix="agentv-") as scratch:
        sample = Path(scratch, "labelled.jsonl")
        sample.write_bytes(b"".join(row.to_line() for row in rows))
        options = {**options, "run_dir": Path(scratch, "run"), "outputs": ()}
        kept: list[str] = []
        loading = LoadOptions(judge=judge, warn=kept.append)
        evaluation = _regrading(Run(sample), [], loading, options)
        if not (kept and (suites := suites_of(run))):
            yield await evaluation.run(), kept
            return
        wanted = {(row.test_id, row.target, row.prompt_label, row.repeat) for row in rows}
        options["select"] = lambda c: (
            (c.test_id, c.target.label, c.prompt.label, c.repeat) in wanted
        )
        loading = LoadOptions(judge=judge, warn=_ignore)
        yield await _regrading(run, suites, loading, options).run(), []


def _regrading(
    run: Run, suites: Sequence[str], loading: LoadOptions, options: RunOptions
) -> Evaluation:
    found: Evaluation = registry.require(
        "regrade", run=run, suites=suites, loading=loading, options=options
    )
    return found
