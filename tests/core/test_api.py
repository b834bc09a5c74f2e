import asyncio
import json
import subprocess
import sys
import threading
from pathlib import Path

import pandas as pd
import pytest

from agentv_core import (
    AgentVError,
    Prompt,
    Response,
    Scope,
    Suite,
    Test,
    ToolCall,
    aanalyze,
    aevaluate,
    agrade,
    analyze,
    evaluate,
    grade,
    open_run,
)
from support.places import ROOT

FIXTURES = ROOT / "tests" / "fixtures"
SUITE = {
    "prompts": ["{{ word }}", "say {{ word }}"],
    "tests": [
        {"vars": {"word": word}, "assert": [{"type": "contains", "value": "A"}]} for word in "abc"
    ],
}


def test_tests_cross_with_prompts_targets_and_repeats():
    run = evaluate(SUITE, target=[str.upper, "echo"], repeat=2)
    rows = list(run)
    assert len({(r.test_id, r.prompt_label, r.target, r.repeat) for r in rows}) == len(rows) == 24
    assert [(c.target, c.passed) for c in run.summary.columns] == [
        ("upper", 2),
        ("echo", 0),
        ("upper", 6),
        ("echo", 0),
    ]
    assert not run.passed


def test_a_suite_of_objects_and_a_generator_of_tests():
    checks = Scope().graders([{"type": "equals", "value": "HI"}])
    tests = (Test(prompts=[Prompt(text)], checks=checks) for text in ("hi", "ho"))
    assert sorted(row.status for row in evaluate(Suite(tests=tests), target=str.upper)) == [
        "fail",
        "pass",
    ]


def test_both_forms_work_inside_a_running_loop():
    async def notebook():
        loops = set()

        async def target(prompt):
            loops.add(asyncio.get_running_loop())
            return "A"

        assert (await aevaluate(SUITE, target=target)).passed
        assert loops == {asyncio.get_running_loop()}
        run = evaluate(SUITE, target=target)
        assert (await aanalyze(run)).rows == analyze(run).rows == 6
        judged = {"judge": lambda _: {"pass": True}}
        assert grade("x", ["Is x"], **judged).passed
        assert (await agrade("x", ["Is x"], **judged)).passed

    asyncio.run(notebook())


@pytest.mark.parametrize(("jobs", "most"), [(None, 4), (2, 2), (6, 6)])
def test_concurrency_is_bounded(jobs, most):
    active, peak = 0, 0

    async def target(prompt):
        nonlocal active, peak
        peak = max(peak, active := active + 1)
        await asyncio.sleep(0.02)
        active -= 1
        return "A"

    evaluate(SUITE, target=target, jobs=jobs, repeat=2)
    assert peak == most


def test_each_row_is_saved_before_the_next_case_starts():
    seen = []

    def target(prompt):
        seen.append(len(Path("run/results.jsonl").read_text().splitlines()))
        return "A"

    evaluate(SUITE, target=target, jobs=1, run_dir="run")
    assert seen == [0, 1, 2, 3, 4, 5]


def test_a_target_that_hangs_crashes_or_exits_is_an_error():
    release = threading.Event()

    def target(prompt):
        return {"a": release.wait, "b": sys.exit, "c": lambda: 1 / 0}.get(prompt, lambda: None)()

    run = evaluate(SUITE, target=target, timeout=0.3)
    release.set()
    assert {row.error.removeprefix("target: ") for row in run} == {
        "timed out after 0.3 s; allow more time with --timeout",
        "SystemExit",
        "ZeroDivisionError: division by zero",
        "it returned nothing; it must return text, or an object with an `output`",
    }
    assert (run.summary.exit_code, run.summary.totals.pass_rate) == (3, None)


def test_a_response_carries_tool_calls_and_structured_output():
    reply = Response(output={"town": "Oslo"}, tool_calls=[ToolCall(tool="search")])
    checks = [
        {"type": "trajectory:tool-used", "value": "search"},
        {"type": "equals", "value": '{"town":"Oslo"}'},
    ]
    assert grade(reply, checks).passed


def test_rows_load_into_pandas():
    run = evaluate(SUITE, target=str.upper)
    assert (
        pd.DataFrame(run.records()).score.sum()
        == pd.read_json(run.path, lines=True).score.sum()
        == 4
    )


def test_a_misspelt_option_is_refused():
    with pytest.raises(AgentVError, match="did you mean 'repeat'"):
        evaluate(SUITE, target="echo", repeats=2)


def test_nothing_heavy_is_imported_for_plain_checks(write):
    write(
        "EVAL.yaml",
        "{prompts: ['{{ x }}'], providers: [echo], "
        "tests: [{vars: {x: 1}, assert: [{type: is-json}]}]}",
    )
    code = "import sys, agentv_core; assert agentv_core.evaluate().passed; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {
        "litellm",
        "jinja2",
        "jsonschema",
        "rich",
        "sqlglot",
        "aiohttp",
        "distributed",
    } & set(loaded)


def test_a_newer_format_is_refused_rather_than_misread(write):
    path = write(
        "results.jsonl", '{"format_version": 99, "test_id": "a", "target": "b", "status": "pass"}\n'
    )
    with pytest.raises(AgentVError, match="newer agentv"):
        list(open_run(path))


@pytest.mark.parametrize("name", ["mine.yaml", "other.eval.yaml"])
def test_an_export_does_not_overwrite_a_suite(write, name):
    for each in ("mine.yaml", "other.eval.yaml"):
        write(each, json.dumps(SUITE))
    with pytest.raises(AgentVError, match="suite"):
        evaluate("mine.yaml", target="echo").export(name)
    assert json.loads(Path(name).read_text()) == SUITE


@pytest.mark.parametrize(
    "target",
    [
        lambda prompt, vars: vars["name"],
        lambda vars: vars["name"],
        lambda prompt, *, vars=None: vars["name"],
        lambda prompt, options, context, vars: vars["name"],
    ],
)
@pytest.mark.parametrize("prompts", [{}, {"prompts": ["Greet {{ name }}"]}])
def test_a_target_function_can_have_the_vars(target, prompts):
    test = {"vars": {"name": "Ada"}, "assert": [{"type": "equals", "value": "Ada"}]}
    assert evaluate({**prompts, "tests": [test]}, target=target)


def test_judges_that_the_project_names_are_found(write):
    from agentv_core import Prompt, Scope, Suite, SuiteError, Test

    write(
        ".agentv/targets.yaml",
        """
        targets:
          - {name: kind, provider: mock, response: '{"pass": true, "score": 1}'}
          - {name: harsh, provider: mock, response: '{"pass": false, "score": 0}'}
        defaults: {grader: harsh}
        """,
    )
    assert grade("Hello", ["Is polite"]).status == "fail"
    assert grade("Hello", ["Is polite"], judge="kind")
    assert grade("Hello", [{"type": "llm-rubric", "value": "Is polite", "provider": "kind"}])
    test = Test(prompts=[Prompt("Hello")], checks=Scope().graders(["Is polite"]))
    assert evaluate(Suite(tests=[test]), target="echo", judge="kind")
    with pytest.raises(SuiteError, match="did you mean 'harsh'"):
        grade("Hello", ["Is polite"], judge="harsch")


def test_an_empty_cell_from_pandas_is_no_text():
    assert grade(float("nan"), [{"type": "not-contains", "value": "sorry"}]).status == "error"
    with pytest.raises(ValueError, match="is empty"):
        grade("finance", [{"type": "icontains", "value": "{{ a }}"}], vars={"a": float("nan")})
