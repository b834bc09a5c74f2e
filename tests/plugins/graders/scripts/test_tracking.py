"""Each call says which code it rested on, and none runs code that has since been edited."""

import asyncio
import importlib
import os
import sys
from pathlib import Path

import pytest

from agentv_core import Prompt, Request, Scope, SuiteError, Test, agrade, grade
from agentv_core.common.tracking import tracking
from support.scripts import rows


@pytest.fixture(autouse=True)
def _own_imports(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


def tracked(work):
    """What the second of two calls tracks, so that nothing rests on a first load."""
    asyncio.run(work())
    files = set()
    with tracking(files.add):
        asyncio.run(work())
    return {os.path.relpath(name) if name.startswith(os.getcwd()) else name for name in files}


def by_target(provider):
    target = Scope().target(provider)
    return tracked(lambda: target.call(Request(Prompt("hi"), Test(), timeout=20)))


def by_check(spec):
    check = Scope().grader(spec)
    return tracked(lambda: agrade("hi", [check]))


def test_a_python_host_tracks_what_it_loaded(write):
    for name in ("early.py", "late.py", "by_path.py", "unused.py"):
        write(name, "")
    write("bot.py", """
        import early, runpy, csv, yaml
        def call_api(prompt):
            import late
            runpy.run_path("by_path.py")
            open("made.py", "w").write("")
            runpy.run_path("made.py")
            return prompt
    """)  # fmt: skip
    files = by_target("file://bot.py")
    [record] = [name for name in files if os.path.isabs(name)]
    assert "pyyaml" in record.lower()
    assert files - {record} == {"bot.py", "early.py", "late.py", "by_path.py"}
    assert by_check({"type": "python", "value": "import late\nreturn True"}) == {"late.py"}


def test_javascript_tracks_its_imports(write):
    write("lib/part.js", "exports.ok = true")
    write("c.js", "module.exports = () => require('./lib/part').ok")
    assert by_check({"type": "javascript", "value": "file://c.js"}) == {"c.js", "lib/part.js"}


def test_a_command_tracks_its_program_and_the_code_that_it_names(write, monkeypatch):
    write("bin/bot", f"#!/bin/sh\n. ./lib.sh\n{sys.executable} app.py >> log.txt\necho hi").chmod(
        0o755
    )
    write("app.py", "from pkg import part")
    for name in ("lib.sh", "pkg/__init__.py", "pkg/part.py", "pkg/other.py", "check.py", "log.txt"):
        write(name, "")
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}{os.pathsep}{os.environ['PATH']}")
    script = {"type": "script", "command": "bot > out.py"}
    for files in (by_target("exec: bot"), by_check(script)):
        own = {name for name in files if not os.path.isabs(name)}
        assert own == {"bin/bot", "lib.sh", "app.py", "pkg/__init__.py", "pkg/part.py"}


def test_loading_tracks_each_script_that_is_named(write):
    files, names = set(), ["bot.sh", "c.js", "c.py", "c.sh"]
    paths = {str(write(name, "")) for name in names}
    with tracking(files.add):
        Scope().target("exec: sh bot.sh")
        Scope().grader({"type": "javascript", "value": "file://c.js"})
        Scope().grader({"type": "python", "value": "file://c.py"})
        Scope().grader({"type": "script", "command": "sh c.sh"})
    assert files >= paths


@pytest.mark.parametrize(
    "spec",
    [
        {"type": "file://g.py:early"},
        {"type": "file://g.py:late"},
        {"type": "python", "value": "file://g.py:late"},
    ],
)
def test_an_edited_import_is_used_at_once(write, spec):
    write("g.py", """
        from first import N
        def early(output): return N
        def late(output):
            import second
            return second.N
    """)  # fmt: skip
    edited = "first.py" if "early" in spec["type"] else "second.py"
    write("first.py", "from deep import N")
    write("deep.py", "N = 1")
    write("second.py", "N = 1")
    assert grade("x", [spec]).status == "pass"
    assert edited in by_check(spec)
    write("deep.py" if edited == "first.py" else edited, "N = 0")
    assert grade("x", [spec]).status == "fail"


def test_graders_in_two_folders_keep_their_own_modules(write):
    for folder, score in (("a", 1), ("b", 0)):
        write(f"{folder}/part.py", f"N = {score}")
        write(f"{folder}/g.py", "from part import N\ndef g(output): return N")
        assert grade("x", [{"type": f"file://{folder}/g.py:g"}]).score == score


def test_a_function_whose_import_was_edited_is_refused_until_it_is_reloaded(write):
    write("wording.py", "TEXT = 'old'")
    write("my_bot.py", "import wording\ndef ask(prompt): return wording.TEXT")
    sys.path.append(os.getcwd())
    ask = importlib.import_module("my_bot").ask
    assert by_target(ask) >= {"my_bot.py", "wording.py"}
    write("wording.py", "TEXT = 'newer'")
    with pytest.raises(SuiteError, match=r"wording\.py was edited"):
        rows(ask, ["a"])
    importlib.reload(sys.modules["wording"])
    assert rows(ask, ["a"])[0].output == "newer"


def test_a_python_host_tracks_a_script_that_it_starts(write):
    write("agent.py", "print('hi')")
    write("bot.py", """
        import subprocess, sys
        def call_api(prompt):
            return subprocess.check_output([sys.executable, "agent.py"], text=True)
    """)  # fmt: skip
    assert "agent.py" in by_target("file://bot.py")


def test_a_folder_of_pytest_files_is_tracked(write):
    for name in ("checks/deep/test_a.py", "checks/conftest.py", "checks/notes.py", "test_b.py"):
        write(name, "")
    files = by_check({"type": "script", "command": "true pytest -q checks"})
    found = {name for name in files if name.endswith(".py")}
    assert found == {"checks/deep/test_a.py", "checks/conftest.py"}
    assert "test_b.py" in by_check({"type": "script", "command": "true pytest -q"})
