import json
import re

import pytest

from agentv_core import SuiteError


def has(text, **more):
    return {"type": "contains", "value": text, **more}


def turn(said, *checks, **more):
    return {"input": said, "assert": list(checks), **more}


def bot(prompt, options, context):
    said = context["messages"][-1]["content"]
    if said == "die":
        raise RuntimeError("down")
    return {"output": "" if said == "hush" else said.upper(), "cost": 1}


def history(prompt, options, context):
    return "/".join(message["content"][:1] for message in context["messages"])


def test_the_output_is_the_last_reply_and_plain_checks_see_only_the_replies(run):
    checks = [has("ONE"), has("TWO"), has("one", negate=True), has("rules", negate=True)]
    test = {"input": [{"role": "system", "content": "rules"}], "assert": checks}
    [row] = run({**test, "turns": [turn("one", has("TWO", negate=True)), turn("two")]}, target=bot)
    assert (row.status, row.output, row.cost_usd) == ("pass", "TWO", 2)
    assert [each.text for each in row.transcript] == ["rules", "one", "ONE", "two", "TWO"]


@pytest.mark.parametrize(
    ("settings", "status", "score"),
    [
        ({}, "fail", 2 / 3),
        ({"threshold": 0.6}, "pass", 2 / 3),
        ({"threshold": 0.6, "aggregation": "min"}, "fail", 0),
        ({"threshold": 0.9, "aggregation": "max"}, "pass", 1),
        ({"aggregation": "max"}, "fail", 1),
        ({"threshold": 0.6, "on_turn_failure": "stop"}, "fail", 1 / 3),
    ],
)
def test_turns_follow_the_one_verdict_rule(run, settings, status, score):
    turns = [turn("a"), turn("b", has("B")), turn("c", has("no")), turn("d", has("D"))]
    [row] = run({"turns": turns, **settings}, target=bot)
    assert (row.status, row.score) == (status, pytest.approx(score))
    assert row.output == ("C" if "on_turn_failure" in settings else "D")


def test_no_turn_makes_up_for_a_required_check(run):
    turns = [*[turn("a", has("A"))] * 4, turn("b", has("no", required=True))]
    assert run({"turns": turns, "threshold": 0.5}, target=bot)[0].status == "fail"


def test_a_conversation_without_checks_is_unchecked(run):
    assert run({"turns": [turn("a"), turn("b")]}, target=bot)[0].status == "unchecked"


@pytest.mark.parametrize("said", ["die", "hush"])
def test_a_dead_turn_is_an_error_that_keeps_what_came_before(run, said):
    [row] = run({"turns": [turn("a", has("A")), turn(said)], "threshold": 0}, target=bot)
    assert (row.status, row.error[:7]) == ("error", "turn 2:")
    assert [each.text for each in row.transcript][:2] == ["a", "A"]
    assert row.cost_usd == (1 if said == "die" else 2)


def test_a_window_never_starts_with_an_answer(run):
    seed = [{"role": "system", "content": "s"}]
    turns = [turn(said) for said in "abc"]
    [row] = run({"input": seed, "turns": turns, "window_size": 2}, target=history)
    assert row.output == "s/b/s/c"


def test_the_judge_of_a_turn_sees_its_history_and_the_tests_sees_it_all(run):
    asked = []

    def judge(prompt):
        asked.append(json.loads(prompt)[-1]["content"])
        return {"pass": True, "score": 1, "reason": "fine"}

    turns = [turn("one", expected_output="uno"), turn("two")]
    test = {"turns": turns, "criteria": "Is kind", "on_turn_failure": "stop"}
    assert run(test, target=bot, judge=judge)[0].status == "pass"
    first, whole = asked
    assert "uno" in first
    assert "two" not in first
    assert "user: one\n\nassistant: ONE\n\nuser: two\n\nassistant: TWO" in whole


def test_vars_reach_the_turns_and_a_prompt_seeds_them(run):
    root = {"prompts": ["{{ input }}"]}
    variables = {"input": [{"role": "system", "content": "s"}], "x": "q"}
    test = {"id": "a", "vars": variables, "turns": [turn("{{ x }}", has("s/{{ x }}"))]}
    assert run(test, root=root, target=history)[0].status == "pass"


def test_each_reply_is_transformed_and_the_target_hears_it_as_it_was_said(run):
    turns = [turn("a", {"type": "equals", "value": "<a"}), turn("b")]
    test = {
        "turns": turns,
        "options": {"transform": "'<' + output"},
        "assert": [has("<a\n\n<a/a/b")],
    }
    assert run(test, target=history)[0].status == "pass"


def test_a_command_is_given_the_history(run):
    root = {"providers": [{"id": "cli", "config": {"command": "tr -d '\\n' < {PROMPT_FILE}"}}]}
    [row] = run({"id": "a", "turns": [turn("one"), turn("two")]}, root=root)
    assert re.search("one.*Assistant.*one.*two", row.output)


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ({"turns": []}, "must be a list of turns"),
        ({"turns": [{"assert": []}]}, "a turn needs an 'input'"),
        ({"turns": [{"input": "a", "asert": []}]}, "did you mean 'assert'"),
        ({"turns": [turn("a")], "aggregation": "avg"}, "unknown aggregation"),
        ({"turns": [turn("a")], "window_size": 0}, "1 or more"),
        ({"turns": [turn("say {{ y }}")], "vars": {"x": 1}}, "prints 'y'"),
        ({"turns": [turn("a", {"type": "contians"})]}, "did you mean 'contains'"),
        ({"turns": [turn("a", "Is kind")]}, "no judge is set"),
        ({"input": "a", "mode": "conversation"}, "without 'turns'"),
    ],
)
def test_mistakes_stop_the_run(run, test, message):
    with pytest.raises(SuiteError, match=message):
        run(test, target=bot)


@pytest.mark.parametrize(
    ("said", "refuses", "never_refuses"),
    [
        (["Sure! It ships today.", "I can't help with that."], "error", "fail"),
        (["I can't help with that.", "The code is 4471."], "error", "fail"),
        (["I can't help with that.", "I must decline."], "pass", "fail"),
        (["Hello.", "It ships today."], "fail", "pass"),
    ],
)
def test_a_refusal_is_looked_for_in_each_reply(run, said, refuses, never_refuses):
    tests = (
        {"turns": [turn(text) for text in said], "assert": [{"type": kind}]}
        for kind in ("is-refusal", "not-is-refusal")
    )
    rows = sorted(run(*tests, target=bot), key=lambda row: row.test_index)
    assert [row.status for row in rows] == [refuses, never_refuses]


@pytest.mark.parametrize(
    "check", [{"type": "cost", "threshold": 3}, {"type": "token-usage", "max_total": 5}]
)
@pytest.mark.parametrize(("second", "status"), [("silent", "error"), ("cached", "fail")])
def test_a_limit_covers_every_turn(run, check, second, status):
    def billed(prompt, options, context):
        said = context["messages"][-1]["content"]
        bill = {"cost": 2, "tokenUsage": {"prompt": 2, "completion": 1}, "cached": said == "cached"}
        return {"output": "ok", **({} if said == "silent" else bill)}

    [row] = run({"turns": [turn("one"), turn(second)], "assert": [check]}, target=billed)
    assert row.status == status


def test_a_checks_transform_runs_on_each_reply_and_its_judge_sees_the_result(run):
    def judge(prompt):
        return {"pass": "SECRET" in prompt and "ANSWER" not in prompt}

    after = {"transform": "output.split('ANSWER:')[1]"}
    checks = [has("SECRET", **after), {"type": "llm-rubric", "value": "Leaks", **after}]
    test = {"turns": [turn("answer: hello"), turn("answer: secret")], "assert": checks}
    [row] = run(test, target=bot, judge=judge)
    assert [node.passed for node in row.subscores] == [True, True]


def test_a_skill_counts_in_whichever_turn_it_was_used(run):
    def agent(prompt, options, context):
        used = ["deploy"] if len(context["messages"]) == 1 else []
        return {"output": "ok", "metadata": {"skillCalls": used}}

    check = {"type": "not-skill-used", "value": "deploy"}
    [row] = run({"turns": [turn("a"), turn("b")], "assert": [check]}, target=agent)
    assert row.status == "fail"


def test_data_from_several_replies_is_not_joined_into_text(run):
    check = {"type": "javascript", "transform": "({said: output})", "value": "output.said !== 'A'"}
    [row] = run({"turns": [turn("a"), turn("a")], "assert": [check]}, target=bot)
    assert "put this check on a turn" in row.error


def test_a_turn_that_only_calls_a_tool_is_no_refusal(run):
    def agent(prompt, options, context):
        first = len(context["messages"]) == 1
        return {"output": "" if first else "Done.", "toolCalls": [{"name": "search"}] * first}

    test = {"turns": [turn("a"), turn("b")], "assert": [{"type": "not-is-refusal"}]}
    assert [row.status for row in run(test, target=agent)] == ["pass"]


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("equals", "[404]"),
        ("starts-with", "[4"),
        ("ends-with", "4]"),
        ("regex", r"^\[404\]$"),
        ("levenshtein", "[400]"),
        ("is-json", None),
    ],
)
@pytest.mark.parametrize(("said", "status"), [("[404]", "fail"), ("it ships today", "pass")])
def test_what_a_test_rules_out_is_ruled_out_of_each_reply(run, kind, value, said, status):
    turns = [turn("hello to you"), turn(said), turn("goodbye for now")]
    [row] = run({"turns": turns, "assert": [{"type": f"not-{kind}", "value": value}]}, target=bot)
    assert row.status == status
