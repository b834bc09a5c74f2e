"""Helpers for ordinary tests."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Unpack

from agentv_core import (
    Check,
    EvaluationResult,
    GradeOptions,
    Grader,
    NoVerdictError,
    Scope,
    grade,
    to_text,
)
from agentv_plugins.toolkit.display.tree import tree

_AWKWARD = ("", " \n", "→ 雪 {{ x }} <b>\0")


def assert_passes(
    output: Any,
    assertions: Sequence[Check],
    vars: Mapping[str, Any] | None = None,
    threshold: float | None = None,
    **options: Unpack[GradeOptions],
) -> EvaluationResult:
    """Grade an output, and fail the test with the whole tree unless it passes.

    When no verdict is reached it raises `NoVerdictError`, which no `xfail(raises=...)` mistakes
    for a failed assertion.
    """
    __tracebackhide__ = True
    result = grade(output, assertions, vars, threshold, **options)
    if result.status == "error":
        raise NoVerdictError(tree(result))
    if not result.passed:
        raise AssertionError(tree(result))
    return result


def check_grader(
    check: Mapping[str, Any] | Grader | Callable[..., Any],
    *,
    passes: Sequence[Any],
    fails: Sequence[Any],
    vars: Mapping[str, Any] | None = None,
    **options: Unpack[GradeOptions],
) -> None:
    """Assert that a check gives these verdicts, and keeps the contract that every grader must."""
    __tracebackhide__ = True
    grader = Scope(variables=vars or {}).grader(
        dict(check) if isinstance(check, Mapping) else check
    )
    options = {"cache": False, **options}

    def require(holds: object, complaint: str, result: EvaluationResult | None = None) -> None:
        __tracebackhide__ = True
        if not holds:
            raise AssertionError(
                f"'{grader.kind}' {complaint}" + (f"\n{tree(result)}" if result is not None else "")
            )

    require(passes and fails, "needs an output that passes and one that fails")
    require(
        not grader.describe().startswith(f"{grader.kind} assertion"),
        "has no sentence of its own: define describe()",
    )
    try:
        type(grader).model_json_schema()
        pickle.dumps([getattr(grader, name) for name in type(grader).model_fields])
    except Exception as error:
        require(False, f"has fields that editors or worker processes cannot take: {error}")
    for outputs, expected in ((passes, "pass"), (fails, "fail")):
        for output in outputs:
            result = grade(output, [grader], vars, **options)
            require(result.status == expected, f"should {expected} {to_text(output)!r}", result)
            stored = EvaluationResult.model_validate_json(result.to_line())
            require(stored.subscores == result.subscores, "has a node that JSON changes", result)
            if not grader.all_judges:
                again = grade(output, [grader], vars, **options)
                require(again.score == result.score, "scores one output in two ways", again)
    for output in () if grader.all_judges else _AWKWARD:
        result = grade(output, [grader], vars, **options)
        crashed = result.error and result.error.partition(":")[0].isidentifier()
        require(not crashed, f"crashes on {output!r}; fail it, or raise NoVerdictError", result)
