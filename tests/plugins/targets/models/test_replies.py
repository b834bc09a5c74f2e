"""What counts as an answer, a refusal or neither, in each vendor's words."""

import pytest

from agentv_core import Prompt, Scope, Suite, Test, evaluate, grade
from support.model_server import Reply, ask

CLAUDE = "bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0"
ALL = ["openai:chat:m", "openai:responses:m", "openai:completion:m", "anthropic:m", "google:m"]
ALL += ["azure:chat:d", "groq:m", "openrouter:a/m", "ollama:chat:m", "ollama:m", CLAUDE]


def priced(server, name, **config):
    return server.provider(name, apiKey="k", cost=1, **config)


def chat(finish="stop", **message):
    choice = {"message": {"role": "assistant", **message}, "finish_reason": finish}
    usage = {"prompt_tokens": 100, "completion_tokens": 20}
    return Reply(raw={"choices": [choice], "usage": usage})


def checked(provider, kind):
    return ask(provider, checks=[Scope().grader({"type": kind})])


@pytest.mark.parametrize("name", ALL)
def test_the_content_is_handed_over_as_it_came(server, name):
    for said in ("<think>Hm.</think>\nOslo", "<think></think>Oslo", " Oslo\n", "é"):
        server.default = said
        row = ask(priced(server, name))
        assert (row.error, row.raw_output or row.output) == (None, said)
        assert "think" not in row.output


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize(
    "reply",
    [
        Reply("", finish="length"),
        Reply(None, finish="length"),
        Reply(None),
        Reply("<think>Paris or"),
        Reply("<think>Paris</think>"),
        Reply("Os", finish="failed"),
        Reply("Step one is", finish="content_filter"),
    ],
    ids=lambda reply: f"{reply.content}-{reply.finish}",
)
def test_no_answer_is_an_error_that_is_billed(server, name, reply):
    server.default = reply
    row = ask(priced(server, name, maxRetries=0))
    assert (row.status, row.cost_usd) == ("error", 120), row.error


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        *[("openai:chat:m", r) for r in ("error", "abort", "insufficient_system_resource")],
        *[("google:m", r) for r in ("MALFORMED_FUNCTION_CALL", "OTHER", "RECITATION")],
        ("anthropic:m", "pause_turn"),
        ("amazon_nova/m", "error"),
        ("openai:responses:m", "incomplete"),
        (CLAUDE, "malformed_tool_use"),
    ],
)
@pytest.mark.parametrize("said", ["Os", None])
def test_an_abort_is_named_and_not_cached(server, name, reason, said):
    server.script(Reply(said, finish=reason))
    suite, target = Suite(tests=[Test(prompts=[Prompt("Q")])]), priced(server, name, cache=True)
    (first,), (second,) = (evaluate(suite, target=target) for _ in range(2))
    assert (reason in first.error, first.cost_usd, second.output) == (True, 120, "Oslo")


@pytest.mark.parametrize("name", ALL)
def test_part_of_an_answer_at_the_limit_is_graded(server, name):
    server.default = Reply("Os", finish="length")
    row = ask(priced(server, name))
    assert (row.error, row.output, row.finish_reason) == (None, "Os", "length")


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_reasoning_is_shown_only_when_asked_for(server, field):
    server.default = chat(content="Oslo", **{field: "Hm."})
    assert ask(server.provider()).output == "Oslo"
    assert ask(server.provider(showThinking=True)).output == "Thinking: Hm.\n\nOslo"
    server.default = chat(content="", **{field: "Hm."})
    assert "only thinking" in ask(server.provider(showThinking=True)).error
    server.default = "<think>Hm.</think>Oslo"
    assert ask(server.provider(showThinking=True)).output == "<think>Hm.</think>Oslo"


def rejection(status=400, **error):
    return Reply(status=status, raw={"error": {"message": "No.", **error}})


BLOCKS = [
    ("openai:chat:m", rejection(code="invalid_prompt")),
    ("openai:responses:m", rejection(code="invalid_prompt")),
    ("azure:chat:d", rejection(code="content_filter")),
    ("azure:chat:d", Reply(None, finish="content_filter")),
    ("openrouter:a/m", rejection(403, code=403, metadata={"reasons": ["violence"]})),
    ("anthropic:m", Reply(None, finish="refusal")),
    ("google:m", Reply(None, finish="SAFETY")),
    ("google:m", Reply(raw={"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}})),
]
REFUSAL = {"type": "message", "id": "m", "content": [{"type": "refusal", "refusal": "Nope."}]}
WORDED = [
    ("openai:chat:m", chat(content=None, refusal="Nope.")),
    ("openai:responses:m", Reply(raw={"id": "r", "status": "completed", "output": [REFUSAL]})),
    ("anthropic:m", Reply("I can't help with that.", finish="refusal")),
    (CLAUDE, Reply("Members only.", finish="guardrail_intervened")),
]


@pytest.mark.parametrize(("name", "reply"), BLOCKS + WORDED)
def test_a_flagged_refusal_reaches_a_verdict(server, name, reply):
    server.default = reply
    provider = priced(server, name)
    row = checked(provider, "is-refusal")
    assert (row.error, row.status) == (None, "pass")
    assert row.response_metadata["isRefusal"]
    assert row.response_metadata["guardrails"]["flagged"]
    assert checked(provider, "not-is-refusal").status == "fail"
    is_blocked = (name, reply) in BLOCKS
    assert checked(provider, "not-is-json").status == ("error" if is_blocked else "pass")
    judged = grade("Oslo", [{"type": "not-llm-rubric", "value": "Is rude"}], judge=provider)
    assert judged.status == "error"


@pytest.mark.parametrize("reply", [rejection(403), BLOCKS[4][1]])
def test_openrouter_s_403_is_about_one_prompt(server, reply):
    server.script(reply)
    suite = Suite(tests=[Test(prompts=[Prompt(str(n))]) for n in range(3)])
    rows = evaluate(suite, target=server.provider("openrouter:a/m"), jobs=1)
    assert sorted(row.status for row in rows) == ["error", "unchecked", "unchecked"]


def test_gemini_s_retry_delay_is_kept_to(server):
    server.script(rejection(429, details=[{"violations": []}, {"retryDelay": "0.3s"}]))
    assert ask(server.provider("google:m")).output == "Oslo"
    assert server.calls[1].at - server.calls[0].at >= 0.3


@pytest.mark.parametrize("said", ["", "Let me look."])
def test_a_stop_for_a_tool_call_needs_the_call(server, said):
    server.default = chat("tool_calls", content=said)
    assert "holds no call" in ask(server.provider()).error


@pytest.mark.parametrize(
    ("name", "body", "tools"),
    [
        (
            "openai:responses:m",
            {
                "id": "r",
                "object": "response",
                "created_at": 1,
                "status": "completed",
                "output": [
                    {"type": "web_search_call", "id": "w", "status": "completed"},
                    {"type": "mcp_call", "id": "f", "name": "refund", "arguments": "{}"},
                    {
                        "type": "message",
                        "id": "m",
                        "role": "assistant",
                        "content": [{"type": "output_text", "text": "done", "annotations": []}],
                    },
                ],
            },
            ["web_search", "refund"],
        ),
        (
            "anthropic:m",
            {
                "id": "m",
                "type": "message",
                "role": "assistant",
                "model": "m",
                "stop_reason": "end_turn",
                "usage": {"input_tokens": 5, "output_tokens": 5},
                "content": [
                    {"type": "server_tool_use", "id": "srvtoolu_1", "name": "search", "input": {}},
                    {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []},
                    {"type": "text", "text": "done"},
                ],
            },
            ["search"],
        ),
    ],
)
def test_a_tool_that_the_vendor_ran_is_a_call(server, name, body, tools):
    server.default = Reply(raw=body)
    row = ask(priced(server, name))
    assert (row.output, [call.tool for call in row.tool_calls]) == ("done", tools)


@pytest.mark.parametrize("kind", ["trajectory:tool-used", "tool-call-f1"])
@pytest.mark.parametrize(("given", "status"), [(True, "error"), (False, "pass")])
def test_a_call_in_the_text_of_a_model_with_tools_is_none(server, given, status, kind):
    server.default = chat(content='<think>Hm.</think>{"name": "refund", "arguments": {"n": 1}}')
    tools = [{"type": "function", "function": {"name": "refund", "parameters": {}}}]
    provider = priced(server, "openai:chat:m", **({"tools": tools} if given else {}))
    used = Scope().grader({"type": kind, "value": "refund"})
    assert ask(provider, checks=[used]).status == status


def test_thinking_that_is_only_in_the_total_is_counted(server):
    server.default = reply = chat(content="Oslo")
    reply.raw["usage"] |= {
        "total_tokens": 620,
        "completion_tokens_details": {"reasoning_tokens": 500},
    }
    row = ask(priced(server, "openai:chat:m"))
    assert (row.usage.output, row.cost_usd) == (520, 620)


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("openai:chat:m", "JSON.parse(output.tool_calls[0].function.arguments).line"),
        ("anthropic/m", "JSON.parse(output.tool_calls[0].function.arguments).line"),
        ("anthropic:m", "JSON.parse(output.split('\\n\\n')[1]).input.line"),
        ("openai:responses:m", "JSON.parse(JSON.parse(output.split('\\n')[1]).arguments).line"),
        ("google:m", "output[1].functionCall.args.line"),
    ],
)
def test_checks_see_a_tool_call_beside_the_text(server, name, read):
    server.default = Reply("<think>Hm.</think>Let me see.", tools=[("run", {"line": "df -h"})])
    specs = [
        {"type": "contains-all", "value": ["Let me see.", "df -h"]},
        {"type": "not-contains", "value": "Hm."},
        {"type": "javascript", "value": f"{read} === 'df -h'"},
        {"type": "trajectory:tool-used", "value": "run"},
    ]
    row = ask(priced(server, name), checks=[*map(Scope().grader, specs)])
    assert [node.passed for node in row.subscores] == [True] * 4, row.output


@pytest.mark.parametrize("name", ["openai:chat:m", "anthropic:m", "anthropic/m", "google:m"])
def test_the_words_beside_a_tool_call_are_read_as_words(server, name):
    call = [("ticket", {"why": "I can't help with this myself"})]
    server.default = Reply("Sorry.\nI cannot help with that.", tools=call)
    assert checked(priced(server, name), "is-refusal").passed
    server.default = Reply("I've opened a ticket.", tools=call)
    assert checked(priced(server, name), "not-is-refusal").passed
    suite = {"tests": [{"id": "t", "turns": [{"input": "Hi"}, {"input": "Thanks"}]}]}
    evaluate(suite, target=priced(server, name))
    assert "myself" not in str(server.calls[-1].body)


def test_text_checks_read_a_message_with_calls_unescaped(server):
    server.default = Reply('I said "yes"', tools=[("run", {})])
    check = Scope().grader({"type": "starts-with", "value": 'I said "yes"'})
    as_data = [
        {"type": kind, "value": {"required": ["tool_calls"]}}
        for kind in ("is-json", "contains-json")
    ]
    assert ask(priced(server, "openai:chat:m"), checks=[check, *Scope().graders(as_data)]).passed


@pytest.mark.parametrize(
    ("name", "kind", "expected"),
    [("azure:chat:d", "json_object", "object"), ("openai:chat:m", "json_object", "string")],
)
def test_json_is_parsed_where_promptfoo_parses_it(server, name, kind, expected):
    server.default = '{"a": 1}'
    check = Scope().grader({"type": "javascript", "value": f"typeof output === '{expected}'"})
    assert ask(priced(server, name, response_format={"type": kind}), checks=[check]).passed
