"""Finds the case that each label is for. A label never moves to a different output."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from agentv_core import AgentVError, EvaluationResult, Run, Runner, SubScore, clip
from agentv_plugins.toolkit.display.reporting import replacing
from agentv_plugins.toolkit.display.wording import counted, some_of
from agentv_plugins.toolkit.files.documents import parse_json
from agentv_plugins.toolkit.files.references import read_text, shown
from agentv_plugins.toolkit.labels.checks import checks_in, checks_named, identity
from agentv_plugins.toolkit.labels.reading import Label, LabelSource, labels_in_test, read_labels

_LOCK_OF_TESTS = Runner.CACHE.with_name("labels.lock")


@dataclass(frozen=True, slots=True)
class Labelled:
    """A label with the case that it is for, and the check if it is for one."""

    label: Label
    row: EvaluationResult
    check: SubScore | None

    @property
    def case(self) -> tuple[object, ...]:
        """What tells its case from the others in the run."""
        return case_key(self.row)

    @property
    def has_verdict(self) -> bool:
        """Whether there is a pass or a fail to set the label against."""
        return self.row.status in ("pass", "fail") if self.check is None else not self.check.error


def case_key(row: EvaluationResult) -> tuple[object, ...]:
    """What tells a case from the others in its run."""
    return row.suite, row.test_id, row.target, row.prompt_label, row.repeat, row.output_hash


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


class _NoMatchError(Exception):
    """Why a label cannot be used in a run."""


class Labels:
    """Labels, and the outputs that they belong to.

    A label that names no output belongs to the one that it is first used with. The `lock` file
    records those, so that the label can follow that output into other runs.
    """

    def __init__(
        self, labels: Iterable[Label], lock: Path | None, file: Path | None = None
    ) -> None:
        self._labels, self._lock = list(labels), lock
        self.file = file
        """The file that they were read from."""
        self._hashes: dict[str, str] = {}
        if lock and lock.exists():
            self._hashes = parse_json(read_text(lock), shown(lock))
            if not isinstance(self._hashes, dict):
                raise AgentVError(f"{shown(lock)} is not a lock file of labels; delete it")

    @classmethod
    def read(cls, source: LabelSource) -> Labels:
        """The labels in a file, or in rows with the same columns."""
        file = Path(source) if isinstance(source, (str, os.PathLike)) else None
        return cls(read_labels(source), file and Path(f"{file}.lock"), file)

    @classmethod
    def in_tests(cls, run: Run, column: str) -> Labels:
        """The labels that the run's tests have in a column of their own."""
        found = (label for row in run for label in labels_in_test(row, column))
        return cls(dict.fromkeys(found), _LOCK_OF_TESTS)

    def __len__(self) -> int:
        return len(self._labels)

    def match(self, run: Run, earlier: Matches | None = None) -> Matches:
        """A check that was reworded since the `earlier` run is found by the name it had there."""
        before = earlier.labelled if earlier else ()
        former = {each.label.check: each.check.name for each in before if each.check}
        wanted = {label.test_id for label in self._labels}
        rows = defaultdict(list)
        for row in run:
            if row.test_id.strip() in wanted:
                rows[row.test_id.strip()].append(row)
        matches, locked = Matches(tests=set(rows)), len(self._hashes)
        alike = defaultdict(list)
        for label in self._labels:
            try:
                cases = self._cases(label, rows[label.test_id])
                found = [Labelled(label, row, _check(label, row, former)) for row in cases]
            except _NoMatchError as why:
                matches.unused.append((label, str(why)))
                continue
            for each in found:
                alike[each.case, each.check and identity(each.check)].append(each)
        for same in alike.values():
            sides = {each.label.passed: each.label.place for each in same}
            if len(sides) == 1:
                matches.labelled.append(same[0])
            else:
                matches.unused += [
                    (each.label, f"it conflicts with {sides[not each.label.passed]}")
                    for each in same
                ]
        if self._lock and (new := len(self._hashes) - locked):
            matches.notes.append(self._save(self._lock, new))
        return matches

    def _cases(self, label: Label, rows: list[EvaluationResult]) -> list[EvaluationResult]:
        """One case for each target and prompt that the label fits."""
        if not rows:
            raise _NoMatchError("the run has no test with that id")
        parts = (label.suite, label.test_id, label.target, label.prompt, label.repeat)
        key = " | ".join("" if part is None else str(part) for part in parts).strip(" |")
        is_explicit = bool(label.output_hash or label.output)
        rows = _named(label, rows, strictly=not (is_explicit or key in self._hashes))
        if not (rows := [row for row in rows if row.answered]):
            raise _NoMatchError("its case has no output")
        if label.output_hash:
            same = [row for row in rows if row.output_hash == label.output_hash]
        elif label.output:
            same = [row for row in rows if row.output.split() == label.output.split()]
        else:
            if key not in self._hashes:
                self._hashes[key] = _only_output(label, rows)
            same = [row for row in rows if row.output_hash == self._hashes[key]]
        if not same:
            why = "it is for a different output"
            if self._lock and not is_explicit:
                why += f" (if the labels are for this run's outputs, delete {shown(self._lock)})"
            raise _NoMatchError(why)
        if len({case_key(row)[2:] for row in same}) < len(same):
            raise _NoMatchError("several tests have that id; give each an id of its own")
        same.sort(key=lambda row: (row.repeat == label.repeat, -row.repeat))
        return list({(row.target, row.prompt_label): row for row in same}.values())

    def _save(self, lock: Path, new: int) -> str:
        try:
            lock.parent.mkdir(exist_ok=True)
            with replacing(lock) as file:
                file.write(json.dumps(self._hashes, indent=2, ensure_ascii=False) + "\n")
        except (AgentVError, OSError) as error:
            return f"These labels name no output, so use them with this run alone ({error})."
        return (
            f"{shown(lock)} now ties the labels of {counted(new, 'case')} to this run's outputs. "
            "Keep it with the labels."
        )


def _named(label: Label, rows: list[EvaluationResult], strictly: bool) -> list[EvaluationResult]:
    """A label whose output is known outlives a new name for its suite, target or prompt."""
    for column, attribute in (("suite", "suite"), ("target", "target"), ("prompt", "prompt_label")):
        if wanted := getattr(label, column):
            named = [row for row in rows if getattr(row, attribute).strip() == wanted]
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
        columns = {
            "suite": "suite",
            "target": "target",
            "prompt": "prompt_label",
            "repeat": "repeat",
        }
        varying = [c for c, name in columns.items() if len({getattr(r, name) for r in rows}) > 1]
        raise _NoMatchError(
            f"the test has {len(hashes)} different outputs; say which by its "
            f"{' and '.join(varying) or 'output_hash'}"
        )
    return str(hashes.pop())


def _check(label: Label, row: EvaluationResult, former: Mapping[str, str]) -> SubScore | None:
    if not label.check:
        return None
    found = checks_named(row, label.check)
    if not found and label.check in former:
        found = checks_named(row, former[label.check])
    if len(found) == 1:
        return found[0]
    names = _listed(clip(check.name, 40) for check in found or checks_in(row.subscores))
    if found:
        raise _NoMatchError(f"'{clip(label.check, 40)}' fits several checks; choose from {names}")
    raise _NoMatchError(f"it has no check '{clip(label.check, 40)}'; it has {names or 'none'}")


def _listed(names: Iterable[str]) -> str:
    return some_of(list(dict.fromkeys(names)))
