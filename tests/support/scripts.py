"""Shared by the tests of scripts and targets."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from subprocess import run

from agentv_core import Prompt, Scope, Suite, Test, evaluate, grade


def check(kind, value, output="x", **more):
    return grade(output, [{"type": kind, "value": value, **more}])


def rows(provider, prompts, checks=(), test=None, **options):
    """The rows for some prompts, in their order."""
    scope = Scope()
    tests = [
        Test(
            id=f"{index:04}",
            prompts=[Prompt(prompt) if isinstance(prompt, str) else prompt],
            checks=scope.graders(list(checks)),
            **(test or {}),
        )
        for index, prompt in enumerate(prompts)
    ]
    done = evaluate(Suite(tests=tests, targets=[scope.target(provider)]), **options)
    return sorted(done, key=lambda row: row.test_id)


def eventually(condition):
    for _ in range(500):
        if condition():
            return True
        time.sleep(0.02)
    return False


def has_ended(pid_file):
    def ended():
        pid = Path(pid_file).read_text().strip()
        status = run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True, check=False)
        return status.stdout.strip()[:1] in ("", "Z")

    return eventually(ended)


@contextmanager
def serving(handler):
    """The host and port of a loopback server, which stops at the end of the block."""

    class Quiet(handler):
        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Quiet) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def service(answer):
    """A loopback server. `answer(request)` gives the status, the body and any headers."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            self.body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
            seen.append(self)
            status, body, *headers = answer(self)
            data = (body if isinstance(body, str) else json.dumps(body)).encode()
            self.send_response(status)
            for name, value in (*headers, ("content-length", len(data))):
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

        do_GET = do_POST = handle_any  # noqa: N815

    with serving(Handler) as address:
        yield f"http://{address}", seen
