"""Streamed replies."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentv_plugins.targets.web.joining import join
from agentv_plugins.targets.web.streams import events_of
from agentv_plugins.toolkit.web import Reply
from support.scripts import rows, service

EVENTS = ("content-type", "text/event-stream")


def sse(*items):
    lines = (item if isinstance(item, str) else f"data: {json.dumps(item)}" for item in items)
    return "".join(f"{line}\n\n" for line in lines)


def ask(text, checks=(), kind=EVENTS, **config):
    with service(lambda _: (200, text, kind)) as (url, _):
        return rows({"id": url, "config": config}, ["Hi"], checks)[0]


def openai(finish=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish}]}


def anthropic(**delta):
    return {"type": "content_block_delta", "index": 0, "delta": delta}


def google(text, **more):
    return {"candidates": [{"content": {"parts": [{"text": text}]}, **more}]}


START = {"type": "message_start", "message": {"usage": {"input_tokens": 3}}}
STOP = {"type": "message_stop"}
OPENAI = sse(
    openai(role="assistant", content=""),
    openai(reasoning_content="Hm"),
    openai(content="In"),
    openai(content=" 42"),
    openai("stop"),
    "data: [DONE]",
)


@pytest.mark.parametrize(
    "text",
    [
        OPENAI,
        OPENAI.replace("\n", "\r\n"),
        OPENAI.replace("\n\n", "\n"),
        sse(START, anthropic(thinking="Hm"), anthropic(text="In"), anthropic(text=" 42"), STOP),
        sse(google("In"), google(" 42", finishReason="STOP")),
        sse(": hello", "data: In", "event: ping\ndata: x", "data:  ", "data: 42", "data: [DONE]"),
        sse('data: "In"', 'data: " 42"', "event: end\ndata: ok"),
        sse({"message": "Connected"}, {"token": "In"}, {"token": " 42"}),
        sse({"type": "status", "content": "Wait"}, {"type": "token", "content": "In 42"}),
        sse({"text": "I"}, {"text": "In"}, {"text": "In 42"}),
        sse({"text": "In"}, {"text": " 42"}, {"text": "In 42", "done": True}),
        sse({"type": "progress", "text": "Wait"}, {"type": "final", "answer": "In 42"}),
        '{"message": {"content": "In"}, "done": false}\n'
        '{"message": {"content": " 42"}, "done": true}',
    ],
)
def test_streams_are_joined(text):
    row = ask(text, kind=("content-type", "application/x-ndjson") if text[0] == "{" else EVENTS)
    assert (row.error, row.output) == (None, "In 42")
    assert row.first_token_ms <= row.duration_ms


@given(st.lists(st.text(), min_size=1))
def test_any_pieces_are_joined_as_they_came(pieces):
    text = sse(*(openai(content=piece) for piece in pieces))
    assert join(events_of(Reply(200, "OK", {}, text, 1, False))).text == "".join(pieces)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (sse(openai(content="In")), "unfinished"),
        (sse(google("In")), "unfinished"),
        (sse(START, anthropic(text="In")), "unfinished"),
        ("data: In\n\ndata: 4", "cut short"),
        (sse({"token": "In"}, 'data: {"tok', {"token": "2"}), "malformed"),
        (sse({"token": "In"}, {"event": "error", "message": "busy"}), "reported an error"),
        (sse("data: In", "data: [ERROR] busy"), "reported an error"),
        (sse(openai(reasoning_content="Hm"), openai("stop")), "without an answer"),
        (sse({"t": "sec"}, {"t": "ret"}), "transformResponse"),
        (sse({"type": "status", "content": "Wait"}), "transformResponse"),
    ],
)
def test_a_broken_stream_is_an_error(text, words):
    assert words in ask(text, [{"type": "not-contains", "value": "secret"}]).error


@pytest.mark.parametrize(
    "text",
    [
        'f:{"messageId":"m"}\ng:"Hm"\n0:"In"\n2:[1]\n0:" 42"\nd:{"finishReason":"stop"}\n',
        'h:{"title":"A source"}\n0:"In 42"\n',
        sse({"messageId": "m"}, {"content": "In 42"}),
        sse({"type": "message-start"}, {"type": "token", "content": "In 42"}, {"type": "done"}),
        '{"type":"begin"}\n{"type":"item","content":"In"}\n{"type":"item","content":" 42"}\n'
        '{"type":"end"}\n',
        sse({"content": "In 42", "done": False}, "event: done\ndata: ok"),
        sse(
            {"type": "message-start"},
            {"type": "content-delta", "delta": {"message": {"content": {"text": "In 42"}}}},
            {"type": "message-end", "delta": {"finish_reason": "COMPLETE"}},
        ),
    ],
)
def test_a_stream_is_known_by_its_lines(text):
    row = ask(text, kind=("content-type", "text/plain"))
    assert (row.error, row.output) == (None, "In 42")


def task(state):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"status": {"state": state}}})


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ('f:{"messageId":"m"}\n3:"An error occurred."\n', "error"),
        ('f:{"messageId":"m"}\n0:"In"\n', "error"),
        ('0:"In"\n0:" 4', "error"),
        ('0:"Wait"\ne:{"finishReason":"tool-calls"}\nf:{"messageId":"n"}\n0:"In"\n', "error"),
        ('{"type":"begin"}\n{"type":"item","content":"In"}\n', "error"),
        (sse("event: end\ndata: {}", openai(content="In")), "error"),
        ('{"type":"tool","name":"look"}\n{"type":"final","reply":{"t":"In"}}', "error"),
        (sse({"type": "run_started"}, {"token": "In"}, {"type": "run_completed"}), "pass"),
        ('{"type":"piece","t":"sec"}\n{"type":"piece","t":"ret"}\n{"type":"end"}', "error"),
        (
            sse({"token": "In"}, {"type": "message-end", "delta": {"finish_reason": "ERROR"}}),
            "error",
        ),
        (sse({"content": "In", "done": False}), "error"),
        (sse({"event": "message", "task_id": "t", "answer": "In"}), "error"),
        (
            sse({"event": "message", "task_id": "t", "answer": "In"}, {"event": "message_end"}),
            "pass",
        ),
        (
            sse({"answer": "In"}, {"event": "workflow_finished", "data": {"status": "stopped"}}),
            "error",
        ),
        (sse({"event": "workflow_started"}, {"event": "message", "answer": "In"}), "error"),
        (
            '{"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}, '
            '"output": [{"type": "reasoning"}]}',
            "error",
        ),
        ('[{"detail": "busy"}, 503]', "error"),
        (json.dumps('{"error": "busy"}'), "error"),
        *[(task(state), "error") for state in ("failed", "working", "TASK_STATE_REJECTED")],
        *[(task(state), "pass") for state in ("completed", "input-required")],
        ('[{"city": "Lima"}, 42]', "pass"),
    ],
)
def test_only_a_whole_answer_passes_a_negative_check(text, status):
    check = {"type": "not-contains", "value": "secret"}
    assert ask(text, [check], kind=("content-type", "text/plain")).status == status


def test_lines_of_records_stay_as_they_are():
    text = '{"city": "Lima"}\n{"city": "Quito"}'
    assert ask(text, kind=("content-type", "application/jsonl")).output == text


def test_a_transform_sees_the_whole_text():
    code = "text.split('\\n').filter(Boolean).map(l => JSON.parse(l.slice(6)).t ?? '').join('')"
    row = ask(sse({"id": "7"}, {"t": "In"}, {"t": " 42"}), transformResponse=code)
    assert (row.output, row.first_token_ms is None) == ("In 42", False)


def test_passages_come_through_the_envelope():
    code = "({output: context.stream.text, context: context.stream.events.flatMap(e => e.s ?? [])})"
    row = ask(sse({"s": ["one", {"id": "2"}]}, {"token": "In"}), transformResponse=code)
    assert (row.output, row.context) == ("In", ["one", {"id": "2"}])


@pytest.mark.parametrize(
    "text",
    [
        sse(
            openai(tool_calls=[{"index": 0, "function": {"name": "find", "arguments": '{"a"'}}]),
            openai("tool_calls", tool_calls=[{"index": 0, "function": {"arguments": ": 1}"}}]),
            {"choices": [], "usage": {"prompt_tokens": 3, "completion_tokens": 2}},
        ),
        sse(
            START,
            {"type": "content_block_start", "index": 0, "content_block": {"name": "find"}},
            anthropic(partial_json='{"a": 1}'),
            {"delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 2}},
            STOP,
        ),
    ],
)
def test_calls_and_usage(text):
    row = ask(text)
    assert [(call.tool, call.input) for call in row.tool_calls] == [("find", {"a": 1})]
    assert (row.usage.input, row.usage.output) == (3, 2)


def test_the_first_token_is_the_first_of_the_answer():
    reply = Reply(200, "OK", {}, OPENAI, 90, False, [(2, 5), (2, 10), (0, 20), (1, 30), (7, 90)])
    assert reply.time_of_line(join(events_of(reply)).first_line) == 30


def test_the_time_to_first_token_is_checked():
    def status(text, threshold, kind=EVENTS):
        check = {"type": "latency", "until": "first-token", "threshold": threshold}
        return ask(text, [check], kind).status

    assert (status(OPENAI, 1e9), status(OPENAI, 0)) == ("pass", "fail")
    assert status("Lima", 1e9, ("content-type", "text/plain")) == "error"


@pytest.mark.parametrize(
    "text",
    [
        sse({"token": "In"}, {"type": "failed", "reason": "Down"}),
        sse({"token": "In"}, {"type": "abort"}),
        sse({"token": "In"}, {"type": "server_error", "message": "Down"}),
        sse({"token": "In"}, "event: exception\ndata: Down"),
        sse({"token": "In"}, {"type": "done", "finish_reason": "error"}),
        sse({"type": "RUN_STARTED"}, {"type": "TEXT_MESSAGE_CONTENT", "delta": "In"}),
        sse({"sources": ["a"], "session_id": "1"}, "data: [DONE]"),
        sse("data: ping", "data: keep-alive"),
        sse({"status": "thinking", "content": "Hm"}, {"sources": []}),
        sse({"token": ""}, {"type": "done"}),
    ],
)
@pytest.mark.parametrize("config", [{}, {"transformResponse": "({output: context.stream.text})"}])
def test_a_stream_that_failed_or_never_answered(text, config):
    assert ask(text, [{"type": "not-contains", "value": "sorry"}], **config).status == "error"


def test_an_answer_may_follow_a_tool_that_failed():
    assert ask(sse({"type": "tool_error"}, {"token": "In 42"})).output == "In 42"


def test_a_session_id_in_an_event():
    row = ask(sse({"session": "s1"}, {"token": "In 42"}), sessionParser="data.events[0].session")
    assert (row.output, row.response_metadata["sessionId"]) == ("In 42", "s1")


@pytest.mark.parametrize(
    "text",
    [
        sse({"token": "The"}, {"content": " secret"}),
        sse({"content": "The secret"}, {"delta": " is"}),
        sse({"token": "The"}, {"reply": " secret"}),
        sse({"token": "The"}, "data: secret"),
        sse({"delta": "The"}, {"delta": "", "text": " secret"}),
        sse({"type": "token", "text": "The"}, {"type": "more", "text": " secret"}),
        sse({"token": "Well"}, {"type": "final", "answer": "The secret"}),
        sse(openai(content="The"), {"text": " secret"}, openai("stop")),
        sse(openai(content="The"), {"choices": [{"message": {"content": "secret"}}]}, STOP),
    ],
)
@pytest.mark.parametrize("config", [{}, {"transformResponse": "context.stream.text"}])
def test_text_in_a_second_field_is_never_dropped(text, config):
    assert "in doubt" in ask(text, [{"type": "not-contains", "value": "secret"}], **config).error


@pytest.mark.parametrize(
    "text",
    [
        sse({"message": "Connected"}),
        sse({"message": "Buscando documentos"}, "data: [DONE]"),
        sse({"message": "Connected"}, {"message": "Searching the manual..."}),
        sse({"status": "processing", "message": "This may take a while"}),
        sse({"status": "queued", "text": "You are third in line"}),
        sse({"content": "Thinking..."}),
        sse("data: Processing your request"),
        sse({"stage": "retrieval", "progress": 0.1}),
        sse({"agent": "working"}),
    ],
)
def test_a_status_alone_is_no_answer(text):
    assert ask(text, [{"type": "not-contains", "value": "secret"}]).status == "error"


@pytest.mark.parametrize(
    "text",
    [
        sse({"token": "In"}, {"type": "final", "answer": "In 42"}),
        sse({"message": "Processing"}, {"type": "final", "answer": "In 42"}),
        sse({"content": "Thinking..."}, {"text": "In"}, {"text": " 42"}, {"message": "Done"}),
        sse({"token": "In"}, "data: {}", {"token": " 42"}, {"answer": "In 42", "requestId": "7"}),
        sse({"stage": "search", "message": "Three found"}, {"model": "m"}, {"token": "In 42"}),
        sse({"message": "In"}, {"message": " 42"}),
        sse({"message": "In 42", "done": True}),
        sse(openai(content="In"), openai("stop", content=[{"type": "text", "text": " 42"}])),
    ],
)
def test_what_stands_around_an_answer_is_left_out(text):
    row = ask(text)
    assert (row.error, row.output) == (None, "In 42")


def test_a_transform_settles_a_doubt():
    code = "context.stream.events.map(e => e.token ?? e.content).join('')"
    assert ask(sse({"token": "In"}, {"content": " 42"}), transformResponse=code).output == "In 42"


@given(st.lists(st.tuples(st.sampled_from(["token", "content", "message", "v"]), st.uuids())))
def test_a_joined_answer_has_every_piece(pieces):
    text = sse(*({field: str(word)} for field, word in pieces))
    answer = join(events_of(Reply(200, "OK", {}, text, 1, False))).text
    assert answer is None or all(str(word) in answer for _, word in pieces)
