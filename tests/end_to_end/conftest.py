import json
import subprocess
import time

import pytest

from support.model_server import ModelServer, verdict
from support.places import AGENTV


def _answer(call):
    """A judge passes; any other model shouts its prompt back."""
    return verdict(call) if call.model == "judge" else call.text.upper()


@pytest.fixture
def server():
    with ModelServer(_answer) as server:
        yield server


@pytest.fixture
def suite(server, write):
    """Writes `suite.yaml`: for each word, a test that the model's answer is that word, shouted."""

    def suite(words, *checks, config=None, name="suite.yaml", **keys):
        tests = [
            {
                "description": word,
                "vars": {"word": word},
                "assert": [{"type": "equals", "value": word.upper()}, *checks],
            }
            for word in ([f"w{n}" for n in range(words)] if isinstance(words, int) else words)
        ]
        judge = server.provider("openai:chat:judge", **(config or {}))
        document = {
            "prompts": ["{{ word }}"],
            "providers": [server.provider(**(config or {}))],
            "defaultTest": {"options": {"provider": judge}},
            "tests": tests,
        }
        return write(name, json.dumps({**document, **keys}))

    return suite


@pytest.fixture
def start():
    """Starts `agentv eval suite.yaml` and returns its process once `until()` holds, or it ends."""
    started = []

    def start(*arguments, until=lambda: True, **options):
        command = [AGENTV, "eval", "suite.yaml", *arguments]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        started.append(process := subprocess.Popen(command, **streams, **options))
        deadline = time.monotonic() + 120
        while not until() and process.poll() is None:
            assert time.monotonic() < deadline
            time.sleep(0.002)
        return process

    yield start
    for process in started:
        process.kill()
        process.communicate()
