import json
import shutil
from pathlib import Path

import pytest

BOT = """
    def call_api(prompt, options, context):
        with open("calls.log", "a") as log:
            log.write("x")
        if prompt == "crash":
            return {"error": "down"}
        return {"output": f"{prompt} {context['repeatIndex']}"}
"""
JUDGE = "def call_api(*_):\n    return {{'output': {{'pass': {}, 'reason': 'r'}}}}\n"


@pytest.fixture
def first_run(agentv, suite, write):
    def first_run(*tests, **root):
        write("bot.py", BOT)
        write("kind.py", JUDGE.format(True))
        write("harsh.py", JUDGE.format(False))
        suite(*tests, providers=["file://bot.py"], **root)
        agentv("eval", "--run-dir", "first", "--repeat", 2, "--grader", "file://kind.py")
        Path("calls.log").unlink()

    return first_run


def outcomes(rows):
    return sorted((row["test_id"], row["output"], row["status"]) for row in rows())


def test_the_edited_suite_grades_the_stored_outputs(agentv, suite, case, rows, first_run):
    first_run(case("a"), case("b", "crash"), case("dropped", "other"))
    before = Path("first/results.jsonl").read_bytes()
    edited = case("renamed", check={"type": "ends-with", "value": "1"})
    suite(case("new", "unseen"), case("b", "crash"), edited, providers=["file://bot.py"])
    done = agentv("regrade", "first", "--run-dir", "run")
    assert outcomes(rows) == [
        ("b", "", "error"),
        ("b", "", "error"),
        ("renamed", "yes 0", "fail"),
        ("renamed", "yes 1", "pass"),
    ]
    assert "1 test with no stored output" in done.stderr
    assert "2 stored outputs" in done.stderr
    assert not Path("calls.log").exists()
    assert Path("first/results.jsonl").read_bytes() == before


def test_an_edited_prompt_cannot_be_regraded(agentv, suite, case, first_run):
    first_run(case("a"))
    suite(case("a"), providers=["file://bot.py"], prompts=["Now: {{ say }}"])
    done = agentv("regrade", "first")
    assert (done.returncode, "no stored output" in done.stderr) == (2, True)


def test_without_the_suite_rubrics_are_asked_again_and_no_stored_code_runs(
    agentv, case, rows, first_run
):
    script = {"type": "python", "value": "bool(open('ran.log', 'w')) and output.endswith('0')"}
    group = {"type": "assert-set", "aggregator": "any", "assert": ["Is kind", script]}
    first_run(case("a", check=group), case("plain", "yes!"))
    for name in ("EVAL.yaml", "ran.log"):
        Path(name).unlink()
    assert agentv("regrade", "first").returncode == 2  # no judge
    agentv("regrade", "first", "--run-dir", "run", "--grader", "file://harsh.py")
    assert [status for *_, status in outcomes(rows)] == ["pass", "fail", "pass", "pass"]
    assert not list(Path().glob("*.log"))


def test_a_suite_that_came_with_the_results_is_not_run(agentv, case, first_run, write):
    first_run(case("a"))
    shutil.move("EVAL.yaml", "first")
    summary = Path("first/summary.json")
    summary.write_text(summary.read_text().replace('"EVAL.yaml"', '"first/EVAL.yaml"'))
    assert "the checks stored in the run are used" in agentv("regrade", "first").stderr


def foreign(name, **more):
    return json.dumps({"format_version": 1, "test_id": name, "target": "echo", **more})


def test_rows_without_their_prompt_are_found_by_id_and_errors_stay(
    agentv, write, suite, case, rows
):
    answered = foreign("a", status="fail", score=0, output="yes")
    write("old.jsonl", f"{answered}\n{foreign('b', status='error', error='down', answered=False)}")
    suite(case("a"), case("b", "other"), case("c", "new"))
    assert agentv("regrade", "old.jsonl", "EVAL.yaml", "--run-dir", "run").returncode == 3
    assert {row["test_id"]: row["status"] for row in rows()} == {"a": "pass", "b": "error"}


def test_a_rubric_that_was_not_stored_keeps_its_verdict(agentv, write):
    node = {"name": "goal", "type": "llm-rubric", "value": 1, "passed": True, "judge": "j"}
    write("old.jsonl", foreign("a", status="pass", score=1, output="x", subscores=[node]))
    done = agentv("regrade", "old.jsonl", "--grader", "echo")
    assert (done.returncode, "do not hold its rubric" in done.stderr) == (0, True)


def test_a_judges_file_is_found_from_the_working_folder_as_in_eval(agentv, suite, case, write):
    write("kind.py", JUDGE.format(True))
    suite(case("a", check="Is kind"), name="evals/EVAL.yaml")
    assert agentv("eval", "evals", "--grader", "file://kind.py").returncode == 0
    assert agentv("regrade", "--grader", "file://kind.py").returncode == 0


def test_a_prompt_that_an_import_has_changed_has_no_stored_answer(agentv, write, rows):
    write("wording.py", "TEXT = 'one'")
    write("prompt.py", "from wording import TEXT\ndef get_prompt(context): return TEXT")
    write("EVAL.yaml", """
        prompts: ["file://prompt.py"]
        providers: [echo]
        tests: [{assert: [{type: contains, value: one}]}]
    """)  # fmt: skip
    assert agentv("eval", "--run-dir", "first").returncode == 0
    write("wording.py", "TEXT = 'another'")
    assert agentv("regrade", "first", "--run-dir", "run").returncode == 3
    assert "its prompt has changed" in rows()[0]["error"]


def test_turns_that_would_now_not_be_sent_earn_nothing(agentv, write, rows):
    write("gate.py", "def get_assert(output, context): return True")
    write("EVAL.yaml", """
        providers: [echo]
        tests:
          - on_turn_failure: stop
            threshold: 0.5
            turns:
              - {input: a, assert: [{type: python, value: "file://gate.py"}]}
              - {input: b, assert: [{type: contains, value: b}]}
    """)  # fmt: skip
    assert agentv("eval", "--run-dir", "first").returncode == 0
    write("gate.py", "def get_assert(output, context): return False")
    assert agentv("regrade", "first", "--run-dir", "run").returncode == 3
    assert "would have ended the conversation" in rows()[0]["error"]
