"""Whether a judge favours long outputs more than people do."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from math import copysign, sqrt
from statistics import fmean
from typing import Literal

from agentv_core import Record
from agentv_plugins.calibration.observations import Observation
from agentv_plugins.toolkit.labels.shares import Z

_LEAST_EXCESS = 0.05


class Half(Record):
    """The shares that the judge and people pass, of the shorter or the longer outputs."""

    labelled: int
    judged: float
    people: float


class LengthBias(Record):
    """How verdicts go with the length of outputs that have the same label."""

    favours: Literal["long", "short"] | None
    """`None` unless the lean is more than chance would give, and than people's own."""
    z: float
    """The lean towards long outputs, in standard errors."""
    shorter: Half
    longer: Half


def length_bias(observations: Sequence[Observation], size: float) -> LengthBias | None:
    """By a rank-sum test within each label. They are worth `size` independent labels."""
    own = [each.source.case.output_length for each in observations]
    lengths = sorted(own)
    if not lengths or lengths[0] == lengths[-1]:
        return None
    ranks = [bisect_left(lengths, n) + bisect_right(lengths, n) for n in own]
    ranked = list(zip(ranks, observations, strict=True))
    lean = variance = 0.0
    for label in (True, False):
        alike = [(rank, bool(each.verdict)) for rank, each in ranked if each.label == label]
        if len(alike) > 1:
            middle, passes = fmean(rank for rank, _ in alike), sum(passed for _, passed in alike)
            lean += sum(rank - middle for rank, passed in alike if passed)
            spread = sum((rank - middle) ** 2 for rank, _ in alike) / (len(alike) - 1)
            variance += spread * passes * (1 - passes / len(alike))
    z = lean / sqrt(variance * len(own) / size) if variance else 0.0
    shorter = _half([each for rank, each in ranked if rank <= len(own)])
    longer = _half([each for rank, each in ranked if rank > len(own)])
    # A judge that only shares people's liking for length leans that way too, as labels are noisy.
    excess = (longer.judged - longer.people) - (shorter.judged - shorter.people)
    favours: Literal["long", "short"] | None = None
    if abs(z) > Z and excess * copysign(1, z) >= _LEAST_EXCESS:
        favours = "long" if z > 0 else "short"
    return LengthBias(favours=favours, z=z, shorter=shorter, longer=longer)


def _half(observations: Sequence[Observation]) -> Half:
    return Half(
        labelled=len(observations),
        judged=fmean(bool(each.verdict) for each in observations),
        people=fmean(each.label for each in observations),
    )
