"""A provider's own certificates."""

import shutil
import ssl
import subprocess
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from agentv_core import SuiteError
from support.scripts import rows

pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        body = b'{"access_token": "made-up-11", "id": "1", "answer": "ok"}'
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """A server that is named `inside.test`, speaks TLS 1.2 and wants a client's certificate."""
    folder = tmp_path_factory.mktemp("tls")
    for name, lock in (("server", "-nodes"), ("client", "-passout pass:made-up-12")):
        make = (
            f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 {lock} "
            f"-subj /CN={name} -addext subjectAltName=DNS:inside.test "
            f"-out {name}.pem -keyout {name}.key"
        )
        subprocess.run(make.split(), cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem", folder / "server.key")
    context.load_verify_locations(folder / "client.pem")
    context.verify_mode, context.maximum_version = ssl.CERT_REQUIRED, ssl.TLSVersion.TLSv1_2
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"https://127.0.0.1:{server.server_port}"

        def ask(**changes):
            tls = {
                "caPath": str(folder / "server.pem"),
                "certPath": str(folder / "client.pem"),
                "key": (folder / "client.key").read_text(),
                "passphrase": "made-up-12",
                "servername": "inside.test",
            }
            config = {
                "tls": tls | changes,
                "auth": {"type": "oauth", "tokenUrl": url, "clientId": "a", "clientSecret": "b"},
                "session": {"url": url, "responseParser": "data.body.id"},
                "body": {"session": "{{ sessionId }}"},
                "transformResponse": "json.answer",
                "maxRetries": 0,
            }
            return rows({"id": url, "config": config}, ["Hi"])[0]

        pack = (
            "openssl pkcs12 -export -in client.pem -inkey client.key -out client.pfx "
            "-passin pass:made-up-12 -passout pass:made-up-12"
        )
        subprocess.run(pack.split(), cwd=folder, check=True, capture_output=True)
        ask.bundle = folder / "client.pfx"
        yield ask
        server.shutdown()


@pytest.mark.parametrize(
    "changes", [{}, {"caPath": None, "servername": None, "rejectUnauthorized": False}]
)
def test_every_call_uses_the_settings(secured, changes):
    assert secured(**changes).output == "ok"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"caPath": None}, "not trusted"),
        ({"servername": None}, "for another host"),
        ({"certPath": None, "key": None}, "request failed"),
        ({"minVersion": "TLSv1.3"}, "request failed"),
    ],
)
def test_a_connection_that_does_not_meet_them(secured, changes, words):
    assert words in secured(**changes).error


def test_a_key_without_its_passphrase(secured):
    with pytest.raises(SuiteError, match="passphrase"):
        secured(passphrase=None)


def test_a_pfx_bundle(secured):
    inline, alone = b64encode(secured.bundle.read_bytes()).decode(), {"certPath": None, "key": None}
    assert secured(pfxPath=str(secured.bundle), **alone).output == "ok"
    assert secured(pfx=inline, **alone).output == "ok"
    with pytest.raises(SuiteError, match="passphrase is wrong"):
        secured(pfx=inline, passphrase="other", **alone)
    with pytest.raises(SuiteError, match="only one"):
        secured(pfx=inline)
