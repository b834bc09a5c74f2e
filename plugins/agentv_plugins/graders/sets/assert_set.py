"""The `assert-set` check."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import Field, field_validator

from agentv_core import Context, Grader, SubScore, aggregate, grade_all, registry, to_text
from agentv_plugins.toolkit.checks import GroupGrader


class AssertSet(GroupGrader):
    """A group of checks that counts as one. Without a threshold, each of them must pass."""

    aggregator: str = Field(
        default="weighted",
        description="How the scores are combined: `weighted`, `any`, `all`, `majority` or a "
        "plugin's rule.",
    )

    @field_validator("aggregator")
    @classmethod
    def _is_registered(cls, name: str) -> str:
        registry.load("aggregators", name)
        return name

    @property
    def aggregation(self) -> str:
        return self.aggregator

    def combination(self, ctx: Context) -> tuple[str, float | None, None] | None:
        is_built_in = self.aggregator == "weighted" or self.aggregator in _RULES
        return (self.aggregator, self.threshold, None) if is_built_in else None

    async def compute_score(self, ctx: Context) -> SubScore:
        return aggregate(self.aggregator, await grade_all(self.checks, ctx), self.threshold)

    def describe(self) -> str:
        return "; ".join(self.describe_parts())

    def describe_parts(self) -> list[str]:
        mark = "" if self.threshold is None else to_text(self.threshold)
        if self.aggregator == "weighted" and mark:
            return [summed_up(f"Weighted score of these checks is at least {mark}", self.checks)]
        if self.aggregator in ("weighted", "all") and not mark:
            return [text for check in self.checks if check.weight for text in check.sentences()]
        rule = _RULES.get(self.aggregator, f"Combined by '{self.aggregator}', these checks pass")
        return [summed_up(f"{rule} with a score of {mark} or more" if mark else rule, self.checks)]


_RULES = {
    "any": "At least one of these checks passes",
    "all": "Each of these checks passes",
    "majority": "Most of these checks pass",
}


def summed_up(rule: str, checks: Sequence[Grader], *, weights: bool = True) -> str:
    """One sentence for a group whose members cannot stand alone."""
    parts = [
        " and ".join(f"({text})" for text in sentences)
        + (f" [weight {to_text(check.weight)}]" if weights and check.weight != 1 else "")
        for check in checks
        if check.weight and (sentences := check.sentences())
    ]
    return f"{rule}: {'; '.join(parts)}"
