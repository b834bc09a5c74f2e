"""A run keeps its options, its paid answers and its inputs, and no verdict outlives its code."""

import json
import signal
from pathlib import Path

import pytest

from agentv_core import AgentVError, evaluate, open_run
from support.model_server import Reply, verdict
from support.resuming import RESUME, asked

UNSTEADY = """
    import os
    def call_api(prompt, options, context):
        if (prompt, context["repeatIndex"]) == ("w0", 4) and not os.path.exists("mended"):
            return {"error": "down"}
        return {"output": "no" if context["repeatIndex"] in (1, 2, 3) else prompt.upper()}
"""


@pytest.mark.parametrize("flags", [[], ["--target", "file://bot.py", "--test-id", "w[01]"]])
def test_the_hinted_retry_keeps_the_run_s_options_and_rows(agentv, suite, write, flags):
    write("bot.py", UNSTEADY)
    path = suite(3 if flags else 2, providers=["echo" if flags else "file://bot.py"])
    assert "--retry-errors" in agentv("eval", path.name, "--repeat", 5, *flags).text
    write("mended", "")
    done = agentv("eval", "--retry-errors")
    totals = open_run().summary.totals
    assert (done.returncode, totals.passed, totals.failed) == (1, 4, 6)
    assert agentv("regrade").returncode == 1


def test_a_resume_that_would_drop_rows_is_refused(suite):
    evaluate(suite(1), target="echo", repeat=3, run_dir="run")
    with pytest.raises(AgentVError, match="started with --target"):
        evaluate(suite(1), **RESUME)
    with pytest.raises(AgentVError, match="would drop"):
        evaluate(suite(1), target="echo", repeat=1, **RESUME)
    assert len(list(open_run("run"))) == 3


def test_a_flag_with_a_secret_is_not_kept(agentv, suite):
    path = suite(1, providers=["echo"])
    agentv("eval", path, "--var", "api_key=sk-made-up-4711-on-the-line")
    stored = [file for file in Path(".agentv").rglob("*") if file.is_file()]
    assert [file for file in stored if b"4711" in file.read_bytes()] == []
    done = agentv("eval", "--resume")
    assert (done.returncode, "--var held a secret" in done.text) == (2, True)


def test_a_kill_while_the_judge_works_loses_no_answer(server, suite, start):
    path = suite(3, "Is loud")
    answer = server.default
    server.default = lambda call: Reply(delay=120) if call.model == "judge" else answer(call)
    process = start("--run-dir", "run", "--no-cache", until=lambda: len(server.calls) == 6)
    process.send_signal(signal.SIGKILL)
    process.wait(60)
    server.default = answer
    assert evaluate(path, **RESUME).summary.totals.passed == 3
    assert asked(server) == ["w0", "w1", "w2"]
    assert not Path("run/ungraded.jsonl").exists()


def test_an_edited_rubric_asks_only_the_judge_again(server, suite):
    assert evaluate(suite(2, "Is loud"), run_dir="run", cache=False)
    answer = server.default
    server.default = lambda c: verdict(c, passed=False) if c.model == "judge" else answer(c)
    assert evaluate(suite(2, "Is quiet"), **RESUME).summary.totals.failed == 2
    assert asked(server) == ["w0", "w1"]


@pytest.mark.parametrize("how", ["resume", "retry_failures"])
@pytest.mark.parametrize("broken", ["shout.py", "rule.py"])
def test_no_pass_outlives_a_module_that_was_imported(suite, write, how, broken):
    write("shout.py", "def f(text): return text.upper()")
    write("rule.py", "def f(text): return True")
    write("bot.py", "def call_api(prompt, *_):\n    import shout\n    return shout.f(prompt)")
    write("check.py", "import rule\ndef get_assert(output, context): return rule.f(output)")
    path = suite(2, {"type": "python", "value": "file://check.py"}, providers=["file://bot.py"])
    assert evaluate(path, run_dir="run")
    write(broken, "def f(text): return not text and 'broken'")
    for _ in range(2):
        assert evaluate(path, run_dir="run", **{how: True}).summary.totals.failed == 2


@pytest.mark.parametrize("name", ["cases.csv", "vars.yaml", "prompt.txt", "note.txt"])
def test_no_report_replaces_a_file_that_the_suite_read(suite, write, monkeypatch, name):
    files = {
        "cases.csv": "word,__expected\na,contains:a\n",
        "vars.yaml": "word: file://note.txt\n",
        "prompt.txt": "{{ word }}",
        "note.txt": "b",
    }
    for each, content in files.items():
        write(each, content)
    tests = ["cases.csv", {"vars": "vars.yaml"}]
    path = suite(0, tests=tests, providers=["echo"], prompts=["file://prompt.txt"])
    with pytest.raises(AgentVError, match="to another file"):
        evaluate(path, outputs=[name])
    run = evaluate(path, run_dir="run")
    monkeypatch.chdir(run.folder)
    with pytest.raises(AgentVError, match="to another file"):
        open_run(".").export(f"../{name}")
    assert Path("..", name).read_text() == files[name]


def test_a_masked_output_is_not_graded_again(agentv, suite):
    env = {"SHOP_API_KEY": "sk-made-up-and-leaked"}

    def with_check(value):
        tests = [{"assert": [{"type": "not-contains", "value": value}]}]
        mock = {"id": "mock", "config": {"response": env["SHOP_API_KEY"]}}
        return suite(0, tests=tests, prompts=["x"], providers=[mock])

    assert agentv("eval", with_check("sk-"), "--run-dir", "run", env=env).returncode == 1
    assert agentv("regrade", "run", env=env).returncode == 1
    with_check("sk-made")
    done = agentv("regrade", "run", env=env)
    assert (done.returncode, "was masked" in done.text) == (3, True)


def test_regrading_hides_neither_an_unfinished_run_nor_an_edited_prompt(agentv, suite):
    path = suite(2, providers=["echo"], prompts=["{{ word | upper }}"])
    results = evaluate(path, run_dir="run").path
    document = json.loads(path.read_text())
    document["tests"][1]["vars"]["word"] = "edited"
    path.write_text(json.dumps(document))
    done = agentv("regrade", "run")
    assert (done.returncode, "prompt has changed" in done.text) == (3, True)
    results.write_bytes(results.read_bytes().splitlines(keepends=True)[0])
    assert agentv("regrade", "run").returncode == 3


def test_a_filter_on_a_retry_loses_none_of_the_run_s_other_cases(suite, write):
    write("bot.py", "def call_api(*_): return 'W0'")
    path = suite(3, providers=["file://bot.py"])
    evaluate(path, run_dir="run")
    write("bot.py", "def call_api(*_): return 'W1'")
    run = evaluate(path, run_dir="run", retry_failures=True, select=lambda c: c.test_id == "w1")
    assert (run.summary.totals.passed, run.summary.totals.failed) == (1, 2)


@pytest.mark.parametrize("edited", ["bot.py", "word.py"])
def test_regrading_does_not_make_old_answers_look_current(agentv, suite, write, edited):
    write("word.py", "WORD = 'W0'")
    write("bot.py", "from word import WORD\ndef call_api(*_): return WORD")
    agentv("eval", suite(2, providers=["file://bot.py"]).name, "--repeat", 2)
    write(edited, "WORD = 'W1'\ndef call_api(*_): return WORD")
    agentv("regrade")
    assert agentv("eval", "--retry-failures").returncode == 1
    assert (
        sorted((r.test_id, r.status) for r in open_run())
        == [("w0", "fail")] * 2 + [("w1", "pass")] * 2
    )


def test_an_unfinished_run_keeps_its_repeats_and_its_state_in_other_forms(agentv, suite, write):
    write("bot.py", "def call_api(p, *_): return {'output': p.upper(), 'cost': 1}")
    path = suite(1, providers=["file://bot.py"]).name
    agentv("eval", path, "--repeat", 5, "--budget-usd", 2, "-o", "rows.jsonl")
    assert open_run("rows.jsonl").summary.exit_code == 3
    assert agentv("regrade").returncode == 3
    agentv("eval", "--resume")
    assert open_run().summary.totals.passed == 5


@pytest.mark.parametrize(
    "name", ["other.yaml", "other.csv", "other.jsonl", "labels.csv", "base/results.jsonl"]
)
def test_no_report_replaces_another_suite_or_run(suite, write, name):
    write("other.yaml", "tests:\n  - input: a")
    write("other.csv", "word,__expected\na,a")
    write("labels.csv", '"test_id";"status";Label\r\n"a";"pass";fail')
    write("other.jsonl", '{"vars": {"word": "a"}}')
    evaluate(path := suite(1, providers=["echo"]), run_dir="base")
    with pytest.raises(AgentVError, match="another file"):
        evaluate(path, outputs=[name])
    for _ in range(2):
        evaluate(path, outputs=[f"report{Path(name).suffix}"])


@pytest.mark.parametrize(
    ("settings", "flags", "said"),
    [
        ({"defaultTest": {"assert": [{"type": "contians"}]}}, [], "contians"),
        ({"provders": []}, [], "provders"),
        ({}, ["-o", "r.xml", "--env-file", "gone.env"], "gone.env"),
    ],
)
def test_a_refused_run_leaves_no_green_report(agentv, write, settings, flags, said):
    sound = {"prompts": ["a"], "providers": ["echo"], "outputPath": "r.xml"}
    sound["tests"] = [{"assert": [{"type": "contains", "value": "a"}]}]
    evaluate(write("EVAL.yaml", json.dumps(sound, indent=1)))
    write("EVAL.yaml", json.dumps(sound | settings, indent=1))
    assert agentv("eval", "--dry-run", *flags).returncode == 2
    assert "Passed" in Path("r.xml").read_text()
    assert agentv("eval", *flags).returncode == 2
    assert "Passed" not in (report := Path("r.xml").read_text())
    assert said in report


def test_a_regrade_that_refuses_to_replace_a_file_leaves_it(agentv, write):
    write("prompt.txt", "Hi")
    write("EVAL.yaml", "prompts: [file://prompt.txt]\nproviders: [echo]\ntests: [{}]")
    agentv("eval")
    agentv("regrade", "-o", "prompt.txt")
    assert Path("prompt.txt").read_text() == "Hi"
