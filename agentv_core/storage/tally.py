"""Adds rows up into a summary, one at a time, without keeping them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from agentv_core.model.endings import CUT_OFF
from agentv_core.model.results import EvaluationResult
from agentv_core.model.scores import reaches
from agentv_core.model.summary import Mean, Outcome, Spend, Summary, Totals, mean_of
from agentv_core.storage import stats
from agentv_core.suites.suite import Suite


@dataclass(slots=True, eq=False, repr=False)
class _Part:
    """Running sums for one suite, target and prompt."""

    sums: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    named: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    named_counts: Counter[str] = field(default_factory=Counter)
    weighted: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    """For derived metrics: the sums in which each check counts, and not each case."""
    meters: defaultdict[str, Spend.Meter] = field(default_factory=lambda: defaultdict(Spend.Meter))
    clusters: Counter[tuple[int, int]] = field(default_factory=Counter)
    unfinished: dict[str, tuple[int, int, int, float | None]] = field(default_factory=dict)
    """For each test with repeats to come: its passes, verdicts, rows and gate so far."""

    def add(self, row: EvaluationResult) -> None:
        sums = self.sums
        sums[status := row.status] += 1
        graded = status in ("pass", "fail")
        if graded:
            if row.finish_reason and row.finish_reason.lower() in CUT_OFF:
                sums["truncated"] += 1
            sums["score"] += row.score or 0
            for name, value in row.named_scores.items():
                self.named[name] += value
                self.named_counts[name] += 1
        if row.skipped:
            sums["skipped"] += row.skipped
        if row.first_token_ms is not None and not row.cached:
            sums["first token ms"] += row.first_token_ms
            sums["streamed"] += 1
        for role, _, call in row.billed():
            self.meters[role].add(call)
        test = row.key or row.test_key or row.test_id
        passes, verdicts, rows, _ = self.unfinished.pop(test, (0, 0, 0, None))
        state = (passes + (status == "pass"), verdicts + graded, rows + 1, row.min_pass_rate)
        if rows + 1 == row.repeats:
            self._close(*state)
        else:
            self.unfinished[test] = state

    def _close(self, passes: int, verdicts: int, _rows: int, gate: float | None) -> None:
        self.sums["tests"] += 1
        if verdicts:
            self.clusters[passes, verdicts] += 1
            if not reaches(passes / verdicts, 1 if gate is None else gate):
                self.sums["failing"] += 1
                self.sums["gated"] += gate is not None

    def finish(self) -> None:
        while self.unfinished:
            self._close(*self.unfinished.popitem()[1])


class Tally:
    def __init__(
        self, columns: Iterable[tuple[str, str, str]] = (), suites: Sequence[Suite] = ()
    ) -> None:
        """`columns` fixes the order: the suite, target and prompt label of each."""
        self._parts = defaultdict(_Part, {column: _Part() for column in columns})
        self._suites = suites
        self._derivers = {suite.name: suite.derive for suite in suites if suite.derive}

    def add(self, row: EvaluationResult) -> None:
        (part := self._parts[row.suite, row.target, row.prompt_label]).add(row)
        if row.suite in self._derivers and row.score is not None:
            for name, (total, _) in row.metric_sums().items():
                part.weighted[name] += total

    def fill(self, summary: Summary) -> None:
        """Give the summary the whole run's figures, and each column's."""
        grouped: dict[tuple[str, str], list[_Part]] = defaultdict(list)
        derived: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
        outcomes = []
        for (suite, target, prompt), part in self._parts.items():
            part.finish()
            grouped[target, prompt].append(part)
            outcomes.append(_outcome(suite, target, prompt, part.sums))
            if (derive := self._derivers.get(suite)) and (count := _cases(part.sums)):
                derived[target, prompt].update(derive({**part.weighted, "__count": count}))
        columns = []
        for key, parts in grouped.items():
            columns.append(column := _totals(parts, independent=True))
            column.target, column.prompt_label, column.derived = *key, derived[key]
        # One test on two targets is not two independent tests, so only a column has an interval.
        summary.totals = _totals(list(self._parts.values()), independent=len(columns) == 1)
        summary.columns, summary.outcomes = columns, outcomes
        if self._suites:
            targets = (target for suite in self._suites for target in suite.targets)
            summary.transformed_targets = sorted({t.label for t in targets if t.transform})


def _outcome(suite: str, target: str, prompt: str, sums: dict[str, float]) -> Outcome:
    return Outcome(
        suite=suite,
        target=target,
        prompt_label=prompt,
        passed=int(sums["pass"]),
        failed=int(sums["fail"]),
        unchecked=int(sums["unchecked"]),
        failing_tests=int(sums["failing"]),
    )


def _cases(sums: dict[str, float]) -> int:
    return int(sum(sums.get(status, 0) for status in ("pass", "fail", "error", "unchecked")))


def _totals(parts: Sequence[_Part], *, independent: bool) -> Totals:
    merged = _Part()
    for part in parts:
        merged.clusters.update(part.clusters)
        merged.named_counts.update(part.named_counts)
        for role, meter in part.meters.items():
            merged.meters[role].merge(meter)
        for total, own in ((merged.sums, part.sums), (merged.named, part.named)):
            for name, value in own.items():
                total[name] += value
    sums, clusters = merged.sums, merged.clusters
    graded = sums["pass"] + sums["fail"]
    most = max((size for _, size in clusters), default=1)
    ks = sorted({k for k in (1, 2, 3, 5, 10, most) if k <= most}) if most > 1 else []
    return Totals(
        tests=int(sums["tests"]),
        cases=_cases(sums),
        passed=int(sums["pass"]),
        failed=int(sums["fail"]),
        errors=int(sums["error"]),
        unchecked=int(sums["unchecked"]),
        truncated=int(sums["truncated"]),
        skipped=int(sums["skipped"]),
        pass_rate=mean_of(sums["pass"], graded),
        interval=stats.pass_rate_interval(clusters) if independent else None,
        score=mean_of(sums["score"], graded),
        named_scores={
            name: Mean(value=merged.named[name] / count, count=count)
            for name, count in sorted(merged.named_counts.items())
        },
        pass_at_k={k: stats.pass_at(k, clusters) or 0 for k in ks},
        pass_all_k={k: stats.pass_all(k, clusters) or 0 for k in ks},
        tests_at_k={k: sum(n for (_, size), n in clusters.items() if size >= k) for k in ks},
        failing_tests=int(sums["failing"]),
        gated_failures=int(sums["gated"]),
        first_token_ms=mean_of(sums["first token ms"], sums["streamed"]),
        target_spend=merged.meters["target"].total(),
        judge_spend=merged.meters["judge"].total(),
        other_spend=merged.meters["other"].total(),
    )
