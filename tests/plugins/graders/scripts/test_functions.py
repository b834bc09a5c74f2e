"""Functions that Python code hands over as checks."""

import asyncio
import json
import threading
from functools import partial

import numpy as np
import pytest

from agentv_core import NoVerdictError, SubScore, SuiteError, evaluate, grade
from agentv_plugins.regrade import regrade
from agentv_plugins.testing import assert_passes, check_grader


def is_short(output):
    """Output has at most five letters."""
    return len(output) <= 5


async def is_short_later(output):
    await asyncio.sleep(0)
    return is_short(output)


class Shorter:
    def __call__(self, text, limit=5):
        return len(text) <= limit


def suite(*checks):
    return {"prompts": ["{{ word }}"], "tests": [{"vars": {"word": "tea"}, "assert": list(checks)}]}


@pytest.mark.parametrize(
    "check",
    [
        is_short,
        is_short_later,
        lambda text: len(text) <= 5,
        lambda text: is_short_later(text.strip()),
        Shorter(),
        partial(Shorter(), limit=4),
        str.isalpha,
        {"type": "python", "value": is_short, "weight": 2},
        {"type": "not-python", "value": lambda text: len(text) > 5},
        {"type": "assert-set", "assert": [{"type": "assert-set", "assert": [is_short]}]},
    ],
)
def test_a_function_is_a_check_wherever_a_mapping_is(check):
    assert_passes("tea", [check])
    assert grade("a long one", [check]).status == "fail"
    assert evaluate(suite(check), target="echo")
    assert evaluate(suite(check), target=lambda _: "a long one").summary.totals.failed == 1


def test_its_name_and_docstring_are_its_words():
    (node,) = grade("tea", [is_short]).subscores
    assert (node.name, node.description) == ("is_short", "Output has at most five letters")
    check_grader(is_short, passes=["tea"], fails=["coffee"])


def test_parameters_are_given_by_name():
    def check(answer, expected_output, context, *, vars, ctx):
        return answer["n"] == expected_output == vars["n"] == context["vars"]["n"] == ctx.data["n"]

    assert grade({"n": 1}, [check], {"n": 1}, expected_output=1)
    assert "the test has none" in grade("", [lambda o, expected_output: o != expected_output]).error


@pytest.mark.parametrize(
    ("check", "message"),
    [
        (lambda output, expected: True, "did you mean 'expected_output'"),
        (lambda: True, "must take the output"),
        (lambda vars: True, "must take the output"),
        (Shorter, "is a class"),
    ],
)
def test_a_function_that_cannot_be_called_is_refused(check, message):
    with pytest.raises(SuiteError, match=message):
        grade("tea", [check])


@pytest.mark.parametrize(
    ("result", "status", "score"),
    [
        (0.8, "pass", 0.8),
        (0.7, "fail", 0.7),
        (7, "pass", 1),
        (np.False_, "fail", 0),
        ({"score": 0.7}, "fail", 0.7),
        ({"pass": True, "score": 0.2, "reason": "fine"}, "pass", 0.2),
        (SubScore(value=1, passed=False), "fail", 1),
        *((junk, "error", None) for junk in (None, "false", [False], (False, "why"), {}, np.nan)),
    ],
)
def test_only_a_verdict_or_a_score_counts(result, status, score):
    row = grade("tea", [lambda _: result])
    assert (row.status, row.score) == (status, score)


def gives_up(output):
    raise NoVerdictError("the service is down")


def insists(output):
    assert output == "coffee"
    return True


@pytest.mark.parametrize("kind", ["python", "not-python"])
@pytest.mark.parametrize(
    ("check", "status"),
    [
        (lambda output: json.loads(output)["ok"], "fail"),
        (insists, "fail"),
        (lambda output: undefined in output, "error"),  # noqa: F821
        (lambda output: json.lods(output)["ok"], "error"),
        (lambda output: __import__("not_installed"), "error"),
        (lambda output: exit(), "error"),
        (gives_up, "error"),
    ],
)
def test_an_exception_never_passes(kind, check, status):
    assert grade("tea", [{"type": kind, "value": check}]).status == status
    assert grade("tea", [{"type": "not-assert-set", "assert": [check]}]).status == status


def test_a_function_that_hangs_is_an_error():
    done = threading.Event()
    (row,) = evaluate(suite(lambda _: done.wait()), target="echo", timeout=0.2)
    done.set()
    assert "timed out" in row.error


def test_resume_grades_again_without_calling_the_target():
    banned, calls = {"words": []}, []

    def answer(prompt):
        calls.append(prompt)
        return prompt

    tests = suite({"type": "assert-set", "assert": [lambda text: text not in banned["words"]]})
    assert evaluate(tests, target=answer, run_dir="run")
    banned["words"].append("tea")
    run = evaluate(tests, target=answer, run_dir="run", resume=True)
    assert ([row.status for row in run], calls) == (["fail"], ["tea"])
    assert regrade(run, suite(is_short))
