import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from agentv_core import AgentVError, Evaluation, SuiteError, evaluate, load_suites
from agentv_plugins.regrade.api import regrade
from support.places import AGENTV

TWO = [{"id": "echo", "label": "a"}, {"id": "echo", "label": "b"}]
LOG = """
seen = []
def hook(name, context):
    seen.append(name)
    if name == "afterAll":
        seen.append(len(context["results"]))
        open("log", "a").write(" ".join(map(str, seen)) + "\\n")
"""
SHOUT = """
def beforeAll(context):
    added = {"id": "added", "vars": {"say": "yes, too"}, "assert": []}
    context["suite"]["tests"].append(added)
    return context

def beforeEach(context):
    context["test"]["vars"]["say"] += "!"
    context["test"]["assert"].append({"type": "ends-with", "value": "!"})
    return context
"""
SHOUT_IN_PLACE = """
export async function beforeAll({suite}, {hookName}) {
  suite.tests.push({id: "added", vars: {say: "yes, too"}});
}
export function beforeEach({test}) {
  test.vars.say += "!";
  test.assert.push({type: "ends-with", value: "!"});
}
"""


def named(file, *functions):
    return [f"file://{file}:{function}" for function in functions]


def log():
    return Path("log").read_text().splitlines()


@pytest.mark.parametrize(
    ("file", "code"),
    [("h.py", SHOUT), ("h.py", SHOUT.replace("return context", "")), ("h.mjs", SHOUT_IN_PLACE)],
)
def test_hooks_add_tests_and_change_each_case_apart(suite, case, write, file, code):
    write(file, code)
    suite(case("own"), providers=TWO, extensions=named(file, "beforeAll", "beforeEach"))
    run = evaluate("EVAL.yaml", repeat=2)
    found = sorted((row.test_id, row.output, len(row.subscores)) for row in run)
    assert found == [("added", "yes, too!", 1)] * 4 + [("own", "yes!", 2)] * 4
    assert run.passed
    assert run.summary.planned == 8


def test_a_module_keeps_its_state_though_cases_overlap(suite, case, write):
    write(
        "h.py",
        LOG.replace("seen.append(name)", "seen.append(name); time.sleep(0.06)") + "import time",
    )
    suite(*(case(str(n)) for n in range(3)), extensions=named("h.py", "hook"))
    for _ in range(2):
        assert evaluate("EVAL.yaml").passed
    for line in log():
        words = line.split()
        assert (words[0], words[-2:]) == ("beforeAll", ["afterAll", "3"])
        assert words.count("beforeEach") == words.count("afterEach") == 3


def test_before_all_edits_prompts_defaults_and_metrics(suite, write):
    code = """
    module.exports = (name, {suite}) => {
      if (name !== "beforeAll") return;
      suite.prompts[0].raw += " {{ tail }}";
      suite.defaultTest.vars.tail = "end";
      suite.defaultTest.assert.push({type: "equals", value: "19.50 end", metric: "same"});
      suite.derivedMetrics.push({name: "twice", value: "same * 2"});
      suite.tests[0].description = "edited";
    };
    """
    write("h.js", code)
    text = "prompts: ['{{ n }}']\nextensions: [file://h.js]\ntests: [vars: {n: 19.50}]"
    run = evaluate(write("suite.yaml", text), target="echo")
    assert [(row.test_id, row.status) for row in run] == [("edited", "pass")]
    assert run.summary.columns[0].derived == {"twice": 2}


def test_a_hook_may_supply_every_test_and_every_var(suite, write, agentv):
    code = """
    def beforeAll(context):
        open("ran", "w")
        context["suite"]["tests"] = [{"id": n, "vars": {"n": n}} for n in "abc"]
        return context

    def beforeEach(context, options):
        if context["test"]["id"] != "a":
            context["test"]["vars"]["say"] = options["hookName"]
        return context
    """
    write("h.py", code)
    default = {"assert": [{"type": "equals", "value": "{{ say }}"}]}
    suite(defaultTest=default, extensions=named("h.py", "beforeAll", "beforeEach"))
    for command in (["validate"], ["eval", "--dry-run"]):
        assert agentv(*command).returncode == 0
    assert not Path("ran").exists()
    rows = {row.test_id: row for row in evaluate("EVAL.yaml")}
    assert "prints 'say'" in rows["a"].error
    assert (rows["b"].status, rows["b"].output) == ("pass", "beforeEach")
    assert agentv("eval", "--test-id", "b", "--test-id", "c").returncode == 0


def test_a_dataset_stays_data_on_its_way_through_the_hooks(suite, write, monkeypatch):
    monkeypatch.setenv("HIDDEN", "private")
    write("h.py", "def hook(name, context): return context")
    write("tests.jsonl", json.dumps({"vars": {"say": "{{ env.HIDDEN }} {{ 1 + 1 }}"}}))
    suite("file://tests.jsonl", extensions=named("h.py", "hook"))
    assert [row.output for row in evaluate("EVAL.yaml")] == ["{{ env.HIDDEN }} {{ 1 + 1 }}"]


def test_after_each_adds_scores_and_metadata_but_no_verdict(suite, case, write):
    code = """
    def afterEach(context):
        result = context["result"]
        result.update(success=True, score=1, status="pass")
        result["namedScores"] = {"length": len(result["response"]["output"]), "junk": "x"}
        result["metadata"] = {"note": result["gradingResult"]["pass"]}
        return context

    def broken(name, context):
        assert name != "afterEach", "no disk"
    """
    write("h.py", code)
    suite(case("t", "no", metadata={"own": 1}), extensions=named("h.py", "broken", "afterEach"))
    with pytest.warns(UserWarning, match="afterEach hook h.py:broken: AssertionError: no disk"):
        [row] = evaluate("EVAL.yaml")
    assert (row.status, row.score, row.named_scores) == ("fail", 0, {"length": 2})
    assert row.metadata == {"own": 1, "note": False}


@pytest.mark.parametrize(
    "body", ["raise OSError('no disk')", "return context['test']", "return [1]"]
)
def test_a_broken_before_each_is_an_error_and_is_torn_down(suite, case, write, body):
    write("h.py", f"{LOG}\ndef beforeEach(context): {body}")
    suite(case("t"), extensions=named("h.py", "hook", "beforeEach"))
    [row] = evaluate("EVAL.yaml")
    assert "the beforeEach hook h.py:beforeEach" in row.error
    assert log() == ["beforeAll beforeEach afterEach afterAll 1"]


def test_a_broken_before_all_stops_the_run_and_is_torn_down(suite, case, write):
    write("h.py", f"{LOG}\ndef beforeAll(context): 1 / 0")
    suite(case("t"), extensions=named("h.py", "hook", "beforeAll"))
    with pytest.raises(AgentVError, match="ZeroDivisionError"):
        evaluate("EVAL.yaml")
    assert log() == ["beforeAll afterAll 0"]


def test_a_broken_after_all_keeps_the_gate_shut(suite, case, write):
    write("h.py", "def afterAll(context): 1 / 0")
    suite(case("t"), extensions=named("h.py", "afterAll"))
    run = evaluate("EVAL.yaml")
    assert (run.summary.exit_code, run.summary.totals.passed) == (3, 1)
    assert "ZeroDivisionError" in run.summary.stop_reason


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("file://gone.py:hook", "gone.py does not exist"),
        ("file://h.py:inner", "h.py has no function named 'inner'"),
        ("file://h.js:hidden", "h.js exports no function named 'hidden'"),
        ("h.py", "must name a function"),
        ("agentv:agent-rules", "does not support agentv:agent-rules"),
    ],
)
def test_mistakes_are_found_without_running_anything(suite, case, write, written, message):
    write("h.py", "def hook(name, context):\n    def inner(): pass")
    write("h.js", "function hidden() {}\nfunction hook() {}\nmodule.exports = {hook};")
    suite(case("t"), extensions=[written])
    with pytest.raises(SuiteError, match=rf"EVAL.yaml:\d+: extensions\[0\]: .*{message}"):
        Evaluation(load_suites("EVAL.yaml"), {})


def test_resuming_notices_an_edit_and_after_all_sees_the_kept_rows(suite, case, write):
    write("h.py", LOG)
    suite(case("t"), extensions=named("h.py", "hook"))
    evaluate("EVAL.yaml")
    evaluate("EVAL.yaml", resume=True)
    write("h.py", f"{LOG}# edited")
    evaluate("EVAL.yaml", resume=True)
    whole = "beforeAll beforeEach afterEach afterAll 1"
    assert log() == [whole, "beforeAll afterAll 1", whole]


def test_regrading_runs_the_hooks_and_refuses_another_question(suite, case, write):
    write("tail", "!")
    write("h.py", SHOUT.replace('+= "!"', '+= open("tail").read()'))
    suite(case("own"), extensions=named("h.py", "beforeAll", "beforeEach"))
    run = evaluate("EVAL.yaml")
    again = regrade(run)
    assert again.passed
    assert sorted(len(row.subscores) for row in again) == [1, 2]
    write("tail", "?!")
    assert {row.status for row in regrade(run)} == {"error"}


def test_agentvs_hooks_prepare_the_workspace_and_add_metadata(write):
    code = """
    from pathlib import Path

    def beforeAll(context, options):
        Path(context["workspace_path"], "all").write_text("once ")
        return {"provider_context": {"port": 1}, "metadata": {"a": 1}}

    def beforeEach(context, options):
        Path(context["workspace_path"], "each").write_text(context["test_id"])
        return {"metadata": {"b": context["provider_context"]["port"]}}

    def afterEach(context, options):
        return {"metadata": {"c": Path(context["workspace_path"], "new").exists()}}
    """
    write("h.py", code)
    agent = {"id": "cli", "config": {"command": "echo x > new; cat all each > {OUTPUT_FILE}"}}
    data = {"providers": [agent], "workspace": {"setup": "true"}}
    data["extensions"] = named("h.py", "beforeAll", "beforeEach", "afterEach")
    data["tests"] = [{"id": name, "input": "go"} for name in "xy"]
    rows = list(evaluate(data))
    assert sorted(row.output for row in rows) == ["once x", "once y"]
    for row in rows:
        assert row.metadata == {"a": 1, "b": 1, "c": True, "provider_context": {"port": 1}}
        assert row.file_changes.count("diff --git") == 1


def test_under_pytest(suite, case, write):
    write("h.py", LOG + SHOUT)
    suite(case("own"), extensions=named("h.py", "hook", "beforeAll", "beforeEach"))
    command = [sys.executable, "-m", "pytest", "-q", "--agentv", "EVAL.yaml"]
    assert b"2 passed" in subprocess.run(command, capture_output=True, check=False).stdout
    assert log() == ["beforeAll beforeEach afterEach beforeEach afterEach afterAll 2"]


def test_under_dask(suite, case, write, agentv):
    write("h.py", LOG)
    hooks = {"before_all": "echo once >> log"}
    suite(case("t"), extensions=named("h.py", "hook"), workspace={"hooks": hooks})
    assert agentv("eval", "--executor", "dask:1").returncode == 0
    assert log() == ["once", "beforeAll beforeEach afterEach afterAll 1"]


def test_ctrl_c_tears_everything_down(suite, case, write):
    write("h.py", LOG)
    hooks = {
        "after_each": "sleep 0.2; echo after_each >> log",
        "after_all": "echo after_all >> log",
    }
    slow = {"id": "cli", "config": {"command": f"echo >> {Path.cwd()}/began; sleep 100"}}
    more = {"providers": [slow], "workspace": {"hooks": hooks}}
    suite(case("a"), case("b"), extensions=named("h.py", "hook"), **more)
    with subprocess.Popen([AGENTV, "eval"], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not (
            os.path.exists("began") and os.path.getsize("began") > 1
        ):
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
    hooked = "beforeAll beforeEach beforeEach afterEach afterEach afterAll 0"
    assert log() == ["after_each", "after_each", hooked, "after_all"]


def test_a_check_that_awaits_a_var_hides_no_other_mistake(suite, write):
    write("h.py", LOG)
    checks = [{"type": "equals", "value": "{{ later }}"}, {"type": "contians", "value": "a"}]
    suite({"vars": {"say": "a"}, "assert": checks}, extensions=named("h.py", "hook"))
    with pytest.raises(SuiteError, match="did you mean 'contains'"):
        Evaluation(load_suites("EVAL.yaml"), {})


def test_keys_that_hooks_add_are_not_stored(suite, case, write):
    code = """
    def hook(name, context):
        if name == "beforeEach":
            context["test"]["vars"]["api_key"] = "sk-made-up-" + "a1B2c3D4" * 4
        if name == "afterEach":
            context["result"]["metadata"]["password"] = "made-up-" + "second-secret"
        return context
    """
    write("h.py", code)
    suite(case("t"), extensions=named("h.py", "hook"))
    run = evaluate("EVAL.yaml")
    assert run.passed
    assert "made-up-" not in run.path.read_text()


def test_a_conversation_is_held_with_the_changed_vars(write):
    write("h.py", "def beforeEach(c):\n    c['test']['vars']['who'] = 'Ada'\n    return c")
    turns = [{"input": "I am {{ who }}", "assertions": [{"type": "contains", "value": "Ada"}]}]
    test = {"id": "t", "vars": {"who": "Bo"}, "turns": turns}
    assert evaluate({"tests": [test], "extensions": named("h.py", "beforeEach")}, target="echo")


def test_a_failed_teardown_does_not_hide_the_setup_that_failed(suite, case, write):
    write("h.py", "def beforeAll(_): raise OSError('no database')\ndef afterAll(_): db.close()")
    suite(case("a"), extensions=named("h.py", "beforeAll", "afterAll"))
    with (
        pytest.warns(UserWarning, match="NameError"),
        pytest.raises(AgentVError, match="no database"),
    ):
        evaluate("EVAL.yaml")


@pytest.mark.parametrize(
    "gate",
    [
        "if (prompts[0].metrics.testPassCount === 1) throw new Error('low')",
        "if (results.some((each) => each.testCase.description === 'vital')) throw new Error('low')",
        "if (prompts[0].metrics.namedScores.m === 2) throw new Error('low')",
        "process.exitCode = 1",
    ],
)
def test_a_gate_in_after_all_closes(suite, write, gate):
    write("h.mjs", f"export function afterAll({{prompts, results}}) {{ {gate}; }}")
    check = {"type": "equals", "value": "a", "metric": "m", "weight": 2}
    test = {"description": "vital", "vars": {"say": "a"}, "assert": [check]}
    suite(test, extensions=named("h.mjs", "afterAll"))
    summary = evaluate("EVAL.yaml").summary
    assert (summary.totals.passed, summary.exit_code) == (1, 3)
    assert summary.stop_reason.count("low") + summary.stop_reason.count("exitCode") == 1
