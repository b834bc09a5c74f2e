"""Each target's corrected pass rate, from the labelled cases of a run."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import sqrt

from agentv_core import EvaluationResult, Record, Run
from agentv_plugins.toolkit.display.wording import bounds, counted, percent
from agentv_plugins.toolkit.labels.checks import identity, implied_label
from agentv_plugins.toolkit.labels.matching import Labelled, Matches
from agentv_plugins.toolkit.labels.shares import Share, cluster_sizes, prediction_powered

_PLAINLY = 3.0
"""The standard errors by which a sample must stand out before it is called not random."""

Pairs = Sequence[tuple[bool, EvaluationResult]]


class Correction(Record):
    """The share of one target's cases that people would pass, with its 95% interval."""

    target: str
    prompt_label: str
    labelled: int
    judged: float
    """The pass rate by the judge's verdicts alone."""
    value: float
    low: float
    high: float
    caveat: str | None
    """Why the labels are plainly not a random sample, in which case the estimate is unsound."""

    @property
    def label(self) -> str:
        """The target and the prompt, as `Totals.label` has them."""
        return f"{self.target} · {self.prompt_label}" if self.prompt_label else self.target

    @property
    def text(self) -> str:
        """The figure as reports give it."""
        interval = bounds(self.low, self.high)
        return f"{percent(self.value)} ({interval}, {counted(self.labelled, 'label')})"


@dataclass(slots=True)
class _Column:
    passes: int = 0
    tests: Counter[tuple[str, str]] = field(default_factory=Counter)
    """How many verdicts each test has."""
    places: dict[tuple[str, str], tuple[str, int]] = field(default_factory=dict)
    """Each test's suite, and its place in that."""

    @property
    def judged(self) -> Share:
        cases = self.tests.total()
        return Share(self.passes / cases, cases**2 / sum(n**2 for n in self.tests.values()))


def corrections(run: Run, matches: Matches) -> list[Correction]:
    """One for each target and prompt that has labelled cases with a verdict."""
    samples = defaultdict(list)
    for passed, row in _case_labels(matches.labelled):
        samples[row.target, row.prompt_label].append((passed, row))
    columns: dict[tuple[str, str], _Column] = defaultdict(_Column)
    for row in run if samples else ():
        if row.status in ("pass", "fail"):
            column = columns[row.target, row.prompt_label]
            column.passes += row.passed
            column.tests[row.suite, row.test_id] += 1
            column.places[row.suite, row.test_id] = row.suite, row.test_index or 0
    order = [(totals.target, totals.prompt_label) for totals in run.summary.columns]
    return [_correction(samples[key], columns[key], matches) for key in order if key in samples]


def _case_labels(labelled: Sequence[Labelled]) -> Iterator[tuple[bool, EvaluationResult]]:
    """A case's own label, or else the one that follows from the labels of its checks."""
    cases = defaultdict(list)
    for each in labelled:
        if each.row.status in ("pass", "fail"):
            cases[each.case].append(each)
    for own in cases.values():
        labels = {identity(each.check) if each.check else "": each.label.passed for each in own}
        passed = labels[""] if "" in labels else implied_label(own[0].row, labels)
        if passed is not None:
            yield passed, own[0].row


def _correction(sample: Pairs, column: _Column, matches: Matches) -> Correction:
    sizes = cluster_sizes((row.suite, row.test_id) for _, row in sample)
    labelled = [(y, row.passed, size) for (y, row), size in zip(sample, sizes, strict=True)]
    value, low, high = prediction_powered(labelled, column.judged)
    doubt = None
    if len(sample) < column.tests.total():
        doubt = _skew(labelled, column) or _bunching(sample, column) or _attrition(sample, matches)
    return Correction(
        target=sample[0][1].target,
        prompt_label=sample[0][1].prompt_label,
        labelled=len(sample),
        judged=column.judged.value,
        value=value,
        low=low,
        high=high,
        caveat=doubt
        and f"The labels are not a random sample, so do not rely on the corrected rate: {doubt}.",
    )


def _skew(labelled: Sequence[tuple[bool, bool, int]], column: _Column) -> str | None:
    among = Share.of([(verdict, size) for _, verdict, size in labelled])
    low, high = among.interval(_PLAINLY)
    if not low - 1e-9 <= column.judged.value <= high + 1e-9:
        everywhere = percent(column.judged.value)
        return f"the judge passed {percent(among.value)} of their cases, but {everywhere} of all"
    if among.size >= _PLAINLY**2 and all(label != verdict for label, verdict, _ in labelled):
        return "every one of them disagrees with the judge"
    return None


def _bunching(sample: Pairs, column: _Column) -> str | None:
    """Whether they come from one end of the run, by Wilcoxon's rank-sum test."""
    chosen = {(row.suite, row.test_id) for _, row in sample}
    in_order = sorted(column.places, key=column.places.__getitem__)
    ranks = [rank for rank, test in enumerate(in_order) if test in chosen]
    count, total = len(ranks), len(column.tests)
    lean = sum(ranks) - count * (total - 1) / 2
    if abs(lean) > _PLAINLY * sqrt(count * (total - count) * (total + 1) / 12):
        return f"their tests lie towards the {'start' if lean < 0 else 'end'} of the run"
    return None


def _attrition(sample: Pairs, matches: Matches) -> str | None:
    """The outputs that stay the same from run to run are seldom typical of the rest."""
    target = sample[0][1].target
    used = {each.label.test_id for each in matches.labelled if each.row.target == target}
    unused = {label.test_id for label, _ in matches.unused if label.target in ("", target)}
    if len(lost := unused & matches.tests - used) > len(used) / 10:
        return f"those of {counted(len(lost), 'test')} could not be used"
    return None
