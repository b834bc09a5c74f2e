"""Sets each label against the verdicts that it bears on: its own, a check's and each judge's."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from agentv_core import EvaluationResult, SubScore
from agentv_plugins.toolkit.labels.checks import deciding_check, identity, is_judged, votes
from agentv_plugins.toolkit.labels.matching import Labelled
from agentv_plugins.toolkit.labels.shares import cluster_sizes

UNNAMED = "judge"
"""What a judge is called where the results do not name it."""


@dataclass(frozen=True, slots=True)
class Observation:
    """A label beside one verdict on the same output."""

    source: Labelled
    check: SubScore | None
    """`None` for a verdict on the whole case."""
    verdict: bool | None
    """`None` if none was reached."""
    reason: str = ""

    @property
    def label(self) -> bool:
        return self.source.label.passed

    @property
    def row(self) -> EvaluationResult:
        return self.source.row


def cluster_sizes_of(observations: Iterable[Observation]) -> list[int]:
    """The checks and repeats of one test on one target tend to go wrong together."""
    rows = (each.row for each in observations)
    return cluster_sizes((row.suite, row.test_id, row.target, row.prompt_label) for row in rows)


def as_labelled(each: Labelled) -> Observation:
    """The verdict on just what the label is for: a case, or a check."""
    if each.check is not None:
        return _of_check(each, each.check)
    row = each.row
    judged = [node for node in row.subscores if node.weight and is_judged(node)]
    against = [
        node for node in row.subscores if node.weight and not (node.satisfied or node.skipped)
    ]
    reason = "; ".join(filter(None, (node.reason for node in against or judged)))
    return Observation(each, None, row.passed if each.has_verdict else None, row.error or reason)


def _of_check(each: Labelled, check: SubScore) -> Observation:
    verdict = check.passed if check.has_verdict else None
    return Observation(each, check, verdict, check.error or check.reason or "")


def of_checks(labelled: Sequence[Labelled]) -> list[Observation]:
    """A case's label is also that of the one judged check that decides it, unless that has one."""
    found = {}
    for each in labelled:
        if each.check is not None:
            found[each.case, identity(each.check)] = _of_check(each, each.check)
        elif check := deciding_check(each.row.subscores, each.row.threshold):
            found.setdefault((each.case, identity(check)), _of_check(each, check))
    return list(found.values())


def by_check(observations: Iterable[Observation]) -> list[list[Observation]]:
    """Those of each check, starting with the one that has most."""
    groups = defaultdict(list)
    for each in observations:
        assert each.check is not None
        groups[identity(each.check)].append(each)
    return sorted(groups.values(), key=len, reverse=True)


def by_judge(
    labelled: Sequence[Labelled], checks: Sequence[Observation]
) -> dict[str, list[Observation]]:
    """Each judge's own verdicts. `checks` are the observations that `of_checks` gives."""
    found = defaultdict(list)
    covered = set()
    for each in checks:
        for judge, own in _ballots(each):
            found[judge].append(own)
            covered.add(each.source.case)
    for case in labelled:
        if case.check is None and case.case not in covered and (sole := _sole_judge(case.row)):
            found[sole].append(as_labelled(case))
    return found


def _ballots(each: Observation) -> Iterator[tuple[str, Observation]]:
    """A judge that voted several times has the verdict of most of its votes."""
    assert each.check is not None
    panel = defaultdict(list)
    for vote in votes(each.check):
        panel[vote.judge or UNNAMED].append(vote)
    for judge, own in panel.items():
        if len(panel) == 1:
            yield judge, each
        elif error := next((vote.error for vote in own if vote.error), None):
            yield judge, Observation(each.source, each.check, None, error)
        else:
            passed = 2 * sum(vote.passed for vote in own) > len(own)
            reason = next(vote.reason or "" for vote in own if vote.passed == passed)
            verdict = passed != bool(each.check.negated)
            yield judge, Observation(each.source, each.check, verdict, reason)


def rests_on_judges(each: Observation) -> bool:
    """Whether judges gave the verdict, rather than a plain check."""
    return is_judged(each.check) if each.check else bool(_deciding_judges(each.row))


def _deciding_judges(row: EvaluationResult) -> set[str]:
    """The judges on which the case's verdict rests. There are none if a plain check fails it."""
    counted = [node for node in row.subscores if node.weight]
    if not all(node.satisfied or is_judged(node) for node in counted):
        return set()
    return {node.judge or UNNAMED for top in counted for node in top.walk() if node.asked_judge}


def _sole_judge(row: EvaluationResult) -> str | None:
    judges = _deciding_judges(row)
    return judges.pop() if len(judges) == 1 else None
