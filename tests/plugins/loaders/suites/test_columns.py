"""A team's own spreadsheet or log, read through `columns`."""

import json

import openpyxl
import pytest

from agentv_core import SuiteError, evaluate
from agentv_plugins.compare import compare
from agentv_plugins.regrade import regrade

SHEET = """\
Support review,,,,
Ticket No.,Customer Question,Bot Answer,Correct answer,Topic
T-1,Can I return it?,"Yes, within 30 days",30 days,Returns
T-2,Is VAT included?,No,Yes,Billing
T-3,Where is my order?,  ,tomorrow,Shipping
"""
COLUMNS = {
    "id": "ticket no.",
    "description": "Customer Question",
    "input": "Customer Question",
    "output": "BOT_ANSWER",
    "expectedOutput": "Correct answer",
    "metadata": {"category": "Topic"},
}
COMPARED = {"type": "contains", "value": "{{ expected_output }}"}
HARMLESS = {"type": "not-contains", "value": "sorry"}


def suite(path, columns, check=COMPARED, **root):
    tests = [{"path": path, "columns": columns}]
    return json.dumps({"tests": tests, "defaultTest": {"assert": [check]}, **root}, indent=1)


def lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


@pytest.mark.parametrize("name", ["review.csv", "review.xlsx"])
def test_a_spreadsheet_is_graded_with_no_target(run, write, warned, name):
    write("review.csv", SHEET)
    book = openpyxl.Workbook()
    for line in SHEET.replace('"Yes, within 30 days"', "Yes; within 30 days").splitlines():
        book.active.append(line.split(","))
    book.save("review.xlsx")
    rows = run(suite(name, COLUMNS))
    assert [(r.test_id, r.status) for r in rows] == [
        ("T-1", "pass"),
        ("T-2", "fail"),
        ("T-3", "error"),
    ]
    second = rows[1]
    assert (second.prompt, second.output, second.expected_output) == (
        "Is VAT included?",
        "No",
        "Yes",
    )
    assert (second.description, second.metadata) == ("Is VAT included?", {"category": "Billing"})
    assert not warned


@pytest.mark.parametrize("blank", [{}, {"a": None}, {"a": ""}, {"a": " \n"}, {"a": float("nan")}])
def test_a_missing_output_is_an_error_and_calls_no_target(write, blank):
    write("log.jsonl", lines({"q": "one", "a": 0}, {"q": "two", **blank}, {"q": "three", "a": []}))
    given = suite("log.jsonl", {"input": "q", "output": "a"}, HARMLESS, providers=["echo"])
    run = evaluate(write("suite.yaml", given), run_dir="run")
    for rows in (
        run,
        regrade(run),
        evaluate("suite.yaml", run_dir="run", resume=True),
    ):
        assert {r.prompt: r.status for r in rows} == {
            "one": "pass",
            "two": "error",
            "three": "pass",
        }
    assert [r.error for r in run if r.error] == [
        "there is no output to grade: 'a' is empty in this row"
    ]


def test_without_an_output_the_target_answers(run, write):
    write("review.csv", SHEET)
    columns = {"description": "Customer Question", "expected_output": "correct answer"}
    prompts = ["{{ customer_question }} {{ expected_output }}"]
    rows = run(suite("review.csv", columns, prompts=prompts, providers=["echo"]))
    assert (rows[0].output, rows[0].status) == ("Can I return it? 30 days", "pass")


@pytest.mark.parametrize(
    ("path", "record"),
    [
        ("reply.choices[0].text", {"reply": {"choices": [{"text": "found"}]}}),
        ("turns[-1].Content", {"turns": [{"content": "no"}, {"content": "found"}]}),
        ("turns.1", {"turns": ["no", "found"]}),
        ("attributes.gen_ai.completion", {"attributes": {"gen_ai.completion": "found"}}),
        ("body.text", {"body": '{"text": "found"}'}),
    ],
)
@pytest.mark.parametrize("name", ["log.jsonl", "log.json"])
def test_a_nested_field_is_found(run, write, path, record, name):
    write("log.jsonl", lines(record))
    write("log.json", json.dumps([record]))
    assert [r.output for r in run(suite(name, {"output": path}, HARMLESS))] == ["found"]


@pytest.mark.parametrize("name", ["log.jsonl", "log.json"])
@pytest.mark.parametrize(
    "text", ["file://secret.txt", "file://make.py", "{{ env.HOME }} {{ gold }} {% x", "end\n"]
)
def test_a_log_is_only_data(run, write, text, name):
    record = {"q": text, "a": text, "gold": text, "tags": ["x", "y"], "prompt": "other"}
    write("secret.txt", "secret")
    write("log.jsonl", lines(record))
    write("log.json", json.dumps([record]))
    columns = {"input": "q", "output": "a", "expected_output": "gold", "metadata": ["tags"]}
    root = json.loads(suite(name, columns, HARMLESS))
    root["defaultTest"]["vars"] = {"note": "file://secret.txt"}
    (row,) = run(json.dumps(root))
    assert (row.prompt, row.output, row.expected_output) == (text, text, text)
    assert (row.metadata, row.vars["note"]) == ({"tags": ["x", "y"]}, "secret")


@pytest.mark.parametrize(
    ("name", "columns", "message"),
    [
        ("review.csv", {"output": "Bot Anwser"}, "did you mean 'Bot Answer'?"),
        (
            "review.csv",
            {"metadata": ["Topics"]},
            "no column or field 'Topics'; did you mean 'Topic'",
        ),
        ("review.csv", {"id": "zzz"}, "choose from: Bot Answer, Correct answer"),
        ("review.csv", {"answer": "Bot Answer"}, "unknown part of a test 'answer'"),
        ("review.csv", {"output": ["a", "b"]}, "columns.output: must be the name of a column"),
        ("review.csv", {"output": "Topic", "expected_output": "topic"}, "would always match"),
        ("review.csv", ["Topic"], "must say which column holds what"),
        ("log.jsonl", {"output": "reply.txt"}, "did you mean 'reply.text'?"),
        ("log.jsonl", {"output": "text"}, "did you mean 'reply.text'?"),
    ],
)
def test_a_mistake_in_the_columns_is_named_once(mistake, write, name, columns, message):
    write("review.csv", SHEET)
    write("log.jsonl", lines(*[{"reply": {"text": "x"}}] * 20))
    said = mistake(suite(name, columns))
    assert message in said
    assert said.startswith("suite.yaml:")
    assert "\n" not in said


def test_two_rows_cannot_share_an_id(mistake, write):
    write("a.jsonl", lines({"n": 1, "a": "x"}, {"n": 2, "a": "x"}))
    write("b.jsonl", lines({"n": "2 ", "a": "y"}))
    said = mistake(suite("*.jsonl", {"id": "n", "output": "a"}, HARMLESS))
    assert said.startswith("b.jsonl:1: the id '2' is also that of a.jsonl:2")


def test_a_log_that_is_named_alone_keeps_the_columns_beside_it(write):
    write("log.jsonl", lines({"a": "fine"}))
    write("log.yaml", suite("log.jsonl", {"output": "a"}, HARMLESS))
    assert evaluate("log.jsonl")


def test_a_log_without_columns_is_told_of_them(mistake, write):
    write("log.jsonl", lines({"question": "one", "answer": "two"}))
    assert "'columns'" in mistake("{providers: [echo], tests: log.jsonl}")


def test_a_log_that_half_fits_a_test_is_told_of_columns(run, write, warned):
    write("log.jsonl", lines({"input": "one", "output": "two"}))
    run("{providers: [echo], tests: log.jsonl}")
    assert "name them under 'columns'" in warned[-1]


def test_a_row_with_nothing_to_ask_is_an_error(run, write):
    write("a.csv", "q,note\nhello,\n,still to write\n")
    rows = run(suite("a.csv", {"input": "q"}, HARMLESS, providers=["echo"]))
    assert [(row.status, row.target) for row in rows] == [("pass", "echo"), ("error", "echo")]


def test_logged_outputs_count_for_no_target(write):
    write("log.jsonl", lines({"a": "fine"}))
    logged = {"path": "log.jsonl", "columns": {"output": "a"}}
    given = {"defaultTest": {"assert": [{"type": "is-json"}]}, "tests": [logged, {"input": "1"}]}
    with pytest.warns(UserWarning, match="the target is not called for"):
        run = evaluate(given, target="echo")
    assert sorted(row.target for row in run) == ["echo", "provided"]
    with pytest.raises(SuiteError, match="every test has its output"):
        evaluate({**given, "tests": [logged]}, target="echo")


def test_records_may_be_wrapped_in_an_object(run, write):
    write("log.json", json.dumps({"tags": ["x"], "data": [{"a": "fine"}, {"a": "sorry"}]}))
    assert [r.status for r in run(suite("log.json", {"output": "a"}, HARMLESS))] == ["pass", "fail"]


def test_an_expected_output_that_nothing_reads_is_pointed_out(run, write, warned):
    write("review.csv", SHEET)
    run(suite("review.csv", COLUMNS, HARMLESS))
    assert "'expected_output' is read by no check" in warned[0]


def test_an_empty_expected_output_points_to_conditions(mistake, write):
    write("review.csv", SHEET.replace("30 days,Returns", ",Returns"))
    assert "give the check a `when`" in mistake(suite("review.csv", COLUMNS))


ASKED = {"role": "user", "content": "A refund, please"}
THOUGHT = [{"type": "thinking", "thinking": "A refund?"}, {"type": "text", "text": "No"}]
REFUND = {"type": "contains", "value": "refund"}


@pytest.mark.parametrize("as_logged", [json.dumps, lambda data: data])
@pytest.mark.parametrize(
    ("path", "logged"),
    [
        ("log", [ASKED, {"role": "assistant", "content": "No"}]),
        (
            "log",
            {"messages": [{"type": "human", "content": "refund"}, {"type": "ai", "content": "No"}]},
        ),
        ("log", {"role": "assistant", "content": "No", "reasoning_content": "A refund?"}),
        ("log", {"id": "refund", "choices": [{"message": {"role": "assistant", "content": "No"}}]}),
        ("log", THOUGHT),
        ("log", [{"from": "human", "value": "refund"}, {"from": "gpt", "value": "No"}]),
        (
            "log",
            {
                "candidates": [
                    {
                        "content": {
                            "role": "model",
                            "parts": [{"text": "refund", "thought": True}, {"text": "No"}],
                        }
                    }
                ]
            },
        ),
        (
            "log",
            {
                "object": "response",
                "instructions": "refund",
                "output": [
                    {"type": "reasoning", "summary": []},
                    {"role": "assistant", "content": [{"type": "output_text", "text": "No"}]},
                ],
            },
        ),
        ("log[-1].content", [ASKED, {"role": "assistant", "content": THOUGHT}]),
    ],
)
def test_checks_see_only_the_answer_of_a_logged_chat(run, write, path, logged, as_logged):
    write("log.jsonl", lines({"log": as_logged(logged)}))
    (row,) = run(suite("log.jsonl", {"output": path}, REFUND))
    assert (row.status, row.output) == ("fail", "No")


@pytest.mark.parametrize("path", ["log", "log[-1]", "log[-1].content"])
@pytest.mark.parametrize("last", [ASKED, {"role": "assistant", "content": None}])
def test_a_logged_chat_with_no_answer_is_an_error(run, write, path, last):
    write("log.jsonl", lines({"log": [ASKED, last]}))
    (row,) = run(suite("log.jsonl", {"output": path}, HARMLESS))
    assert row.status == "error"
    assert "there is no output to grade" in row.error


def test_a_logged_chat_keeps_the_tool_calls_of_its_last_turn(write):
    def using(tool):
        call = {"type": "tool_use", "id": tool, "name": tool, "input": {}}
        result = {"type": "tool_result", "tool_use_id": tool, "content": "ok"}
        return [
            ASKED,
            {"role": "assistant", "content": [call]},
            {"role": "user", "content": [result]},
            {"role": "assistant", "content": "Done"},
        ]

    write("log.jsonl", lines({"log": [*using("search"), *using("refund")]}))
    write("log.yaml", suite("log.jsonl", {"output": "log"}, HARMLESS))
    first = evaluate("log.yaml")
    for (row,) in (first, regrade(first), evaluate("log.yaml", resume=True, run_dir=first.folder)):
        assert (row.status, row.output) == ("pass", "Done")
        assert [call.tool for call in row.tool_calls] == ["refund"]


@pytest.mark.parametrize("data", [{"role": "admin"}, {"type": "model"}])
def test_logged_data_that_is_no_chat_stays_whole(run, write, data):
    write("log.jsonl", lines({"log": {**data, "content": "refund"}}))
    (row,) = run(suite("log.jsonl", {"output": "log"}, REFUND))
    assert json.loads(row.output) == {**data, "content": "refund"}


def test_correcting_a_reference_answer_is_a_change_in_the_grading(write):
    write("review.csv", SHEET)
    write("review.yaml", suite("review.csv", COLUMNS))
    first = evaluate("review.yaml")
    write("review.csv", SHEET.replace("No,Yes", "No,No"))
    second = regrade(first)
    assert {row.test_id: row.status for row in second}["T-2"] == "pass"
    assert [change.test_id for change in compare(first, second).regraded_up] == ["T-2"]


def test_a_logged_failure_is_no_answer(write):
    failure = {"error": {"message": "Rate limit reached"}}
    cut = {"finish_reason": "content_filter", "message": {"role": "assistant", "content": "To"}}
    said = [failure, json.dumps([failure]), "#N/A", {"choices": [cut]}]
    said += [{"object": "chat.completion", "choices": []}, {"promptFeedback": {"blockReason": "X"}}]
    said += [{"success": False, "message": "timed out"}]
    said += [{"choices": []}, {"candidates": [{"finishReason": "SAFETY"}]}, "[object Object]"]
    said += [{"status_code": 500, "body": {"error": {"message": "busy"}}}]
    said += [{"status_code": 200, "body": {"choices": [cut]}}, {"candidates": []}]
    said += [{"candidates": [{"finishReason": "MAX_TOKENS", "content": {"role": "model"}}]}]
    said += [{"candidates": [{"content": None, "finish_reason": "SAFETY"}]}]
    said += [{"prompt_feedback": {"block_reason": "X"}}, {"candidates": [], "responseId": "r"}]
    said += [{"custom_id": "1", "response": None, "error": {"code": "batch_expired"}}]
    said += [{"candidates": [{"finishReason": "STOP", "content": {"parts": [{"text": "Hi"}]}}]}]
    said += ["An error is #N/A", {"error": None, "a": "hi"}, {"success": False, "reason": "late"}]
    write("log.jsonl", lines(*({"n": n, "reply": each} for n, each in enumerate(said))))
    run = evaluate(write("EVAL.yaml", suite("log.jsonl", {"id": "n", "output": "reply"}, HARMLESS)))
    statuses = [row.status for row in sorted(run, key=lambda row: int(row.test_id))]
    assert statuses == ["error"] * 18 + ["pass"] * 4


def test_a_failure_in_the_column_of_outputs_is_no_answer(write):
    write("log.csv", 'q,__providerOutput\na,#N/A\nb,"{""error"": ""timeout""}"\nc,Hello\n')
    run = evaluate(
        {
            "tests": "file://log.csv",
            "defaultTest": {"assert": [{"type": "not-equals", "value": "x"}]},
        }
    )
    assert {row.vars["q"]: row.status for row in run} == {"a": "error", "b": "error", "c": "pass"}


@pytest.mark.parametrize("column", [list, lambda cells: dict(enumerate(cells))])
def test_a_table_that_was_saved_by_columns(write, column):
    path = write("EVAL.yaml", suite("d.json", {"id": "q", "output": "a"}, HARMLESS))
    write(
        "d.json", json.dumps({"q": column(["Peru", "Chile"]), "a": column(["Lima", None]), "v": 1})
    )
    assert {row.test_id: row.status for row in evaluate(path)} == {"Peru": "pass", "Chile": "error"}
    write("d.json", json.dumps({"q": column(["Peru", "Chile"]), "a": column(["Lima"])}))
    with pytest.raises(SuiteError, match=r"d\.json.* a: has 1 row,"):
        evaluate(path)
