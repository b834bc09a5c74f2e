"""A script at fault is an error. One that throws on the output fails, and nothing flips that."""

import sys

import pytest

from agentv_core import Scope, grade
from agentv_plugins.toolkit.workspaces.folders import FolderWorkspace
from support.scripts import check, rows

PASSING = {"type": "contains", "value": "o"}


@pytest.mark.parametrize(
    ("kind", "code", "words"),
    [
        ("python", "outptu == 'x'", "NameError"),
        ("python", "json.lods(output)", "AttributeError"),
        ("python", "from json import nope\nreturn True", "ImportError"),
        ("python", "import garbled\nreturn True", "SyntaxError"),
        ("python", "import raises\nreturn True", "KeyError"),
        ("python", "output ===", "does not compile"),
        ("python", "file://three.py", "missing 1 required"),
        ("javascript", "outptu === 'x'", "ReferenceError"),
        ("javascript", "output ===", "does not compile"),
        ("javascript", "file://c.js", "ReferenceError"),
    ],
)
def test_a_script_at_fault_is_an_error(write, kind, code, words):
    write("garbled.py", "def (")
    write("raises.py", "{}['k']")
    write("three.py", "def get_assert(output, context, more): return True")
    write("c.js", "module.exports = (output) => eval('1') && outptu")
    row = grade("no json", [PASSING, {"type": kind, "value": code}], threshold=0.5)
    assert row.status == "error"
    assert words in row.error


@pytest.mark.parametrize(
    "spec",
    [
        {"type": "python", "value": "json.loads(output)"},
        {"type": "python", "value": "eval(output)"},
        {"type": "python", "value": "eval(output + ' (')"},
        {"type": "python", "value": "(c == 'z' for c in output)"},
        {"type": "python", "value": "None"},
        {"type": "javascript", "value": "JSON.parse(output)"},
        {"type": "javascript", "value": "eval(output)"},
        {"type": "script", "command": f"{sys.executable} -c 'int(input())' 2>&1"},
    ],
)
def test_a_throw_on_the_output_never_passes(spec):
    for each in (spec, {**spec, "negate": True}, {"type": "not-assert-set", "assert": [spec]}):
        assert grade("word", [each]).status == "fail"


def test_inline_python_is_placed_beside_its_suite(write):
    folder = write("evals/words.py", "WORD = 'x'").parent
    code = f"import os, words\nreturn os.path.dirname(__file__) == {str(folder)!r}"
    assert grade("x", [Scope(folder).grader({"type": "python", "value": code})]).status == "pass"


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("t.py", "def get_transform(output): return (c for c in output)"),
        ("t.py", "def get_transform(output): return output.encode()"),
        ("t.js", "module.exports = (output) => ({text: Promise.resolve(output)})"),
    ],
)
def test_a_transform_must_give_text_or_data(write, name, source):
    write(name, source)
    assert "not text or data" in check("not-contains", "z", transform=f"file://{name}").error


def test_code_imported_from_a_workspace_is_that_cases_own_output():
    agent = {"id": "cli", "config": {"command": "cp {PROMPT_FILE} answer.py; echo done"}}
    code = "import sys\nsys.path.append(context['workspace_path'])\nimport answer\nreturn answer.OK"
    checks, test = [{"type": "python", "value": code}], {"workspace": FolderWorkspace(None)}
    done = rows(agent, ["OK = True", "OK = False", "OK = oops"], checks, test, jobs=1)
    assert [row.status for row in done] == ["pass", "fail", "fail"]


@pytest.mark.parametrize(
    ("output", "code", "status"),
    [
        ('{"parts": [{"text": "sorry"}]}', "JSON.parse(output).parts.join(' ')", "error"),
        ('{"reply": "sorry"}', "`${JSON.parse(output).answer}`", "error"),
        ('[{"text": "sorry"}]', "JSON.parse(output).map((x) => x.txt)", "error"),
        ("[{}, {}]", "JSON.parse(output).map((x) => `${x.txt}`).join(' ')", "error"),
        ('{"text": "sorry"}', "`Hi\\n${JSON.parse(output).body}`", "error"),
        ("Undefined", "output.toLowerCase()", "pass"),
        ('{"reply": "hi"}', "({text: JSON.parse(output).text})", "error"),
        ('{"reply": "undefined"}', "JSON.parse(output).reply", "pass"),
    ],
)
def test_a_transform_that_lost_the_answer_is_an_error(output, code, status):
    check = {"type": "not-icontains", "value": "sorry", "transform": code}
    assert grade(output, [check]).status == status
