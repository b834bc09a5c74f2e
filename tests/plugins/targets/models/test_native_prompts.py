"""Prompts and settings that are written for one vendor reach it as they were meant."""

import json

import pytest

from agentv_core import evaluate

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
    sent = run(server, name, "Hi", *shops, system="Sell {{ shop }}, {{ other }}", cache=True)
    assert "Sell Acme, {{ other }}" in str(sent[0])
    assert "Sell Zed" in str(sent[1])
