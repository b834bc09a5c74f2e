import json

import pytest

from agentv_core import AgentVError, evaluate
from agentv_plugins.compare import compare

PROMPTS = [{"label": "plain", "raw": "{{ say }}"}, {"label": "curt", "raw": "no"}]
TARGETS = [{"id": "echo", "label": "x"}, {"id": "echo", "label": "y"}]


def run(name="a", **suite):
    test = {
        "id": name,
        "vars": {"say": f"yes {name}"},
        "assert": [{"type": "contains", "value": "yes"}],
    }
    return evaluate({"prompts": PROMPTS, "providers": TARGETS, "tests": [test], **suite})


def test_alone_it_takes_the_last_two_runs_of_a_suite(agentv, suite, case):
    suite(case("greets", "yes, hello"), case("waves", "yes, once"))
    agentv("eval")
    first = agentv("compare")
    assert (first.returncode, "first run of its suite" in first.text) == (2, True)
    agentv("eval", suite(case("other"), name="other.eval.yaml"))
    suite(case("greets", "go away"), case("waves", "yes, twice"))
    agentv("eval", "EVAL.yaml")
    done = agentv("compare", "--fail-on-regression")
    assert (done.returncode, "1 regressed, 0 fixed, 1 unchanged" in done.stdout) == (1, True)
    for line in (
        "before: yes, hello",
        "after:  go away",
        "before: yes, once",
        "after:  yes, twice",
    ):
        assert line in done.stdout
    assert compare().regressed[0].outputs == ("yes, hello", "go away")


def test_one_run_is_compared_with_the_latest(answering):
    baseline = answering({"a": "yes"}, run_dir="baseline")
    with pytest.raises(AgentVError, match="is the latest run"):
        compare(baseline)
    with pytest.raises(AgentVError, match="is the latest run"):
        compare("baseline", "latest")  # as in CI, when the new run never started
    answering({"a": "yes"}, run_dir="between")
    answering({"a": "no"}, run_dir="later")
    assert (compare("baseline").after, len(compare("baseline").regressed)) == ("later", 1)


def test_columns_are_named_without_a_middle_dot(agentv, suite, case):
    suite(case("a"), prompts=PROMPTS, providers=TARGETS)
    agentv("eval")
    options = ["--target-a", "x", "--prompt-a", "plain", "--target-b", "y", "--prompt-b", "2"]
    (change,) = json.loads(agentv("compare", *options, "--json").stdout)["regressed"]
    assert change["target"] == "x · plain → y · curt"
    assert (
        compare(target_a="x · plain", target_b="y · curt").regressed[0].target == change["target"]
    )
    assert [c.target for c in compare(prompt_a=2, prompt_b=1).fixed] == [
        "x · curt → x · plain",
        "y · curt → y · plain",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prompt_a": 3}, r"its prompts are 1 \(plain\), 2 \(curt\)"),
        ({"target_b": "z"}, "target 'z'"),
        ({"traget_a": "x"}, "target_a"),
    ],
)
def test_a_slip_is_named(options, message):
    with pytest.raises(AgentVError, match=message):
        compare(run(), run(), **options)


def test_advice_names_only_the_options_that_could_help():
    others = [{"id": "echo", "label": label} for label in "vw"]
    with pytest.raises(AgentVError, match=r"compare with --target-b$"):
        compare(run(), run(providers=others), target_a="x", prompt_a=1, prompt_b=1)
    with pytest.raises(AgentVError, match="no case in common") as raised:
        compare(run(), run("b"), target_a="x", target_b="y")
    assert "--" not in str(raised.value)


def test_a_filtered_run_is_no_baseline_unless_it_is_named(answering):
    answering({"a": "yes", "b": "yes"})
    answering({"a": "yes", "b": "yes"}, select=lambda case: case.test.id == "a")
    answering({"a": "yes", "b": "no"})
    assert compare().exit_code() == 3
    assert "which had a filter" in compare().obstacles[0]
    assert compare("previous", "latest").passed
