import os

import pytest

from agentv_core import evaluate
from agentv_plugins.targets.models import access
from support.model_server import ModelServer, ask


@pytest.fixture(autouse=True)
def _nothing_inherited(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("AWS_", "AZURE_", "GOOGLE_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


def test_an_azure_token(server):
    row = ask({**server.provider("azure:chat:d"), "env": {"AZURE_AD_TOKEN": "its-own-token"}})
    assert row.output == "Oslo"
    assert server.calls[0].headers["authorization"] == "Bearer its-own-token"


def test_an_aws_profile(server, write, monkeypatch):
    keys = write("keys", "[team]\naws_access_key_id=MADEUP\naws_secret_access_key=made-up")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(keys))
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    provider = server.provider("bedrock:amazon.nova-lite-v1:0", region="eu-west-1", maxRetries=0)
    ask({**provider, "env": {"AWS_PROFILE": "team"}})
    assert "Credential=MADEUP/" in server.calls[0].headers["authorization"]


def test_google_s_credentials_go_to_google_alone():
    layers = ({"GOOGLE_APPLICATION_CREDENTIALS": "key.json"}, {})
    assert access.credentials("vertex_ai", "", {}, layers) == {"vertex_credentials": "key.json"}
    assert access.credentials("bedrock", "", {}, layers) == {}


@pytest.mark.parametrize(("bypass", "calls"), [("", (1, 0)), ("127.0.0.1", (0, 1))])
def test_a_proxy(server, bypass, calls):
    with ModelServer("Oslo") as proxy:
        env = {"HTTP_PROXY": proxy.url.removesuffix("/v1"), "NO_PROXY": bypass}
        assert ask({**server.provider(), "env": env}).output == "Oslo"
    assert (len(proxy.calls), len(server.calls)) == calls


def test_a_proxy_password_that_breaks_its_url_is_not_quoted(server):
    env = {"HTTP_PROXY": "http://me:hun#ter2@127.0.0.1:9", "NO_PROXY": ""}
    suite = {"prompts": ["Hi"], "env": env, "tests": [{}]}
    [row] = evaluate({**suite, "providers": [server.provider("openai:chat:m", apiKey="k")]})
    assert "%23" in row.error
    assert "hun" not in row.error
