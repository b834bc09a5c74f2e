"""The `trajectory:` checks, and `tool-call-f1`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from agentv_core import Context, NoVerdictError, SubScore, clip, to_json, to_text
from agentv_plugins.graders.agents.calls import (
    Counted,
    Named,
    OnCalls,
    Used,
    fits,
    needs_a_name,
    seen,
)
from agentv_plugins.toolkit.check_options import Bounds, Options
from agentv_plugins.toolkit.checks import Texts, bounds, verdict
from agentv_plugins.toolkit.data.tool_calls import (
    calls_of,
    calls_picked,
    made_no_call,
    parsed_arguments,
    tool_calls_in,
)
from agentv_plugins.toolkit.data.values import Printed, same_json


class ToolUsed(Used):
    """The agent called every tool that you name. With `not-`, it called none of them.

    A name may use `*` and `?` as wildcards, and letter case is ignored. A call counts whatever came
    of it, even if the tool failed or was never run.
    """

    def _matches(self, used: str, wanted: str) -> bool:
        return fits(used, wanted)

    def _score(self, ctx: Context) -> SubScore:
        return self._verdict([call.tool for call in calls_of(ctx)], "called")

    def describe(self) -> str:
        if isinstance(self.value, Counted):
            return f"Agent called {self.value.label} {bounds(*self._range(self.value))} time(s)"
        return f"Agent called these tools in any order: {', '.join(self.names)}"

    def describe_negated(self) -> str:
        if isinstance(self.value, Counted):
            return super().describe_negated()
        return f"Agent called none of these tools: {', '.join(self.names)}"


class Step(Named):
    """One tool."""

    type: Literal["tool"] = "tool"

    @model_validator(mode="after")
    def _is_named(self) -> Self:
        needs_a_name(self)
        return self


def _step(value: object) -> object:
    return {"name": value} if isinstance(value, str) else value


class Steps(Options):
    """Tools in order."""

    steps: list[Annotated[Step, BeforeValidator(_step, Step | str)]] = Field(min_length=1)
    mode: Literal["in_order", "exact"] = "in_order"


def _steps(value: object) -> object:
    if not isinstance(value, (list, dict, Steps)):
        raise ValueError("must be a list of tools, or {steps, mode}")
    return {"steps": value} if isinstance(value, list) else value


class ToolSequence(OnCalls):
    """The agent called these tools in this order. With `mode: exact`, it called no others."""

    value: Annotated[Steps, BeforeValidator(_steps, Steps | list[Step | str])] = Field(
        description="A list of tools, or `{steps, mode}` with that list as `steps`."
    )

    def _score(self, ctx: Context) -> SubScore:
        called, steps = [call.tool for call in calls_of(ctx)], self.value.steps
        rest = iter(called)
        holds = all(any(fits(name, step.label) for name in rest) for step in steps)
        whole = self.value.mode == "in_order" or len(called) == len(steps)
        return verdict(holds and whole, seen("called", called))

    def describe(self) -> str:
        which = "exactly these tools" if self.value.mode == "exact" else "tools"
        return f"Agent called {which} in order: {', '.join(s.label for s in self.value.steps)}"


def _includes(actual: Any, expected: Any) -> bool:
    if isinstance(actual, dict) and isinstance(expected, dict):
        return all(key in actual and _includes(actual[key], v) for key, v in expected.items())
    if isinstance(actual, list) and isinstance(expected, list):
        return len(actual) == len(expected) and all(map(_includes, actual, expected))
    return same_json(actual, expected)


class Arguments(Step):
    """A tool and its arguments."""

    args: Any = None
    arguments: Any = Field(default=None, description="Another name for `args`.")
    mode: Literal["partial", "exact"] = "partial"
    ignore: Texts = Field(default=[], description="Arguments to leave out, by name or glob.")
    defaults: dict[str, Any] = Field(default={}, description="Left out when they have this value.")

    @model_validator(mode="after")
    def _has_arguments(self) -> Self:
        if self.expected is None:
            raise ValueError("needs `args`")
        return self

    @property
    def expected(self) -> Any:
        given = self.arguments if self.args is None else self.args
        return parsed_arguments(given) if isinstance(given, Printed) else given

    def _is_ignored(self, key: str) -> bool:
        return any(key == g or ({"*", "?"} & set(g) and fits(key, g)) for g in self.ignore)

    def accepts(self, actual: Any) -> bool:
        expected = self.expected
        if isinstance(actual, dict) and isinstance(expected, dict):
            expected = {key: item for key, item in expected.items() if not self._is_ignored(key)}
            usual = {k for k, v in self.defaults.items() if same_json(actual.get(k), v)}
            unsaid = usual - expected.keys()
            actual = {k: v for k, v in actual.items() if not (k in unsaid or self._is_ignored(k))}
        return (same_json if self.mode == "exact" else _includes)(actual, expected)


class ToolArgsMatch(OnCalls):
    """The agent called a tool with these arguments. With `mode: exact`, it gave no others."""

    value: Arguments = Field(
        description="The tool's `name` or `pattern`, and its `args`. `ignore` lists arguments to "
        "leave out, and `defaults` those to leave out when they have a given value."
    )

    def _score(self, ctx: Context) -> SubScore:
        calls, label = calls_of(ctx), self.value.label
        given = [parsed_arguments(call.input) for call in calls if fits(call.tool, label)]
        if any(map(self.value.accepts, given)):
            return SubScore(value=1, passed=True)
        if not given:
            return verdict(False, seen("called", [call.tool for call in calls]))
        if None in given and self.value.expected:
            raise NoVerdictError(
                f"the target did not report the arguments of {label}, so they cannot be checked"
            )
        return verdict(False, clip(f"it called {label} with {', '.join(map(to_json, given))}"))

    def describe(self) -> str:
        return f"Agent called {self.value.label} with {to_json(self.value.expected)}"


Kind = Literal["tool", "command", "search", "message"]
_SHELLS = ("bash", "exec_command", "local_shell", "shell", "shell_command", "run_shell_command")
_BETWEEN_COMMANDS = re.compile(r"[;&|\n]+|^\S*sh -l?c [\"']?")


class StepRange(Bounds, Named):
    """Which steps to count, and how many there may be."""

    type: Kind | list[Kind] | None = None


def _steps_taken(ctx: Context) -> Iterator[tuple[set[str], list[str]]]:
    """The kinds that each step is of, and the names that it answers to."""
    for call in calls_of(ctx):
        if call.tool.lower() not in _SHELLS:
            yield {"tool", "search"} if "search" in call.tool.lower() else {"tool"}, [call.tool]
            continue
        given = call.input
        line = given.get("command") or given.get("cmd") if isinstance(given, dict) else given
        line = " ".join(map(to_text, line)) if isinstance(line, list) else to_text(line or "")
        commands = [each.strip() for each in _BETWEEN_COMMANDS.split(line) if each.strip()]
        programs = [each.split()[0] for each in commands]
        yield {"tool", "command"}, [call.tool, line, *commands, *programs]
    for message in ctx.response.messages or ():
        if message.role == "assistant" and message.content:
            yield {"message"}, ["message", "assistant"]


class StepCount(OnCalls):
    """The agent took this many steps. A step is a tool call or a message from the assistant."""

    value: StepRange = Field(
        description="A `min` or a `max`. To count only some steps, add a `name`, a `pattern`, or "
        "a `type` of `tool`, `command`, `search` or `message`."
    )

    def _score(self, ctx: Context) -> SubScore:
        rule = self.value
        wanted = {rule.type} if isinstance(rule.type, str) else set(rule.type or ())
        if "message" in wanted and ctx.response.messages is None:
            raise NoVerdictError(
                "the target did not report its messages, so its steps cannot be counted; "
                "have it return a transcript"
            )
        count = sum(
            bool(not wanted or wanted & kinds) and any(fits(name, rule.label) for name in names)
            for kinds, names in _steps_taken(ctx)
        )
        return verdict(rule.admits(count), f"it took {count}")

    def describe(self) -> str:
        rule = self.value
        others = {key: getattr(rule, key) for key in rule.written if key not in ("min", "max")}
        matching = f" matching {to_json(others)}" if others else ""
        return f"Agent took {bounds(rule.min, rule.max)} steps{matching}"


def _tool_names(value: object) -> object:
    items = value.split(",") if isinstance(value, str) else value
    if not isinstance(items, list):
        return items
    return [name for item in items if (name := to_text(item).strip())]


class ToolCallF1(OnCalls):
    """The agent called the expected tools and no others. The score is the F1 of the two sets."""

    value: Annotated[list[str], BeforeValidator(_tool_names, list[str] | str)] = Field(
        min_length=1, description="A list of names, or names separated by commas."
    )
    threshold: float = Field(
        default=1, allow_inf_nan=False, description="The lowest score that passes."
    )

    def _called(self, ctx: Context) -> set[str]:
        named = "" if made_no_call(ctx) else ctx.value
        calls = calls_picked(ctx) or ctx.tool_calls
        calls = calls or tool_calls_in(named, bare_names=True) or calls_of(ctx)
        return {call.tool for call in calls}

    def _is_reported(self, ctx: Context) -> bool:
        return super()._is_reported(ctx) or bool(self._called(ctx))

    def _score(self, ctx: Context) -> SubScore:
        called, expected = self._called(ctx), set(self.value)
        score = 2 * len(called & expected) / (len(called) + len(expected))
        return SubScore(value=score, reason=seen("called", sorted(called)))

    def describe(self) -> str:
        mark, names = to_text(self.threshold), ", ".join(self.value)
        return f"Agent's tool calls have an F1 of at least {mark} against: {names}"
