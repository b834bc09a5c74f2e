"""`when`: checks that apply to some tests only."""

import json
import re

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentv_core import LoadOptions, SuiteError, evaluate, grade, load_suites
from agentv_plugins.loaders.suites.commands.schema import suite_schema
from agentv_plugins.regrade import regrade

TESTS = [
    {
        "id": "a",
        "vars": {"Topic": "Billing ", "gold": "hi", "n": 0},
        "metadata": {"tags": ["x", "y"]},
    },
    {"id": "b", "vars": {"Topic": "returns", "gold": " "}, "expected_output": "hi"},
    {"id": "c", "vars": {"Topic": "other", "user": {"paid": True}}},
]
FAILS = {"type": "contains", "value": "never"}
PASSES = {"type": "contains", "value": "hi"}


def suite(*checks, tests=TESTS):
    default = {"assert": list(checks)}
    return {"prompts": ["hi"], "providers": ["echo"], "defaultTest": default, "tests": tests}


def group(*checks, **keys):
    return {"type": "assert-set", "assert": list(checks), **keys}


def statuses(run):
    return [row.status for row in sorted(run, key=lambda row: row.test_id)]


@pytest.mark.parametrize(
    ("when", "ids"),
    [
        ("gold", "a"),
        ("n", "a"),
        ("expected_output", "b"),
        (["topic", "user"], "c"),
        ({"topic": "billing"}, "a"),
        ({"vars.topic": ["billing", "RETURNS"]}, "ab"),
        ({"metadata.tags": "y"}, "a"),
        ({"tags": "x", "n": 0}, "a"),
        ({"user.paid": True}, "c"),
        ({"gold": None}, "bc"),
    ],
)
@pytest.mark.parametrize("place", ["top", "set", "inner", "file", "file in a set"])
@pytest.mark.filterwarnings("ignore:.*read by no check")
def test_a_test_that_no_check_applies_to_is_unchecked(write, when, ids, place):
    check = {**FAILS, "when": when}
    write("more.yaml", json.dumps([check]))
    written = {
        "top": check,
        "set": group(FAILS, when=when),
        "inner": group(group(check), threshold=0.5),
        "file": {"include": "more.yaml"},
        "file in a set": group("file://more.yaml"),
    }[place]
    assert statuses(evaluate(suite(written))) == [
        "fail" if i in ids else "unchecked" for i in "abc"
    ]


def test_a_check_that_is_left_out_needs_no_vars_and_no_judge(run):
    rows = run(json.dumps(suite({"type": "equals", "value": "{{ gold }}", "when": "gold"})))
    assert statuses(rows) == ["pass", "unchecked", "unchecked"]
    assert grade("hi", [PASSES, {"type": "llm-rubric", "value": "x", "when": "a"}], {"a": ""})


@pytest.mark.parametrize("wrap", [list, lambda checks: [group(*checks)]])
def test_checks_that_never_decide_do_not_pass_a_test_alone(run, wrap):
    checks = wrap([{**PASSES, "weight": 0}, {**FAILS, "when": "gold"}])
    assert statuses(run(json.dumps(suite(*checks)))) == ["fail", "unchecked", "unchecked"]
    assert grade("hi", checks, {"gold": None}).status == "unchecked"


def test_a_composite_weighs_the_members_that_are_left(run):
    members = [{**PASSES, "name": "all"}, {**FAILS, "name": "some", "when": "gold"}]
    check = {"type": "composite", "assertions": members, "aggregator": {"weights": {"some": 3}}}
    assert [row.score for row in run(json.dumps(suite(check)))] == [0.25, 1, 1]


@pytest.mark.parametrize(
    ("when", "message"),
    [
        ("glod", "no test has 'glod'; did you mean 'gold'?"),
        ({"topics": None}, "no test has 'topics'; did you mean 'Topic'?"),
        (
            {"topic": ["returns", "biling"]},
            "'topic' is 'biling' in no test; did you mean 'Billing'?",
        ),
        ({"topic": "other", "n": 0}, "the check would never run"),
        (["gold", "user"], "the check would never run"),
        *(
            (shape, "must be the name of a column")
            for shape in (None, False, [], {}, {"topic": []})
        ),
    ],
)
def test_a_condition_that_nothing_meets_is_a_mistake(mistake, when, message):
    text = json.dumps(suite(PASSES, group(PASSES, {**FAILS, "when": when})), indent=1)
    line = next(n for n, each in enumerate(text.splitlines(), 1) if '"when"' in each)
    said = mistake(text)
    assert said.startswith(f"suite.yaml:{line}: ")
    assert message in said


def test_grade_refuses_a_name_that_it_was_not_given():
    with pytest.raises(SuiteError, match="did you mean 'gold'"):
        grade("hi", [PASSES, {**FAILS, "when": "glod"}], {"gold": "x"})


def test_a_condition_belongs_to_a_check(mistake):
    assert "belongs in a check" in mistake(json.dumps(suite(tests=[{"when": "x"}])))
    assert "put both in an assert-set" in mistake(json.dumps(suite({"include": "x", "when": "n"})))


def test_later_checks_keep_their_lines(load, mistake):
    text = """\
    prompts: [hi]
    providers: [echo]
    defaultTest:
      assert:
        - type: assert-set
          assert:
            - {type: contains, value: one, when: n}
            - {type: contains, value: two}
    tests: [{vars: {n: ""}}, {vars: {n: 1}}]
    """
    assert [t.locate(t.checks[0].members[-1])[1] for t in load(text).tests] == [8, 8]
    assert mistake(text.replace("value: two", "valeu: two")).startswith("suite.yaml:8: ")


@pytest.mark.filterwarnings("ignore:.*read by no check")
def test_resume_regrade_and_export_follow_an_edited_condition():
    before = evaluate(suite({**FAILS, "when": "gold"}), run_dir="run")
    edited = suite({**FAILS, "when": "user"})
    assert statuses(regrade(before, edited)) == ["unchecked", "unchecked", "fail"]
    assert statuses(evaluate(edited, run_dir="run", resume=True)) == [
        "unchecked",
        "unchecked",
        "fail",
    ]
    (described,) = load_suites(edited, LoadOptions(describe_only=True))
    assert [len(test.checks) for test in described.tests] == [0, 0, 1]


def test_the_schema_has_conditions_and_columns():
    validator = jsonschema.Draft202012Validator(suite_schema())
    file = {"path": "a.csv", "columns": {"expectedOutput": "Gold", "metadata": ["Topic"]}}
    assert validator.is_valid(suite(group({**FAILS, "when": {"a": 1}}, when="b"), tests=[file]))
    assert not validator.is_valid(suite({**FAILS, "when": 3}))
    assert not validator.is_valid(suite(tests=[{"path": "a.csv", "columns": {"answer": "A"}}]))


_LEAVES = st.builds(dict, type=st.just("contains"), value=st.sampled_from(["hi", "never"]))
_WHEN = st.sampled_from([{}, {"when": "on"}, {"when": "off"}])
_TREES = st.recursive(
    st.builds(dict.__or__, _LEAVES, _WHEN),
    lambda inner: st.builds(
        lambda checks, when: group(*checks, **when), st.lists(inner, min_size=1, max_size=3), _WHEN
    ),
    max_leaves=8,
)


@given(st.lists(_TREES, min_size=1, max_size=3))
def test_the_verdict_is_that_of_the_checks_that_apply(checks):
    def values(specs):
        for spec in specs:
            if spec.get("when") != "off":
                yield from values(spec["assert"]) if "assert" in spec else [spec["value"]]

    left = set(values(checks))
    expected = "unchecked" if not left else "fail" if "never" in left else "pass"
    assert grade("hi", checks, {"on": "x", "off": ""}).status == expected


@pytest.mark.parametrize(
    ("wanted", "same", "others"),
    [
        ("order status", ["Order_Status", "order  status", "x, order-status"], ["order", "status"]),
        (
            "tea",
            ["['tea', 'milk']", '["milk","tea"]', "milk; Tea", "milk|tea", "Tea."],
            ["green tea"],
        ),
        ("a, b", ["A, B"], ["a"]),
        ("caf\u00e9", ["cafe\u0301"], ["cafe"]),
        (1, ["1", "1.0", 1.0], ["1.5", "-1", "1,000", "01"]),
        (True, ["TRUE", "Yes", 1], ["no", "", 0]),
        (False, ["FALSE", "n", 0], ["yes", ""]),
    ],
)
def test_a_category_is_found_however_it_is_typed(wanted, same, others):
    check = {**FAILS, "when": {"kind": wanted}}
    found = [kind for kind in same + others if not grade("hi", [PASSES, check], {"kind": kind})]
    assert found == same


def by_kind(named, kinds):
    checks = [{**PASSES, "when": {"kind": kind}} for kind in named]
    return json.dumps(suite(*checks, tests=[{"vars": {"kind": kind}} for kind in kinds]))


@pytest.mark.parametrize(
    ("meant", "typed"),
    [
        ("billing", "Biling"),
        ("billing", "billign"),
        ("refund", "refunds"),
        ("legal", "legel"),
        ("order status", "order staus"),
        ("order status", "orderstatus"),
    ],
)
def test_a_typo_in_a_row_cannot_switch_a_check_off(run, meant, typed):
    with pytest.raises(SuiteError, match=f"'kind' is '{typed}' in some tests"):
        run(by_kind([meant], [meant, typed]))


def test_a_category_may_end_in_a_full_stop(run, warned):
    assert [row.status for row in run(by_kind(["Misc."], ["Misc."]))] == ["pass"]
    assert not warned


@pytest.mark.parametrize("flag", [True, "yes"])
def test_a_flag_is_true_false_or_refused(run, flag):
    def flagged(*values):
        tests = [{"vars": {"cite": value}} for value in values]
        return json.dumps(suite({**PASSES, "when": {"cite": flag}}, tests=tests))

    assert [row.status for row in run(flagged("yes", "✓", "✔️"))] == ["pass"] * 3
    assert sorted(row.status for row in run(flagged("y", "no", "-"))) == [
        "pass",
        *["unchecked"] * 2,
    ]
    with pytest.raises(SuiteError, match="'x' in some tests, which is neither true nor false"):
        run(flagged("yes", "x"))


def test_a_typo_in_a_name_cannot_switch_a_check_off(run):
    def by_names(*rows):
        tests = [{"vars": dict.fromkeys(names, "x")} for names in rows]
        return json.dumps(suite({**PASSES, "when": "source1"}, tests=tests))

    with pytest.raises(SuiteError, match="some tests have 'sorce1' in place of 'source1'"):
        run(by_names(["source1"], ["sorce1"]))
    alike = by_names(["source1", "sources1"], ["sources1"], ["source2"])
    assert sorted(row.status for row in run(alike)) == ["pass", "unchecked", "unchecked"]


def test_categories_that_are_only_alike_run(run, warned):
    named = ("support_tier1", "refund", "refunds", "contract", "service_plan_a")
    run(by_kind(named, (*named, "support_tier2", "contact", "contact", "service_plan_b")))
    assert [re.search("is '(.*?)'", text)[1] for text in warned] == ["contact", "service_plan_b"]


def test_a_condition_on_one_line_of_a_rubric_is_refused():
    rubric = {"type": "llm-rubric", "value": [{"outcome": "Is polite", "when": "topic"}]}
    with pytest.raises(SuiteError, match="'when' applies to a whole check"):
        grade("Hello", [rubric], {"topic": "billing"}, judge="echo")
