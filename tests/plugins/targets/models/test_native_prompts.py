"""Prompts and settings that are written for one vendor reach it as they were meant."""

import json
from pathlib import Path

import pytest

from agentv_core import SuiteError, evaluate
from support.model_server import Reply

IMAGE = "data:image/png;base64,aGk="
PICTURE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "aGk="}}


def run(server, name, prompt, *variables, **config):
    tests = [{"vars": each, "assert": [{"type": "regex", "value": "."}]} for each in variables]
    provider = server.provider(name, apiKey="k", **config)
    suite = {"prompts": [prompt], "providers": [provider], "tests": tests}
    assert evaluate(suite, jobs=1).passed
    return [call.body for call in server.calls]


def test_anthropics_own_blocks(server):
    block = {**PICTURE, "source": {**PICTURE["source"], "data": "{{ image }}"}}
    chat = [{"role": "system", "content": "Look."}, {"role": "user", "content": [block]}]
    [body] = run(server, "anthropic:m", json.dumps(chat), {"image": IMAGE})
    assert body["messages"] == [{"role": "user", "content": [PICTURE]}]
    assert body["system"] == [{"type": "text", "text": "Look."}]


def test_the_items_of_the_responses_api(server):
    items = [
        {"role": "user", "content": [{"type": "input_text", "text": "Go"}]},
        {"type": "function_call", "call_id": "c", "name": "run", "arguments": "[]"},
        {"type": "function_call_output", "call_id": "c", "output": "42"},
    ]
    [body] = run(server, "openai:responses:m", json.dumps(items), {})
    assert body["input"] == items


def test_gemini_is_shown_an_image_var(server):
    [body] = run(server, "google:m", "Who is it?\n{{ image }}", {"image": IMAGE})
    text, image = body["contents"][0]["parts"]
    assert (text["text"], image["inline_data"]["data"]) == ("Who is it?", "aGk=")


@pytest.mark.parametrize("name", ["openai:chat:m", "google:m"])
def test_a_var_in_the_system_message_is_filled_in_and_keys_the_cache(server, name):
    shops = {"shop": "Acme"}, {"shop": "Zed"}
    system = "Sell {{ shop | upper }}, {% raw %}{{ other }}{% endraw %}"
    sent = run(server, name, "Hi", *shops, system=system, cache=True)
    assert "Sell ACME, {{ other }}" in str(sent[0])
    assert "Sell ZED" in str(sent[1])


def test_a_system_message_that_prints_an_unknown_name_is_refused(server):
    with pytest.raises(SuiteError, match="shopp"):
        run(server, "openai:chat:m", "Hi", {"shop": "Acme"}, system="Sell {{ shopp }}")
    plain = 'Say {{"a": 1}}, {#1}, {{color: c}}, style={{ top }} or ${{ secrets.TOKEN }}'
    [body] = run(server, "openai:chat:m", "Hi", {"color": "red"}, system=plain)
    assert body["messages"][0]["content"] == plain


@pytest.mark.parametrize("system", ["${{ n }}", "${{ n or 1 }}", "${{ n / 2 * 2 }}"])
def test_any_braces_that_name_a_var_are_filled_in(server, system):
    [body] = run(server, "openai:chat:m", "Hi", {"n": 4}, system=system)
    assert body["messages"][0]["content"] == "$4"


def test_a_question_that_follows_a_transcript_is_text(server):
    chat = '[{"role": "user", "content": "hi"}]'
    [body] = run(server, "openai:chat:m", "{{ chat }}\nSum it up.", {"chat": chat})
    assert body["messages"] == [{"role": "user", "content": f"{chat}\nSum it up."}]


def test_the_file_of_a_prompts_system_message_keys_the_cache(server):
    prompt = {"raw": "Hi", "label": "a", "config": {"system": "file://system.txt"}}
    for verb in ("Sell", "Buy"):
        Path("system.txt").write_text(verb + " {{ shop }}")
        sent = run(server, "openai:chat:m", prompt, {"shop": "Acme"}, cache=True)
    assert [body["messages"][0]["content"] for body in sent] == ["Sell Acme", "Buy Acme"]


@pytest.mark.parametrize(
    ("name", "key", "part"),
    [
        ("anthropic:m", "content", PICTURE),
        ("openai:responses:m", "content", {"type": "input_text", "text": "Go"}),
        ("google:m", "parts", {"text": "Go"}),
    ],
)
def test_the_providers_system_message_comes_before_the_prompts(server, name, key, part):
    own = "Second." if key == "content" else [{"text": "Second."}]
    chat = [{"role": "system", key: own}, {"role": "user", key: [part]}]
    [body] = map(str, run(server, name, json.dumps(chat), {}, system="First."))
    assert body.count("First.") == 1
    assert body.index("First.") < body.index("Second.")


def test_an_image_url_among_anthropics_own_blocks(server):
    chat = [
        {"role": "user", "content": [PICTURE, {"type": "image_url", "image_url": {"url": IMAGE}}]}
    ]
    [body] = run(server, "anthropic:m", json.dumps(chat), {})
    assert body["messages"][0]["content"] == [PICTURE, PICTURE]


@pytest.mark.parametrize(("city", "passed"), [("Oslo", True), ("Lima", False)])
def test_calls_are_checked_against_the_tools_as_they_were_sent(server, city, passed):
    server.default = Reply("", tools=[("weather", {"city": "Oslo"})])
    schema = {"type": "object", "properties": {"city": {"enum": ["{{ city }}"]}}}
    tool = {"type": "function", "function": {"name": "weather", "parameters": schema}}
    test = {"vars": {"city": city}, "assert": [{"type": "is-valid-openai-tools-call"}]}
    provider = server.provider("openai:chat:m", apiKey="k", tools=[tool])
    assert evaluate({"prompts": ["Hi"], "providers": [provider], "tests": [test]}).passed == passed


@pytest.mark.parametrize(
    "prompt",
    [
        '[{"role": "user", "content": "{{ q }}"}{% if false %},{% endif %}]',
        "{% if q %}- role: user{% endif %}\n  content: {{ q }}",
    ],
)
def test_a_chat_that_a_var_breaks_is_not_sent_as_text(server, prompt):
    test = {"vars": {"q": 'Note: who is "Bob"?'}, "assert": [{"type": "regex", "value": "."}]}
    suite = {"prompts": [prompt], "providers": [server.provider("openai:chat:m", apiKey="k")]}
    [row] = evaluate({**suite, "tests": [test]})
    assert "| dump" in row.error
    assert not server.calls
