"""Finds each case of one run in another, by what it is rather than where it stands."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Set
from itertools import product
from typing import Any, TypeVar

from agentv_plugins.toolkit.comparing.run_index import Cell, Column, RunIndex, Test, code

T = TypeVar("T", bound=Hashable)

_MOST_CANDIDATES = 10_000
_NUMBERED = re.compile(r" #\d+$")
"""Ends the labels of prompts that would otherwise share one. It says only where each stands."""


def pair(before: RunIndex, after: RunIndex) -> Iterator[tuple[Cell, Cell]]:
    """Tests are paired first; then, within each suite, its targets and their prompts."""
    suites: dict[tuple[str, str], dict[Test, Test]] = defaultdict(dict)
    for old, now in same_tests(before.tests, after.tests):
        suites[old.suite, now.suite][old] = now
    for (old_suite, new_suite), tests in suites.items():
        olds, news = _by_target(before, old_suite), _by_target(after, new_suite)
        for old_target, new_target in _targets(olds, news):
            columns = _prompts(olds[old_target], news[new_target], tests, before, after)
            for old, now in tests.items():
                for a, b in columns:
                    if (x := old.cell(a)) and (y := now.cell(b)):
                        yield x, y


def _overlap(a: Set[object], b: Set[object]) -> float:
    return len(a & b) / (len(a | b) or 1)


def _best_matches(
    before: Collection[T], after: Collection[T], likeness: Callable[[T, T], Any]
) -> Iterator[tuple[T, T]]:
    """Pairs, the most alike first, until two candidates for one place are equally alike."""
    scores = {(a, b): likeness(a, b) for a, b in product(before, after)}
    while scores:
        best = max(scores.values())
        tied = [both for both, score in scores.items() if score == best]
        olds, news = Counter(a for a, _ in tied), Counter(b for _, b in tied)
        yield from ((a, b) for a, b in tied if olds[a] == news[b] == 1)
        scores = {(a, b): s for (a, b), s in scores.items() if a not in olds and b not in news}


def same_tests(before: list[Test], after: list[Test]) -> Iterator[tuple[Test, Test]]:
    """The tests that are in both runs, whatever their columns."""
    one_suite = all(len({test.suite for test in side}) == 1 for side in (before, after))

    def suite(test: Test) -> str:
        return "" if one_suite else test.suite

    sizes = Counter(map(suite, before)) | Counter(map(suite, after))
    likenesses: tuple[Callable[[Test], Hashable], ...] = (
        lambda t: t.key and (t.key, t.vars),  # unchanged
        lambda t: (suite(t), t.name, t.inputs),  # its checks were edited
        lambda t: t.name.isdigit() and (suite(t), t.inputs),  # renumbered
        lambda t: t.name and (suite(t), t.name),  # its inputs were edited
        lambda t: (suite(t), t.inputs, t.checks),  # renamed
        # Without a name or vars, only the checks are left of a test whose prompt was edited.
        lambda t: not (t.name or t.vars) and (suite(t), t.checks),
        lambda t: not (t.name or t.vars) and sizes[suite(t)] == 1 and (suite(t),),
        lambda t: (t.name, t.inputs),  # moved to another suite
    )
    for likeness in likenesses:
        if not (before and after):
            return
        found = dict(_alike(before, after, likeness))
        yield from found.items()
        taken = set(found.values())
        before, after = [t for t in before if t not in found], [t for t in after if t not in taken]


def _alike(
    before: list[Test], after: list[Test], likeness: Callable[[Test], Hashable]
) -> Iterator[tuple[Test, Test]]:
    """Among tests that are equally alike, their checks decide."""
    # Nearly every group has one test from each run, and a list for each would double the memory.
    firsts: dict[int, Test] = {}
    partners: dict[Test, Test] = {}
    more_olds: dict[Test, list[Test]] = defaultdict(list)
    more_news: dict[Test, list[Test]] = defaultdict(list)
    for test in before:
        if (key := likeness(test)) and (first := firsts.setdefault(code(key), test)) is not test:
            more_olds[first].append(test)
    for test in after:
        old = firsts.get(code(key)) if (key := likeness(test)) else None
        if old and partners.setdefault(old, test) is not test:
            more_news[old].append(test)
    for old in firsts.values():
        if (now := partners.get(old)) is None:
            continue
        if old not in more_olds and old not in more_news:
            yield old, now
            continue
        olds, news = [old, *more_olds[old]], [now, *more_news[old]]
        if len(olds) * len(news) <= _MOST_CANDIDATES:
            yield from _best_matches(olds, news, lambda a, b: _overlap(a.checks, b.checks))


def _by_target(side: RunIndex, suite: str) -> dict[str, list[Column]]:
    found = defaultdict(list)
    places = {each.label: place for place, each in enumerate(side.run.saved_summary.columns)}
    for column in sorted(side.columns.values(), key=lambda each: places.get(each.label, 0)):
        if column.suite == suite:
            found[column.target].append(column)
    return found


def _targets(before: Iterable[str], after: Iterable[str]) -> Iterator[tuple[str, str]]:
    """By label. If that leaves one on each side, the one has replaced the other."""
    return _best_matches(list(before), list(after), lambda a, b: a == b)


def _prompts(
    olds: list[Column], news: list[Column], tests: dict[Test, Test], a: RunIndex, b: RunIndex
) -> list[tuple[Column, Column]]:
    """By label; then by what was asked; then by the words of the template; then by place."""

    def likeness(old: Column, now: Column) -> tuple[float, ...]:
        if old.prompt == now.prompt and not _NUMBERED.search(old.prompt):
            return (1,)
        cells = ((x.cell(old), y.cell(now)) for x, y in tests.items())
        same = sum(x.prompt == y.prompt for x, y in cells if x and y)
        in_place = len(olds) == len(news) and olds.index(old) == news.index(now)
        return 0, same, _overlap(a.template(old), b.template(now)), in_place

    if len(olds) == len(news) == 1:
        return [(olds[0], news[0])]
    return list(_best_matches(olds, news, likeness))
