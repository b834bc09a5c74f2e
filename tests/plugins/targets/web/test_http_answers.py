"""What a web service sends with a good status is not always an answer."""

import json

import pytest

from agentv_core import Scope, SuiteError, evaluate, grade
from support.scripts import rows, service

JSON = ("content-type", "application/json")
EVENTS = ("content-type", "text/event-stream")
LOGIN = '<!DOCTYPE html>\n<html><body><a href="/sso">Sign in</a></body></html>'


def ask(answer, checks=({"type": "not-contains", "value": "secret"},), **config):
    with service(answer if callable(answer) else lambda _: answer) as (url, _):
        config = {"body": {"q": "{{prompt}}"}, **config}
        return rows({"id": url, "config": config}, ["Hi"], checks)[0]


@pytest.mark.parametrize("code", [None, "json", "text", "json.answer ?? json.error ?? 'none'"])
@pytest.mark.parametrize(
    "body",
    [
        {"error": "overloaded"},
        {"error": {"message": "overloaded", "code": 503}, "answer": ""},
        {"errors": [{"message": "overloaded"}], "data": {"chat": None}},
        {"success": False, "answer": "Try later"},
        {"ok": False},
        {"status": "error", "message": "overloaded"},
        {"status": "FAILED", "reason": "overloaded"},
        {"statusCode": 500, "body": "overloaded"},
        {"errorMessage": "Task timed out", "errorType": "Timeout"},
        {"object": "error", "message": "overloaded"},
        {"code": 500, "msg": "overloaded", "data": None},
        {"jsonrpc": "2.0", "result": {"isError": True, "content": ["overloaded"]}},
        [{"error": {"code": 429}}],
    ],
)
def test_an_error_object_is_an_error(body, code):
    assert "reported an error" in ask((200, body), transformResponse=code).error


@pytest.mark.parametrize("code", [None, "json"])
@pytest.mark.parametrize(
    "body",
    [
        {"error": None, "answer": "A"},
        {"error": {"code": 0, "message": ""}, "answer": "A"},
        {"errors": [], "data": {"chat": "A"}},
        {"valid": False, "errors": ["too long"]},
        {"label": "error", "text": "Error: disk full"},
        {"type": "error", "confidence": 0.9},
        {"result": "error"},
        {"order": "A-1", "status": "failed"},
        {"answer": "x is undefined"},
        [],
        {},
    ],
)
def test_an_answer_about_errors_is_an_answer(body, code):
    row = ask((200, body), transformResponse=code)
    assert (row.status, json.loads(row.output)) == ("pass", body)


@pytest.mark.parametrize(
    ("status", "config", "output"),
    [
        (200, {"transformResponse": "({output: json})"}, '{"error":{"code":"long"}}'),
        (200, {"transformResponse": "json.error.code"}, "long"),
        (400, {"validateStatus": "status < 500"}, '{"error":{"code":"long"}}'),
    ],
)
def test_a_suite_can_ask_for_the_error(status, config, output):
    row = ask((status, {"error": {"code": "long"}}), **config)
    assert (row.status, row.output) == ("pass", output)


@pytest.mark.parametrize("code", [None, "json?.answer ?? text"])
@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((200, LOGIN), "web page"),
        ((200, '<form><input type="password"></form>'), "web page"),
        ((200, " \n"), "empty"),
        ((204, ""), "empty"),
        ((200, "null"), "empty"),
        ((202, {"job": 1}), "only accepted"),
        ((200, '{"answer": "Li', JSON), "cut short"),
        ((200, '{"delta": "L"}\n{"delta": "i', JSON), "cut short"),
        ((200, 'data: {"delta": "L"}\n\ndata: {"del', EVENTS), "cut short"),
        ((200, 'data: {"delta": "L"}\n\ndata: {"error": "x"}\n\n', EVENTS), "reported an error"),
        ((200, "data: L\n\nevent: error\ndata: x\n\n", EVENTS), "reported an error"),
        ((200, '\ufeff{"error": "x"}'), "reported an error"),
        ((307, "", ("location", "/login?next=/")), "login page"),
        ((307, "", ("location", "/again")), "redirected"),
        ((200, {"choices": [{"message": {"content": "L"}, "finish_reason": "error"}]}), "broken"),
    ],
)
def test_no_answer(answer, words, code):
    assert words in ask(answer, transformResponse=code).error


def test_a_redirect_that_ends_in_a_page_is_no_answer():
    def answer(request):
        return (200, LOGIN) if request.path == "/welcome" else (302, "", ("location", "/welcome"))

    assert "web page" in ask(answer, body=None).error


@pytest.mark.parametrize(
    ("answer", "config"),
    [
        ((200, LOGIN), {"headers": {"Accept": "text/html"}}),
        ((200, "<p>Lima</p>", ("content-type", "text/html")), {}),
        ((200, "[1] says Lima", JSON), {}),
        ((200, '{"a": "a model\'s bad JSON', ("content-type", "text/plain")), {}),
        ((200, 'data: {"delta": "Lima"}\n\ndata: [DONE]\n\n', EVENTS), {}),
        ((204, ""), {"transformResponse": "context.response.status"}),
        (
            (200, '{"t": "undef"}\n{"t": "ined"}', JSON),
            {"transformResponse": "text.split('\\n').map(l => JSON.parse(l).t).join('')"},
        ),
    ],
)
def test_unusual_answers(answer, config):
    assert ask(answer, **config).status == "pass"


@pytest.mark.parametrize(
    "code",
    [
        "`${json.text}`",
        "'Answer: ' + json.text",
        "String(json.nothing)",
        "'' + json.answer",
        "({output: json.text})",
        "({output: json.text, metadata: {}, cached: false})",
        "({output: json.nothing})",
    ],
)
def test_a_transform_that_loses_the_answer(code):
    row = ask((200, {"answer": {"text": "A"}, "nothing": None}), transformResponse=code)
    assert row.status == "error"


def test_calls_are_read_from_the_whole_reply():
    message = {"content": "Done", "tool_calls": [{"function": {"name": "delete"}}]}
    check = {"type": "not-trajectory:tool-used", "value": "delete"}
    row = ask((200, {"message": message}), [check], transformResponse="json.message.content")
    assert (row.status, row.output) == ("fail", "Done")


def test_a_judge_is_sent_the_rubric_and_the_output():
    with service(lambda _: (200, {"pass": True, "score": 1, "reason": "Fine"})) as (url, seen):
        judge = {"id": url, "config": {"body": {"r": "{{ rubric }}", "o": "{{ output }}"}}}
        result = grade("Lima", [{"type": "llm-rubric", "value": "A city", "provider": judge}])
    assert (result.status, json.loads(seen[0].body)) == ("pass", {"r": "A city", "o": "Lima"})


@pytest.mark.parametrize("key", ["headers", "queryParams", "body"])
def test_a_name_that_nothing_defines_is_never_sent(key):
    with service(lambda _: (200, "ok")) as (url, seen):
        provider = {"id": url, "config": {key: {"q": "{{ promt | trim }}"}}}
        with pytest.raises(SuiteError, match="promt"):
            rows(provider, ["Hi"])
        result = grade("Lima", [{"type": "llm-rubric", "value": "A city", "provider": provider}])
    assert "did you mean 'prompt'" in result.error
    assert not seen


def test_the_names_that_a_test_must_supply():
    config = {"body": ["{{ prompt }} {{ output }} {{ tools }} {{ b | default('') }}"], "tools": []}
    target = Scope().target({"id": "http://127.0.0.1/{{ a }}", "config": config})
    assert (target.printed(False), target.printed(True)) == (["a", "output"], ["a"])


def test_latency_is_the_requests_own(monkeypatch):
    ticks = iter([1, 1.1, 1.25])
    monkeypatch.setattr("agentv_plugins.toolkit.web.perf_counter", lambda: next(ticks))
    row = ask((200, {"a": "A"}), transformRequest="prompt", transformResponse="json.a")
    assert row.duration_ms == 250


def events(*items):
    lines = (item if isinstance(item, str) else json.dumps(item) for item in items)
    return 200, "".join(f"data: {line}\n\n" for line in lines), EVENTS


def chunk(finish=None):
    return {"choices": [{"delta": {"content": "L"}, "finish_reason": finish}]}


@pytest.mark.parametrize(
    ("answer", "output", "status"),
    [
        (events(chunk(), chunk("error"), "[DONE]"), "L", "error"),
        (events(chunk("length"), {"choices": [], "usage": {}}, "[DONE]"), "", "error"),
        (events(chunk(), chunk()), "L", "error"),
        (events({"type": "message_start"}, {"delta": {"text": "L"}}), "L", "error"),
        (events({"delta": "L"}, {"type": "error", "errorText": "busy"}), "L", "error"),
        ((200, ": ping\n\n: ping\n\n", EVENTS), "", "error"),
        ((200, {"response": "L", "done": False}), "L", "error"),
        ((200, {"response": "", "done": True, "done_reason": "length"}), "", "error"),
        ((200, {"status": "incomplete", "output": []}), "", "error"),
        ((200, {"job_id": "1", "status": "queued"}), "L", "error"),
        ((200, {"detail": "Not authenticated"}), "L", "error"),
        ((200, {"data": {"id": "1", "a": ""}, "errors": [{"message": "late"}]}), "", "error"),
        (events(chunk(), "[DONE]"), "L", "pass"),
        (events(chunk(), chunk("stop")), "", "pass"),
        (events(chunk("length"), "[DONE]"), "L", "pass"),
        (events({"type": "message_start"}, {"type": "message_stop"}), "L", "pass"),
        (events({"status": "processing"}, {"token": "L"}), "L", "pass"),
        ((200, '{"response": "L", "done": false}\n{"response": "", "done": true}'), "L", "pass"),
        ((200, {"response": "Which city?", "done": False, "session": "1"}), "L", "pass"),
        ((200, {"order": "A-1", "status": "pending"}), "L", "pass"),
        ((200, {"data": {"a": "L", "b": None}, "errors": [{"message": "no b"}]}), "L", "pass"),
    ],
)
def test_how_a_reply_ended(answer, output, status):
    assert ask(answer, transformResponse=repr(output)).status == status


@pytest.mark.parametrize("written", [200, [200, 201], "200-299"])
def test_a_status_that_is_no_test_is_refused(written):
    provider = {"id": "http://127.0.0.1:1/", "config": {"body": "x", "validateStatus": written}}
    suite = {"prompts": ["hi"], "providers": [provider], "tests": [{}]}
    with pytest.raises(SuiteError, match="would accept every status"):
        evaluate(suite)
