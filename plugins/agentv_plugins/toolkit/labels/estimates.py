"""Each target's corrected pass rate, from the labelled cases of a run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from math import sqrt
from operator import itemgetter

from agentv_core import Record, Run, Totals
from agentv_plugins.toolkit.display.wording import bounds, counted, percent
from agentv_plugins.toolkit.labels.matches import LabelledCase, Matches, Verdicts
from agentv_plugins.toolkit.labels.shares import Share, cluster_sizes, prediction_powered

_MIXED = 0.2
"""With more than this share of each verdict, labels that are all alike were likely picked."""
_PLAINLY = 3.0
"""The standard errors by which a sample must stand out before it is called not random."""

Pairs = Sequence[tuple[bool, LabelledCase]]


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
        return Totals.label_of(self.target, self.prompt_label)

    @property
    def text(self) -> str:
        """The figure as reports give it."""
        interval = bounds(self.low, self.high)
        return f"{percent(self.value)} ({interval}, {counted(self.labelled, 'label')})"

    @property
    def sentence(self) -> str:
        """All of it in one line."""
        return f"{self.label}: corrected pass rate {self.text}. {self.caveat or ''}".strip()


def corrections(run: Run, matches: Matches) -> list[Correction]:
    """One for each target and prompt that has labelled cases with a verdict."""
    samples = defaultdict(list)
    for passed, case in matches.sample:
        samples[case.target, case.prompt_label].append((passed, case))
    order = [(totals.target, totals.prompt_label) for totals in run.summary.columns]
    return [
        _correction(samples[key], matches.verdicts[key], matches) for key in order if key in samples
    ]


def _correction(sample: Pairs, column: Verdicts, matches: Matches) -> Correction:
    sizes = cluster_sizes((case.suite, case.test_id) for _, case in sample)
    labelled = [(y, case.passed, size) for (y, case), size in zip(sample, sizes, strict=True)]
    value, low, high = prediction_powered(labelled, judged := column.passed())
    doubt = None
    if len(sample) < column.tests.total():
        doubt = (
            _skew(labelled, judged.value)
            or _bunching(sample, column)
            or _attrition(sample, matches)
        )
    return Correction(
        target=sample[0][1].target,
        prompt_label=sample[0][1].prompt_label,
        labelled=len(sample),
        judged=judged.value,
        value=value,
        low=low,
        high=high,
        caveat=doubt
        and f"The labels are not a random sample, so do not rely on the corrected rate: {doubt}.",
    )


def _skew(labelled: Sequence[tuple[bool, bool, int]], judged: float) -> str | None:
    among = Share.of([(verdict, size) for _, verdict, size in labelled])
    low, high = among.interval(_PLAINLY)
    if not low - 1e-9 <= judged <= high + 1e-9:
        return (
            f"the judge passed {percent(among.value)} of their cases, but {percent(judged)} of all"
        )
    if among.size >= _PLAINLY**2 and all(label != verdict for label, verdict, _ in labelled):
        return "every one of them disagrees with the judge"
    given = {label for label, _, _ in labelled}
    if len(given) == 1 and among.size >= _PLAINLY**2 and _MIXED < among.value < 1 - _MIXED:
        word = "pass" if given.pop() else "fail"
        return (
            f"every one says {word}, though the judge passed {percent(among.value)} of their cases"
        )
    return None


def _bunching(sample: Pairs, column: Verdicts) -> str | None:
    """Whether they come from one end of the run, by Wilcoxon's rank-sum test."""
    chosen = {(case.suite, case.test_index, case.test_id) for _, case in sample}
    in_order = sorted(column.tests, key=itemgetter(0, 1))
    ranks = [rank for rank, test in enumerate(in_order) if test in chosen]
    count, total = len(ranks), len(column.tests)
    lean = sum(ranks) - count * (total - 1) / 2
    if abs(lean) > _PLAINLY * sqrt(count * (total - count) * (total + 1) / 12):
        return f"their tests lie towards the {'start' if lean < 0 else 'end'} of the run"
    return None


def _attrition(sample: Pairs, matches: Matches) -> str | None:
    """The labels that are left, such as of outputs that never change, are seldom typical."""
    target, prompt = sample[0][1].target, sample[0][1].prompt_label
    used = {case.test_id.strip() for _, case in sample}
    given = {
        each.label.test_id
        for each in matches.labelled
        if (each.case.target, each.case.prompt_label) == (target, prompt)
        and each.verdict is not None
    } | {
        label.test_id
        for label, _ in matches.unused
        if label.target in ("", target) and label.prompt in ("", prompt)
    }
    if len(lost := given & matches.tests - used) > len(used) / 10:
        return f"those of {counted(len(lost), 'test')} could not be used"
    return None
