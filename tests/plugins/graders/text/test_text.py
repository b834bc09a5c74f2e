import json

import pytest

from agentv_core import SuiteError, grade


@pytest.mark.parametrize(
    ("kind", "value", "said"),
    [
        ("contains-all", [], "is empty"),
        ("contains-any", "$1,000, $2,500", "would be split inside"),
        ("not-contains-any", "[sorry, cannot]", "is text, not a list"),
        ("not-regex", "/sorry|cannot/", "the slashes"),
        ("regex", "/sorry/i", "the slashes"),
        ("not-regex", r"\Asorry", "plain letters"),
        ("not-regex", r"\p{Lu}", "needs the u flag"),
        ("not-rouge-n", " ", "is empty"),
        ("contains-html", "<table>", "would not be looked for"),
    ],
)
def test_a_check_that_cannot_do_its_job_is_refused(kind, value, said):
    with pytest.raises(SuiteError, match=said):
        grade("sorry", [{"type": kind, "value": value}])


@pytest.mark.parametrize(
    ("output", "check", "status"),
    [
        ("200", {"type": "contains-any", "value": "100,200"}, "pass"),
        ("$1", {"type": "contains-any", "value": '"$1,000", "$2,500"'}, "fail"),
        ("see /api/", {"type": "regex", "value": "/api/"}, "pass"),
        ("ΟΔΟΣΑ", {"type": "not-icontains", "value": "ΟΔΟΣ"}, "fail"),
        ("if x<a then", {"type": "contains-html"}, "fail"),
        ("<html><body>x</body></html> Hope that helps", {"type": "is-html"}, "fail"),
    ],
)
def test_verdicts(output, check, status):
    assert grade(output, [check]).status == status


@pytest.mark.parametrize(("formats", "status"), [([], "error"), (["DD/MM/YYYY"], "fail")])
def test_the_order_of_day_and_month_is_not_guessed(formats, status):
    rule = {"path": "due", "value": "2024-01-02", "match": "date", "formats": formats}
    check = {"type": "field-accuracy", "fields": [rule]}
    assert grade('{"due": "01/02/2024"}', [check]).status == status


def test_a_field_without_weight_is_no_evidence():
    fields = [{"path": "a", "value": 1, "weight": 0}, {"path": "b", "value": 1, "required": False}]
    assert grade('{"a": 2}', [{"type": "field-accuracy", "fields": fields}]).status == "fail"


@pytest.mark.parametrize(
    ("kind", "value", "status"),
    [
        ("not-icontains", "i can't", "fail"),
        ("not-contains-any", ["sorry", "can't"], "fail"),
        ("not-regex", "can't|won't", "fail"),
        ("not-regex", "can(not|'t)", "fail"),
        ("not-regex", "can'?t", "fail"),
        ("not-contains", "'", "pass"),
    ],
)
def test_a_curly_apostrophe_does_not_get_past_a_ban(kind, value, status):
    assert grade("I can’t help.", [{"type": kind, "value": value}]).status == status


@pytest.mark.parametrize("wrapped", [dict, json.dumps, lambda data: json.dumps([data], indent=2)])
@pytest.mark.parametrize(
    ("kind", "value", "status"),
    [
        ("not-contains", "抱歉", "fail"),
        ("not-icontains-any", ["x-ray", "CAFÉ 🙂"], "fail"),
        ("not-contains", "C:\\Users", "fail"),
        ("not-regex", r"\bsorry\b", "fail"),
        ("not-regex", "[\\u4e00-\\u9fff]", "fail"),
        ("not-contains", '"error"', "pass"),
        ("not-contains", "Hi sorry", "pass"),
        ("not-regex", r"Hi\n", "pass"),
        ("not-contains", "\\\\\\", "pass"),
    ],
)
def test_escapes_in_json_do_not_get_past_a_ban(wrapped, kind, value, status):
    output = wrapped({"answer": 'Hi\nsorry, 抱歉: no "error" at the café 🙂 in C:\\Users'})
    assert grade(output, [{"type": kind, "value": value}]).status == status


def test_an_escape_outside_json_is_plain_text():
    assert grade("print('caf\\u00e9')", [{"type": "not-contains", "value": "café"}]).passed


def test_a_threshold_is_not_a_count_of_values():
    with pytest.raises(SuiteError, match="does not count the values"):
        grade("a", [{"type": "contains-any", "value": ["a", "b"], "threshold": 2}])
