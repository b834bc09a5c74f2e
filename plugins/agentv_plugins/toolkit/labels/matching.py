"""Finds the case that each label is for. A label never moves to a different output."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from agentv_core import AgentVError, EvaluationResult, Run, Runner, SubScore, clip
from agentv_plugins.toolkit.display.wording import some_of
from agentv_plugins.toolkit.files.references import shown
from agentv_plugins.toolkit.labels.checks import checks_in, checks_named, identity
from agentv_plugins.toolkit.labels.matches import (
    FormerChecks,
    Labelled,
    LabelledCase,
    Match,
    Matches,
)
from agentv_plugins.toolkit.labels.reading import Label, LabelSource, labels_in_test, read_labels
from agentv_plugins.toolkit.labels.ties import Ties, answered_anew, once_provided, run_when_saved

_LOCK_OF_TESTS = Runner.CACHE.with_name("labels.lock")
_NAMES = {"suite": "suite", "target": "target", "prompt": "prompt_label"}
"""The columns that say where a label's case is, each with the field of a row that it matches."""
_Unused = list[tuple[Label, str]]
_Observer = Callable[[Sequence[Match]], None]

SKIPPED = "its check was skipped; regrade without --economy"
"""Why a label is not used, if its run was made with `--economy`."""


class _NoMatchError(Exception):
    """Why a label cannot be used in a run."""


class Labels:
    """Labels, and the outputs that they belong to.

    A label that names no output belongs to the one that it is first used with, or if it is older
    than that, to the one there was when it was written. The `lock` file records those, so that the
    label can follow that output into other runs.
    """

    def __init__(
        self, labels: Iterable[Label], lock: Path | None = None, file: Path | None = None
    ) -> None:
        self._labels, self._ties = list(labels), Ties(lock)
        self.file = file
        """The file that they were read from."""
        self._answered_anew: set[str] = set()

    @classmethod
    def read(cls, source: LabelSource) -> Labels:
        """The labels in a file, or in rows with the same columns."""
        file = Path(source) if isinstance(source, (str, os.PathLike)) else None
        return cls(read_labels(source), file and Path(f"{file}.lock"), file)

    @classmethod
    def in_tests(cls, run: Run, column: str) -> Labels:
        """The labels that the run's tests have in a column of their own."""
        found = (label for _, row in run.skim() for label in labels_in_test(row, column))
        labels = list(dict.fromkeys(found))
        if not all(label.output_hash or label.output for label in labels):
            held = once_provided(run)
            labels = [
                each
                if each.output_hash or each.output or each.test_id not in held
                else replace(each, output_hash=held[each.test_id])
                for each in labels
            ]
        return cls(labels, _LOCK_OF_TESTS)

    def __len__(self) -> int:
        return len(self._labels)

    def require_not_at(self, path: Path) -> None:
        """Raise if writing to `path` would replace the labels."""
        if self.file and path.exists() and path.samefile(self.file):
            raise AgentVError(f"{path} holds the labels; write to another file")

    def match(
        self, run: Run, earlier: Matches | None = None, see: _Observer | None = None
    ) -> Matches:
        """A check that was reworded since the `earlier` run is found by the name it had there.

        `see` is shown the matches of each test in turn, while their rows are at hand.
        """
        notes = []
        if self.file and any(map(self._is_loose, self._labels)):
            self._answered_anew = answered_anew(self.file, run)
            if (seen := run_when_saved(self.file, run)) is not None:
                notes = self._match(seen, {}, None).notes
        matches = self._match(run, earlier.checks if earlier else {}, see)
        matches.notes[:0] = notes
        return matches

    def _is_loose(self, label: Label) -> bool:
        return not (label.output_hash or label.output or self._ties.get(label))

    def _match(self, run: Run, former: FormerChecks, see: _Observer | None) -> Matches:
        matches = Matches()
        labels, places = defaultdict(list), defaultdict(list)
        for label in self._labels:
            labels[label.test_id].append(label)
        for place, row in run.skim():
            matches.verdicts[row.target, row.prompt_label].add(row)
            if (name := row.test_id.strip()) in labels:
                places[name].append(place)
        matches.tests = set(places)
        counts_from_zero = any(label.repeat == 0 for label in self._labels)
        for name, own in labels.items():
            rows = {place: run.row_at(place) for place in places[name]}
            if rows and not counts_from_zero:
                self._refuse_counting_from_one(own, next(iter(rows.values())).repeats or 1)
            every = self._match_test(own, rows, former, matches.unused)
            matches.add(found := list(_without_conflicts(every, matches.unused)))
            if see:
                see(found)
        matches.notes = self._ties.save(run)
        if matches.notes and not counts_from_zero and any(each.repeat for each in self._labels):
            matches.notes.append(
                "No label is for repeat 0. Labels count repeats from 0, as the results do, so "
                "what a report calls repeat 1 is repeat 0 here."
            )
        return matches

    def _refuse_counting_from_one(self, labels: Iterable[Label], repeats: int) -> None:
        """Each such label would be tied to the next repeat's output."""
        for label in labels:
            if label.repeat == repeats and self._is_loose(label):
                raise AgentVError(
                    f"{label.place}: '{clip(label.test_id, 60)}' has no repeat {label.repeat}; "
                    "number the repeats from 0"
                )

    def _match_test(
        self,
        labels: Iterable[Label],
        rows: Mapping[int, EvaluationResult],
        former: FormerChecks,
        unused: _Unused,
    ) -> Iterator[Match]:
        places = {id(row): place for place, row in rows.items()}
        for label in labels:
            try:
                yield from [
                    _matched(label, row, places[id(row)], _check(label, row, former))
                    for row in self._cases(label, list(rows.values()))
                ]
            except _NoMatchError as why:
                unused.append((label, str(why)))

    def _cases(self, label: Label, rows: list[EvaluationResult]) -> list[EvaluationResult]:
        """One case for each target and prompt that the label fits."""
        if not rows:
            raise _NoMatchError("the run has no test with that id")
        if (is_loose := self._is_loose(label)) and label.test_id in self._answered_anew:
            raise _NoMatchError(
                "the run was resumed after the labels were saved, and has replaced an output of "
                "this test (if the label is for the present one, save the labels again)"
            )
        if not (rows := [row for row in _named(label, rows, strictly=is_loose) if row.answered]):
            raise _NoMatchError("its case has no output")
        if is_loose:
            self._ties.add(label, _only_output(label, rows))
        if label.output and not label.output_hash:
            same = [row for row in rows if row.output.split() == label.output.split()]
        else:
            wanted = label.output_hash or self._ties.get(label)
            same = [row for row in rows if row.output_hash == wanted]
        if not same:
            why = "it is for a different output"
            if self._ties.path and not (label.output_hash or label.output):
                lock = shown(self._ties.path)
                why += f" (if it is for this run's, delete {lock} and save the labels again)"
            raise _NoMatchError(why)
        if len({(row.target, row.prompt_label, row.repeat) for row in same}) < len(same):
            raise _NoMatchError("several tests have that id; name its suite, or give it its own id")
        same.sort(key=lambda row: (row.repeat == label.repeat, -row.repeat))
        return list({(row.target, row.prompt_label): row for row in same}.values())


def _matched(label: Label, row: EvaluationResult, place: int, check: SubScore | None) -> Match:
    names = row.test_id, row.target, row.prompt_label, row.repeat
    answer = row.passed, row.output_hash or "", len(row.output)
    case = LabelledCase(place, row.suite, row.test_index or 0, *names, *answer)
    has_verdict = check.has_verdict if check else row.status in ("pass", "fail")
    verdict = (check.passed if check else case.passed) if has_verdict else None
    return Match(Labelled(label, case, verdict), row, check)


def _without_conflicts(found: Iterable[Match], unused: _Unused) -> Iterator[Match]:
    alike = defaultdict(list)
    for each in found:
        alike[id(each.row), each.check and identity(each.check)].append(each)
    for same in alike.values():
        labels = [each.labelled.label for each in same]
        sides = {label.passed: label.place for label in labels}
        if len(sides) == 1:
            yield same[0]
        else:
            unused += [(label, f"it conflicts with {sides[not label.passed]}") for label in labels]


def _named(label: Label, rows: list[EvaluationResult], strictly: bool) -> list[EvaluationResult]:
    """A label whose output is known outlives a new name for its suite, target or prompt."""
    for column, attribute in _NAMES.items():
        if wanted := getattr(label, column):
            named = [row for row in rows if getattr(row, attribute).strip() == wanted]
            if column == "prompt" and not named:
                named = [row for row in rows if (row.prompt or "").split() == wanted.split()]
            if strictly and not named:
                known = [clip(getattr(row, attribute), 40) or "none" for row in rows]
                raise _NoMatchError(
                    f"its {column} is '{clip(wanted, 40)}', and the run has {_listed(known)}"
                )
            rows = named or rows
    return rows


def _only_output(label: Label, rows: Sequence[EvaluationResult]) -> str:
    if not (rows := [row for row in rows if label.repeat in (None, row.repeat)]):
        raise _NoMatchError(f"it has no output in repeat {label.repeat}; the first repeat is 0")
    if len(hashes := {row.output_hash for row in rows}) > 1:
        columns = {**_NAMES, "repeat": "repeat"}
        varying = [c for c, name in columns.items() if len({getattr(r, name) for r in rows}) > 1]
        raise _NoMatchError(
            f"the test has {len(hashes)} different outputs; say which by its "
            f"{' and '.join(varying) or 'output_hash'}"
        )
    return str(hashes.pop())


def _check(label: Label, row: EvaluationResult, former: FormerChecks) -> SubScore | None:
    if not label.check:
        return None
    was = former.get((label.test_id, label.check))
    found = checks_named(row, label.check) or (_reworded(row, *was) if was else [])
    if len(found) == 1:
        if found[0].skipped:
            raise _NoMatchError(SKIPPED)
        return found[0]
    names = _listed(clip(check.name, 40) for check in found or checks_in(row.subscores))
    if found:
        raise _NoMatchError(f"'{clip(label.check, 40)}' fits several checks; choose from {names}")
    hint = ""
    if re.fullmatch("[0-9a-f]{12}", label.check):
        hint = ". If it was reworded, give `agentv calibrate` the earlier run too"
    raise _NoMatchError(
        f"it has no check '{clip(label.check, 40)}'; it has {names or 'none'}{hint}"
    )


def _reworded(row: EvaluationResult, name: str, old: Sequence[str]) -> list[SubScore]:
    """The new checks that have the name which the label's check had."""
    return [check for check in checks_named(row, name) if identity(check) not in old]


def _listed(names: Iterable[str]) -> str:
    return some_of(list(dict.fromkeys(names)))
