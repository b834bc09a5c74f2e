"""Prints a run's cases in the order of their suite, with each test's targets side by side."""

from __future__ import annotations

import os
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from tempfile import TemporaryFile

import click
import pydantic_core

from agentv_core import AgentVError, EvaluationResult, Keys, Run, digest, open_run, to_json
from agentv_plugins.history.layout import Card, card, lay_out
from agentv_plugins.toolkit.data.globs import is_like
from agentv_plugins.toolkit.data.values import listed
from agentv_plugins.toolkit.display.console import say, say_wrapped
from agentv_plugins.toolkit.display.reporting import headline, remarks, title
from agentv_plugins.toolkit.display.wording import column, counted, outcomes

STATUSES = ("pass", "fail", "error", "unchecked")
_LINES_AT_ONCE = 200

_Place = tuple[int, int, int, int]
"""A suite's place, the test's in it, the order in which tests were met, and the repeat."""


def show(
    run: str | os.PathLike[str] | Run | None = None,
    *,
    test_ids: Sequence[str] = (),
    targets: Sequence[str] = (),
    statuses: Sequence[str] = (),
    full: bool = False,
) -> None:
    """Print the cases of a run, by default the latest, with their outputs and checks.

    `test_ids` and `targets` are globs. A test is shown, on all of those targets, if it has one of
    the `statuses` on any. Long texts are cut short, unless `full` or `test_ids` is given.
    """
    run = open_run(run)
    test_ids, targets, statuses = map(listed, (test_ids, targets, statuses))
    for status in set(statuses) - set(STATUSES):
        raise AgentVError(Keys.unknown("status", status, STATUSES))
    width, summary, shown = shutil.get_terminal_size((120, 24)).columns, run.summary, 0
    rows, lines = _chosen(run, test_ids, targets), list[str]()
    for cards in _by_test(run, rows, full=full or bool(test_ids)):
        if not statuses or any(each.status in statuses for each in cards):
            shown += len(cards)
            lines += lay_out(cards, width, with_suite=len(summary.suites) > 1)
        if len(lines) >= _LINES_AT_ONCE:
            _print(lines)
    _print(lines)
    if shown < summary.totals.cases:
        say(f"Shown: {shown:,} of {counted(summary.totals.cases, 'case')}.")
    for remark in remarks(run):
        say_wrapped(remark)
    say_wrapped(f"{title(run)}: {outcomes(summary.totals)} — {headline(run)[1]}", bold=True)


def _print(lines: list[str]) -> None:
    """Takes them out of the list."""
    click.echo("\n".join([*lines, ""]), nl=False)
    lines.clear()


def _chosen(
    run: Run, test_ids: Sequence[str], targets: Sequence[str]
) -> Iterator[EvaluationResult]:
    """Raises at the end for a glob that matched nothing."""
    ids, labels = set[str](), set[str]()
    for row in run:
        ids.add(row.test_id)
        labels.update(names := (row.target, column(row)))
        if _suits(test_ids, row.test_id) and _suits(targets, *names):
            yield row
    for what, globs, known in (("test", test_ids, ids), ("target", targets, labels)):
        for glob in globs:
            if not any(is_like(name, glob) for name in known):
                raise AgentVError(f"{run.folder}: {Keys.unknown(what, glob, known)}")


def _suits(globs: Sequence[str], *names: str) -> bool:
    return not globs or any(is_like(name, glob) for glob in globs for name in names)


def _by_test(run: Run, rows: Iterator[EvaluationResult], *, full: bool) -> Iterator[list[Card]]:
    """Rows are stored as they ended, so their cards wait on disk until all have been read."""
    suites = {suite.name: place for place, suite in enumerate(run.summary.suites)}
    columns = {each.label: place for place, each in enumerate(run.summary.columns)}
    tests: dict[str, int] = {}
    offsets: dict[_Place, list[tuple[int, int]]] = defaultdict(list)
    with TemporaryFile() as spool:
        end = 0
        for row in rows:
            met = tests.setdefault(digest(row.test_id, to_json(row.vars)), len(tests))
            place = suites.setdefault(row.suite, len(suites)), row.test_index or 0, met, row.repeat
            offsets[place].append((columns.get(column(row), 0), end))
            end += spool.write(pydantic_core.to_json(card(row, full=full)) + b"\n")
        for place in sorted(offsets):
            cards = []
            for _, offset in sorted(offsets[place]):
                spool.seek(offset)
                cards.append(Card(*pydantic_core.from_json(spool.readline())))
            yield cards
