"""Grading and evaluating from Python. The command line is a thin layer over these."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict, Unpack

from agentv_core.common.caching import from_cwd
from agentv_core.common.errors import SuiteError
from agentv_core.common.secrets import remember_environment
from agentv_core.common.threads import run_inline, run_sync
from agentv_core.common.tracking import listener, track_file
from agentv_core.grading.context import no_judge
from agentv_core.grading.grader import Grader
from agentv_core.grading.scope import Scope
from agentv_core.model.answers import is_nan
from agentv_core.model.messages import Prompt
from agentv_core.model.results import EvaluationResult
from agentv_core.model.target import PROVIDED, Response, Target
from agentv_core.plugins.registry import registry
from agentv_core.running.evaluation import Evaluation
from agentv_core.running.options import RunOptions
from agentv_core.running.runner import Runner, is_instant
from agentv_core.storage.run import Run
from agentv_core.suites.loader import LoadOptions
from agentv_core.suites.loading import Source, load_suites
from agentv_core.suites.test import Case, Test

Check = Mapping[str, Any] | Grader | Callable[..., Any] | str
"""A check as a suite would write it, a grader, a function, or a sentence for the judge."""
TargetLike = str | Mapping[str, Any] | Target | Callable[..., Any]
"""A provider id or definition, a target, or a function from the prompt to the output."""

_built: dict[str, dict[bytes, Grader]] = {}
"""For each working folder, the checks that calls to `grade` have built."""
registry.on_change(_built.clear)


class GradeOptions(TypedDict, total=False):
    """What else the checks may need to know."""

    prompt: str
    expected_output: Any
    judge: TargetLike | None
    cache: bool


def _checks(assertions: Sequence[Check], scope: Scope, test: Test) -> list[Grader]:
    """Checks are kept for the next call, unless they rest on a file, which may be edited."""
    read: list[str] = []
    token = listener.set(read.append)
    try:
        built = registry.call("build_checks", specs=assertions, scope=scope, test=test)
        return scope.graders(assertions) if built is None else list(built)
    finally:
        listener.reset(token)
        for path in read:
            scope.built.clear()
            track_file(path)


def _case(
    output: Any,
    assertions: Sequence[Check],
    variables: Mapping[str, Any] | None,
    threshold: float | None,
    options: GradeOptions,
) -> Case:
    remember_environment()
    variables = {k: None if is_nan(v) else v for k, v in (variables or {}).items()}
    folder = from_cwd()
    scope = Scope(folder, variables, built=_built.setdefault(str(folder), {}))
    expected = options.get("expected_output", variables.get("expected_output"))
    test = Test(vars=variables, threshold=threshold, expected_output=expected)
    test.checks = _checks(assertions, scope, test)
    judge = None
    if any(None in check.all_judges for check in test.checks):
        named = options.get("judge") or registry.call("find_judge", name=None, scope=scope)
        if not (judge := scope.judge(named or os.environ.get("AGENTV_GRADER") or None)):
            raise SuiteError(no_judge("as `judge=`"))
    stored = Response.of(output)
    prompt = Prompt(options.get("prompt", ""))
    return Case("", test, prompt, PROVIDED, judge, test_id="output", stored=stored)


async def _grade(case: Case, *, cache: bool) -> EvaluationResult:
    runner = Runner({"cache": cache})
    try:
        (row,) = await runner.run([case])
    finally:
        await runner.aclose()
    return row.redacted()


async def agrade(
    output: Any,
    assertions: Sequence[Check],
    vars: Mapping[str, Any] | None = None,
    threshold: float | None = None,
    **options: Unpack[GradeOptions],
) -> EvaluationResult:
    """The async form of `grade`."""
    case = _case(output, assertions, vars, threshold, options)
    return await _grade(case, cache=options.get("cache", True))


def grade(
    output: Any,
    assertions: Sequence[Check],
    vars: Mapping[str, Any] | None = None,
    threshold: float | None = None,
    **options: Unpack[GradeOptions],
) -> EvaluationResult:
    """Grade one output: text, structured data, or a `Response` with tool calls and usage.

    Raises `SuiteError`, a `ValueError`, for a mistake in the assertions.
    """
    case = _case(output, assertions, vars, threshold, options)
    if is_instant([case]):
        return run_inline(_grade(case, cache=False))
    return run_sync(_grade(case, cache=options.get("cache", True)))


async def aevaluate(
    suite: Source | Sequence[Source] | None = None,
    *,
    target: TargetLike | Sequence[TargetLike] | None = None,
    judge: TargetLike | None = None,
    embedder: TargetLike | None = None,
    **options: Unpack[RunOptions],
) -> Run:
    """The async form of `evaluate`. Async targets and graders run on the caller's loop."""
    targets = list(target) if isinstance(target, (list, tuple)) else [target] if target else []
    given = LoadOptions(targets=targets, judge=judge, overrides={"embedder": embedder})
    with Evaluation.preparing(options.get("outputs") or given.reports):
        evaluation = Evaluation(load_suites(suite, given), options)
    return await evaluation.run()


def evaluate(
    suite: Source | Sequence[Source] | None = None,
    *,
    target: TargetLike | Sequence[TargetLike] | None = None,
    judge: TargetLike | None = None,
    embedder: TargetLike | None = None,
    **options: Unpack[RunOptions],
) -> Run:
    """Run suites, as `agentv eval` does. `target`, `judge` and `embedder` replace their own."""
    return run_sync(aevaluate(suite, target=target, judge=judge, embedder=embedder, **options))
