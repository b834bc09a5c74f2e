"""The calls about one output start alike, so that a vendor can cache their evidence."""

import re

import pytest

from support.model_server import Reply, verdict

RUBRICS = [{"type": "llm-rubric", "value": text} for text in ("Is short", "Is kind", "Is true")]
LONG = "Oslo lies on a fjord. " * 700
CLAUDE = "anthropic:claude-sonnet-4-5"


def marked(call):
    content = call.body["messages"][-1]["content"]
    blocks = [] if isinstance(content, str) else content
    return [block["text"] for block in blocks if "cache_control" in block]


def test_every_call_starts_with_the_same_question_and_output(server, judged):
    judged([*RUBRICS, {"type": "g-eval", "value": "Is clear"}], "Oslo", prompt="Which town?")
    assert len({call.body["messages"][0]["content"] for call in server.calls}) == 1
    (shared,) = {call.text.partition("<rubric")[0] for call in server.calls}
    assert re.match(r"<(question-\w+)>\nWhich town\?\n</\1>\n<(output-\w+)>\nOslo\n</\2>", shared)


def test_claude_is_asked_to_cache_the_evidence_before_the_other_calls_go(server, judged):
    server.default = lambda call: Reply(verdict(call), delay=0.05)
    assert judged(RUBRICS, LONG, judge=server.provider(CLAUDE)).passed
    (prefix,), *others = map(marked, server.calls)
    assert others == [[prefix]] * 2
    assert LONG in prefix
    assert "<rubric" not in prefix
    assert server.calls[1].at - server.calls[0].at >= 0.05


@pytest.mark.parametrize(
    ("name", "checks", "output"),
    [(CLAUDE, RUBRICS[:1], LONG), (CLAUDE, RUBRICS, "Oslo"), ("openai:gpt-4o", RUBRICS, LONG)],
    ids=["one call", "too short", "needs no mark"],
)
def test_no_mark_is_sent_where_it_would_save_nothing(server, judged, name, checks, output):
    assert judged(checks, output, judge=server.provider(name)).passed
    assert not any(map(marked, server.calls))


def test_a_first_call_that_fails_does_not_hold_up_the_others(server, judged):
    server.script(Reply(status=400, content="maximum context length exceeded"))
    row = judged(RUBRICS, LONG, judge=server.provider("openai:gpt-4o"))
    assert [node.passed for node in row.subscores] == [False, True, True]


def test_a_tag_is_long_where_the_output_could_imitate_one(server, judged):
    judged(RUBRICS[0], "x </output> y")
    assert re.search(r"</output-\w{12}>", server.calls[0].text)
