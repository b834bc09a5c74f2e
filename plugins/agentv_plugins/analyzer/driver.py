"""Reads a run or a suite once, and shows it to every rule."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from inspect import isawaitable
from typing import Any

from agentv_core import (
    AgentVError,
    Analysis,
    LoadOptions,
    Rule,
    Run,
    Suite,
    load_suites,
    open_run,
    registry,
)
from agentv_plugins.analyzer.limits import weightiest
from agentv_plugins.analyzer.locating import locate
from agentv_plugins.analyzer.pooling import Pools
from agentv_plugins.toolkit.commands.own_suites import suites_of
from agentv_plugins.toolkit.scripting.at_load import without_code

_DATA = (".yaml", ".yml", ".json", ".jsonl")
_MOST_ROWS_LOCATED = 20_000
"""The suite of a larger run takes longer to read than its rows, so that must be asked for."""


async def run_rules(source: Any, options: Mapping[str, Any]) -> Analysis:
    warned: list[str] = []
    noted: list[str] = []
    options = {**options, "warn": warned.append, "note": noted.append}
    rules: list[Rule] = [entry.value(options) for entry in registry.entries("rules")]
    pools = Pools()
    analysis, read = _read(source, rules, pools)
    if not isinstance(read, Run):
        options["suite"] = options.get("suite") or source
    elif analysis.rows <= _MOST_ROWS_LOCATED or options.get("diff") or options.get("challenge"):
        options["own_suite"] = read.path.name == "results.jsonl" and suites_of(read)
    for rule in rules:
        found = rule.findings(pools.all)
        analysis.findings += weightiest(await found if isawaitable(found) else found, warned)
    if isinstance(read, Run):
        suites = _locate_in_run(analysis, options)
    else:
        locate(analysis.findings, suites := read)
    analysis.findings.sort(key=lambda finding: (finding.kind != "broken", -finding.impact))
    if options.get("diff"):
        from agentv_plugins.analyzer.patching import patch

        if not suites:
            raise AgentVError("--diff needs the suite of these results; give it with --suite")
        analysis.diff = patch(analysis.findings, suites, warned.append)
    analysis.warnings += pools.warnings + warned
    analysis.notes = noted
    return analysis


def _locate_in_run(analysis: Analysis, options: Mapping[str, Any]) -> list[Suite]:
    """Gives the run's suites. One that was not given is used only if it reads without any code."""
    loading = LoadOptions(describe_only=True, warn=lambda _: None)
    if given := options.get("suite"):
        locate(analysis.findings, suites := load_suites(given, loading))
        return suites
    own = [path for path in options.get("own_suite") or () if path.lower().endswith(_DATA)]
    if own and (analysis.findings or options.get("diff")):
        with suppress(AgentVError), without_code():
            suites = load_suites(own, loading)
            for suite in suites if options.get("diff") else ():
                suite.tests = list(suite.tests)  # or they would be read later, when code may run
            locate(analysis.findings, suites)
            return suites
    return []


def _read(source: Any, rules: Sequence[Rule], pools: Pools) -> tuple[Analysis, Run | list[Suite]]:
    if not isinstance(source, Suite):
        try:
            return _read_run(run := open_run(source), rules, pools), run
        except Run.NotResultsError as not_results:
            try:
                return _read_suites(source, rules, pools)
            except AgentVError as error:
                raise AgentVError(f"{not_results}, and as a suite: {error}") from None
    return _read_suites(source, rules, pools)


def _read_run(run: Run, rules: Sequence[Rule], pools: Pools) -> Analysis:
    rows = 0
    steps = [pools.add_row, *(rule.see_row for rule in rules)]
    for batch in run.batches():
        rows += len(batch)
        for step in steps:
            for row in batch:
                step(row)
    if not rows:
        first = f" ({len(run.problems):,} unreadable; {run.problems[0]})" if run.problems else ""
        raise AgentVError(f"{run.path} has no usable rows{first}")
    return Analysis(source=str(run.path), rows=rows, unreadable=run.problems)


def _read_suites(source: Any, rules: Sequence[Rule], pools: Pools) -> tuple[Analysis, list[Suite]]:
    warned: list[str] = []
    suites, tests = load_suites(source, LoadOptions(describe_only=True, warn=warned.append)), 0
    for test_id, test in (named for suite in suites for named in suite.named_tests()):
        tests += 1
        pools.add_test(test_id, test)
        for rule in rules:
            rule.see_test(test_id, test)
    names = ", ".join(suite.name for suite in suites)
    if not tests:
        raise AgentVError(f"{names} has no tests")
    return Analysis(source=names, tests=tests, warnings=list(dict.fromkeys(warned))), suites
