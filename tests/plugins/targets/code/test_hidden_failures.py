"""A function or a command may fail and still end as if it had answered."""

import json

import pytest

from support.scripts import rows

CHECKS = [{"type": "not-contains", "value": "sorry"}]


def status(provider, prompt="Hi"):
    return rows(provider, [prompt], CHECKS)[0].status


def cli(command):
    return {"id": "cli", "config": {"command": command}}


@pytest.mark.parametrize(
    "command",
    [
        "python crash.py | tee {OUTPUT_FILE}",
        "python crash.py 2>&1 | head -50",
        "python crash.py > {OUTPUT_FILE}\necho finished",
        "(echo Lima is; exit 1) | cat",
        "(echo Lima is; exit 1) | head -1",
        "bash -c '(echo Lima is; exit 1) | head -1'",
        'bash -c "(echo {PROMPT}; exit 1) | tee {OUTPUT_FILE}"',
        "bash -c '(echo Lima is; exit 1) | tee $0' {OUTPUT_FILE}",
        "yes | (echo Lima is; exit 1) | cat",
        "(echo Lima is; exit 1) > {OUTPUT_FILE}; rm -f scratch",
        "bash -c 'false; echo Lima' > {OUTPUT_FILE} 2>&1",
        "(echo Lima is; exit 1) | grep -v DEBUG > {OUTPUT_FILE}; rm -f scratch",
        "sh wrapper.sh",
    ],
)
def test_a_crash_inside_a_line(write, command):
    write("crash.py", "print('Lima is', flush=True)\nraise ConnectionError('reset')")
    write("wrapper.sh", "python crash.py | cat")
    assert status(cli(command)) == "error"


def test_a_script_that_exec_hands_to_a_shell():
    assert status("exec: sh -c '(echo Lima is; exit 1) | tee log'") == "error"


@pytest.mark.parametrize(
    "command",
    [
        "python retries.py | tee {OUTPUT_FILE}",
        "yes Lima | head -1",
        "yes Lima | sed 1q",
        "seq 100000 | awk '{print; exit}'",
        "rm old; echo {PROMPT} | cat",
        "no-such-agent || echo Lima",
    ],
)
def test_a_line_that_recovers(write, command):
    write("retries.py", """
        import logging
        def ask():
            try:
                raise ConnectionError("reset")
            except ConnectionError:
                logging.exception("trying again")
            return "Lima"
        print(ask())
    """)  # fmt: skip
    assert status(cli(command)) == "pass"


@pytest.mark.parametrize("provider", [cli("cat reply"), "exec: sh -c 'cat reply'"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"is_error": true, "result": "API Error: 529"}', "error"),
        ('{"type": "system"}\n{"type": "result", "is_error": true}', "error"),
        ('{"error": {"message": "Incorrect API key"}}', "error"),
        ('{"output": [{"role": "assistant", "content": "Qui', "error"),
        ('{"role": "user", "content": "Hi"}\n{"role": "assis', "error"),
        ("undefined", "error"),
        ("null", "error"),
        ('{"is_error": false, "result": "Lima"}', "pass"),
        ('{"role": "user", "content": "Hi"}\n{"role": "assistant", "content": "Lima"}', "pass"),
        ('{"city": "a model\'s bad JSON', "pass"),
        ("x is undefined", "pass"),
    ],
)
def test_what_a_command_prints(write, provider, text, expected):
    write("reply", text)
    assert status(provider) == expected


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ({"output": "", "error": ""}, "error"),
        ({"status": "error"}, "error"),
        ({"detail": "Not authenticated"}, "error"),
        ({"output": "", "finishReason": "tool_calls"}, "error"),
        ({"output": "", "finishReason": "max_new_tokens"}, "error"),
        ("A: <coroutine object ask at 0x7f01>", "error"),
        ({"output": "Lima", "error": ""}, "pass"),
        ({"output": "", "error": None, "finishReason": "stop"}, "pass"),
        ({"output": {"status": "error"}}, "pass"),
        ({"output": "No.", "finishReason": "refusal"}, "pass"),
        ({"status": "error", "line": 3}, "pass"),
        ({"success": False}, "pass"),
    ],
    ids=json.dumps,
)
def test_what_a_function_returns(result, expected):
    assert status(lambda _: result) == expected


@pytest.mark.parametrize("value", ["`${{}.text}`", "'A: ' + Promise.resolve(1)", "'A: ' + {}"])
def test_a_value_that_javascript_lost(write, value):
    write("bot.js", f"module.exports = () => ({{output: {value}}})")
    assert status("file://bot.js") == "error"
    assert status("file://bot.js", "undefined, [object Promise] or [object Object]?") == "pass"
