"""What a function or a command returns may be the answer, or may hold it."""

import json

import pytest

from support.scripts import rows

CHECKS = [{"type": "not-contains", "value": "secret"}]
USER, OLDER = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}


def returned(result, checks=CHECKS):
    return rows(lambda _: result, ["Hi"], checks)[0]


def written(reply):
    provider = {"id": "cli", "config": {"command": "cp {PROMPT_FILE} {OUTPUT_FILE}"}}
    return rows(provider, [json.dumps(reply)], CHECKS)[0]


@pytest.mark.parametrize(
    "reply",
    [
        {"label": "secret", "text": "A"},
        {"text": "A", "output": "secret"},
        {"text": "A", "metadata": {"source": "secret"}},
        {"label": "secret", "text": "A", "cost_usd": 0.5},
    ],
)
def test_data_with_a_text_is_graded_whole(reply):
    row = written(reply)
    assert (row.status, json.loads(row.output)) == ("fail", reply)
    assert row.cost_usd == reply.get("cost_usd")


@pytest.mark.parametrize(
    "messages",
    [
        [],
        [USER],
        [USER, OLDER, USER],
        [USER, OLDER, USER, {"role": "assistant", "content": " "}],
        [USER, OLDER, {"role": "assistant", "content": None}],
        [USER, OLDER, {"role": "tool", "content": "found"}],
    ],
)
def test_a_transcript_must_end_with_an_answer(messages):
    row = written({"output": messages, "cost_usd": 0.5})
    assert (row.status, row.cost_usd) == ("error", 0.5)


def test_a_last_turn_of_calls_does_not_borrow_an_older_answer():
    calls = {"role": "assistant", "tool_calls": [{"tool": "f", "input": '{"a": 1}'}]}
    row = written({"output": [USER, OLDER, USER, calls]})
    assert (row.output, row.tool_calls[0].input) == ("", {"a": 1})


@pytest.mark.parametrize("ask", [returned, written])
def test_a_failure_is_billed(ask):
    row = ask({"error": "gave up", "tokenUsage": {"prompt": 7, "completion": 1}, "cost": 0.5})
    assert ("gave up" in row.error, row.usage.total, row.cost_usd) == (True, 8, 0.5)


def test_an_error_with_other_keys_is_an_error():
    assert "gave up" in written({"error": "gave up", "code": 7}).error


def test_the_other_keys_of_an_envelope_are_kept():
    row = returned({"output": "A", "sources": ["a.txt"], "raw": object()})
    assert (row.status, row.output, row.response_metadata["sources"]) == ("pass", "A", ["a.txt"])


def test_a_null_error_is_part_of_an_answer():
    assert returned({"error": None, "answer": "A"}).output == '{"error":null,"answer":"A"}'


@pytest.mark.parametrize("result", [{}, {"error": None}, {"output": None}, {"isRefusal": True}])
def test_an_envelope_without_an_output(result):
    assert returned(result).status == "error"


def test_a_refusal_is_marked():
    assert returned({"output": "No.", "isRefusal": True}).refused


def test_tokens_that_only_the_total_counts():
    usage = {"prompt": 1, "completion": 2, "total": 50}
    assert returned({"output": "A", "tokenUsage": usage}).usage.total == 50


def test_an_estimated_count_of_tokens_is_rounded_up():
    assert returned({"output": "A", "tokenUsage": {"prompt": 1.25, "total": 3.5}}).usage.total == 4
