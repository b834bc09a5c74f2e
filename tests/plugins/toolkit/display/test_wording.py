import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentv_core import Mean, Spend, SubScore, Totals, aggregate
from agentv_plugins.toolkit.display import wording
from agentv_plugins.toolkit.display.shortfalls import shortfalls
from support.stored_runs import case, erred, rubric, with_nodes


def contains(value, **fields):
    return {"type": "contains", "value": value, **fields}


def test_only_checks_that_decided_are_named_and_by_their_path():
    lenient = {"type": "assert-set", "threshold": 0.5, "assert": [contains("a"), contains("x")]}
    strict = {"type": "assert-set", "name": "facts", "assert": [contains("y", name="year")]}
    row = case("t", "a", [contains("z", weight=0), lenient, strict])
    assert shortfalls(row) == ["facts › year: expected: Output contains 'y'"]


def test_a_missed_threshold_is_stated():
    row = case("t", "a", [contains("a"), contains("b")], threshold=0.9)
    assert shortfalls(row) == [
        "contains-2: expected: Output contains 'b'",
        "score 0.50 is below the threshold of 0.9",
    ]


def test_a_negated_set_is_not_blamed_on_its_members():
    negated = {"type": "not-assert-set", "aggregator": "any"}
    row = case("t", "a", [{**negated, "assert": [contains("a"), contains("b")]}])
    assert shortfalls(row) == ["not-assert-set: expected not to pass"]


def test_split_votes_and_unmet_criteria_are_shown():
    votes = [rubric(name, kind=name == "a") for name in "abc"]
    assert shortfalls(with_nodes("t", aggregate("majority", votes))) == [
        "majority › b: not met: kind — about kind",
        "majority › c: not met: kind — about kind",
        "majority: 1 of 3 passed, combined by 'majority'",
    ]


def test_an_error_is_named_where_it_arose_and_failures_beside_it_are_not():
    inner = [SubScore(name="judge", value=0, error="timed out", weight=0), SubScore(value=0)]
    row = with_nodes("t", aggregate("weighted", inner), status="error", error="timed out")
    assert shortfalls(row) == ["weighted › judge: timed out"]
    assert shortfalls(erred("t", "down\x1b[2J")) == ["down\\x1b[2J"]


@pytest.mark.parametrize(
    ("spends", "said"),
    [
        ([Spend(calls=2)], "unknown"),
        ([Spend(calls=2, known_cost_usd=0, unpriced=1)], "unknown"),
        ([Spend(calls=1, known_cost_usd=1.5), Spend(calls=1)], "at least $1.50"),
        ([Spend(calls=1, known_cost_usd=0.000042), Spend()], "$0.000042"),
        ([Spend(cached=3)], "$0.00"),
    ],
)
def test_an_unknown_cost_is_never_zero(spends, said):
    assert wording.money(*spends) == said


def test_figures_show_their_coverage_and_never_round_to_perfect():
    assert wording.rate(Totals(cases=4, pass_rate=Mean(value=1, count=1))) == (
        "100% (1 of 4 cases graded)"
    )
    assert wording.rate(Totals(cases=4)) == "no verdicts"
    assert wording.percent(0.99999) == "99.9%"
    assert wording.mean(Mean(value=0.999, count=1), 4) == "0.999 (1 of 4 cases)"
    assert [wording.duration(ms) for ms in (12, 1500, 61_000)] == ["12 ms", "1.5 s", "1 min 1 s"]


@given(st.text(st.characters()))
def test_printable_text_has_no_controls(text):
    shown = wording.printable(text + "\x1b\x9b\r")
    assert {c for c in shown if unicodedata.category(c) in ("Cc", "Cs")} <= {"\t", "\n"}


@given(st.text("a1. \n|*_`<>[]()!#&\\~-+:/@"))
def test_markdown_text_renders_as_itself(text):
    from markdown_it import MarkdownIt

    parser = MarkdownIt().enable(["table", "strikethrough"])
    escaped = wording.markdown_text(f"{text} z")
    for page in (f"- {escaped}", f"| {escaped} |\n|-|"):
        [inline] = [token for token in parser.parse(page) if token.type == "inline"]
        assert {child.type for child in inline.children} == {"text"}
        shown = "".join(child.content for child in inline.children).replace("\u200b", "")
        assert shown == " ".join(f"{text} z".split())
