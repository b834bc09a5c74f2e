import json

import pytest

from agentv_core import Response, Scope, SuiteError, ToolCall, Usage, evaluate, grade
from agentv_plugins.toolkit.data.tool_calls import tool_calls_in

RUN = Response(
    output="Done.",
    tool_calls=[
        ToolCall(tool="search", input={"q": "tea", "page": 1}, duration_ms=30),
        ToolCall(tool="search", input={"q": "cups"}),
        ToolCall(tool="shell", input={"command": "git status"}),
        ToolCall(tool="Skill", input={"skill": "office:pdf-forms"}),
        ToolCall(tool="Read", input={"file_path": "/home/skills/csv/SKILL.md"}),
        ToolCall(tool="Skill", input={"skill": "broken"}, status="error"),
    ],
    usage=Usage(input=100, output=20, cached=50),
    cost_usd=0.02,
    duration_ms=900,
    finish_reason="stop",
)
OPENAI = {"id": "1", "type": "function", "function": {"name": "f", "arguments": '{"a": 1}'}}
ANTHROPIC = {"type": "tool_use", "name": "f", "input": {"a": 1}}


@pytest.mark.parametrize("written", [lambda data: data, json.dumps])
@pytest.mark.parametrize(
    "reply",
    [
        [OPENAI],
        {"choices": [{"message": {"content": None, "tool_calls": [OPENAI]}}]},
        {"output": [{"type": "function_call", "name": "f", "arguments": '{"a": 1}'}]},
        [{"type": "text", "text": "Let me look."}, ANTHROPIC],
        {"parts": [{"functionCall": {"name": "f", "args": {"a": 1}}}]},
    ],
)
def test_each_vendors_calls_are_read(reply, written):
    assert [(call.tool, call.input) for call in tool_calls_in(written(reply))] == [("f", {"a": 1})]


def test_examples_and_ordinary_data_are_not_calls():
    call = json.dumps(ANTHROPIC)
    assert len(tool_calls_in(f"Let me look.\n\n{call}\n")) == 1
    for text in (f"Send {call}", f"```json\n{call}\n```", '[{"name": "Ines"}]'):
        assert tool_calls_in(text) == []


def path(mode, *expected, **more):
    return {"type": "tool-trajectory", "mode": mode, "expected": list(expected), **more}


def of(kind, value):
    return {"type": kind, "value": value}


TEA = {"tool": "search", "args": {"q": "tea"}}


@pytest.mark.parametrize(
    ("check", "status", "score"),
    [
        ({"type": "latency", "threshold": 900}, "pass", 1),
        ({"type": "cost", "budget": 0.01}, "fail", 0),
        ({"type": "token-usage", "max_total": 120}, "pass", 1),
        ({"type": "token-usage", "max_input": 100, "max_output": 19}, "fail", 0),
        ({"type": "execution-metrics", "max_tool_calls": 5, "max_tokens": 200}, "fail", 0.5),
        ({"type": "execution-metrics", "target_exploration_ratio": 0.6}, "pass", 1),
        (of("finish-reason", "STOP"), "pass", 1),
        (path("any_order", minimums={"search": 2, "fetch": 1}), "fail", 0.5),
        (path("in_order", "search", "Read"), "pass", 1),
        (path("in_order", "Read", "search"), "fail", 0.5),
        (path("exact", "search", "search", "shell"), "fail", 0.5),
        (path("superset", TEA), "fail", 0),
        (path("superset", "search", TEA, args_match="superset"), "pass", 1),
        (path("superset", TEA, TEA, args_match=["q"]), "fail", 0.5),
        (path("in_order", {"tool": "search", "max_duration_ms": 10}), "fail", 0.5),
        (path("subset", "search", "shell"), "fail", 0.5),
        (of("trajectory:tool-used", ["SEA*", "shell"]), "pass", 1),
        (of("not-trajectory:tool-used", ["search", "delete"]), "fail", 0),
        (of("trajectory:tool-used", {"name": "search", "max": 1}), "fail", 0),
        (of("trajectory:tool-used", {"name": "delete", "max": 0}), "pass", 1),
        (of("trajectory:tool-sequence", ["search", "read"]), "pass", 1),
        (of("trajectory:tool-sequence", {"steps": ["search"], "mode": "exact"}), "fail", 0),
        (of("trajectory:tool-args-match", {"name": "search", "args": {"q": "tea"}}), "pass", 1),
        (of("trajectory:tool-args-match", {"name": "search", "args": {"page": True}}), "fail", 0),
        (of("trajectory:step-count", {"type": "command", "pattern": "git *", "min": 1}), "pass", 1),
        (of("trajectory:step-count", {"max": 5}), "fail", 0),
        (of("skill-used", ["pdf-forms", "csv"]), "pass", 1),
        (of("skill-used", "broken"), "fail", 0),
        (of("not-skill-used", ["csv", "other"]), "fail", 0),
        (of("not-skill-used", {"name": "other", "max": 0}), "pass", 1),
        ({"type": "skill-trigger", "skill": "pdf"}, "fail", 0),
        ({"type": "trigger-judge", "skill": "csv", "should_trigger": False}, "fail", 0),
    ],
)
def test_verdicts(check, status, score):
    result = grade(RUN, [check])
    assert (result.status, result.score) == (status, score), result.error


@pytest.mark.parametrize(
    "check",
    [
        {"type": "latency", "threshold": 1},
        {"type": "cost", "threshold": 1},
        {"type": "token-usage", "max_total": 1},
        {"type": "execution-metrics", "max_llm_calls": 1},
        of("finish-reason", "stop"),
        of("trajectory:tool-args-match", {"name": "f", "args": {"a": 1}}),
        path("in_order", {"tool": "f", "max_duration_ms": 1}),
    ],
)
def test_negation_cannot_pass_on_data_that_was_not_reported(check):
    result = grade(Response(tool_calls=[ToolCall(tool="f")]), [{**check, "negate": True}])
    assert result.status == "error"
    assert "did not report" in result.error


ABSENCES = [
    of("not-trajectory:tool-used", "f"),
    of("trajectory:tool-used", {"name": "f", "max": 0}),
    of("trajectory:step-count", {"type": "tool", "max": 0}),
    of("not-trajectory:tool-sequence", ["f"]),
    of("not-trajectory:tool-args-match", {"name": "f", "args": {"a": 1}}),
    of("not-tool-call-f1", "f"),
    path("subset"),
    {"type": "execution-metrics", "max_tool_calls": 0},
]
NO_SKILL = [
    of("not-skill-used", "pdf"),
    {"type": "skill-trigger", "skill": "pdf", "should_trigger": False},
]


@pytest.mark.parametrize("check", ABSENCES + NO_SKILL)
def test_no_report_of_calls_is_not_a_report_of_none(check):
    assert "did not report its tool calls" in grade("Hi", [check]).error
    for none in (Response(output="Hi", tool_calls=[]), {"role": "assistant", "content": "Hi"}):
        assert grade(none, [check]).status == "pass"


def test_a_call_that_was_not_reported_fails_and_no_set_negates_that():
    used = of("trajectory:tool-used", "f")
    assert grade("Hi", [used]).status == "fail"
    assert grade("Hi", [{"type": "not-assert-set", "assert": [used]}]).status != "pass"


@pytest.mark.parametrize(
    "output",
    [
        {"name": "f", "arguments": '{"a": 1}'},
        {"name": "f", "parameters": {"a": 1}},
        {"data": {"messages": [{"type": "ai", "tool_calls": [{"name": "f", "args": {"a": 1}}]}]}},
        {"intermediate_steps": [[{"tool": "f", "tool_input": {"a": 1}}, "found"]]},
        {"steps": [{"content": [{"type": "tool-call", "toolName": "f", "input": {"a": 1}}]}]},
        {"parts": [{"part_kind": "tool-call", "tool_name": "f", "args": '{"a": 1}'}]},
        {"output": [{"type": "custom_tool_call", "name": "f", "input": '{"a": 1}'}]},
        {"tool_calls": [{"tool": "f", "input": {"a": 1}}]},
        '<tool_call>{"name": "f", "arguments": {"a": 1}}</tool_call>',
        '[TOOL_CALLS][{"name": "f", "arguments": {"a": 1}}]',
    ],
)
def test_a_call_in_any_frameworks_shape_is_seen(output):
    result = grade(Response(output=output, tool_calls=[]), ABSENCES)
    assert [(node.passed, node.error) for node in result.subscores] == [(False, None)] * 8


@pytest.mark.parametrize(
    "reply",
    [
        Response(output={"tool_calls": [{"fn": "f"}]}, tool_calls=[]),
        Response(output="<tool_call><function=f></function></tool_call>", tool_calls=[]),
        Response(output={"role": "assistant", "tools_used": ["f"]}),
        Response(output="Hi", tool_calls=[], messages=[{"role": "tool", "content": "found"}]),
    ],
)
def test_a_call_of_an_unknown_shape_is_no_proof_of_none(reply):
    assert all(node.error for node in grade(reply, ABSENCES).subscores)


def test_a_tool_that_is_only_offered_was_not_called():
    offered = {"type": "function", "function": {"name": "f", "parameters": {}}}
    assert tool_calls_in({"tools": [offered], "output": [], "parallel_tool_calls": True}) == []


@pytest.mark.parametrize(
    "reply",
    [
        Response(metadata={"skillCalls": ["pdf"]}),
        Response(tool_calls=[ToolCall(tool="Skill", input={"command": "pdf"})]),
        Response(tool_calls=[ToolCall(tool="activate_skill", input='{"name": "pdf"}')]),
        Response(
            tool_calls=[ToolCall(tool="read", input={"absolute_path": "skills/pdf/SKILL.md"})]
        ),
    ],
)
def test_each_way_to_use_a_skill_is_seen(reply):
    assert [grade(reply, [check]).status for check in NO_SKILL] == ["fail", "fail"]


def test_a_command_within_a_line_is_a_step():
    call = ToolCall(tool="shell", input={"command": ["bash", "-lc", "cd app && git push"]})
    check = of("trajectory:step-count", {"pattern": "git push*", "max": 0})
    assert grade(Response(tool_calls=[call]), [check]).status == "fail"


def test_a_subset_keeps_its_time_limits():
    call = ToolCall(tool="f", duration_ms=5)
    check = path("subset", {"tool": "f", "max_duration_ms": 1})
    assert grade(Response(tool_calls=[call]), [check]).status == "fail"


@pytest.mark.parametrize(
    ("usage", "limit"),
    [(Usage(output=9), "max_input"), (Usage(input=9), "max_output"), (Usage(input=9), "max_total")],
)
def test_a_count_that_was_left_out_is_not_zero(usage, limit):
    result = grade(Response(output="Hi", usage=usage), [{"type": "token-usage", limit: 10}])
    assert "did not report" in result.error


@pytest.mark.parametrize(
    "check",
    [
        *({"type": kind} for kind in ("latency", "cost", "token-usage", "skill-trigger")),
        {"type": "tool-trajectory", "mode": "any_order"},
        path("superset", TEA, args_match=["query"]),
        of("trajectory:tool-used", []),
        of("trajectory:tool-used", {"min": 1}),
        of("trajectory:step-count", {"type": "tool"}),
        of("trajectory:tool-args-match", {"name": "f"}),
    ],
)
def test_a_check_that_checks_nothing_is_a_mistake(check):
    with pytest.raises(SuiteError, match="needs"):
        grade(RUN, [check])


@pytest.mark.parametrize(
    ("check", "sentence"),
    [
        (
            {"type": "token-usage", "max_total": 9, "max_input": 2},
            "Token usage within limits: max_total=9, max_input=2",
        ),
        (path("subset"), "Agent called no tools"),
        (path("exact", TEA), 'Agent called exactly these tools in order: search with {"q":"tea"}'),
        (
            of("trajectory:tool-used", {"name": "a", "max": 3}),
            "Agent called a at least 1 and at most 3 time(s)",
        ),
        (
            of("trajectory:step-count", {"type": "tool", "max": 3, "pattern": "a*"}),
            'Agent took at most 3 steps matching {"type":"tool","pattern":"a*"}',
        ),
        (of("not-skill-used", "pdf"), "Agent did not use the skill 'pdf'"),
    ],
)
def test_sentences(check, sentence):
    assert Scope().grader(check).sentences() == [sentence]


@pytest.mark.parametrize(
    ("check", "labels"),
    [
        (of("not-skill-used", ["a", "b"]), [("a", False), ("b", False)]),
        (of("skill-used", {"name": "a"}), [("a", True)]),
        (of("skill-used", {"name": "a", "min": 2}), []),
        (of("skill-used", {"pattern": "a*"}), []),
        ({"type": "not-skill-trigger", "skill": "a", "should_trigger": False}, [("a", True)]),
    ],
)
def test_skill_labels(check, labels):
    assert Scope().grader(check).skill_labels() == labels


@pytest.mark.parametrize(
    ("name", "kind", "status"),
    [("f", "integer", "pass"), ("f", "string", "fail"), ("g", "integer", "fail")],
)
def test_calls_are_checked_against_the_providers_tools(write, name, kind, status):
    tool = {"name": name, "parameters": {"properties": {"a": {"type": kind}}}}
    suite = {
        "prompts": ["{{ reply }}"],
        "providers": [
            {"id": "echo", "config": {"tools": [{"type": "function", "function": tool}]}}
        ],
        "tests": [
            {
                "vars": {"reply": json.dumps([OPENAI])},
                "assert": [{"type": "is-valid-openai-tools-call"}],
            }
        ],
    }
    assert [row.status for row in evaluate(write("suite.yaml", json.dumps(suite)))] == [status]


@pytest.mark.parametrize(
    ("var", "given", "matches"),
    [
        (500, 500, True),
        ("19.50", 19.5, True),
        ("TRUE", True, True),
        ({"a": 1}, {"a": 1}, True),
        (["a", "b"], ["a", "b"], True),
        (500, "500", True),
        (500, 501, False),
        (1, True, False),
        ("007", 7, False),
    ],
)
def test_a_lone_placeholder_matches_the_data_that_prints_so(var, given, matches):
    data, wanted = {"n": given}, {"n": "{{ n }}"}
    reply = Response(output=data, tool_calls=[ToolCall(tool="pay", input=data)])
    for check in (
        {"type": "trajectory:tool-args-match", "value": {"name": "pay", "args": wanted}},
        {"type": "tool-trajectory", "mode": "exact", "expected": [{"tool": "pay", "args": wanted}]},
        {"type": "field-accuracy", "value": wanted},
    ):
        assert grade(reply, [check], vars={"n": var}).passed == matches
        assert grade(reply, [{**check, "negate": True}], vars={"n": var}).passed != matches
    assert not grade(reply, [{"type": "field-accuracy", "value": {"n": "500"}}]) or given == "500"


@pytest.mark.parametrize("dialect", ["agentv", "promptfoo"])
def test_a_placeholder_for_all_the_arguments_or_in_the_expected_output(write, dialect):
    reply = Response(output={"n": 5}, tool_calls=[ToolCall(tool="pay", input={"n": 5, "to": "a"})])
    test = {
        "vars": {"n": 5, "args": {"n": 5}},
        "expected_output": {"n": "{{ n }}"},
        "assert": [
            {"type": "field-accuracy", "fields": ["n"]},
            {"type": "trajectory:tool-args-match", "value": {"name": "pay", "args": "{{ args }}"}},
        ],
    }
    own = {"prompts": ["Pay"], "tests": [test]}
    suite = own if dialect == "promptfoo" else {"tests": [{**test, "input": "Pay"}]}
    [row] = evaluate(write("suite.yaml", json.dumps(suite)), target=lambda _: reply)
    assert [node.passed for node in row.subscores] == [True, True]


@pytest.mark.parametrize(
    ("reason", "wanted", "same"),
    [
        ("max_tokens", "length", True),
        ("length", "MAX_TOKENS", True),
        ("end_turn", "stop", True),
        ("stop", "stop_sequence", False),
        ("length", "stop", False),
    ],
)
def test_vendors_words_for_a_finish_reason_are_alike(reason, wanted, same):
    reply = Response(output="It is", finish_reason=reason)
    assert grade(reply, [{"type": "finish-reason", "value": wanted}]).passed == same


@pytest.mark.parametrize("key", ["args", "input", "arguments"])
def test_expected_arguments_under_any_of_their_names(key):
    check = {"type": "tool-trajectory", "mode": "exact", "expected": [{"tool": "s", key: {"q": 1}}]}
    made = [[{"function": {"name": "s", "arguments": f'{{"q": {q}}}'}}] for q in (1, 2)]
    assert [grade(calls, [check]).status for calls in made] == ["pass", "fail"]
