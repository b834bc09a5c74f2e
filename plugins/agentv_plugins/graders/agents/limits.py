"""Checks on the time, money and tokens that an answer took."""

from __future__ import annotations

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated, ClassVar, Literal, Self, TypeVar

from pydantic import Field, model_validator

from agentv_core import (
    Context,
    CriterionResult,
    Grader,
    NoVerdictError,
    Response,
    SubScore,
    ToolCall,
    Usage,
    to_text,
)
from agentv_plugins.graders.agents.calls import UNREPORTED
from agentv_plugins.toolkit.checks import share_met, verdict
from agentv_plugins.toolkit.data.tool_calls import calls_of, reports_calls

T = TypeVar("T")
Limit = Annotated[float, Field(ge=0, allow_inf_nan=False)]


def _reported(value: T | None, what: str) -> T:
    if value is None:
        raise NoVerdictError(
            f"the target did not report {what}; have it report that, or remove this check"
        )
    return value


def _time(ctx: Context) -> float:
    return _reported(ctx.response.duration_ms, "how long it took")


def _cost(ctx: Context) -> float:
    if turns := ctx.response.turns:  # the whole's figure leaves out cached and silent turns
        return sum(_reported(turn.cost_usd, "a cost for each turn") for turn in turns)
    return _reported(ctx.response.cost_usd, "a cost")


def _usage(ctx: Context) -> Usage:
    if turns := ctx.response.turns:
        return sum((_reported(turn.usage, "token usage for each turn") for turn in turns), Usage())
    return _reported(ctx.response.usage, "token usage")


def _input_tokens(ctx: Context) -> int:
    """No model writes without reading, so a count of 0 beside an output's was left out."""
    usage = _usage(ctx)
    return _reported(None if usage.output and not usage.input else usage.input, "input tokens")


def _whole_usage(ctx: Context) -> Usage:
    usage = _usage(ctx)
    lacking = usage.input and not usage.output and ctx.response.output
    return _reported(None if lacking else usage, "output tokens")


def _tool_calls(ctx: Context) -> list[ToolCall]:
    if not reports_calls(ctx):
        raise NoVerdictError(UNREPORTED)
    return calls_of(ctx)


def _model_calls(ctx: Context) -> int:
    messages = _reported(ctx.response.messages, "its messages")
    return sum(message.role == "assistant" for message in messages)


def _at_most(amount: float, limit: float) -> bool:
    return amount <= limit * (1 + 1e-9)


class Latency(Grader):
    """The answer took no longer than a limit. The reply is never taken from the cache."""

    needs_fresh_call = True

    threshold: Limit = Field(description="The limit, in milliseconds.")
    until: Literal["end", "first-token"] = Field(
        default="end", description="`first-token` times only the wait for a stream to start."
    )

    def compute_score(self, ctx: Context) -> SubScore:
        if self.until == "first-token":
            wait = _reported(ctx.response.first_token_ms, "a time to first token, as streams do")
            return verdict(_at_most(wait, self.threshold), f"it began after {to_text(wait)}ms")
        took = _time(ctx)
        return verdict(_at_most(took, self.threshold), f"it took {to_text(took)}ms")

    def describe(self) -> str:
        what = "Response time" if self.until == "end" else "Time to first token"
        return f"{what} under {to_text(self.threshold)}ms"


class Cost(Grader):
    """The answer cost no more than a limit.

    To report the cost without a limit, give the check a `metric` and a weight of 0.
    """

    budget: Limit | None = Field(default=None, description="The limit, in US dollars.")
    threshold: Limit | None = Field(default=None, description="Another name for `budget`.")

    @property
    def _limit(self) -> float | None:
        return self.threshold if self.budget is None else self.budget

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self._limit is None and (self.weight or self.negate or not self.metric):
            raise ValueError("'cost' needs a `threshold` or a `budget`, in dollars")
        return self

    def compute_score(self, ctx: Context) -> SubScore:
        cost = _cost(ctx)
        if self._limit is None:
            return SubScore.from_number(cost, passed=True)
        return verdict(_at_most(cost, self._limit), f"it cost ${cost:g}")

    def describe(self) -> str:
        if self._limit is None:
            return "Cost is reported"
        return f"Cost under ${Decimal(to_text(self._limit)):f}"  # never as 1e-05


def _meaning(finish_reason: str) -> str:
    """The same for `length` and `max_tokens`, and for other words that vendors use alike."""
    ending = Response(finish_reason=finish_reason).ending
    word = finish_reason.lower().replace("end_turn", "stop")
    return f"({ending})" if ending in ("limit", "calls", "filter") else word


class FinishReason(Grader):
    """The model stopped for this reason, such as `stop`, `length` or `tool_calls`.

    Another vendor's word for it counts too, such as `max_tokens` for `length`.
    """

    value: str = Field(min_length=1, description="The reason, in any letter case.")

    def compute_score(self, ctx: Context) -> SubScore:
        reason = _reported(ctx.response.finish_reason or None, "why it stopped")
        return verdict(_meaning(reason) == _meaning(self.value), f"it was '{reason}'")

    def describe(self) -> str:
        return f"Finish reason is '{self.value}'"


_EXPLORING = re.compile(r"(?i)(?:read|grep|glob|search|list|web)(?:[_-]?(?:files?|search|fetch))?")


def _exploration(ctx: Context) -> float:
    calls = _tool_calls(ctx)
    return sum(bool(_EXPLORING.fullmatch(call.tool)) for call in calls) / (len(calls) or 1)


_MEASURES: dict[str, Callable[[Context], float]] = {
    "max_input": _input_tokens,
    "max_output": lambda ctx: _whole_usage(ctx).output,
    **dict.fromkeys(("max_total", "max_tokens"), lambda ctx: _whole_usage(ctx).total),
    "max_tool_calls": lambda ctx: len(_tool_calls(ctx)),
    "max_llm_calls": _model_calls,
    "max_cost_usd": _cost,
    "max_duration_ms": _time,
    "target_exploration_ratio": _exploration,
}


class _Limits(Grader):
    claim: ClassVar[str]

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        keys = [key for key in type(self).model_fields if key in _MEASURES]
        if all(getattr(self, key) is None for key in keys):
            raise ValueError(f"needs a limit: {', '.join(keys)}")
        return self

    def _holds(self, key: str, amount: float) -> bool:
        return _at_most(amount, getattr(self, key))

    def _results(self, ctx: Context) -> list[CriterionResult]:
        return [
            CriterionResult(
                criterion=f"{key}={to_text(limit)}",
                passed=self._holds(key, amount := _MEASURES[key](ctx)),
                reason=f"it was {amount:.10g}",
            )
            for key in self.parameters
            if key in _MEASURES and (limit := getattr(self, key)) is not None
        ]

    def describe(self) -> str:
        keys = [key for key in self.parameters if key not in Grader.model_fields]
        limits = [f"{key}={to_text(v)}" for key in keys if (v := getattr(self, key)) is not None]
        return f"{self.claim}: {', '.join(limits)}"


class TokenUsage(_Limits):
    """The answer used no more tokens than each limit that you give."""

    max_input: Limit | None = Field(default=None, description="The most input tokens.")
    max_output: Limit | None = Field(default=None, description="The most output tokens.")
    max_total: Limit | None = Field(
        default=None, description="The most tokens in all, cached ones included."
    )

    claim = "Token usage within limits"

    def compute_score(self, ctx: Context) -> SubScore:
        node = share_met(self._results(ctx), None)
        node.value = float(node.passed)
        return node


class ExecutionMetrics(_Limits):
    """The agent's work on the case stayed within each limit that you give.

    The score is the share of the limits that it met. Without a threshold, it must meet them all.
    """

    max_tool_calls: Limit | None = Field(default=None, description="The most tool calls.")
    max_llm_calls: Limit | None = Field(
        default=None, description="The most model calls, counted as the assistant's messages."
    )
    max_tokens: Limit | None = Field(default=None, description="The most tokens in all.")
    max_cost_usd: Limit | None = Field(default=None, description="The most US dollars.")
    max_duration_ms: Limit | None = Field(default=None, description="The most milliseconds.")
    target_exploration_ratio: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="The share of tool calls that should read, list or search.",
    )
    exploration_tolerance: Limit = Field(default=0.2, description="How far off that share may be.")

    claim = "Execution within metric bounds"

    def _holds(self, key: str, amount: float) -> bool:
        if key == "target_exploration_ratio":
            return _at_most(abs(amount - getattr(self, key)), self.exploration_tolerance)
        return super()._holds(key, amount)

    def compute_score(self, ctx: Context) -> SubScore:
        return share_met(self._results(ctx), self.threshold)
