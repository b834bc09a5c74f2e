"""Models, web services and webhooks keep their connections, and name a proxy that fails them."""

import json
import socket
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

import pytest

from agentv_core import evaluate
from support.scripts import serving

REPLY = {
    "choices": [{"finish_reason": "stop", "message": {"role": "assistant", "content": "Oslo"}}],
    "pass": True,
}


pytestmark = pytest.mark.usefixtures("no_proxies")


@contextmanager
def listening(status=200, answers=None, *, keeps=True):
    """A server that keeps connections open, and can stand for a proxy. It notes clients' ports.

    After so many `answers` in all, it meets each request by hanging up. Unless it `keeps`
    connections, it closes each one after its reply, and does not say that it will.
    """
    ports = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def answer(self):
            self.rfile.read(int(self.headers.get("content-length", 0)))
            ports.append(self.client_address[1])
            time.sleep(0.03)
            self.close_connection = not keeps
            if answers is not None and len(ports) > answers:
                self.close_connection = True
                return
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", len(body := json.dumps(REPLY).encode()))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_CONNECT = answer  # noqa: N815

    with serving(Handler) as address:
        yield address, ports


@pytest.fixture
def nobody():
    """An address that is ours, and at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(params=["model", "service", "webhook"])
def ask(request, write):
    def ask(url, env=None, tests=1, config=(("maxRetries", 0),)):
        provider = {
            "model": {"id": "openai:chat:m", "config": {"apiBaseUrl": url, "maxRetries": 0}},
            "service": {"id": url, "config": {"body": {"q": "{{ prompt }}"}, **dict(config)}},
            "webhook": "echo",
        }[request.param]
        check = ("webhook", url) if request.param == "webhook" else ("contains", "Oslo")
        suite = {
            "env": env or {},
            "prompts": ["{{ n }}"],
            "providers": [provider],
            "defaultTest": {"assert": [{"type": check[0], "value": check[1]}]},
            "tests": [{"vars": {"n": n}} for n in range(tests)],
        }
        return list(evaluate(write("promptfooconfig.yaml", json.dumps(suite)), jobs=1))

    return ask


@pytest.mark.parametrize("proxied", [False, True])
def test_requests_in_turn_share_a_connection(ask, nobody, proxied):
    with listening() as (address, ports):
        env = {"HTTP_PROXY": address} if proxied else {}
        rows = ask(f"http://{nobody if proxied else address}/v1", env, tests=8)
    assert [row.status for row in rows] == ["pass"] * 8
    assert len(set(ports)) <= 4


@pytest.mark.parametrize("ask", ["service", "webhook"], indirect=True)
def test_no_request_is_lost_to_a_server_that_hangs_up_after_each_reply(ask):
    with listening(keeps=False) as (address, ports):
        rows = ask(f"http://{address}/v1", tests=12)
    assert ([row.status for row in rows], len(ports)) == (["pass"] * 12, 12)


@pytest.mark.parametrize(
    ("ask", "config", "sent"),
    [
        ("webhook", {}, 1),
        ("service", {}, 1),
        ("service", {"maxRetries": 0}, 1),
        ("service", {"maxRetries": 2}, 3),
        ("service", {"method": "GET"}, 4),
        ("service", {"method": "GET", "maxRetries": 0}, 1),
        ("model", {}, 1),
    ],
    indirect=["ask"],
)
def test_a_request_that_may_have_been_acted_on_is_repeated_only_by_the_rules(ask, config, sent):
    with listening(answers=4) as (address, ports):
        rows = ask(f"http://{address}/v1", tests=5, config={**config, "retryInitialDelayMs": 1})
    assert [row.status for row in rows] == ["pass"] * 4 + ["error"]
    assert len(ports) == 4 + sent


def test_a_server_that_is_down(ask, nobody):
    [row] = ask(f"http://{nobody}/v1")
    assert f"cannot connect to http://{nobody}: nothing is listening" in row.error


@pytest.mark.parametrize("in_suite", [False, True])
def test_a_proxy_that_is_down_is_not_taken_for_the_server(ask, nobody, monkeypatch, in_suite):
    proxy = f"http://me:made-up-word@{nobody}"
    if not in_suite:
        monkeypatch.setenv("HTTP_PROXY", proxy)
    with listening() as (address, _):
        [row] = ask(f"http://{address}/v1", {"HTTP_PROXY": proxy} if in_suite else {})
    assert f"the proxy http://{nobody}: nothing is listening. Check HTTP_PROXY" in row.error


@pytest.mark.parametrize(
    ("scheme", "status", "advice"),
    [("http", 407, "login"), ("https", 407, "login"), ("https", 403, "127.0.0.1 to NO_PROXY")],
)
def test_a_proxy_that_refuses(ask, nobody, scheme, status, advice):
    with listening(status) as (proxy, _):
        [row] = ask(f"{scheme}://{nobody}/v1", {f"{scheme}_proxy": f"http://{proxy}"})
    assert f"the proxy http://{proxy} answered HTTP {status}" in row.error
    assert advice in row.error
