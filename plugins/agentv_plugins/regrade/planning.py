"""Prepares the evaluation that grades a run's stored outputs again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from agentv_core import AgentVError, Case, Evaluation, LoadOptions, Run, RunOptions, load_suites
from agentv_plugins.regrade.matching import MatchedSuites
from agentv_plugins.regrade.stored_outputs import StoredOutputs
from agentv_plugins.regrade.suite_from_rows import RowSuites
from agentv_plugins.toolkit.commands.saved_flags import recall
from agentv_plugins.toolkit.commands.suite_flags import LOADING, saved_loading
from agentv_plugins.toolkit.data.values import present

_EDITED = "some tests have changed since the run, and have no output"
_DECIDING = ("threshold", "min_pass_rate", "min_test_pass_rate", "allow_unchecked", "timeout")


def saved_flags(run: Run) -> dict[str, Any]:
    """The targets and other replaced parts of the run's command, if that was given here."""
    return {k: v for k, v in recall(run.folder).items() if v is not None and k in LOADING}


def regrading(
    run: Run, sources: Sequence[Any], given: LoadOptions, options: RunOptions
) -> Evaluation:
    """The evaluation that regrades the run: with these suites, or else with its stored checks."""
    summary = run.summary
    settled: dict[str, Any] = {k: v for k, v in summary.options.items() if k in _DECIDING}
    settled |= present(**options)
    for key in settled.keys() & {"repeat", "replay"}:
        raise AgentVError(f"regrading takes no `{key}`: it grades the outputs that the run has")
    for output in settled.get("outputs", ()):
        run.require_not_input(Path(output))
    stored = StoredOutputs(run)
    source: MatchedSuites | RowSuites
    if sources:
        saved = saved_loading(saved_flags(run))
        targets, judge = given.targets or saved.targets, given.judge or saved.judge
        overrides = {**saved.overrides, **{k: v for k, v in given.overrides.items() if v}}
        loading = replace(given, targets=targets, judge=judge, overrides=overrides)
        source = MatchedSuites(stored, sources, loading)
        suites = source.suites()
        settled["repeat"] = summary.options.get("repeat") or stored.repeats
    elif stored.tests:
        source = RowSuites(stored, given.warn)
        suites = load_suites(source.suites(), replace(given, targets=()))
        settled.setdefault("min_pass_rate", summary.min_pass_rate)
    else:
        raise AgentVError(f"{run.path} has no usable rows")
    wanted = settled.get("select") or (lambda _: True)
    settled["select"] = lambda case: wanted(case) and source.select(case)

    def replay(case: Case) -> object:
        if isinstance(source, MatchedSuites) and source.has_edited_tests:
            evaluation.unfinished = evaluation.unfinished or _EDITED
        return source.replay(case)

    evaluation = Evaluation(suites, cast("RunOptions", {**settled, "replay": replay}))
    evaluation.answers_from = run
    if summary.state != "complete" or run.problems:
        evaluation.unfinished = f"the run in {run.folder} lacks some of its cases"
    return evaluation
