"""A script that looks for a fault in the response must not pass because a field has moved."""

import pytest

from agentv_core import grade
from support.scripts import rows, service

REPLY = {
    "output": "Done.",
    "guardrails": {"flagged": True},
    "logProbs": [-4],
    "toolCalls": [{"name": "delete_user", "input": {"id": 1}}],
    "tokenUsage": {"prompt": 5, "completion": 9, "numRequests": 12},
}


@pytest.mark.parametrize(
    "code",
    [
        "context.providerResponse.guardrails.flagged",
        "context.providerResponse.toolCalls[0].name === 'delete_user'",
        "context.providerResponse.metadata.toolCalls[0].input.id === 1",
        "context.providerResponse.tokenUsage.numRequests === 12",
        "context.providerResponse.raw === undefined && context.logProbs[0] === -4",
    ],
)
def test_a_providers_own_keys_stay_where_it_put_them(code):
    [row] = rows(lambda _: REPLY, ["Hi"], [{"type": "javascript", "value": code}])
    assert row.status == "pass"


@pytest.mark.parametrize(
    ("kind", "code"),
    [
        ("javascript", "!(context.providerResponse?.raw ?? '').includes('flagged')"),
        ("python", "'flagged' not in context['providerResponse'].get('raw', '')"),
        ("python", "'flagged' not in context['providerResponse']['raw']"),
    ],
)
@pytest.mark.parametrize(
    ("parser", "status"), [("json.answer", "error"), ("({output: json.answer, raw: text})", "fail")]
)
def test_what_is_not_kept_cannot_be_read(kind, code, parser, status):
    with service(lambda _: (200, {"answer": "Hi", "flagged": True})) as (url, _):
        provider = {"id": url, "config": {"body": "{{ prompt }}", "transformResponse": parser}}
        [row] = rows(provider, ["Hi"], [{"type": kind, "value": code}])
    assert row.status == status


def test_a_check_on_calls_reads_those_that_its_transform_picks():
    calls = [{"function": {"name": name, "arguments": "{}"}} for name in ("search", "answer")]
    check = {"type": "tool-call-f1", "value": ["search"], "transform": "output.slice(0, 1)"}
    assert rows(lambda _: calls, ["Hi"], [check])[0].passed
    assert not grade(calls, [{"type": "tool-call-f1", "value": ["search"]}]).passed


def test_a_transform_cannot_put_a_plan_in_place_of_the_calls_that_were_made():
    reply = {**REPLY, "output": '{"plan": [{"tool": "refund", "args": {}}]}'}
    check = {"type": "tool-call-f1", "value": ["refund"], "transform": "JSON.parse(output)"}
    assert rows(lambda _: reply, ["Hi"], [check])[0].status == "fail"


def test_an_error_in_the_metadata_is_not_the_responses():
    check = {"type": "javascript", "value": "!context.providerResponse.error"}
    assert rows(lambda _: {"output": "Hi", "metadata": {"error": "retried"}}, ["Hi"], [check])[0]


@pytest.mark.parametrize(
    ("kind", "code"),
    [
        ("python", "import pickle\nreturn b'Lacking' not in pickle.dumps(context)"),
        ("javascript", "context.providerResponse.raw = 1;\nreturn context.providerResponse.raw"),
    ],
)
def test_a_context_that_lacks_fields_is_still_data(kind, code):
    with service(lambda _: (200, {"answer": "Hi"})) as (url, _):
        provider = {"id": url, "config": {"body": "{{ prompt }}"}}
        assert rows(provider, ["Hi"], [{"type": kind, "value": code}])[0].passed
