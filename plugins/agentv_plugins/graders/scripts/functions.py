"""A function that Python code hands over as a check."""

from __future__ import annotations

import asyncio
import inspect
import os
import traceback
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Annotated, Any

from pydantic import InstanceOf, WithJsonSchema

from agentv_core import (
    Context,
    Grader,
    Keys,
    NoVerdictError,
    Scope,
    SubScore,
    SuiteError,
    clip,
    explain,
    in_thread,
)
from agentv_plugins.graders.scripts.verdicts import PASS_MARK, BadResultError, read_verdict, stated
from agentv_plugins.toolkit.scripting.errors import timed_out
from agentv_plugins.toolkit.scripting.masking import masked_streams
from agentv_plugins.toolkit.scripting.script_context import script_context
from agentv_plugins.toolkit.scripting.user_code import PYTHON_TIME_LIMIT

_GIVEN: dict[str, Callable[[Context], Any]] = {
    "output": attrgetter("value"),
    "vars": lambda ctx: dict(ctx.vars),
    "expected_output": attrgetter("expected_output"),
    "context": script_context,
    "ctx": lambda ctx: ctx,
}
"""What a parameter of each name is given."""


class Function:
    """A callable, with what each of its parameters is to be given."""

    def __init__(self, function: Callable[..., Any]) -> None:
        inner = function.func if isinstance(function, partial) else function
        self._function = function
        self.name: str = getattr(inner, "__name__", type(inner).__name__)
        self.sentence = ""
        if inspect.isfunction(inner) or inspect.ismethod(inner):
            self.sentence = (inner.__doc__ or "").strip().partition("\n")[0].removesuffix(".")
        if isinstance(function, type):
            raise SuiteError(f"{self.name} is a class; give an instance of it, or a function")
        self._by_position, self._by_name = self._parameters()

    def _parameters(self) -> tuple[list[str], list[str]]:
        """The first takes the output, unless its name asks for something else."""
        by_position: list[str] = []
        by_name: list[str] = []
        for index, each in enumerate(inspect.signature(self._function).parameters.values()):
            if index == 0 and each.kind <= each.VAR_POSITIONAL:
                by_position.append(each.name if each.name in _GIVEN else "output")
            elif each.name in _GIVEN:
                (by_position if each.kind == each.POSITIONAL_ONLY else by_name).append(each.name)
            elif each.default is each.empty and each.kind not in (
                each.VAR_POSITIONAL,
                each.VAR_KEYWORD,
            ):
                raise SuiteError(f"{self.name}: {Keys.unknown('parameter', each.name, _GIVEN)}")
        if not {"output", "ctx", "context"} & {*by_position, *by_name}:
            raise SuiteError(f"{self.name} must take the output, as its first parameter")
        return by_position, by_name

    async def __call__(self, ctx: Context) -> Any:
        args = [_GIVEN[name](ctx) for name in self._by_position]
        keywords = {name: _GIVEN[name](ctx) for name in self._by_name}
        if keywords.get("expected_output", "") is None and self._needs("expected_output"):
            raise NoVerdictError(f"{self.name} takes expected_output, but the test has none")
        call = partial(self._function, *args, **keywords)
        if inspect.iscoroutinefunction(self._function):
            return await call()
        result = await in_thread(call)
        return await result if inspect.isawaitable(result) else result

    def _needs(self, name: str) -> bool:
        return inspect.signature(self._function).parameters[name].default is inspect.Parameter.empty

    def __str__(self) -> str:
        return self.name


class FunctionCheck(Grader):
    """A `python` check whose value is a function of this process."""

    value: Annotated[InstanceOf[Function], WithJsonSchema({})]

    runs_code = True
    volatile = True

    async def compute_score(self, ctx: Context) -> Any:
        limit = ctx.time_limit(PYTHON_TIME_LIMIT)
        try:
            async with ctx.session.own_code, asyncio.timeout(limit) as timer:
                with masked_streams():
                    result = await self.value(ctx)
        except Exception as error:
            if timer.expired():
                raise timed_out(limit) from None
            if _is_own_fault(error):
                raise
            return SubScore(value=0, passed=False, raised=True, reason=explain(error))
        return self._score(result)

    def _score(self, result: Any) -> Any:
        if isinstance(result, (bool, int, float, SubScore)) or getattr(result, "shape", None) == ():
            return result
        try:
            if not isinstance(result, dict):
                raise BadResultError(
                    f"it returned {clip(repr(result), 80)}, but must return True or False, "
                    "a number, a SubScore, or a dict with `pass` or `score`"
                )
            is_bare_score = self.threshold is None and stated(result)[0] is None
            mark = PASS_MARK if is_bare_score else self.threshold
            return read_verdict(result, mark, gates_objects=True)
        except BadResultError as error:
            raise NoVerdictError(f"{self.value}: {error}") from None

    def describe(self) -> str:
        return self.description or self.value.sentence or f"{self.value} accepts the output"


def _is_own_fault(error: Exception) -> bool:
    """Whether the function is wrong or lacks something, rather than the output that it read."""
    file = [*traceback.walk_tb(error.__traceback__)][-1][0].f_code.co_filename
    if file == "<string>" and isinstance(error, NameError):  # it ran the output as code
        return False
    if isinstance(error, SyntaxError):
        return os.path.isfile(error.filename or "")
    return isinstance(error, (NoVerdictError, NameError, ImportError, MemoryError)) or (
        isinstance(error, AttributeError) and str(error).startswith("module '")
    )


def function_check(spec: dict[str, Any], scope: Scope) -> Grader:
    function = Function(spec["value"])
    named = {"name": function.name} if function.name.isidentifier() and "metric" not in spec else {}
    return scope.instantiate(FunctionCheck, {**named, **spec, "value": function})
