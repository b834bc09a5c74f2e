import os
import subprocess
import sys
from pathlib import Path

import pytest

from agentv_core import evaluate
from support.model_server import Reply

EXPORTS = ["o.json", "o.jsonl", "o.csv", "o.html", "o.md", "o.junit.xml"]
KEYS = {name: f'sk-{name}-Zq81/"x7' for name in ("config", "header", "named", "usual", "judge")}


def test_no_key_is_shown_or_stored_even_when_a_server_repeats_it(server, suite, agentv):
    def repeat(call):
        heard = " ".join(
            call.headers.get(h, "") for h in ("authorization", "x-tenant", "x-api-key")
        )
        if "W0" in call.text.upper():
            return Reply(heard.lower(), status=500)
        if "W3" in call.text.upper():
            return Reply(heard, status=401, delay=0.5)
        return {"pass": False, "reason": heard} if "w1" in call.text else heard

    server.default = repeat
    providers = [
        server.provider("openai:a", apiKey=KEYS["config"], headers={"X-Tenant": KEYS["header"]}),
        server.provider("openai:b", apiKeyEnvar="GATE"),
        server.provider("anthropic:c"),
    ]
    judge = server.provider("openai:judge", apiKey=KEYS["judge"])
    path = suite(4, {"type": "llm-rubric", "value": "x", "provider": judge}, providers=providers)
    env = {"GATE": KEYS["named"], "ANTHROPIC_API_KEY": KEYS["usual"]}
    done = agentv("eval", path, *(f"-o{name}" for name in EXPORTS), env=env)
    sent = {value.removeprefix("Bearer ") for c in server.calls for value in c.headers.values()}
    assert (done.returncode, sent >= set(KEYS.values())) == (3, True)
    assert "[redacted]" in done.text
    assert "zq81" not in done.text.lower()
    written = [file for file in Path().rglob("*") if file.is_file() and file.name != path.name]
    assert {file.name for file in written} >= {*EXPORTS, "results.jsonl", "replies.sqlite3"}
    assert [file for file in written if b"zq81" in file.read_bytes().lower()] == []


def test_a_plain_header_garbles_no_output(suite):
    (row,) = evaluate(suite(["production"], config={"headers": {"X-Env": "production"}}))
    assert row.prompt == "production"


def test_an_output_with_a_key_is_graded_as_it_was_said(server, suite):
    server.default = key = "sk-leaked-by-the-model"
    path = suite(
        0,
        tests=[{"vars": {"word": "a"}, "assert": [{"type": "not-contains", "value": "sk-"}]}],
        config={"apiKey": key},
    )
    for _ in range(2):
        (row,) = evaluate(path)
        assert (row.status, row.output) == ("fail", "[redacted]")


WATCHED = """
import os, sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        place = arguments[1][0] if event in ("socket.connect", "socket.sendto") else arguments[0]
        if place != os.environ["ALLOWED"]:
            print("NETWORK", event, place, flush=True)
            os._exit(99)
sys.addaudithook(watch)
from agentv_core.cli import main
main()
"""


@pytest.mark.parametrize(
    "arguments",
    [
        "--help",
        "validate suite.yaml",
        "eval suite.yaml --dry-run",
        "eval local.yaml",
        "eval suite.yaml",
    ],
)
def test_no_connection_that_the_suite_did_not_ask_for(server, suite, arguments):
    suite(
        1,
        "Is loud",
        providers=[server.provider(name) for name in ("openai:m", "anthropic:m", "hf:a/m")],
    )
    suite(1, name="local.yaml", providers=["echo"], prompts=["W0"])
    env = {name: value for name, value in os.environ.items() if not name.startswith("LITELLM_")}
    env["ALLOWED"] = "127.0.0.1" if arguments == "eval suite.yaml" else "nothing"
    command = [sys.executable, "-c", WATCHED, *arguments.split()]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_key_inside_a_var_is_not_stored(agentv, write):
    write("EVAL.yaml", """
        providers: [echo]
        tests:
          - input: hi
            vars:
              user: {accounts: [{api_key: MadeUp8812xq77ab31cd}], api_keys: [MadeUp8812zz77ab31ef]}
            assert: [{type: contains, value: hi}]
    """)  # fmt: skip
    assert agentv("eval", "--run-dir", "run").returncode == 0
    stored = Path("run/results.jsonl").read_text()
    assert '"api_key":' in stored
    assert "MadeUp8812" not in stored
