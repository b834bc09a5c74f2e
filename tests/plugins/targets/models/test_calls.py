"""Real litellm against a loopback server."""

import json
import shutil
import socket
import ssl
import subprocess
import sys

import pytest

from agentv_core import Attachment, Prompt, Suite, Test, evaluate
from support.model_server import ModelServer, Reply, ask

BOTH = ["openai:chat:m", "anthropic:m"]
TOOL = {"type": "function", "function": {"name": "map", "parameters": {"type": "object"}}}


@pytest.mark.parametrize(
    "name",
    [*BOTH, "served", "azure:chat:d", "groq:m", "openrouter:a/m", "litellm:m", "hosted_vllm/m"],
)
def test_an_endpoint_answers_and_an_unknown_price_is_unknown(server, name):
    row = ask(server.provider(name, **({"apiKey": "k"} if "azure" in name else {})))
    assert (row.error, row.output, row.finish_reason) == (None, "Oslo", "stop")
    assert (row.usage.input, row.usage.output, row.cost_usd) == (100, 20, None)
    assert not {"temperature", "top_p"} & server.calls[0].body.keys()


@pytest.mark.parametrize("name", [*BOTH, "azure:chat:d", "groq:m", "hosted_vllm/m"])
def test_latency_is_the_endpoint_s_and_not_the_set_up(server, name, monkeypatch):
    provider = server.provider(name, apiKey="k")
    ask(provider)
    litellm = sys.modules["litellm"]
    send, hours = litellm.acompletion, [0]

    async def slow_to_start(**arguments):
        hours[0] += 1
        return await send(**arguments)

    def answer(_):
        hours[0] += 2
        return "Oslo"

    monkeypatch.setattr(litellm, "acompletion", slow_to_start)
    monkeypatch.setattr("agentv_plugins.targets.models.wire.perf_counter", lambda: hours[0] * 3600)
    server.script(answer)
    assert ask(provider).duration_ms == 2 * 3_600_000


def test_a_reply_is_priced_by_the_model_that_gave_it_though_earlier_ones_had_no_price(server):
    def from_model(name):
        choice = {"index": 0, "message": {"content": "Oslo"}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
        return Reply(raw={"id": "1", "model": name, "choices": [choice], "usage": usage})

    server.script(*map(from_model, ["mine", "mine", "gpt-4o-mini", "mine"]))
    costs = [ask(server.provider("openai:chat:router")).cost_usd for _ in range(4)]
    assert [cost is not None for cost in costs] == [False, False, True, False]


def test_costs(server):
    assert ask(server.provider("openai:gpt-4o-mini")).cost_usd > 0
    assert ask(server.provider("openai:gpt-4o-mini", inputCost=1, outputCost=2)).cost_usd == 140
    assert ask(server.provider(cost=0)).cost_usd == 0
    server.default = Reply("Oslo", usage=None)
    row = ask(server.provider("openai:gpt-4o-mini"))
    assert (row.usage, row.cost_usd) == (None, None)


@pytest.mark.parametrize("name", BOTH)
def test_settings_reach_the_endpoint(server, name):
    config = {"temperature": 0, "maxOutputTokens": "9", "topP": 0.5, "passthrough": {"extra": 1}}
    provider = server.provider(name, headers={"X-Team": 7}, **config)
    ask(provider, Prompt("Q", config={"max_tokens": 5}))
    call = server.calls[0]
    assert call.body.items() >= {"temperature": 0, "max_tokens": 5, "extra": 1}.items()
    assert call.headers["x-team"] == "7"


def test_a_served_model_gets_its_own_settings(server):
    config = {"reasoning_effort": "low", "top_k": 3, "min_p": 0.1, "seed": 4, "stop": ["x"]}
    ask(server.provider(**config))
    assert server.calls[0].body.items() >= config.items()


def test_the_suites_variables_win_over_the_process(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "outer")
    ask({"id": "openai:m", "env": {"OPENAI_API_BASE": server.url, "OPENAI_API_KEY": "inner"}})
    assert server.calls[0].headers["authorization"] == "Bearer inner"


def test_a_named_variable_is_the_only_source_of_the_key(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-another-vendor")
    assert "set GATE" in ask(server.provider(apiKeyEnvar="GATE")).error
    assert not server.calls
    monkeypatch.setenv("GATE", "open-sesame-71")
    server.default = lambda call: Reply(call.headers["authorization"], status=401)
    assert ask(server.provider(apiKeyEnvar="GATE")).error.endswith("Bearer [redacted]")


@pytest.mark.parametrize("name", BOTH)
def test_tool_calls(server, write, name):
    write("tools.json", json.dumps([TOOL]))
    server.default = Reply(None, tools=[("map", {"q": "Oslo"})])
    row = ask(server.provider(name, tools="file://tools.json"))
    assert [(call.tool, call.input) for call in row.tool_calls] == [("map", {"q": "Oslo"})]
    said = json.loads(row.output)
    called = said["name"] if name.startswith("anthropic") else said[0]["function"]["name"]
    assert (called, row.finish_reason) == ("map", "tool_calls")
    assert len(server.calls[0].body["tools"]) == 1


def test_a_configured_schema_gives_structured_output(server, write):
    write("format.yaml", "{type: json_schema, json_schema: {name: t, schema: 'file://s.json'}}")
    write("s.json", '{"type": "object"}')
    server.default = {"town": "Oslo"}
    assert ask(server.provider(response_format="file://format.yaml")).raw_output == {"town": "Oslo"}
    assert server.calls[0].body["response_format"]["json_schema"]["schema"] == {"type": "object"}


def test_files(server, write):
    note = Attachment("note.md", write("note.md", "雪"))
    ask(server.provider(), Prompt("Read \ud83d", files=[note]))
    assert server.calls[0].text == '<file path="note.md">\n雪\n</file>\n\nRead ?'
    ask(server.provider(), Prompt("Look", files=[Attachment("a.png", write("a.png", b"PNG"))]))
    image, text = server.calls[1].body["messages"][0]["content"]
    assert (image["image_url"]["url"], text["text"]) == ("data:image/png;base64,UE5H", "Look")


@pytest.mark.parametrize(
    "reply",
    [
        Reply(raw={"choices": []}),
        Reply(raw={"choices": None}),
        Reply(raw={"error": {"message": "no"}}),
        Reply(raw=b"<html>Welcome</html>"),
        Reply(None),
    ],
)
def test_a_reply_without_an_answer_is_an_error(server, reply):
    server.default = reply
    row = ask(server.provider())
    assert (row.status, row.answered) == ("error", False)
    assert "Traceback" not in row.error


@pytest.mark.parametrize("name", BOTH)
@pytest.mark.parametrize(
    ("reply", "calls"),
    [
        *[(Reply(status=status), 12) for status in (408, 429, 500, 502, 503, 529)],
        *[(Reply(status=status), 1) for status in (401, 402, 403, 404)],
        *[(Reply(status=status), 3) for status in (400, 413, 422)],
        (Reply("Invalid model name passed", status=400), 1),
        (Reply("Request blocked by a guardrail", status=403), 3),
        (Reply(raw=b"<html>Blocked by the firewall</html>", status=403), 3),
        (Reply(status=402, headers={"Retry-After": 0}), 12),
        (Reply("insufficient_quota", status=429), 1),
        (Reply(status=429, headers={"Retry-After": 86400}), 1),
        (Reply(status=429, headers={"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}), 1),
    ],
    ids=lambda value: str(getattr(value, "status", value)),
)
def test_a_failure_is_retried_or_not_or_stops_the_provider(server, name, reply, calls):
    server.default = reply
    suite = Suite(tests=[Test(prompts=[Prompt(str(n))]) for n in range(3)])
    rows = list(evaluate(suite, target=server.provider(name), jobs=1))
    assert all(f"HTTP {reply.status}" in row.error for row in rows), rows[0].error
    assert len(server.calls) == calls


@pytest.mark.parametrize("name", BOTH)
def test_no_retries_means_one_request(server, name):
    server.default = Reply(status=429)
    assert ask(server.provider(name, maxRetries=0)).status == "error"
    assert len(server.calls) == 1


def test_a_hang_is_timed_out_and_tried_again(server):
    server.script(Reply(delay=60))
    assert ask(server.provider(timeout_ms=1000)).output == "Oslo"
    server.default = Reply(delay=60)
    assert "timed out after 0.05 s" in ask(server.provider(timeout_ms=50, maxRetries=0)).error


@pytest.mark.parametrize("name", BOTH)
def test_nothing_listening(name):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        config = {"apiBaseUrl": f"http://127.0.0.1:{unused.getsockname()[1]}", "maxRetries": 0}
        assert "nothing is listening" in ask({"id": name, "config": config}).error


def test_ollama_is_given_the_prompt_as_written(server):
    server.default = Reply(raw={"response": "Oslo", "done": True})
    ask(server.provider("ollama:m"))
    assert server.calls[0].body["prompt"] == "Capital?"


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_an_untrusted_certificate_is_named_and_may_be_trusted(tmp_path):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=t -keyout key.pem -out ca.pem"
    command += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(command.split(), check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("ca.pem", "key.pem")
    env = {"REQUESTS_CA_BUNDLE": str(tmp_path / "ca.pem")}
    with ModelServer("Oslo", tls) as server:
        for provider in map(server.provider, BOTH):
            error = ask(provider).error
            assert ("not trusted" in error, "HTTP" in error) == (True, False)
            assert ask({**provider, "env": env}).output == "Oslo"
