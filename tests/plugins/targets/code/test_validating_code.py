"""What `validate` accepts can run."""

import json

import pytest

from agentv_core import evaluate

GOOD = {"type": "contains", "value": "hi"}
THROWS = "throw new Error('no settings'); module.exports = () => true"
LIB = "import sys\nsys.path.insert(0, 'lib')\nn = len(output)\nfrom a import f\nreturn f(n)"
CLASS = """
    let made = 0;
    module.exports = class {
      constructor({config}) { this.name = config.name.trim(); made++ }
      id() { return `bot:${this.name}` }
      callApi() { return {output: `made ${made}`} }
    }
"""


def suite(provider="echo", check=GOOD, **more):
    return {"prompts": ["hi"], "providers": [provider], "tests": [{"assert": [check]}], **more}


@pytest.fixture
def validate(write, agentv):
    return lambda data, **options: agentv("validate", write("s.yaml", json.dumps(data)), **options)


@pytest.mark.parametrize(
    ("name", "source", "data", "words"),
    [
        ("a.js", THROWS, suite("file://a.js"), "no settings"),
        ("a.js", f"require('fs'); {THROWS}", suite("file://a.js"), "no settings"),
        ("a.js", THROWS, suite(check={"type": "javascript", "value": "file://a.js"}), "settings"),
        ("a.js", THROWS, suite(check={**GOOD, "transform": "file://a.js"}), "no settings"),
        ("a.js", THROWS, suite(prompts=["file://a.js"]), "no settings"),
        ("a.js", CLASS, suite("file://a.js"), "its constructor threw"),
        ("a.py", "import absent_sdk", suite("file://a.py"), "No module named 'absent_sdk'"),
        ("a.py", "def call_api(p):\n  n = 1\n  import absent_sdk", suite("file://a.py"), "sdk'"),
        ("a.py", "def main(): pass", suite("file://a.py"), "no function named 'call_api'"),
        ("a.py", "import absent_sdk\ndef f(c): pass", suite(extensions=["file://a.py:f"]), "sdk"),
        (
            "a.py",
            "import absent_sdk",
            suite(check={"type": "python", "value": "file://a.py"}),
            "sdk",
        ),
        ("-", "", suite(check={"type": "python", "value": "import absent_sdk\nreturn 1"}), "sdk"),
        ("lib/a.py", "import absent_sdk", suite(check={"type": "python", "value": LIB}), "sdk"),
        ("-", "", suite("exec: absent-program --fast"), "`absent-program` does not exist"),
        ("-", "", suite("exec: python3 absent.py"), "absent.py, does not exist"),
        ("-", "", suite(check={"type": "script", "command": "absent-program"}), "absent-program"),
        ("-", "", suite({"id": "codex", "config": {"executable": "absent"}}), "npm install"),
    ],
)
def test_what_cannot_run_is_refused(write, validate, name, source, data, words):
    write(name, source)
    done = validate(data)
    assert (done.returncode, words in done.text, "s.yaml:1" in done.text) == (2, True, True)


def test_no_function_is_called(write, validate):
    write("a.py", "def call_api(prompt): raise SystemExit\nget_assert = call_api")
    write("a.js", "module.exports = () => { throw 1 }")
    check = {"type": "python", "value": "file://a.py", "transform": "file://a.js"}
    assert validate(suite("file://a.py", check)).returncode == 0


@pytest.mark.parametrize(
    "body",
    [
        "prepare()\n  import absent_sdk",
        "if not prompt: return 'none'\n  import absent_sdk",
        "try: import absent_sdk\n  except ImportError: pass",
        "import neighbour",
    ],
)
def test_an_import_in_a_function_that_may_well_work_is_accepted(write, validate, body):
    write("neighbour.py", "")
    write("a.py", f"def call_api(prompt):\n  {body}")
    assert validate(suite("file://a.py")).returncode == 0


def test_a_file_that_only_lacks_its_key_gets_a_warning(write, validate):
    write("a.py", "import os\nKEY = os.environ['BOT_TOKEN']\ndef call_api(prompt): return KEY")
    done = validate(suite("file://a.py"))
    assert (done.returncode, "BOT_TOKEN" in done.text) == (0, True)


def test_a_script_that_a_workspace_may_supply_gets_a_warning(write, validate):
    write("start/bot.py", "print('hi')")
    done = validate(suite("exec: python3 bot.py", workspace={"template": "start"}))
    assert (done.returncode, "its workspace" in done.text) == (0, True)


@pytest.mark.parametrize("opening", ["", "require('fs');"])
def test_a_providers_id_names_it_unless_it_has_a_label(write, opening):
    provider = {"id": f"file://{write('a.js', opening + CLASS)}", "config": {"name": "small"}}
    [row] = evaluate(suite(provider))
    assert (row.target, row.output) == ("bot:small", "made 1")
    assert [row.target for row in evaluate(suite({**provider, "label": "mine"}))] == ["mine"]
