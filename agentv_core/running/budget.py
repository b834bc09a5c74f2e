"""Keeps a run within the money that it may spend."""

from __future__ import annotations

from dataclasses import dataclass

from agentv_core.model.results import EvaluationResult


@dataclass(eq=False, repr=False)
class Budget:
    """Admits a case only if the money would cover it, and all in flight, at the worst cost yet."""

    limit: float
    spent: float = 0
    highest_cost: float = 0
    seen: int = 0
    unpriced: str | None = None

    def add(self, row: EvaluationResult) -> None:
        calls, cost = row.billed(), 0.0
        for _, name, call in calls:
            if not call.cached:
                cost += call.cost_usd or 0
                if call.usage and call.cost_usd is None:
                    self.unpriced = name
        self.spent += cost
        self.highest_cost = max(self.highest_cost, cost)
        # A cached reply or a failed call says nothing about what the next case will cost.
        self.seen += row.status != "error" and not any(call.cached for *_, call in calls)

    def admits(self, active: int, more: int) -> bool:
        """Whether `more` cases may start beside the `active` ones."""
        if self.unpriced or self.spent >= self.limit:
            return False
        if not self.highest_cost:  # no price yet: widen only as cases prove to be free
            return active <= self.seen
        return self.spent + (active + more) * self.highest_cost <= self.limit + 1e-12

    @property
    def reason(self) -> str:
        if self.unpriced:
            return (
                f"the budget cannot be kept, since the price of {self.unpriced} is unknown; "
                "give its `inputCost` and `outputCost` per token"
            )
        limit, spent = (f"{n:.6f}".rstrip("0").rstrip(".") for n in (self.limit, self.spent))
        return f"the budget of ${limit} allows no further case; ${spent} is spent"
