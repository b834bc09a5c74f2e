import json
import signal
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from agentv_core import SuiteError, evaluate, hookimpl, open_run
from support.places import AGENTV

REPORTS = ["r.junit.xml", "r.md", "r.txt", "r.csv", "r.jsonl", "r.json", "r.html", "grading.json"]
FLAGS = [word for name in REPORTS for word in ("-o", name)]
TARGET = """
import pathlib, time

def call_api(prompt, options, context):
    if "slow" in prompt:
        pathlib.Path("waiting").touch()
        time.sleep(30)
    return {"output": prompt, "cost": 1}
"""


@pytest.fixture
def _green(suite, case, write):
    """Reports of a run that passed, and then a suite whose second case never ends."""
    suite(case("old"))
    evaluate(outputs=REPORTS)
    write("bot.py", TARGET)
    suite(case("quick"), case("slow", "slow yes"), providers=["file://bot.py"])


def require_incomplete(words, cases):
    junit = ElementTree.parse("r.junit.xml").getroot()
    assert (junit.get("errors"), junit.get("tests")) == ("1", str(cases + 1))
    for name in set(REPORTS) - {"r.json", "r.html"}:
        assert words in Path(name).read_text("utf-8"), name
    assert "Incomplete" in Path("r.html").read_text("utf-8")
    assert json.loads(Path("grading.json").read_text())["summary"]["failed"] == 1
    assert open_run("r.json").summary.exit_code == open_run("r.jsonl").summary.exit_code == 3


@pytest.mark.usefixtures("_green")
@pytest.mark.parametrize(
    ("stop", "words", "cases"),
    [
        (signal.SIGINT, "was interrupted: 1 of 2", 1),
        (signal.SIGTERM, "was interrupted: 1 of 2", 1),
        (signal.SIGKILL, "has not finished", 0),
    ],
)
def test_a_signal_leaves_no_green_report(stop, words, cases):
    with subprocess.Popen([AGENTV, "eval", "-j1", *FLAGS], stdout=subprocess.DEVNULL) as process:
        while not Path("waiting").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(stop)
    require_incomplete(words, cases)


@pytest.mark.usefixtures("_green")
def test_a_budget_stop_leaves_no_green_report():
    evaluate(outputs=REPORTS, budget_usd=1.5, jobs=1)
    require_incomplete("was stopped", 1)


@pytest.mark.usefixtures("_green")
def test_a_crash_leaves_no_green_report(plug):
    class Faulty:
        @hookimpl
        def agentv_result(self):
            raise ZeroDivisionError

    plug(Faulty())
    with pytest.raises(Exception, match=r"ZeroDivisionError|^$"):
        evaluate(outputs=REPORTS, jobs=1)
    require_incomplete("was interrupted", 1)


@pytest.mark.usefixtures("_green")
@pytest.mark.parametrize("command", ["eval", "regrade"])
def test_a_suite_that_cannot_be_loaded_leaves_no_green_report(agentv, write, command):
    write("EVAL.yaml", "tests: [  # run with -o r.junit.xml")
    before = Path("r.md").read_text()
    assert agentv("eval", "--dry-run", *FLAGS).returncode == 2
    assert Path("r.md").read_text() == before
    assert agentv(command, *FLAGS, "-o", "new.md").returncode == 2
    require_incomplete("was stopped (EVAL.yaml", 0)
    assert not Path("new.md").exists()


def test_a_broken_suite_never_costs_a_file_that_it_would_have_read(agentv, write):
    write("EVAL.yaml", "prompts: [file://prompt.md]\ntests: [")
    files = [write("prompt.md", "Say hello"), write("rows.csv", "a\n1\n")]
    with pytest.raises(SuiteError):
        evaluate(outputs=["prompt.md"])
    assert agentv("eval", "-t", "rows.csv", "-o", "rows.csv").returncode == 2
    assert [file.read_text() for file in files] == ["Say hello", "a\n1\n"]
