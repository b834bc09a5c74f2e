"""The `tool-trajectory` check."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, model_validator

from agentv_core import (
    Context,
    CriterionResult,
    NoVerdictError,
    SubScore,
    ToolCall,
    to_json,
    to_text,
)
from agentv_plugins.graders.agents.calls import OnCalls, seen
from agentv_plugins.toolkit.check_options import Options
from agentv_plugins.toolkit.checks import share_met
from agentv_plugins.toolkit.data.tool_calls import calls_of, parsed_arguments
from agentv_plugins.toolkit.data.values import ABSENT, at_path, same_json

ArgsMatch = Literal["exact", "superset", "subset", "ignore"] | list[str]


def _within(small: dict[str, Any], large: dict[str, Any]) -> bool:
    return all(key in large and same_json(item, large[key]) for key, item in small.items())


class Expected(Options):
    """One call."""

    tool: str = Field(min_length=1)
    args: dict[str, Any] | Literal["any"] | None = None
    args_match: ArgsMatch | None = None
    max_duration_ms: float | None = Field(default=None, ge=0)

    def is_met_by(self, call: ToolCall, usual: ArgsMatch) -> bool:
        how, wanted = self.args_match or usual, self.args
        if call.tool != self.tool or not isinstance(wanted, dict) or how == "ignore":
            return call.tool == self.tool
        if call.input is None and wanted:
            raise NoVerdictError(
                f"the target did not report the arguments of {call.tool}; "
                "have it report them, or remove `args`"
            )
        if not isinstance(given := parsed_arguments(call.input) or {}, dict):
            return False
        if isinstance(how, list):
            return all(same_json(at_path(given, path), at_path(wanted, path)) for path in how)
        return (how == "subset" or _within(wanted, given)) and (
            how == "superset" or _within(given, wanted)
        )

    def in_time(self, call: ToolCall) -> Iterator[tuple[str, bool, str]]:
        if (limit := self.max_duration_ms) is not None:
            if (took := call.duration_ms) is None:
                raise NoVerdictError(
                    f"the target did not report how long {self.tool} took; "
                    "have it report that, or remove `max_duration_ms`"
                )
            yield f"{self.tool} within {to_text(limit)}ms", took <= limit, f"took {took:g}ms"

    def __str__(self) -> str:
        has_args = isinstance(self.args, dict)
        return f"{self.tool} with {to_json(self.args)}" if has_args else self.tool


def _expected(value: object) -> object:
    """A call may be only its name, or be written as a transcript has it."""
    if isinstance(value, dict) and "args" not in value:
        return {"args" if key in ("input", "arguments") else key: v for key, v in value.items()}
    return {"tool": value} if isinstance(value, str) else value


def _assigned(choices: list[list[int]]) -> dict[int, int]:
    """A different call for as many expectations as can have one."""
    holders: dict[int, int] = {}

    def claim(item: int, tried: set[int]) -> bool:
        for call in sorted(choices[item], key=holders.__contains__):
            if call not in tried:
                tried.add(call)
                if call not in holders or claim(holders[call], tried):
                    holders[call] = item
                    return True
        return False

    for item in range(len(choices)):
        claim(item, set())
    return {item: call for call, item in holders.items()}


_CLAIMS = {
    "in_order": "tools in order",
    "exact": "exactly these tools in order",
    "superset": "these tools in any order",
    "any_order": "these tools in any order",
    "subset": "only tools from",
}


class ToolTrajectory(OnCalls):
    """The agent made the tool calls that you expect, or called each tool often enough.

    The score is the share of expectations met. Without a threshold, all must be.
    """

    mode: Literal["any_order", "in_order", "exact", "superset", "subset"] = Field(
        description="With `any_order` or `superset`, each expected call must occur. `in_order` "
        "also fixes their order, and `exact` allows no others. "
        "With `subset`, every call must be an expected one."
    )
    minimums: dict[str, NonNegativeInt] = Field(
        default={}, description="The fewest calls to each tool, as in `{Bash: 1}`."
    )
    expected: list[Annotated[Expected, BeforeValidator(_expected, Expected | str)]] = Field(
        default=[], description="The expected calls. Each may be just a tool's name."
    )
    args_match: ArgsMatch = Field(
        default="exact",
        description="How a call's arguments must relate to the expected `args`, or a list of the "
        "paths in them to compare.",
    )

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        forbids_all = self.mode in ("subset", "exact") and "expected" in self.model_fields_set
        if not (self.minimums or self.expected or forbids_all):
            raise ValueError("needs `minimums` or `expected`")
        for item in self.expected:
            paths = item.args_match or self.args_match
            compares = isinstance(paths, list) and isinstance(item.args, dict)
            if compares and all(at_path(item.args, path) is ABSENT for path in paths):
                raise ValueError(f"`args_match` needs a path that is in the `args` of {item.tool}")
        return self

    def _pairs(self, calls: list[ToolCall]) -> dict[int, int]:
        """Which call meets each expectation, both by position."""
        choices = [
            [at for at, call in enumerate(calls) if item.is_met_by(call, self.args_match)]
            for item in self.expected
        ]
        if self.mode == "exact":
            return {item: item for item, places in enumerate(choices) if item in places}
        if self.mode != "in_order":
            return _assigned(choices)
        pairs, last = {}, -1
        for item, places in enumerate(choices):
            if later := [at for at in places if at > last]:
                pairs[item] = last = later[0]
        return pairs

    def _findings(self, calls: list[ToolCall]) -> Iterator[tuple[str, bool, str]]:
        counts = Counter(call.tool for call in calls)
        for tool, least in self.minimums.items():
            yield _at_least(tool, least), counts[tool] >= least, f"called {counts[tool]} time(s)"
        if self.mode == "subset":
            for call in calls:
                fitting = [item for item in self.expected if item.is_met_by(call, self.args_match)]
                yield call.tool, bool(fitting), "" if fitting else "not allowed"
                if fitting:
                    yield from fitting[0].in_time(call)
            return
        pairs = self._pairs(calls)
        for index, item in enumerate(self.expected):
            if index not in pairs:
                yield str(item), False, "no such call" if not counts[item.tool] else "no call fits"
                continue
            yield str(item), True, ""
            yield from item.in_time(calls[pairs[index]])
        for call in calls[len(self.expected) :] if self.mode == "exact" else ():
            yield call.tool, False, "an extra call"

    def _score(self, ctx: Context) -> SubScore:
        calls = calls_of(ctx)
        results = [
            CriterionResult(criterion=what, passed=passed, reason=reason)
            for what, passed, reason in self._findings(calls)
        ]
        if not results:  # only other calls were forbidden, and there was none
            return SubScore(value=1, passed=True)
        node = share_met(results, self.threshold)
        called = seen("called", [call.tool for call in calls])
        node.reason = f"{node.reason}; {called}" if node.reason else called
        return node

    def describe(self) -> str:
        claims = [", ".join(map(_at_least, self.minimums, self.minimums.values()))]
        if self.expected:
            claims.append(f"{_CLAIMS[self.mode]}: {', '.join(map(str, self.expected))}")
        return f"Agent called {', and '.join(filter(None, claims)) or 'no tools'}"


def _at_least(tool: str, count: int) -> str:
    return f"{tool} at least {count} time(s)"
