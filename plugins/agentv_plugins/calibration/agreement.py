"""How well some verdicts agree with their labels."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import Field

from agentv_core import Record
from agentv_plugins.calibration.kappa import kappa, kappa_interval, labels_to_settle
from agentv_plugins.calibration.length import LengthBias, length_bias
from agentv_plugins.calibration.observations import Observation, cluster_sizes_of
from agentv_plugins.toolkit.labels.shares import Share


class Confusion(Record):
    """A positive is a verdict of pass. It is true if the label says pass too."""

    tp: int = 0
    fn: int = 0
    fp: int = 0
    tn: int = 0


class Agreement(Record):
    """A figure is `None` where there are no labels to work it out from."""

    labelled: int = 0
    """The labels that have a verdict to be set against."""
    agreement: float | None = None
    kappa: float | None = None
    tpr: float | None = None
    """Of the outputs that people pass, the share with a verdict of pass."""
    tnr: float | None = None
    """Of those that people fail, the share with a verdict of fail."""
    intervals: dict[str, tuple[float, float]] = Field(default_factory=dict)
    """The 95% interval of each of those four figures, by its name."""
    confusion: Confusion = Field(default_factory=Confusion)
    no_verdict: int = 0
    """Further labels, for which no verdict was reached."""
    standing: Literal["good", "poor", "unsettled"] = "unsettled"
    """Whether kappa's whole interval is above the bar, or below it."""
    more_labels: int | None = None
    """About how many more would settle that. `None` if no likely number would."""
    length_bias: LengthBias | None = None

    @classmethod
    def of(cls, observations: Sequence[Observation], bar: float, **fields: Any) -> Self:
        graded = [each for each in observations if each.verdict is not None]
        fields["no_verdict"] = len(observations) - len(graded)
        if not graded:
            return cls(**fields)
        pairs = [(each.label, bool(each.verdict)) for each in graded]
        table: Counter[tuple[bool, ...]] = Counter(pairs)
        parts = {
            "agreement": graded,
            "tpr": [each for each in graded if each.label],
            "tnr": [each for each in graded if not each.label],
        }
        shares = {name: _agreeing(part) for name, part in parts.items() if part}
        fields |= {name: share.value for name, share in shares.items()}
        intervals = {name: share.interval() for name, share in shares.items()}
        size = shares["agreement"].size
        if (value := kappa(table)) is not None:
            intervals["kappa"] = low, high = kappa_interval(table, size)
            if shares.keys() == parts.keys():  # with labels of one kind, any judge's kappa is 0
                fields["standing"] = "good" if low >= bar else "poor" if high < bar else "unsettled"
                fields["more_labels"] = labels_to_settle(table, size, bar)
        return cls(
            labelled=len(graded),
            kappa=value,
            intervals=intervals,
            confusion=Confusion(
                tp=table[True, True],
                fn=table[True, False],
                fp=table[False, True],
                tn=table[False, False],
            ),
            length_bias=length_bias(graded, size),
            **fields,
        )


def _agreeing(observations: Sequence[Observation]) -> Share:
    agree = (each.label == each.verdict for each in observations)
    return Share.of(list(zip(agree, cluster_sizes_of(observations), strict=True)))


class CheckAgreement(Agreement):
    """That of one check, over all the tests that have it."""

    name: str
    id: str
    description: str | None

    @property
    def title(self) -> str:
        return f"{self.name}: {self.description}" if self.description else self.name


def of_check(observations: Sequence[Observation], bar: float) -> CheckAgreement:
    check = observations[0].check
    assert check is not None
    return CheckAgreement.of(
        observations,
        bar,
        name=check.name,
        id=check.id,
        description=None if check.description == check.name else check.description,
    )


class JudgeAgreement(Agreement):
    """That of one judge, and what it took to grade a labelled case, cached or not."""

    name: str
    checks: list[str]
    """The names of the labelled checks that it graded."""
    cost_per_case_usd: float | None
    """`None` unless every call had a price."""
    tokens_per_case: float
    ms_per_case: float | None


def of_judge(name: str, observations: Sequence[Observation], bar: float) -> JudgeAgreement:
    cases = {each.source.case.place: each.calls for each in observations}
    calls = [call for own in cases.values() for call in own]

    def per_case(amounts: list[float | None]) -> float | None:
        return None if not amounts or None in amounts else sum(filter(None, amounts)) / len(cases)

    return JudgeAgreement.of(
        observations,
        bar,
        name=name,
        checks=sorted({each.check.name for each in observations if each.check}),
        cost_per_case_usd=per_case([call.cost_usd for call in calls]),
        tokens_per_case=per_case([call.tokens for call in calls if call.tokens is not None]) or 0,
        ms_per_case=per_case([call.duration_ms for call in calls]),
    )
