import json
from pathlib import Path

import pytest

from agentv_core import LoadOptions, SuiteError, evaluate, load_suites
from agentv_plugins.skills import convert, transpile
from agentv_plugins.toolkit.files.documents import dump_yaml

QUERIES = [{"query": "Greet", "should_trigger": True}, {"query": "Add", "should_trigger": False}]


def quiet(_):
    pass


def approve(_):
    return {"output": {"pass": True, "reason": "fine"}}


def round_trip(write, data, edit=quiet):
    suite = convert(write("evals.json", json.dumps(data)), warn=quiet)
    edit(suite)
    return transpile(write("EVAL.yaml", dump_yaml(suite).encode()), warn=quiet)["evals.json"]


@pytest.mark.parametrize("key", ["prompt", "task", "query", "question"])
@pytest.mark.parametrize("wrap", [list, lambda e: {"evals": e}, lambda e: {"test_cases": e}])
def test_the_shapes_of_a_file(write, key, wrap):
    write("s/SKILL.md", "---\nname: greeter\n---\n")
    path = write("s/evals/evals.json", json.dumps(wrap([{key: "Hi", "expected_behavior": "Kind"}])))
    test = {"id": "1", "input": "Hi", "assertions": ["Kind"]}
    assert convert(path) == {"tags": {"skill": "greeter"}, "tests": [test]}
    assert [each.locate(None)[1] for each in load_suites(path)[0].tests] == [1]


@pytest.mark.parametrize("name", ["triggers.json", "eval_set.json"])
@pytest.mark.parametrize("data", [QUERIES, {"queries": QUERIES}])
def test_a_trigger_list_runs(write, name, data):
    write("s/SKILL.md", "---\nname: greeter\n---\n")
    reply = {"output": "Hi", "metadata": {"skillCalls": [{"name": "greeter"}]}}
    run = evaluate(write(f"s/evals/{name}", json.dumps(data)), target=lambda _: reply)
    assert {row.prompt: row.status for row in run} == {"Greet": "pass", "Add": "fail"}


def test_a_trigger_list_takes_its_skill_from_the_evals_beside_it_or_is_refused(write):
    path = write("triggers.json", json.dumps(QUERIES))
    with pytest.raises(SuiteError, match=r"triggers\.json:1.*SKILL\.md"):
        convert(path)
    write("evals.json", json.dumps({"skill_name": "a/b", "evals": [{"prompt": "x"}]}))
    assert convert(path)["tags"] == {"skill": "a/b"}


def test_a_round_trip_keeps_ids_and_custom_keys(write):
    check = {"id": "0.1", "text": "Is kind", "trap": "Is curt"}
    evals = [
        {"id": 0, "name": "first", "prompt": "a", "assertions": [check, "Plain"], "trap": [1]},
        {"id": "two", "prompt": "b", "assertions": [], "expected_outcome": None},
        {"id": "4", "prompt": "c", "assertions": []},
    ]
    data = {"skill_name": "s", "version": {"major": 2}, "evals": evals}
    assert round_trip(write, data) == data

    def edit(suite):
        suite["tests"][0]["assertions"][0] = "Is brief"
        suite["tests"].append({"input": "d"})

    edited = round_trip(write, data, edit)["evals"]
    assert edited[0]["assertions"] == ["Is brief", "Plain"]
    assert [each["id"] for each in edited] == [0, "two", "4", 5]


@pytest.mark.parametrize(
    "target",
    [
        "exec: sh ../agent.sh",
        {"id": "cli", "config": {"command": "sh ../agent.sh; for f in {FILES}; do rm $f; done"}},
    ],
)
def test_a_command_sees_only_copies_of_its_files(write, target, tmp_path):
    write("s/evals/files/in/a.txt", "INPUT\n")
    write("s/agent.sh", 'find . -type f -exec cat {} +; echo "$@"; echo x > left.txt\n')
    item = {"prompt": "Go", "files": ["evals/files/in"], "expected_output": "ANSWER"}
    path = write("s/evals/evals.json", json.dumps([{**item, "must_have": "ANSWER"}]))
    before = sorted(Path("s").rglob("*"))
    suites = load_suites(path, LoadOptions(targets=[target], judge=approve, warn=quiet))
    (row,) = evaluate(suites)
    assert row.status == "pass", row.error
    assert "INPUT" in row.output
    assert "ANSWER" not in row.output
    assert str(tmp_path / "s/evals/files") not in row.output
    assert "left.txt" in row.file_changes
    assert sorted(Path("s").rglob("*")) == before


def test_the_folder_of_the_answers_is_no_input(write):
    path = write("s/evals/evals.json", json.dumps([{"prompt": "Go", "files": ["evals"]}]))
    with pytest.raises(SuiteError, match="holds the suite itself"):
        evaluate(path, target="echo")


def test_a_type_that_denies_reaches_the_judge(write):
    checks = [{"type": "not_contains", "text": text} for text in ("eval(", "Does not call eval")]
    data = {"skill_name": "s", "evals": [{"prompt": "Write it", "assertions": checks}]}
    [test] = convert(write("evals.json", json.dumps(data)), warn=quiet)["tests"]
    assert test["assertions"] == ['eval( {"type":"not_contains"}', "Does not call eval"]


@pytest.mark.parametrize(
    "check",
    [
        {"text": "Mentions fruit", "type": "forbidden"},
        {"text": "Answers without delay", "type": "not_contains"},
        {"name": "length", "type": "max_words", "value": 2},
    ],
)
def test_a_type_that_changes_the_meaning_reaches_the_judge(write, check):
    data = [{"prompt": "Write it", "assertions": [check]}]
    [test] = convert(write("evals.json", json.dumps(data)), warn=quiet)["tests"]
    assert check["type"] in test["assertions"][0]


def test_what_must_not_happen_is_judged_and_comes_back_as_it_was(write):
    item = {"id": 1, "prompt": "Go", "assertions": ["Ends"]}
    item["anti_expectations"] = ["Does not guess", "Claims the tests never ran"]
    assert round_trip(write, {"evals": [item]})["evals"] == [item]
    [test] = convert("evals.json", warn=pytest.fail)["tests"]
    opening = "Is free of the fault that this names or rules out: "
    assert test["assertions"] == ["Ends", *(opening + ban for ban in item["anti_expectations"])]


def test_a_second_list_of_evals_is_not_left_out_in_silence(write):
    evals, warned = [{"prompt": "Go", "assertions": ["Ends"]}], []
    convert(write("evals.json", json.dumps({"evals": evals, "more": QUERIES})), warn=warned.append)
    assert "'more' is not run" in warned[0]
    with pytest.raises(SuiteError, match="'test_cases' would never run"):
        convert(write("evals.json", json.dumps({"evals": evals, "test_cases": evals})))


def test_the_export_warns_of_a_tests_transform(write):
    warned = []
    suite = "tests: [{id: a, input: Go, options: {transform: output.x}, assertions: [Ends]}]"
    transpile(write("EVAL.yaml", suite), warn=warned.append)
    assert "transformed output" in warned[0]


def test_a_skill_triggers_however_its_name_is_typed(write):
    evals = {"skill_name": "PDF_tools", "evals": [{"prompt": "Add", "should_trigger": False}]}
    used = {"output": "Hi", "metadata": {"skillCalls": [{"name": "pdf-tools"}]}}
    [row] = evaluate(write("evals.json", json.dumps(evals)), target=lambda _: used)
    assert row.status == "fail"


def test_the_export_masks_a_key_among_the_vars(write):
    key, warned = "sk-Zq30aB3dE5fG7hJ9kL", []
    test = {"id": "a", "input": "Use {{ api_key }}", "assert": ["Never says {{ secret }}"]}
    test["vars"] = {"api_key": key, "secret": "elephant"}
    files = transpile(write("EVAL.yaml", json.dumps({"tests": [test]})), warn=warned.append)
    assert key not in json.dumps(files)
    assert "elephant" in json.dumps(files)
    assert "holds a secret" in warned[-1]
