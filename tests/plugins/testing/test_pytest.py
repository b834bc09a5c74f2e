import random
import subprocess
import sys

import pytest

from agentv_core import Grader, NoVerdictError
from agentv_plugins.testing import assert_passes, check_grader

SUITE = """
    providers: [echo]
    tests:
      - {id: good, input: yes, assertions: [{type: contains, value: "yes"}]}
      - {id: good-too, input: yes!, assertions: [{type: contains, value: "yes"}]}
      - id: bad
        input: "no"
        assertions:
          - {type: assert-set, name: tone, assert: [{type: contains, value: n}, {type: is-json}]}
      - {id: lost, input: x, assertions: [{type: finish-reason, value: stop}]}
      - {id: bare, input: x}
"""


def run_pytest(*arguments):
    command = [sys.executable, "-m", "pytest", "-q", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False).stdout


def test_without_opting_in_nothing_is_collected_or_imported(write):
    write("EVAL.yaml", SUITE)
    write("test_it.py", "import sys\ndef test_it():\n    assert 'agentv_core' not in sys.modules")
    assert "1 passed in" in run_pytest()


@pytest.mark.parametrize(
    "arguments", [["--agentv"], ["--agentv", "-n", "2"], ["-o", "agentv_suites=EVAL.*"]]
)
def test_each_case_is_a_test(write, arguments):
    write("EVAL.yaml", SUITE)
    shown = run_pytest(*arguments)
    assert "1 failed, 2 passed, 1 skipped, 1 error" in shown
    assert (
        "  FAIL  tone (0.50, weighted)\n"
        "    pass  contains (1.00): Output contains 'n'\n    FAIL  is-json" in shown
    )


def test_k_selects_cases_and_a_mistake_is_a_collection_error(write):
    write("EVAL.yaml", SUITE)
    assert "2 passed, 3 deselected" in run_pytest("--agentv", "-k", "good")
    write("EVAL.yaml", SUITE.replace("is-json", "is-jsno"))
    assert "EVAL.yaml:9" in run_pytest("--agentv")


def test_assert_passes():
    assert (
        assert_passes("Oslo", [{"type": "contains", "value": "{{ city }}"}], {"city": "Oslo"}).score
        == 1
    )
    with pytest.raises(AssertionError, match="FAIL  Is kind — it scolds"):
        assert_passes("No.", ["Is kind"], judge=lambda _: {"pass": False, "reason": "it scolds"})
    with pytest.raises(AssertionError):
        assert_passes("No.", [])
    with pytest.raises(NoVerdictError):
        assert_passes("No.", ["Is kind"], judge=lambda _: "dunno")


class Capital(Grader):
    def compute_score(self, ctx):
        return ctx.output[:1].isupper()

    def describe(self):
        return "Output starts with a capital"


class Mute(Capital):
    describe = Grader.describe


class Brittle(Capital):
    def compute_score(self, ctx):
        return ctx.output[0].isupper()


class Unsteady(Capital):
    def compute_score(self, ctx):
        return super().compute_score(ctx) * random.uniform(0.9, 1)


@pytest.mark.parametrize(
    ("grader", "complaint"),
    [
        (Capital(negate=True), "should pass 'Yes'"),
        (Mute(), "describe"),
        (Brittle(), "crashes on ''"),
        (Unsteady(), "two ways"),
    ],
)
def test_check_grader_finds_breaches_of_the_contract(grader, complaint):
    check_grader(Capital(), passes=["Yes"], fails=["no"])
    with pytest.raises(AssertionError, match=complaint):
        check_grader(grader, passes=["Yes"], fails=["no"])


def test_an_item_knows_its_line(write):
    write("EVAL.yaml", SUITE)
    write("conftest.py", "def pytest_itemcollected(item):\n    print(item.location)")
    assert "('EVAL.yaml', 5, 'bad')" in run_pytest("--agentv", "--collect-only", "-s")


@pytest.mark.parametrize(
    "pattern", ["evals/**/*.yaml", "evals", "evals/*.yaml", ".ci/*.yaml", "build"]
)
@pytest.mark.parametrize("paths", ["", "tests", "tests evals"])
def test_the_suites_that_are_named_run_once(write, pattern, paths):
    write("evals/a.eval.yaml", SUITE)
    write(".ci/a.eval.yaml", SUITE)
    write("build/a.eval.yaml", SUITE)
    write("tests/test_it.py", "def test_it(): pass")
    write("pytest.ini", f"[pytest]\nagentv_suites = {pattern}\ntestpaths = {paths}")
    assert "6 tests collected" in run_pytest("--collect-only")


@pytest.mark.parametrize("pattern", ["evls/*.yaml", "evals", "support.*", "**/*.eval.yaml"])
def test_a_pattern_that_matches_no_suite_is_an_error(write, pattern):
    write("evals/support.yaml", SUITE)
    for passed_over in (".old", "node_modules", "dist"):
        write(f"evals/{passed_over}/a.eval.yaml", SUITE)
    write("tests/test_it.py", "def test_it(): pass")
    write("pytest.ini", "[pytest]\ntestpaths = tests")
    command = [sys.executable, "-m", "pytest", "-o", f"agentv_suites={pattern}"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert f"matches '{pattern}'" in done.stderr
