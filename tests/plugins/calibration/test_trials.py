"""Other judges grade the labelled outputs."""

import json
from collections import Counter

import pytest

from agentv_core import Run, evaluate
from agentv_plugins.calibration import calibrate
from support.labelled_runs import labels_for
from support.model_server import ModelServer, verdict

TESTS = [{"id": f"t{n}", "vars": {"say": f"{['fine', 'awful'][n % 2]} {n}"}} for n in range(30)]
LABELS = labels_for([n % 2 == 0 for n in range(12)])
JUDGES = """
    def lax(prompt):
        return {"pass": True}

    def strict(prompt):
        open("asked", "a").write(".")
        return {"pass": "awful" not in prompt}
"""


@pytest.fixture
def judged_suite(suite, write):
    write("judges.py", JUDGES)
    write("labels.jsonl", "\n".join(map(json.dumps, LABELS)))

    def judged_suite(**check):
        checks = [{"type": "llm-rubric", "value": "Is right", **check}]
        options = {"provider": "file://judges.py:lax"}
        return suite(*TESTS, defaultTest={"assert": checks, "options": options})

    return judged_suite


def test_the_cheapest_judge_that_is_good_enough_is_named(agentv, judged_suite):
    judged_suite()
    agentv("eval")
    models = ["gpt-4o", "gpt-4o-mini", "gpt-4.1-nano"]
    with ModelServer(
        lambda call: verdict(call, "nano" in call.model or "awful" not in call.text)
    ) as server:
        env = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "made-up"}
        graders = [f"--grader=openai:{model}" for model in models]
        done = agentv("calibrate", "--labels", "labels.jsonl", *graders, env=env)
        assert Counter(call.model for call in server.calls) == dict.fromkeys(models, 12)
    assert done.returncode == 0, done.text
    assert "The cheapest judge whose kappa reaches 0.6 is openai:gpt-4o-mini." in done.stdout
    assert "$0.45" in done.stdout  # 1,000 times 100 tokens in and 20 out, at gpt-4o's prices
    assert len(Run.history()) == 1


@pytest.mark.parametrize(
    "check",
    [{"provider": "file://judges.py:lax"}, {"transform": "output + '!'"}],
    ids=["the check names its own judge", "only the suite can build the check"],
)
def test_the_judge_on_trial_is_the_one_that_is_asked(judged_suite, tmp_path, check):
    run = evaluate(judged_suite(**check))
    found = calibrate(run, LABELS, judges=["file://judges.py:strict"])
    assert [(judge.labelled, judge.kappa) for judge in found.judges] == [(12, 0), (12, 1)]
    assert (tmp_path / "asked").read_text() == "." * 12
    assert found.overall.kappa == 0


def test_a_judge_is_not_credited_with_verdicts_that_it_did_not_give(judged_suite):
    path = judged_suite(transform="output + '!'")
    run = evaluate(path)
    path.unlink()
    found = calibrate(run, LABELS, judges=["file://judges.py:strict"])
    assert (found.judges[1].labelled, found.exit_code) == (0, 3)
    assert "keeps its stored verdict" in found.problems[0]


def test_a_broken_judge_is_named_with_its_error(judged_suite):
    def broken(prompt):
        raise RuntimeError("out of credit")

    found = calibrate(evaluate(judged_suite()), LABELS, judges=[broken])
    assert (found.judges[1].no_verdict, found.cheapest, found.exit_code) == (12, None, 3)
    assert "out of credit" in found.problems[0]


def test_two_judges_with_one_name_are_kept_apart(judged_suite):
    judges = [lambda prompt: {"pass": False}, lambda prompt: {"pass": "awful" not in prompt}]
    found = calibrate(evaluate(judged_suite()), LABELS, judges=judges)
    assert [judge.kappa for judge in found.judges] == [0, 0, 1]
    assert len({judge.name for judge in found.judges}) == 3
