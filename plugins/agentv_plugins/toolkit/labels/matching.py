"""Finds the case that each label is for. A label never moves to a different output."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from sys import intern

from agentv_core import AgentVError, EvaluationResult, Run, Runner, SubScore, clip
from agentv_plugins.toolkit.display.wording import some_of
from agentv_plugins.toolkit.files.references import shown
from agentv_plugins.toolkit.labels.checks import checks_in, checks_named, identity, telling
from agentv_plugins.toolkit.labels.reading import Label, LabelSource, labels_in_test, read_labels
from agentv_plugins.toolkit.labels.shares import Share
from agentv_plugins.toolkit.labels.ties import Ties, answered_anew, once_provided, run_when_saved

_LOCK_OF_TESTS = Runner.CACHE.with_name("labels.lock")
_NAMES = {"suite": "suite", "target": "target", "prompt": "prompt_label"}
"""The columns that say where a label's case is, each with the field of a row that it matches."""
_UNREAD: dict[str, object] = {
    "vars": {},
    **dict.fromkeys(("prompt", "messages", "history", "metadata", "raw_output", "turns")),
    **dict.fromkeys(("context", "file_changes", "kept_files", "response_metadata")),
}


@dataclass(frozen=True, slots=True)
class Labelled:
    """A label with the case that it is for, and the check if it is for one."""

    label: Label
    row: EvaluationResult
    """Without its prompt, its vars and other parts that may be large."""
    case: int
    """Where `Run.row_at` finds the whole row."""
    check: SubScore | None

    @property
    def has_verdict(self) -> bool:
        """Whether there is a pass or a fail to set the label against."""
        return self.row.status in ("pass", "fail") if self.check is None else self.check.has_verdict


@dataclass(slots=True)
class Verdicts:
    """Those of one target and prompt, on all its cases."""

    passes: int = 0
    tests: Counter[tuple[str, int, str]] = field(default_factory=Counter)
    """How many each test has, by its suite, its place in that and its id."""

    @staticmethod
    def test(row: EvaluationResult) -> tuple[str, int, str]:
        return intern(row.suite), row.test_index or 0, row.test_id

    def add(self, row: EvaluationResult) -> None:
        if row.status in ("pass", "fail"):
            self.passes += row.passed
            self.tests[self.test(row)] += 1

    def passed(self) -> Share:
        cases = self.tests.total()
        return Share(self.passes / cases, cases**2 / sum(n**2 for n in self.tests.values()))


@dataclass(slots=True)
class Matches:
    """What became of some labels in one run."""

    labelled: list[Labelled] = field(default_factory=list)
    unused: list[tuple[Label, str]] = field(default_factory=list)
    """The labels that match nothing or conflict, each with the reason."""
    notes: list[str] = field(default_factory=list)
    """What was done with the lock file."""
    tests: set[str] = field(default_factory=set)
    """The labels' test ids that the run has."""
    verdicts: dict[tuple[str, str], Verdicts] = field(default_factory=lambda: defaultdict(Verdicts))
    """What the labels are a sample of, by target and prompt."""

    @property
    def problems(self) -> list[str]:
        """A sentence for each label that is not used, or whose case has no verdict."""
        idle = [
            (each.label, "its case reached no verdict")
            for each in self.labelled
            if not each.has_verdict
        ]
        return [
            f"{label.place}: the label of '{clip(label.test_id, 60)}' is not used: {why}"
            for label, why in [*self.unused, *idle]
        ]


_Former = Mapping[tuple[str, str], Labelled]
"""What each test's label for a check was matched with in an earlier run."""
_Unused = list[tuple[Label, str]]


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

    def match(self, run: Run, earlier: Matches | None = None) -> Matches:
        """A check that was reworded since the `earlier` run is found by the name it had there."""
        notes = []
        if self.file and any(map(self._is_loose, self._labels)):
            self._answered_anew = answered_anew(self.file, run)
            if (seen := run_when_saved(self.file, run)) is not None:
                notes = self._match(seen, {}).notes
        before = earlier.labelled if earlier else ()
        former = {(each.label.test_id, each.label.check): each for each in before if each.check}
        matches = self._match(run, former)
        matches.notes[:0] = notes
        return matches

    def _is_loose(self, label: Label) -> bool:
        return not (label.output_hash or label.output or self._ties.get(label))

    def _match(self, run: Run, former: _Former) -> Matches:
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
            found = list(self._match_test(own, rows, former, matches.unused))
            matches.labelled += _without_conflicts(found, matches.unused)
            for row in rows.values():
                _lighten(row, keep_checks=any(label.check for label in own))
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
        former: _Former,
        unused: _Unused,
    ) -> Iterator[Labelled]:
        places = {id(row): place for place, row in rows.items()}
        for label in labels:
            was = former.get((label.test_id, label.check))
            try:
                yield from [
                    Labelled(label, row, places[id(row)], _check(label, row, was))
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


def _without_conflicts(found: Iterable[Labelled], unused: _Unused) -> Iterator[Labelled]:
    alike = defaultdict(list)
    for each in found:
        alike[each.case, each.check and identity(each.check)].append(each)
    for same in alike.values():
        sides = {each.label.passed: each.label.place for each in same}
        if len(sides) == 1:
            yield same[0]
        else:
            unused += [(e.label, f"it conflicts with {sides[not e.label.passed]}") for e in same]


def _lighten(row: EvaluationResult, *, keep_checks: bool) -> None:
    """Every labelled row stays in memory, so it keeps only what bears on a label."""
    vars(row).update(_UNREAD)
    if not keep_checks:
        row.subscores = telling(row.subscores)
    for node in row.walk():
        node.parameters = None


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


def _check(label: Label, row: EvaluationResult, was: Labelled | None) -> SubScore | None:
    if not label.check:
        return None
    found = checks_named(row, label.check) or _reworded(row, was)
    if len(found) == 1:
        if found[0].skipped:
            raise _NoMatchError("its check was skipped; regrade without --economy")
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


def _reworded(row: EvaluationResult, was: Labelled | None) -> list[SubScore]:
    """The new checks that have the name which the label's check had."""
    if not (was and was.check):
        return []
    old = set(map(identity, checks_in(was.row.subscores)))
    return [check for check in checks_named(row, was.check.name) if identity(check) not in old]


def _listed(names: Iterable[str]) -> str:
    return some_of(list(dict.fromkeys(names)))
