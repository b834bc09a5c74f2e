"""Tells a change in the grading from a change in the target."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from pathlib import PurePath
from typing import NamedTuple

from agentv_core import EvaluationResult, Run, SubScore, to_json
from agentv_plugins.toolkit.comparing.run_index import Cell


class _Check(NamedTuple):
    """All that decides a check's verdict, other than the answer."""

    type: str
    description: str | None
    weight: float
    judge: str | None
    parameters: str
    members: tuple[_Check, ...]


def is_regraded(old: Cell, now: Cell) -> bool:
    """Whether the answers are the same, and edited checks or a wavering judge made the difference.

    It is not so where another check changed its verdict, as one on time or cost can.
    """
    if old.prompt != now.prompt or old.outputs != now.outputs:
        return False
    olds, news = ([row for row in cell.rows() if row.answered] for cell in (old, now))
    if not (olds and news) or _shares([*map(_seen, olds)]) != _shares([*map(_seen, news)]):
        return False
    before, after = _verdicts(olds), _verdicts(news)
    turned = [check for check in before if before[check] != after.get(check, before[check])]
    turned = [check for check in turned if not check.members]
    scripts = _edited_scripts(old.run, now.run)
    unedited = [
        check
        for check in turned
        if not any(name in f"{check.judge} {check.parameters}" for name in scripts)
    ]
    if not all(check.judge for check in unedited):
        return False
    if unedited != turned or before.keys() != after.keys() or _rules(olds) != _rules(news):
        return True
    return bool(turned) and len(olds) == len(news) == 1  # with repeats, it is a flaky test


def has_edited_checks(old: Cell, now: Cell) -> bool:
    """Whether a check was added, removed or reworded, as far as both runs recorded them."""
    before, after = (
        {
            (node.type, to_json(node.parameters))
            for row in cell.rows()
            for node in row.walk()
            if node.parameters is not None
        }
        for cell in (old, now)
    )
    return bool(before and after) and before != after


def _edited_scripts(old: Run, now: Run) -> list[str]:
    """The names of all the checks' files if any has changed, since one may import another."""
    before, after = old.grading_code, now.grading_code
    is_edited = any(content != before.get(path, content) for path, content in after.items())
    return [PurePath(path).name for path in after] if is_edited else []


def _shares(items: Sequence[Hashable]) -> dict[Hashable, float]:
    return {item: count / len(items) for item, count in Counter(items).items()}


def _seen(row: EvaluationResult) -> str:
    return to_json([row.output_hash, row.context, row.file_changes, row.finish_reason])


def _rules(rows: Sequence[EvaluationResult]) -> set[Hashable]:
    return {(row.threshold, to_json([row.expected_output, row.vars]), row.criteria) for row in rows}


def _verdicts(rows: Sequence[EvaluationResult]) -> dict[_Check, object]:
    """How often each check gave each verdict and score."""
    verdicts = defaultdict(list)
    for row in rows:
        for node in row.walk():
            verdicts[_check(node)].append((node.passed, node.value))
    return {check: _shares(each) for check, each in verdicts.items()}


def _check(node: SubScore) -> _Check:
    members = tuple(map(_check, node.children or ()))
    parameters = to_json(node.parameters)
    return _Check(node.type, node.description, node.weight, node.judge, parameters, members)
