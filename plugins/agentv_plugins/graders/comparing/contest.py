"""What winning and losing mean for a case."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from pydantic import Field, model_validator

from agentv_core import (
    Case,
    Context,
    Grader,
    NoVerdictError,
    SubScore,
    SuiteError,
    combine_weighted,
)

_ALONE = "needs two outputs or more to compare; give the test another prompt or provider"


def name_of(ctx: Context) -> str:
    return f"{ctx.target.label} {ctx.prompt.label}".strip()


class Contest(Grader):
    required: bool = Field(
        default=True, description="An output that loses fails, whatever the test's threshold."
    )

    compares: ClassVar[bool] = True

    @model_validator(mode="before")
    @classmethod
    def _only_reports(cls, given: Any) -> Any:
        is_weightless = isinstance(given, dict) and given.get("weight") == 0
        return {"required": False, **given} if is_weightless else given

    def require_case(self, case: Case) -> None:
        if case.group_size < 2:
            raise SuiteError(f"'{self.kind}' {_ALONE}")

    def require_rivals(self, contexts: Sequence[Context]) -> None:
        if len(contexts) < 2:
            raise NoVerdictError(f"'{self.kind}' {_ALONE}")

    def placed(
        self, ctx: Context, value: float, passed: bool, reason: str, **metadata: Any
    ) -> SubScore:
        """To be the best of some poor outputs must not lift a case over its test's threshold."""
        others = [node for node in ctx.scores if node.weight]
        is_plain = self.weight and not self.negate and self.min_score is None
        if passed and is_plain and others and ctx.test.threshold is not None:
            value = combine_weighted(others).value
        return SubScore(value=value, passed=passed, reason=reason, metadata=metadata)
