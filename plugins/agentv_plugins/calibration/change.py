"""Whether one run's verdicts agree better with the labels than an earlier run's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from agentv_core import Record
from agentv_plugins.calibration.kappa import gain_interval, kappa
from agentv_plugins.calibration.observations import Observation, cluster_sizes_of


class Change(Record):
    """Two runs' agreement with the labels that have a verdict in both."""

    name: str
    """The check, or `overall`."""
    labelled: int
    kappa_before: float | None
    kappa_after: float | None
    low: float
    high: float
    """With `low`, the 95% interval of the gain in kappa."""
    now_right: int
    now_wrong: int
    verdict: Literal["better", "worse", "unclear"]


def _key(each: Observation) -> tuple[object, ...]:
    """Only the label and its output are sure to be the same in both runs."""
    return each.source.label, each.source.case.output_hash


def verdicts_by_label(observations: Iterable[Observation]) -> dict[tuple[object, ...], bool]:
    """A label that fits several targets' equal outputs is counted once."""
    return {_key(each): each.verdict for each in observations if each.verdict is not None}


def change(
    name: str, before: dict[tuple[object, ...], bool], after: Sequence[Observation]
) -> Change | None:
    """`before` comes from `verdicts_by_label`. There is no change without a label in common."""
    graded = {_key(each): each for each in after if each.verdict is not None}
    if not (shared := [each for key, each in graded.items() if key in before]):
        return None
    table: Counter[tuple[bool, ...]] = Counter(
        (each.label, before[_key(each)], bool(each.verdict)) for each in shared
    )
    low, high = gain_interval(table, len(shared) ** 2 / sum(cluster_sizes_of(shared)))
    return Change(
        name=name,
        labelled=len(shared),
        kappa_before=kappa(table, 1),
        kappa_after=kappa(table, 2),
        low=low,
        high=high,
        now_right=table[True, False, True] + table[False, True, False],
        now_wrong=table[True, True, False] + table[False, False, True],
        verdict="better" if low > 0 else "worse" if high < 0 else "unclear",
    )
