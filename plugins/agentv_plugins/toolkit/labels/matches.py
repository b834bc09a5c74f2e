"""What is kept of the labels that were matched with a run's cases."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from sys import intern
from typing import NamedTuple

from agentv_core import EvaluationResult, SubScore, clip
from agentv_plugins.toolkit.labels.checks import checks_in, identity, implied_label
from agentv_plugins.toolkit.labels.reading import Label
from agentv_plugins.toolkit.labels.shares import Share


class LabelledCase(NamedTuple):
    """The little that is kept of a labelled row, since a run may have any number of them."""

    place: int
    """Where `Run.row_at` finds the row."""
    suite: str
    test_index: int
    test_id: str
    target: str
    prompt_label: str
    repeat: int
    passed: bool
    output_hash: str
    output_length: int


class Labelled(NamedTuple):
    """A label with its case."""

    label: Label
    case: LabelledCase
    verdict: bool | None
    """That of the case, or of the check if the label is for one. `None` if none was reached."""


class Match(NamedTuple):
    """A label with its whole row, and the check if it is for one."""

    labelled: Labelled
    row: EvaluationResult
    check: SubScore | None


@dataclass(slots=True)
class Verdicts:
    """Those of one target and prompt, on all its cases."""

    passes: int = 0
    tests: Counter[tuple[str, int, str]] = field(default_factory=Counter)
    """How many each test has, by its suite, its place in that and its id."""

    def add(self, row: EvaluationResult) -> None:
        if row.status in ("pass", "fail"):
            self.passes += row.passed
            self.tests[intern(row.suite), row.test_index or 0, row.test_id] += 1

    def passed(self) -> Share:
        cases = self.tests.total()
        return Share(self.passes / cases, cases**2 / sum(n**2 for n in self.tests.values()))


FormerChecks = dict[tuple[str, str], tuple[str, Sequence[str]]]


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
    sample: list[tuple[bool, LabelledCase]] = field(default_factory=list)
    """Each case that has a verdict, after its own label or the one that its checks' imply."""
    checks: FormerChecks = field(default_factory=dict)
    """By a label's test and check: that check's name, and the ids of all in its case."""

    def add(self, found: Sequence[Match]) -> None:
        """Keep what is needed of all the matches of one test."""
        labels: defaultdict[LabelledCase, dict[str, bool]] = defaultdict(dict)
        rows = {}
        for labelled, row, check in found:
            self.labelled.append(labelled)
            label, case, _ = labelled
            labels[case][identity(check) if check else ""], rows[case] = label.passed, row
            if check:
                ids = tuple(map(identity, checks_in(row.subscores)))
                self.checks[label.test_id, label.check] = check.name, ids
        for case, own in labels.items():
            passed = own[""] if "" in own else implied_label(rows[case], own)
            if passed is not None and rows[case].status in ("pass", "fail"):
                self.sample.append((passed, case))

    @property
    def problems(self) -> list[str]:
        """A sentence for each label that is not used, or whose case has no verdict."""
        idle = [
            (each.label, "its case reached no verdict")
            for each in self.labelled
            if each.verdict is None
        ]
        return [
            f"{label.place}: the label of '{clip(label.test_id, 60)}' is not used: {why}"
            for label, why in [*self.unused, *idle]
        ]
