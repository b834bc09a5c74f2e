import json
import re

import pytest

from agentv_core import SuiteError, evaluate
from agentv_plugins.regrade.api import regrade

BEST = {"type": "select-best", "value": "Is longest"}


def pair(prompt):
    return re.findall(r"<output-[ab]-\w+>\n(.*)\n", json.loads(prompt)[-1]["content"])


def longest(prompt):
    a, b = map(len, pair(prompt))
    return {"reason": "Counted.", "winner": "A" if a > b else "B" if b > a else "tie"}


def run(outputs, *checks, judge=longest, **test):
    providers = [
        {"id": "mock", "label": f"m{n}", "config": {"response": text}}
        for n, text in enumerate(outputs)
    ]
    suite = {"prompts": ["Hi"], "providers": providers, "tests": [{"assert": [*checks], **test}]}
    return evaluate(suite, judge=judge)


def statuses(rows):
    return " ".join(row.status for row in sorted(rows, key=lambda row: row.target))


@pytest.mark.parametrize(
    ("outputs", "expected", "calls"),
    [
        (["a", "bbb"], "fail pass", 2),
        (["bbb", "a", "cc"], "pass fail fail", 6),
        (["bbb", "a", "bbb"], "pass fail pass", 2),
        (["aa", "bb"], "pass pass", 2),
        (["aa", "aa"], "pass pass", 0),
        ([" ", "a"], "fail pass", 0),
        ([" ", " "], "fail fail", 0),
    ],
)
def test_select_best(outputs, expected, calls):
    asked = []
    rows = run(outputs, BEST, judge=lambda prompt: asked.append(prompt) or longest(prompt))
    assert (statuses(rows), len(asked)) == (expected, calls)


def test_a_judge_that_favours_a_position_passes_nothing():
    def biased(_):
        return {"winner": "A"}

    rows = list(run(["a", "bb"], BEST, judge=biased))
    assert [(row.status, row.score) for row in rows] == [("fail", 0.5)] * 2
    assert "tied with" in rows[0].subscores[0].reason
    assert statuses(run(["a", "bb"], {**BEST, "threshold": 0.5}, judge=biased)) == "pass pass"


def test_a_circle_has_no_best():
    def circle(prompt):
        return {"winner": "A" if "".join(pair(prompt)) in "abca" else "B"}

    assert statuses(run("abc", BEST, judge=circle)) == "fail fail fail"


@pytest.mark.parametrize("reply", ["Output 0 is poor, so 1", '{"winner": "C"}', '{"pass": true}'])
def test_an_unclear_choice_is_an_error(reply):
    assert statuses(run(["a", "bb"], BEST, judge=lambda _: reply)) == "error error"


def test_a_prompt_of_the_suites_and_a_panel():
    prompt = "{{ criteria }}{% for each in outputs %}|{{ each }}{% endfor %}"
    check = {**BEST, "rubricPrompt": prompt, "votes": 3}
    rows = run(["a", "bb"], check, judge=lambda text: str(text.split("|").index("bb") - 1))
    assert statuses(rows) == "fail pass"


def contains(text, **fields):
    return {"type": "contains", "value": text, **fields}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({}, [False, True, True, False]),
        ({"weights": {"icontains": 4}}, [True, False, False, False]),
        ({"threshold": 0.8}, [False] * 4),
        ({"method": "sum", "threshold": 3}, [False, True, True, False]),
    ],
)
def test_max_score(value, expected):
    checks = [{"type": "icontains", "value": "a"}, contains("b", weight=3)]
    rows = run(["a", "b", "bb", "c"], *checks, {"type": "max-score", "value": value})
    assert [r.subscores[-1].passed for r in sorted(rows, key=lambda r: r.target)] == expected


@pytest.mark.parametrize("score", ["output.length", "output.length - 9"])
def test_scores_outside_the_range_do_not_tie(score):
    length = {"type": "javascript", "value": f"({{pass: true, score: {score}}})"}
    assert statuses(run(["aa", "aaa", "a"], length, {"type": "max-score"})) == "fail pass fail"


@pytest.mark.parametrize("check", [BEST, {"type": "max-score"}])
def test_a_threshold_lifts_neither_a_poor_winner_nor_a_loser(check):
    checks = [contains("a"), contains("b"), contains("c"), check]
    assert statuses(run(["aa", "x"], *checks, threshold=0.5)) == "fail fail"
    assert statuses(run(["abc", "ab"], *checks, threshold=0.5)) == "pass fail"


def test_with_no_weight_it_only_reports():
    rows = run(["a", "aa"], contains("a"), {**BEST, "weight": 0, "metric": "wins"})
    assert {row.output: (row.status, row.named_scores["wins"]) for row in rows} == {
        "a": ("pass", 0),
        "aa": ("pass", 1),
    }


def test_none_wins_while_a_rivals_score_is_unknown():
    broken = {"type": "javascript", "value": "output == 'a' || undefinedName"}
    assert statuses(run("ab", broken, {"type": "max-score"})) == "error error"


@pytest.mark.parametrize(
    ("outputs", "check", "said"),
    [
        ("a", BEST, "two outputs"),
        ("ab", {"type": "max-score"}, "another check"),
        ("ab", {"type": "max-score", "value": {"weights": {"contians": 1}}}, "contains"),
        ("ab", {**BEST, "value": "Is {{ output }} good"}, "compares several outputs"),
        ("ab", {**BEST, "rubricPrompt": "{{ output }}"}, "outputs"),
    ],
)
def test_refused_at_load(outputs, check, said):
    with pytest.raises(SuiteError, match=said):
        run(outputs, check)


def spread(first=None, second=None, **test):
    return {
        "prompts": [{"label": "short", "raw": "a"}, {"label": "long", "raw": "bbb"}],
        "providers": [
            {"id": "echo", "label": "one", "prompts": ["short"], **(first or {})},
            {"id": "echo", "label": "two", "prompts": ["long"], **(second or {})},
        ],
        "tests": [{"assert": [BEST], **test}],
    }


@pytest.mark.parametrize("test", [{}, {"providers": ["one", "two"]}])
def test_providers_with_their_own_prompts_meet(write, test):
    suite = write("EVAL.yaml", json.dumps(spread(**test)))
    first = evaluate(suite, judge=longest, repeat=2)
    assert statuses(first) == statuses(regrade(first, judge=longest)) == "fail fail pass pass"


def test_providers_with_their_own_judges(write):
    for name in "AB":
        write(f"{name}.py", "def call_api(*_):\n    return {'output': {'winner': 'tie'}}")
    a, b = ({"config": {"grader": f"file://{name}.py"}} for name in "AB")
    assert statuses(evaluate(spread(a, a))) == "pass pass"
    with pytest.raises(SuiteError, match="different judges"):
        evaluate(spread(a, b))


def test_a_dry_run_counts_the_pairs_and_losers_are_not_run_alone(write, agentv):
    write("judge.py", "def call_api(*_):\n    return {'output': {'winner': 'tie'}}")
    test = {"assert": [BEST, {"type": "word-count", "value": 1}]}
    suite = {"prompts": ["a", "b b", "c c"], "providers": ["echo"], "tests": [test]}
    write("EVAL.yaml", json.dumps(suite))
    command = ("eval", "--grader", "file://judge.py")
    assert "at most 9 calls" in agentv(*command, "--dry-run").stdout
    assert "1 passed, 2 failed" in agentv(*command, "--run-dir", "first").stdout
    assert "1 passed, 2 failed" in agentv(*command, "--filter-failing", "first").stdout
