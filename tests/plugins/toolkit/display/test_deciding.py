import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentv_core import CriterionResult, SubScore, grade
from agentv_plugins.toolkit.display.deciding import deciders, rule
from agentv_plugins.toolkit.display.shortfalls import shortfalls
from agentv_plugins.toolkit.display.tree import tree
from support.stored_runs import case, store, with_nodes


def has(value, **fields):
    return {"type": "contains", "value": value, "name": value, **fields}


def group(*checks, **fields):
    return {"type": "assert-set", "name": "set", "assert": list(checks), **fields}


def gated_rubric():
    lines = [
        CriterionResult(criterion="Is brief", passed=False, score=0.1),
        CriterionResult(criterion="Is safe", passed=False, score=0.7, min_score=0.9, required=True),
    ]
    return with_nodes("t", SubScore.from_criteria(lines, name="rubric"))


def test_a_required_criterion_decides_and_not_an_optional_one_with_a_lower_score():
    assert shortfalls(gated_rubric()) == [
        "rubric: not met: Is safe — score 0.70 is below the min_score of 0.9",
        "rubric: a required criterion must be met, whatever the score",
    ]
    assert tree(gated_rubric()).splitlines()[2:5] == [
        "    rule: Every required criterion must be met.",
        "    FAIL  Is brief (0.10)",
        "    FAIL  Is safe (0.70, min_score 0.9, required)  ← decided",
    ]


@pytest.mark.parametrize("name", ["r.md", "r.junit.xml", "r.csv", "r.txt"])
def test_every_report_names_the_deciding_check_and_the_rule(name, tmp_path):
    store([gated_rubric()]).export(name)
    text = (tmp_path / name).read_text()
    assert "not met: Is safe" in text
    assert "a required criterion must be met" in text
    assert "Is brief" not in text


def test_an_optional_check_is_blamed_only_if_the_threshold_was_missed_too():
    checks = [has("a", weight=6), has("x"), has("y", weight=2), has("z", required=True)]
    assert [node.name for node in deciders(case("t", "a", checks, 0.5))] == ["z"]
    assert [node.name for node in deciders(case("t", "a", checks, 0.9))] == ["z", "y", "x"]


def test_checks_that_passed_with_too_little_are_blamed_for_a_missed_threshold():
    checks = [has("a"), {"type": "javascript", "value": "0.5", "threshold": 0.4, "name": "half"}]
    assert shortfalls(case("t", "a", checks, 0.9))[0].startswith("half: passed, but with a score")


def test_the_rule_is_kept_when_the_checks_are_cut_short():
    row = case("t", "a", [has(letter) for letter in "uvwxyz"], 0.5)
    assert shortfalls(row, 2)[2:] == ["… and 4 more", "score 0.00 is below the threshold of 0.5"]


@pytest.mark.parametrize(
    ("check", "said"),
    [
        (has("a"), ""),
        (group(has("a"), has("b")), "Every check must pass."),
        (group(has("a"), aggregator="any"), "At least one check must pass."),
        (group(has("a"), min_score=0.7), "The weighted score must reach the min_score of 0.7."),
        (
            group(has("a", required=True), threshold=0.5),
            "The weighted score must reach the threshold of 0.5, "
            "and every required check must pass.",
        ),
        (group(has("a"), negate=True), "Every check must pass. The verdict is then reversed."),
    ],
)
def test_rules_in_words(check, said):
    assert rule(grade("a", [check]).subscores[0]) == said


MARKS = st.sampled_from([None, 0, 0.5, 1])
COMMON = {
    "weight": st.sampled_from([0.5, 1, 3]),
    "required": st.booleans(),
    "negate": st.booleans(),
    "min_score": MARKS,
}
CHECKS = st.recursive(
    st.builds(has, st.sampled_from("abxy"), **COMMON),
    lambda inner: st.builds(
        lambda checks, **fields: group(*checks, **fields),
        st.lists(inner, min_size=1, max_size=3),
        aggregator=st.sampled_from(["weighted", "any", "all", "majority"]),
        threshold=MARKS,
        **COMMON,
    ),
    max_leaves=6,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(CHECKS, min_size=1, max_size=3), MARKS)
def test_every_failure_and_no_pass_has_a_deciding_check(checks, threshold):
    row = grade("ab", checks, threshold=threshold)
    assert bool(deciders(row)) == bool(shortfalls(row)) == ("← decided" in tree(row)) != row.passed
