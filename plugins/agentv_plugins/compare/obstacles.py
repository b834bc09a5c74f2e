"""Finds what could hide a regression."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from agentv_core import EvaluationResult, SubScore, clip, reaches, to_json
from agentv_plugins.compare.choosing import narrowing
from agentv_plugins.compare.model import Comparison
from agentv_plugins.toolkit.comparing.changes import Pair
from agentv_plugins.toolkit.comparing.run_index import Cell, Column, RunIndex
from agentv_plugins.toolkit.display.wording import counted, some_of

_ACCEPT = "if that is intended, make the later run the new baseline"
_MARKS = ("threshold", "min_score")


def note_obstacles(
    found: Comparison,
    sides: tuple[RunIndex, RunIndex],
    pairs: Sequence[Pair],
    gone: Sequence[Cell],
    new: Sequence[Cell],
    *,
    is_named: bool,
) -> None:
    """Set the comparison's `obstacles`, `lost_verdicts` and `unfinished`.

    `is_named` says whether the user chose the earlier run.
    """
    before, after = sides
    erred = [cell for cell in after.cells() if cell.open]
    unchecked = [each.after for each in pairs if each.kind == "no_verdict" and _lost_checks(each)]
    hidden = [each.after for each in pairs if _may_have_regressed(each)]
    hidden += [cell for cell in new if before.caveats and cell.passed < cell.graded]
    is_sample = not is_named and before.run.saved_summary.filtered
    skipped = [cell for cell in new if is_sample and cell.passed < cell.graded]
    doubtful = [each.after for each in pairs if each.kind == "flaky" and each.broke]
    compared = {each.before.column for each in pairs if each.kind != "no_verdict"}
    found.unfinished, found.lost_verdicts = bool(after.caveats), len({*erred, *unchecked})
    found.obstacles = [
        *(f"{found.after}: {note} Finish it with --resume." for note in after.caveats),
        *_about(erred, f"erred or did not run in {found.after}; use `agentv eval --retry-errors`"),
        *_about(unchecked, f"had no checks in {found.after}; put them back or, {_ACCEPT}"),
        *_about(
            [each.after for each in pairs if _passed_fewer_checks(each)],
            f"gave another output in {found.after} and passed with fewer checks; "
            f"put them back or, {_ACCEPT}",
        ),
        *_about(
            [each.after for each in pairs if _passed_a_lower_mark(each)],
            f"gave another output in {found.after} and passed only by a lower threshold; "
            f"put it back or, {_ACCEPT}",
        ),
        *_about(
            doubtful,
            f"always passed in {found.before} and always failed in {found.after}, which luck can "
            "do among so many flaky tests; make both runs with a greater --repeat",
        ),
        *_uncompared(found.after, sides, pairs, compared),
        *_about(
            [cell for cell in gone if cell.column in compared],
            f"could not be found in {found.after}; an `id` keeps a test paired through any edit, "
            f"and if one was removed on purpose, make the later run the new baseline",
        ),
        *_about(
            hidden,
            f"failed in {found.after} and may have passed in {found.before}, which lacks those "
            "verdicts; finish that run with `agentv eval --retry-errors`",
        ),
        *_about(
            skipped,
            f"failed in {found.after} and did not run in {found.before}, which had a filter; "
            "name a whole run to compare with",
        ),
    ]


def _lost_checks(pair: Pair) -> bool:
    return bool(pair.before.graded or pair.before.open) and not (
        pair.after.graded or pair.after.errors
    )


def _passed_fewer_checks(pair: Pair) -> bool:
    """A check that is gone may be the one that the new output would fail."""
    old, now = pair.before, pair.after
    if old.key == now.key or not (old.passed and now.passed and pair.output_changed):
        return False
    before, after = (max(map(_count_checks, cell.rows())) for cell in (old, now))
    return after < before


def _passed_a_lower_mark(pair: Pair) -> bool:
    old, now = pair.before, pair.after
    if old.key == now.key or not (old.passed and now.passed and pair.output_changed):
        return False
    earlier = next(row for row in old.rows() if row.passed)
    marks: dict[str, list[float | None]] = {}
    for node in earlier.walk():
        marks.setdefault(_apart_from_mark(node), []).append(node.threshold)
    return any(
        _misses([earlier.threshold], row.threshold, row.score or 0, _verdicts(row.subscores))
        or any(
            _misses(was, node.threshold, node.value, _parts(node))
            for node in row.walk()
            if node.passed and not node.negated and node.weight > 0
            if (was := marks.get(_apart_from_mark(node)))
        )
        for row in now.rows()
        if row.passed
    )


def _apart_from_mark(node: SubScore) -> str:
    """What a check is. Its name would not do, since that changes when another is added."""
    given = {k: v for k, v in (node.parameters or {}).items() if k not in _MARKS}
    return to_json([node.type, given, sorted(map(_apart_from_mark, node.children or ()))])


def _verdicts(nodes: Sequence[SubScore]) -> list[bool]:
    return [node.satisfied for node in nodes if node.weight]


def _parts(node: SubScore) -> list[bool]:
    return _verdicts(node.children or ()) or [each.passed for each in node.criteria or ()]


def _misses(was: list[float | None], now: float | None, score: float, parts: list[bool]) -> bool:
    """Whether what passes by its threshold `now` would fail by one that it had."""
    return now not in was and not all(
        all(parts) if mark is None else reaches(score, mark) for mark in was
    )


def _count_checks(row: EvaluationResult) -> int:
    return sum(bool(node.weight and not node.children) for node in row.walk())


def _may_have_regressed(pair: Pair) -> bool:
    """Whether it would have fallen had the repeats without a verdict passed before."""
    old, now = pair.before, pair.after
    if not (old.open and now.graded) or pair.kind == "regressed":
        return False
    return now.rate < (old.passed + old.open) / (old.graded + old.open)


def _about(cells: Sequence[Cell], trouble: str) -> Iterator[str]:
    if names := list(dict.fromkeys(clip(cell.test_id, 40) for cell in cells)):
        yield f"{counted(len(names), 'test')} ({some_of(names)}) {trouble}."


def _uncompared(
    later: str, sides: tuple[RunIndex, RunIndex], pairs: Sequence[Pair], compared: set[Column]
) -> Iterator[str]:
    if not (columns := [each for each in sides[0].columns.values() if each not in compared]):
        return
    paired = {each.before.column for each in pairs}
    suites = {column.suite for column in paired}
    if lost := dict.fromkeys(column.suite for column in columns if column.suite not in suites):
        yield f"{later} has nothing of {some_of(list(lost))}; run that too or, {_ACCEPT}."
    for column in columns:
        name = clip(column.label, 80) + (f" in {column.suite}" if column.suite else "")
        if column in paired:
            yield f"No test on {name} has a verdict in both runs; add checks, or retry the errors."
        elif column.suite in suites:
            yield f"{later} has no match for {name}; {narrowing(*sides)} or, {_ACCEPT}."
