"""Sets each label against the verdicts that it bears on: its own, a check's and each judge's."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from agentv_core import EvaluationResult, SubScore
from agentv_plugins.toolkit.labels.checks import deciding_check, identity, is_judged, votes
from agentv_plugins.toolkit.labels.matches import Labelled, LabelledCase, Match
from agentv_plugins.toolkit.labels.shares import cluster_sizes

UNNAMED = "judge"
"""What a judge is called where the results do not name it."""


class CheckName(NamedTuple):
    id: str
    name: str
    description: str | None


class Call(NamedTuple):
    cost_usd: float | None
    tokens: int | None
    duration_ms: float | None


class Observation(NamedTuple):
    """A label beside one verdict on the same output. It holds no part of the row."""

    source: Labelled
    label: bool
    check: CheckName | None
    """`None` for a verdict on the whole case."""
    verdict: bool | None
    """`None` if none was reached."""
    reason: str
    """Empty where the verdict agrees with the label."""
    calls: Sequence[Call] = ()
    """For a judge's own verdict, all that judge's calls for the case."""


def cluster_sizes_of(observations: Iterable[Observation]) -> list[int]:
    """The checks and repeats of one test on one target tend to go wrong together."""
    cases = (each.source.case for each in observations)
    return cluster_sizes((c.suite, c.test_id, c.target, c.prompt_label) for c in cases)


class Observations:
    """Those of one run, gathered by giving `see` to `Labels.match`."""

    def __init__(self) -> None:
        self.own: list[Observation] = []
        """The verdict on just what each label is for: a case, or a check."""
        self.judged: list[Observation] = []
        """Those of them that judges gave, rather than a plain check."""
        self.checks: list[Observation] = []
        """A case's label is also that of the one judged check that decides it, if that has none."""
        self.has_judge = self.has_skips = False
        self.ambiguous = 0
        """How many labels are for a case with several judged checks."""
        self._ballots: defaultdict[str, list[Observation]] = defaultdict(list)
        self._sole: defaultdict[str, list[Observation]] = defaultdict(list)

    def see(self, found: Sequence[Match]) -> None:
        covered = self._see_checks(found)
        for source, row, check in found:
            self.own.append(own := _of_check(source, check) if check else _of_case(source, row))
            judged = [node for node in row.subscores if is_judged(node)]
            self.has_judge |= bool(judged)
            self.has_skips |= any(node.skipped for top in judged for node in top.walk())
            self.ambiguous += not check and len(judged) > 1
            judges = set() if check else _deciding_judges(row)
            if judges or (check and is_judged(check)):
                self.judged.append(own)
            if len(judges) == 1 and source.case not in covered:
                self._sole[judge := judges.pop()].append(_with_calls(own, row, judge))

    def _see_checks(self, found: Sequence[Match]) -> set[LabelledCase]:
        """Gives the cases in which a judge's own verdict was found."""
        checks, covered = {}, set()
        for source, row, named in found:
            if named:
                checks[source.case, identity(named)] = source, row, named
            elif check := deciding_check(row.subscores, row.threshold):
                checks.setdefault((source.case, identity(check)), (source, row, check))
        for source, row, check in checks.values():
            self.checks.append(whole := _of_check(source, check))
            for judge, own in _ballots(whole, check):
                self._ballots[judge].append(_with_calls(own, row, judge))
                covered.add(source.case)
        return covered

    def by_check(self) -> list[list[Observation]]:
        """Those of each check, starting with the one that has most."""
        groups = defaultdict(list)
        for each in self.checks:
            groups[each.check and each.check.id].append(each)
        return sorted(groups.values(), key=len, reverse=True)

    def by_judge(self) -> dict[str, list[Observation]]:
        """Each judge's own verdicts."""
        return {name: self._ballots[name] + self._sole[name] for name in self._ballots | self._sole}


def _observed(
    source: Labelled, check: CheckName | None, verdict: bool | None, reason: str
) -> Observation:
    label = source.label.passed
    return Observation(source, label, check, verdict, "" if verdict == label else reason)


def _of_case(source: Labelled, row: EvaluationResult) -> Observation:
    counted = [node for node in row.subscores if node.weight]
    against = [node for node in counted if not (node.satisfied or node.skipped)]
    judged = (node for node in counted if is_judged(node) and not node.skipped)
    reason = "; ".join(filter(None, (node.reason for node in against or judged)))
    return _observed(source, None, source.verdict, row.error or reason)


def _of_check(source: Labelled, check: SubScore) -> Observation:
    words = (check.templates or {}).get("value")
    name = CheckName(
        identity(check), check.name, words if isinstance(words, str) else check.description
    )
    verdict = check.passed if check.has_verdict else None
    return _observed(source, name, verdict, check.error or check.reason or "")


def _with_calls(each: Observation, row: EvaluationResult, judge: str) -> Observation:
    calls = tuple(
        Call(node.cost_usd, node.usage.total if node.usage else None, node.duration_ms)
        for node in row.walk()
        if node.asked_judge and (node.judge or UNNAMED) == judge
    )
    return each._replace(calls=calls)


def _ballots(whole: Observation, check: SubScore) -> Iterator[tuple[str, Observation]]:
    """A judge that voted several times has the verdict of most of its votes."""
    panel = defaultdict(list)
    for vote in votes(check):
        panel[vote.judge or UNNAMED].append(vote)
    for judge, own in panel.items():
        if len(panel) == 1:
            yield judge, whole
        elif error := next((vote.error for vote in own if vote.error), None):
            yield judge, _observed(whole.source, whole.check, None, error)
        else:
            passed = 2 * sum(vote.passed for vote in own) > len(own)
            reason = next(vote.reason or "" for vote in own if vote.passed == passed)
            yield judge, _observed(whole.source, whole.check, passed != bool(check.negated), reason)


def _deciding_judges(row: EvaluationResult) -> set[str]:
    """The judges on which the case's verdict rests. There are none if a plain check fails it."""
    counted = [node for node in row.subscores if node.weight]
    if not all(node.satisfied or is_judged(node) for node in counted):
        return set()
    return {node.judge or UNNAMED for top in counted for node in top.walk() if node.asked_judge}
