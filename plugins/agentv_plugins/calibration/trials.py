"""Has other judges grade the labelled outputs of a run, by way of the plugin that regrades."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from agentv_core import (
    Evaluation,
    EvaluationResult,
    LoadOptions,
    Run,
    RunOptions,
    Scope,
    Target,
    load_suites,
    registry,
)
from agentv_plugins.calibration.observations import Observation, Observations
from agentv_plugins.toolkit.commands.own_suites import suites_of
from agentv_plugins.toolkit.display.reporting import caveats
from agentv_plugins.toolkit.labels.matches import Labelled, Matches
from agentv_plugins.toolkit.labels.matching import Labels
from agentv_plugins.toolkit.labels.reading import Label


def find_judges(run: Run, given: Sequence[object]) -> dict[str, Target]:
    """Each under a name of its own. Those that the run's suite defines can be given by name."""
    scope = Scope()
    if any(isinstance(each, str) for each in given) and (suites := suites_of(run)):
        (suite,) = load_suites(suites[0], LoadOptions(judge=given[0], warn=_ignore))
        scope = Scope(find_target=suite.find_target)
    found, seen = {}, Counter[str]()
    for judge in map(scope.target, given):
        seen[judge.label] += 1
        found[judge.label + f" #{seen[judge.label]}" * (seen[judge.label] > 1)] = judge
    return found


def _ignore(_: str) -> None:
    """The run has warned of its suites already, and only the labelled cases are wanted."""


async def trial(
    run: Run, matches: Matches, judge: Target, options: RunOptions
) -> tuple[list[Observation], list[str]]:
    """The verdicts of `judge` on the labelled cases, and why any check was not put to it."""
    with TemporaryDirectory(prefix="agentv-") as scratch:
        rows = [run.row_at(case.place) for case in sorted({each.case for each in matches.labelled})]
        graded, kept = await _graded(run, rows, judge, options, Path(scratch))
        again = Observations()
        Labels(map(_pinned, matches.labelled)).match(graded, matches, again.see)
        return again.by_judge().get(judge.label, []), [*kept, *caveats(graded)]


def _pinned(each: Labelled) -> Label:
    case = each.case
    return replace(
        each.label,
        suite=case.suite,
        target=case.target,
        prompt=case.prompt_label,
        repeat=case.repeat,
        output_hash=case.output_hash,
    )


async def _graded(
    run: Run, rows: Collection[EvaluationResult], judge: Target, options: RunOptions, scratch: Path
) -> tuple[Run, list[str]]:
    """By the stored checks if they will do, and otherwise by the run's suites.

    The stored ones are what the run's judge was asked, without any judge that they name.
    """
    sample = scratch / "labelled.jsonl"
    sample.write_bytes(b"".join(row.to_line() for row in rows))
    options = {**options, "run_dir": scratch / "run", "outputs": ()}
    kept: list[str] = []
    stored = _regrading(Run(sample), [], LoadOptions(judge=judge, warn=kept.append), options)
    if not (kept and (suites := suites_of(run))):
        return await stored.run(), kept
    wanted = {(row.test_id, row.target, row.prompt_label, row.repeat) for row in rows}
    options["select"] = lambda c: (c.test_id, c.target.label, c.prompt.label, c.repeat) in wanted
    return await _regrading(run, suites, LoadOptions(judge=judge, warn=_ignore), options).run(), []


def _regrading(
    run: Run, suites: Sequence[str], loading: LoadOptions, options: RunOptions
) -> Evaluation:
    found: Evaluation = registry.require(
        "regrade", run=run, suites=suites, loading=loading, options=options
    )
    return found
