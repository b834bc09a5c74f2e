"""Judges that spend much on little."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from agentv_core import EvaluationResult, Finding, Pool, Rule, SubScore
from agentv_plugins.analyzer.pooling import MOST_CRITERIA
from agentv_plugins.analyzer.spending import savings, weight
from agentv_plugins.analyzer.trees import wording

MAX_TOKENS = 500
MAX_SECONDS = 3.0
FEWEST_CALLS = 2


@dataclass(slots=True)
class _Sum:
    """Of the amounts that are known."""

    total: float | None = None
    count: int = 0

    def add(self, amount: float | None) -> None:
        if amount is not None:
            self.total, self.count = (self.total or 0) + amount, self.count + 1

    @property
    def mean(self) -> float:
        return (self.total or 0) / (self.count or 1)


@dataclass(slots=True)
class _Calls:
    """Those for one check."""

    test_ids: dict[str, None] = field(default_factory=dict)
    count: int = 0
    is_always_1: bool = True
    is_yes_or_no: bool = True
    tokens: _Sum = field(default_factory=_Sum)
    cost: _Sum = field(default_factory=_Sum)
    time: _Sum = field(default_factory=_Sum)

    def add(self, test_id: str, node: SubScore) -> None:
        if not self.is_yes_or_no:  # it is past being reported
            return
        self.test_ids[test_id] = None
        self.count += 1
        if (value := node.value) != 1:
            self.is_always_1, self.is_yes_or_no = False, value == 0
        self.tokens.add(node.usage.total if node.usage else None)
        self.cost.add(node.cost_usd)
        self.time.add(node.duration_ms)


class Cost(Rule):
    """Many tokens on a check that always scores 1, or many seconds on a yes or no."""

    kinds = ("cost",)

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        self._checks: dict[tuple[str, str], _Calls] = {}

    def see_row(self, row: EvaluationResult) -> None:
        self._see(row.test_id, row.subscores)

    def _see(self, test_id: str, nodes: list[SubScore]) -> None:
        for node in nodes:
            if children := node.children:
                self._see(test_id, children)
            elif node.asked_judge and node.error is None:
                key = (node.name, wording(node))
                if (calls := self._checks.get(key)) is None:
                    if len(self._checks) >= MOST_CRITERIA:
                        continue
                    calls = self._checks[key] = _Calls()
                calls.add(test_id, node)

    def findings(self, pools: Sequence[Pool]) -> Iterator[Finding]:
        max_tokens = self.options.get("max_tokens", MAX_TOKENS)
        max_seconds = self.options.get("max_seconds", MAX_SECONDS)
        for (name, criterion), calls in self._checks.items():
            if (count := calls.count) < FEWEST_CALLS:
                continue
            tokens, seconds = calls.tokens.mean, calls.time.mean / 1000
            if tokens > max_tokens and calls.is_always_1:
                pattern = "always passes"
                evidence = f"It scored 1.0 in all {count:,} calls, at {tokens:,.0f} tokens each."
                advice = (
                    "Try it on an output that should fail. If it passes that too, sharpen it or "
                    "drop it; if not, give it a smaller judge or run it on fewer tests."
                )
            elif seconds > max_seconds and calls.is_yes_or_no:
                pattern = "slow yes or no"
                evidence = f"It scored only 0 or 1 in {count:,} calls, at {seconds:.1f} s each."
                advice = "Use a plain check if one can say it, or else a faster judge."
            else:
                continue
            if count < 10:
                evidence += " So few calls prove little."
            saved = savings(count, calls.tokens.total, calls.cost.total, calls.time.total)
            yield Finding(
                kind="cost",
                pattern=pattern,
                test_ids=list(calls.test_ids),
                evaluator=name,
                criterion=criterion,
                evidence=evidence,
                advice=advice,
                savings=saved,
                impact=weight(saved),
            )
