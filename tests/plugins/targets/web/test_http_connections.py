"""Proxies, logins and certificates."""

import shutil
import socket
import ssl
import subprocess
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from agentv_core import Scope
from support.scripts import check, rows, service

pytestmark = pytest.mark.usefixtures("no_proxies")


def basic(login):
    return f"Basic {b64encode(login.encode()).decode()}"


def test_netrc_is_never_sent(write, monkeypatch):
    monkeypatch.setenv("NETRC", str(write("netrc", "default login me password made-up-word")))
    monkeypatch.setenv("NO_PROXY", "other.invalid")
    with service(lambda _: (200, {"pass": True})) as (url, seen):
        rows(url, ["Hi"])
        check("webhook", url)
    assert [request.headers["authorization"] for request in seen] == [None, None]


def test_proxies(monkeypatch):
    with (
        service(lambda _: (200, "direct")) as (url, _),
        service(lambda _: (200, "proxied")) as (proxy, seen),
    ):
        assert rows({"id": url, "env": {"HTTP_PROXY": proxy}}, ["Hi"])[0].output == "proxied"
        monkeypatch.setenv("HTTP_PROXY", proxy.replace("//", "//me:made-up-word@"))
        assert rows(url, ["Hi"])[0].output == "proxied"
        assert seen[1].headers["proxy-authorization"] == basic("me:made-up-word")
        assert rows({"id": url, "env": {"no_proxy": "127.0.0.1"}}, ["Hi"])[0].output == "direct"
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        assert rows(url, ["Hi"])[0].output == "direct"


def test_a_login_and_a_query_stay_out_of_the_row():
    def echo(request):
        return 403, f"{request.headers['authorization']} may not see {request.path}"

    with service(echo) as (url, seen):
        [row] = rows(url.replace("//", "//me:p%40ss@") + "/a?tenant=private-name", ["Hi"])
    assert seen[0].headers["authorization"] == basic("me:p@ss")
    for hidden in (basic("me:p@ss")[6:], "private-name", "p%40ss"):
        assert hidden not in row.model_dump_json()


def test_labels_tell_queries_apart():
    labels = [
        Scope().target(f"http://127.0.0.1/a{end}").label for end in ("", "?m=1", "?m=2", "?m=1")
    ]
    assert labels[0] == "http://127.0.0.1/a"
    assert (len(set(labels)), labels[1]) == (3, labels[3])
    assert Scope().target({"id": "http://127.0.0.1?m=1", "label": "mine"}).label == "mine"


def test_a_body_shorter_than_announced_is_an_error():
    def answer():
        with listener.accept()[0] as connection:
            connection.recv(65536)
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nLi")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, daemon=True).start()
        [row] = rows(f"http://127.0.0.1:{listener.getsockname()[1]}", ["Hi"])
    assert "cut short" in row.error


def test_a_webhook_that_reports_an_error_gives_no_verdict():
    with service(lambda _: (200, {"pass": False, "error": "overloaded"})) as (url, _):
        assert "overloaded" in check("not-webhook", url).error


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_a_private_certificate_authority(tmp_path):
    pem, key = tmp_path / "ca.pem", tmp_path / "key.pem"
    make = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([*make.split(), "-out", pem, "-keyout", key], check=True, capture_output=True)
    context, attempts = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    context.load_cert_chain(pem, key)
    context.sni_callback = lambda *_: attempts.append(1)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\nok")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

        def ask(**env):
            return rows({"id": f"https://127.0.0.1:{server.server_port}", "env": env}, ["Hi"])[0]

        try:
            assert "not trusted (self" in ask().error
            assert len(attempts) == 1
            for name in ("REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"):
                assert ask(**{name: pem}).output == "ok"
            assert "CURL_CA_BUNDLE names gone.pem" in ask(CURL_CA_BUNDLE="gone.pem").error
        finally:
            server.shutdown()
