"""Choosing some of a suite's cases, under the flag names that other tools have made familiar."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from heapq import nsmallest
from pathlib import Path
from typing import Any

import click

from agentv_core import AgentVError, Case, Suite, digest, open_run, to_json, to_text, track_file
from agentv_plugins.toolkit.commands.flags import option, pairs, together
from agentv_plugins.toolkit.data.globs import is_like
from agentv_plugins.toolkit.data.patterns import matches
from agentv_plugins.toolkit.data.values import listed

Select = Callable[[Case], bool]
_RUN = click.Path(path_type=Path)


def _span(_ctx: click.Context, _param: click.Parameter, text: str | None) -> range | None:
    if text is None:
        return None
    start, colon, stop = text.partition(":")
    if not colon or not (start + stop).isdecimal():
        raise click.BadParameter("should be START:END, counting from 0, such as 0:10")
    return range(int(start or 0), int(stop or 10**12))


options = together(
    option(
        "--test-id",
        "--filter",
        "--eval-id",
        "ids",
        multiple=True,
        metavar="GLOB",
        help="Run only the tests whose id matches. Repeatable.",
    ),
    option(
        "--filter-pattern",
        "pattern",
        metavar="REGEX",
        help="Run only the tests whose description or id matches.",
    ),
    option(
        "--filter-metadata",
        "metadata",
        multiple=True,
        callback=pairs,
        metavar="K=V",
        help="Run only the tests with this metadata. Repeatable.",
    ),
    option(
        "--filter-providers",
        "--filter-targets",
        "only_targets",
        metavar="REGEX",
        help="Run only the targets whose label or id matches.",
    ),
    option(
        "--filter-prompts",
        "only_prompts",
        metavar="REGEX",
        help="Run only the prompts whose label matches.",
    ),
    option(
        "-n",
        "--filter-first-n",
        "first",
        type=click.IntRange(0),
        metavar="N",
        help="Run only the first N tests.",
    ),
    option(
        "--filter-range",
        "span",
        callback=_span,
        metavar="A:B",
        help="Run only the tests from A up to, but not including, B. The first is 0.",
    ),
    option(
        "--filter-sample",
        "sample",
        type=click.IntRange(0),
        metavar="N",
        help="Run a sample of N tests, which is the same each time.",
    ),
    option(
        "--filter-failing",
        "failing",
        type=_RUN,
        metavar="RUN",
        help="Run only the cases that failed or were errors in RUN.",
    ),
    option(
        "--filter-errors-only",
        "erring",
        type=_RUN,
        metavar="RUN",
        help="Run only the cases that were errors in RUN.",
    ),
)

SELECTING = {param.name for param in click.command()(options(lambda: None)).params}


def from_flags(flags: dict[str, Any], suites: Sequence[Suite]) -> Select | None:
    """Takes the options above out of `flags`. A case must suit all that were given."""
    tests: list[Select] = []
    if ids := flags.pop("ids"):
        if len(ids) > 1:  # a lone one that matches nothing leaves nothing to run
            tests.append(_once(lambda: _require_each(ids, suites)))
        tests.append(lambda case: any(is_like(case.test_id, wanted) for wanted in ids))
    if pattern := flags.pop("pattern"):
        tests.append(lambda case: _found(pattern, "", case.test_id, case.test.description))
    if wanted := flags.pop("metadata"):
        tests.append(lambda case: all(_has(case, key, value) for key, value in wanted))
    if targets := flags.pop("only_targets"):
        tests.append(lambda case: _found(targets, "i", case.target.label, case.target.id))
    if prompts := flags.pop("only_prompts"):
        tests.append(lambda case: _found(prompts, "i", case.prompt.label))
    for name, statuses in (("failing", ("fail", "error")), ("erring", ("error",))):
        if earlier := flags.pop(name):
            tests.append(_ended_as(earlier, statuses))
    if (span := flags.pop("span")) is not None:
        tests.append(_by_position(span))
    if (first := flags.pop("first")) is not None:
        tests.append(_by_position(range(first)))
    if (size := flags.pop("sample")) is not None:
        others = list(tests)
        keys = (_lot(case) for case in _cases(suites) if all(test(case) for test in others))
        drawn = cache(lambda: set(nsmallest(size, set(keys))))
        tests.append(lambda case: _lot(case) in drawn())
    return (lambda case: all(test(case) for test in tests)) if tests else None


def _lot(case: Case) -> tuple[str, str]:
    """A test's place in the draw. Its checks only break ties, so editing them draws no others."""
    return digest(case.test.id or to_json(case.test.vars)), case.test_key


def _once(check: Callable[[], None]) -> Select:
    """Waits for the first case, since a suite's hooks may add tests until the run begins."""
    done = cache(check)
    return lambda _: not done()


def _cases(suites: Sequence[Suite]) -> Iterator[Case]:
    return (case for suite in suites for case in suite.cases())


def _require_each(ids: Sequence[str], suites: Sequence[Suite]) -> None:
    """A misspelt id among good ones would drop its test from a gate, and nobody would know."""
    for case in _cases(suites):
        if not (ids := [wanted for wanted in ids if not is_like(case.test_id, wanted)]):
            return
    raise AgentVError(f"no test has the id {' or '.join(map(repr, ids))}")


def _found(pattern: str, flags: str, *texts: str) -> bool:
    return any(matches(pattern, text, flags) for text in texts if text)


def _has(case: Case, key: str, wanted: str) -> bool:
    values = listed((case.test.metadata or {}).get(key))
    texts = [*map(to_text, values)]
    texts += [item.strip() for text in texts for item in text.split(",")]  # as a table lists them
    return any(is_like(text, wanted) for text in texts)


def _by_position(span: range) -> Select:
    positions: dict[str, int] = {}

    def select(case: Case) -> bool:
        if case.test_key not in positions and len(positions) < span.stop:
            positions[case.test_key] = len(positions)
        return positions.get(case.test_key, -1) in span

    return select


def _ended_as(earlier: Path, statuses: Sequence[str]) -> Select:
    """By the test's content; or, for a test that has been edited since, by its name or its vars."""
    unchanged: dict[tuple[str, str, str], bool] = {}
    edited: set[str] = set()
    whole: set[str] = set()

    def loosely(name: str, variables: object, target: str, prompt: str) -> str:
        return digest(name or to_json(variables), target, prompt)

    track_file((run := open_run(earlier)).path)
    for row in run:
        exact = (row.test_key, row.target, row.prompt_label)
        unchanged[exact] = unchanged.get(exact, False) or row.status in statuses
        if row.status in statuses:
            name = row.test_id if row.is_named else ""
            edited.add(loosely(name, row.vars, row.target, row.prompt_label))
            whole |= {row.test_key, loosely(name, row.vars, "", "")}

    def select(case: Case) -> bool:
        column = (case.target.label, case.prompt.label)
        known = unchanged.get((case.test_key, *column))
        name = case.test.id or case.test.description
        if case.group:  # among themselves, one of the losers would win
            return (
                loosely(name, case.test.vars, "", "") if known is None else case.test_key
            ) in whole
        return loosely(name, case.test.vars, *column) in edited if known is None else known

    return select
