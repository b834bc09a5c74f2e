import json
import sys
from pathlib import Path

import pytest

from agentv_core import Attachment, Prompt, Scope, SuiteError
from support.scripts import rows

HOSTILE = 'it\'s "$(touch made)" `touch made` {OUTPUT_FILE} \\ 雪\n; touch made'


def cli(command, **config):
    return {"id": "cli", "config": {"command": command, **config}}


def test_a_python_provider_reports_everything(write):
    source = """
        async def call_api(prompt, options, context):
            return {
                "output": [prompt, options["config"]["tone"], context["vars"]["n"]],
                "tokenUsage": {"prompt": 3, "completion": 2, "total": 5},
                "cost": 0.5,
                "metadata": {"toolCalls": [{"name": "find", "input": {"q": 1}, "output": "ok"}]},
            }
    """
    write("p.py", source)
    provider = {"id": "file://p.py", "config": {"tone": "dry"}}
    [row] = rows(provider, ["hi"], test={"vars": {"n": 1}})
    assert (row.output, row.usage.total, row.cost_usd) == ('["hi","dry",1]', 5, 0.5)
    assert [(c.tool, c.input, c.output) for c in row.tool_calls] == [("find", {"q": 1}, "ok")]


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("def f(prompt): return prompt * 2", "hihi"),
        ("def f(prompt, end='!'): return prompt + end", "hi!"),
        ("def f(prompt, context): return context['repeatIndex']", "0"),
        ("def f(prompt): return {'town': 'Oslo'}", '{"town":"Oslo"}'),
        ("def f(prompt): return {'output': '', 'error': None}", ""),
    ],
)
def test_simple_functions(write, source, output):
    write("p.py", source)
    [row] = rows("python:p.py:f", ["hi"])
    assert (row.error, row.output) == (None, output)


@pytest.mark.parametrize(
    ("result", "words"),
    [
        ("None", "returned nothing"),
        ("{'error': 'quota'}", "quota"),
        ("{'output': None}", "`output` is null"),
        ("{'tokenUsage': {}}", "no `output`"),
        ("{'ouput': 'Oslo'}", "under `output`"),
        ("{'response': None}", "under `output`"),
        ("None, 'timed out'", "timed out"),
        ("{'output': 'a', 'cost': 'free'}", "cost"),
        ("1 / 0", "ZeroDivisionError"),
    ],
)
def test_a_failed_provider_is_an_error(write, result, words):
    write("p.py", f"def call_api(prompt): return {result}")
    [row] = rows("file://p.py", ["hi"], [{"type": "not-contains", "value": "sorry"}])
    assert row.status == "error"
    assert words in row.error


def test_a_javascript_provider_keeps_its_state(write):
    source = """
        export default class {
          constructor(options) { this.n = options.config.start }
          async callApi(prompt, context) { return { output: prompt + this.n++ } }
        }
    """
    write("p.mjs", source)
    done = rows({"id": "file://p.mjs", "config": {"start": 5}}, ["a", "a"])
    assert {row.output for row in done} == {"a5", "a6"}


def test_exec_gets_three_arguments(write):
    write("my bot.py", "import json, sys; print(json.dumps(sys.argv[1:]))")
    [row] = rows(f"exec: {sys.executable} 'my bot.py'", [HOSTILE], test={"vars": {"n": 1}})
    prompt, options, context = json.loads(row.output)
    assert prompt == HOSTILE
    assert json.loads(options)["config"]["basePath"] == str(Path.cwd())
    assert json.loads(context)["vars"] == {"n": 1}


@pytest.mark.parametrize(
    "command", ["printf %s {PROMPT}", "printf %s '{PROMPT}'", 'cat "{PROMPT_FILE}"']
)
def test_cli_keeps_the_prompt_as_data(command):
    [row] = rows(cli(command + " > {OUTPUT_FILE}; echo not the answer"), [HOSTILE])
    assert row.output == HOSTILE
    assert not Path("made").exists()


def test_cli_gets_files_and_messages(write):
    chat = [{"role": "system", "content": "Be brief"}, {"role": "user", "content": "Hi"}]
    prompt = Prompt("", chat, files=[Attachment("a b.txt", write("a b.txt", ""))])
    command = "printf '%s|' {FILES} {EVAL_ID} {ATTEMPT} {PROMPT} > {OUTPUT_FILE}"
    [row] = rows(cli(command, files_format="-f {basename}"), [prompt])
    assert row.output == "-f|a b.txt|0000|0|@[System]:\nBe brief\n\n@[User]:\nHi|"


def test_cli_replies():
    messages = [
        {"role": "assistant", "content": "Done."},
        {"role": "assistant", "tool_calls": [{"tool": "search", "input": {"q": "x"}, "id": 1}]},
    ]
    full = {"output": messages, "token_usage": {"input": 10, "output": 3}, "duration_ms": 900}
    replies = [full, {"text": "short"}, {"output": "other"}, {"error": "gave up"}]
    done = rows(cli("cp {PROMPT_FILE} {OUTPUT_FILE}"), map(json.dumps, replies))
    assert [row.output for row in done[:3]] == ["Done.", "short", '{"output": "other"}']
    assert (done[0].tool_calls[0].tool, done[0].usage.total, done[0].duration_ms) == (
        "search",
        13,
        900,
    )
    assert "gave up" in done[3].error


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("echo a > {OUTPUT_FILE}; echo why >&2; exit 4", "status 4: why"),
        ("echo {OUTPUT_FILE}", "did not write"),
        ("sleep 60", "timed out after 0.5 s"),
    ],
)
def test_cli_failures(command, words):
    assert words in rows(cli(command, timeout_seconds=0.5), ["a"])[0].error


def test_a_misspelt_placeholder_is_refused():
    with pytest.raises(SuiteError, match="did you mean 'OUTPUT_FILE'"):
        Scope().target(cli("bot > {OUTPUTFILE}"))


def test_mock():
    assert rows({"id": "mock", "config": {"response": "fixed"}}, ["a"])[0].output == "fixed"
