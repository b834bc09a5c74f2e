"""The `composite` check."""

from __future__ import annotations

from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import AliasChoices, Field, field_validator, model_validator

from agentv_core import (
    Checks,
    Context,
    Keys,
    Scope,
    SubScore,
    SuiteError,
    aggregate,
    grade_all,
    registry,
    to_text,
)
from agentv_plugins.graders.sets.assert_set import summed_up
from agentv_plugins.toolkit.check_options import Options
from agentv_plugins.toolkit.checks import GroupGrader

_SUPPORTED = ("weighted-average", "threshold")
_UNSUPPORTED = ("code-grader", "code-judge", "script", "llm-grader", "llm-judge", "llm-rubric")


class Aggregation(Options):
    """How the members' results are combined."""

    type: str = Field(default="weighted-average", description="`weighted_average` or `threshold`.")
    weights: dict[str, Annotated[float, Field(ge=0, allow_inf_nan=False)]] = Field(
        default={}, description="By the members' names. Others keep their own weight."
    )
    threshold: float | None = Field(
        default=None, ge=0, le=1, description="The share of members that must pass."
    )
    path: Any = Field(default=None, description="Of a code aggregator, which cannot be run.")
    prompt: Any = Field(default=None, description="Of a model aggregator, which cannot be run.")

    @field_validator("type")
    @classmethod
    def _is_known(cls, written: str) -> str:
        if (name := registry.canonical(written)) not in _SUPPORTED + _UNSUPPORTED:
            raise ValueError(Keys.unknown("aggregator", name, _SUPPORTED))
        return name


class Composite(GroupGrader):
    """A group of named checks that counts as one. Without a threshold, each of them must pass."""

    checks: Checks = Field(
        validation_alias=AliasChoices("assertions", "assert", "evaluators", "graders"),
        description="The checks in the group.",
    )
    aggregator: Aggregation = Field(
        default_factory=Aggregation,
        description="A `type` of `weighted_average`, with `weights` by the checks' names, or of "
        "`threshold`, with the share of checks that must pass.",
    )

    @model_validator(mode="after")
    def _fits_the_members(self) -> Self:
        names = [name for check in self.checks if (name := check.name or check.metric)]
        for name in self.aggregator.weights.keys() - names:
            raise SuiteError(Keys.unknown("member", name, names), "aggregator", "weights", name)
        if self.aggregator.type == "threshold" and self.aggregator.threshold is None:
            raise SuiteError("needs a `threshold`", "aggregator")
        return self

    def require_runnable(self, scope: Scope) -> None:
        if self.aggregator.type in _UNSUPPORTED:
            raise SuiteError(
                f"the '{self.aggregator.type}' aggregator is not supported; use weighted_average "
                "or threshold, or an assert-set with a plugin's aggregator",
                *("aggregator", "type"),
            )
        if self.aggregator.path or self.aggregator.prompt:
            raise SuiteError("cannot run a `path` or a `prompt`; use an assert-set", "aggregator")
        for check, weight in zip(self.checks, self._weights, strict=True):
            if check.required and not weight:
                raise SuiteError(
                    "a member of weight 0 never decides, so it cannot be required; "
                    "give it a weight, or remove `required`"
                )

    @property
    def aggregation(self) -> str:
        return "majority" if self.aggregator.type == "threshold" else "weighted"

    @cached_property
    def _weights(self) -> list[float]:
        weights = self.aggregator.weights
        return [weights.get(c.name or c.metric or "", c.weight) for c in self.checks]

    @property
    def _mark(self) -> float | None:
        marks = (self.threshold, self.aggregator.threshold)
        return max((mark for mark in marks if mark is not None), default=None)

    def combination(self, ctx: Context) -> tuple[str, float | None, list[float]]:
        return self.aggregation, self._mark, self._weights

    async def compute_score(self, ctx: Context) -> SubScore:
        graded = zip(await grade_all(self.checks, ctx), self._weights, strict=True)
        nodes = [node.model_copy(update={"weight": weight}) for node, weight in graded]
        return aggregate(self.aggregation, nodes, self._mark)

    def describe(self) -> str:
        return "; ".join(self.describe_parts())

    def describe_parts(self) -> list[str]:
        deciding = [c for c, weight in zip(self.checks, self._weights, strict=True) if weight]
        if self._mark is None:
            return [text for check in deciding for text in check.sentences()]
        rule = f"Weighted score of these checks is at least {to_text(self._mark)}"
        return [summed_up(rule, deciding, weights=False)]
