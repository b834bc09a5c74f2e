import json
import pickle
import subprocess
import sys
from dataclasses import make_dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import create_model

from agentv_core import Scope, SuiteError, grade
from agentv_plugins.toolkit.data.values import json_objects


def status(output, kind, value=None, **options):
    return grade(output, [{"type": kind, "value": value}], **options).status


@given(
    st.lists(st.sampled_from(["{", "}", '"a"', '"', ":", "1", ",", "[", "]", " ", "{}", '{"a":']))
)
def test_objects_are_those_that_trying_every_brace_finds(pieces):
    text, expected, position = "".join(pieces), [], 0
    while (position := text.find("{", position)) >= 0:
        try:
            value, position = json.JSONDecoder().raw_decode(text, position)
            expected.append(value)
        except ValueError:
            position += 1
    assert list(json_objects(text)) == expected


@pytest.mark.parametrize("junk", ["{", '{"a":', '{"a":[', '{"a":NaN,', '{"'])
def test_an_object_is_found_after_many_unclosed_ones(junk):
    assert list(json_objects(junk * 20_000 + '\n! {"b": 1}'))[-1] == {"b": 1}


def test_json_too_deep_to_read_has_no_verdict():
    assert status("[" * 2_000_000 + "]" * 2_000_000, "not-is-json") == "error"


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"pattern": r"^\d+$"}, "12", "12\n"),
        ({"pattern": r"^(?<n>\d)$"}, "1", "١"),
        (
            {"patternProperties": {r"^\p{L}$": {}}, "additionalProperties": False},
            {"é": 1},
            {"1": 1},
        ),
        ({"format": "date-time"}, "2024-02-29T10:00:00Z", "2023-02-29T10:00:00Z"),
        ({"format": "uri"}, "https://example.com/a?b#c", "example.com"),
        ({"format": "email"}, "a@example.com", "a@b"),
        ({"multipleOf": 0.01}, 19.99, 19.995),
        ({"uniqueItems": True}, [1, True], [{"a": 1, "b": 2}, {"b": 2, "a": 1.0}]),
        ({"type": "string", "nullable": True}, None, 1),
        ({"$ref": "#/$defs/n", "$defs": {"n": {"type": "number"}}, "minimum": 2}, 2, 1),
        ({"const": "{{ x }}"}, "{{ x }}", ""),
    ],
)
def test_schemas(schema, good, bad):
    assert status(json.dumps(good), "is-json", schema) == "pass"
    assert status(json.dumps(bad), "is-json", schema) == "fail"


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"requierd": ["a"]}, "did you mean 'required'"),
        ({"type": "text"}, "not a valid JSON Schema"),
        ({"format": "emial"}, "did you mean 'email'"),
        ({"properties": {"a": {"pattern": "("}}}, "does not compile"),
        ("hello", "must be a JSON Schema"),
    ],
)
def test_a_bad_schema_is_a_mistake(schema, message):
    with pytest.raises(SuiteError, match=message):
        status("x", "is-json", schema)


def test_a_ref_fetches_nothing(write):
    address = write("other.json", "{}").as_uri()
    with pytest.raises(SuiteError, match="nothing is fetched"):
        status("{}", "is-json", {"properties": {"a": {"$ref": address}}})


def test_a_runaway_schema_pattern_is_an_error():
    assert status(json.dumps("a" * 40 + "!"), "not-is-json", {"pattern": "^(a+)+$"}) == "error"


def test_plain_is_json_loads_no_heavy_library():
    code = (
        "import sys, agentv_core; agentv_core.grade('1', [{'type': 'is-json'}]);"
        "print({'jsonschema', 'jinja2', 'sqlglot', 'quickjs'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_check_with_a_schema_can_be_sent_to_a_worker():
    check = Scope().grader({"type": "is-json", "value": {"type": "object"}})
    assert grade("{}", [check]).status == "pass"
    assert grade("1", [pickle.loads(pickle.dumps(check))]).status == "fail"


INVOICE = {"total": 100, "day": "2025-01-15", "items": [{"sku": "A"}]}


@pytest.mark.parametrize(
    "expected",
    [INVOICE, json.dumps(INVOICE), [{"role": "assistant", "content": INVOICE}]],
)
def test_field_accuracy_scores_each_field(expected):
    fields = [
        {"path": "total", "match": "numeric_tolerance", "tolerance": 0.02, "relative": True},
        {"path": "day", "match": "date", "formats": ["DD-MMM-YYYY"]},
        {"path": "items[0].sku", "weight": 2},
    ]
    output = 'Here:\n```json\n{"total": 102, "day": "15-JAN-2025", "items": [{"sku": "B"}]}\n```'
    result = grade(output, [{"type": "field-accuracy", "fields": fields}], expected_output=expected)
    assert (result.status, result.score) == ("fail", 0.5)
    assert [line.passed for line in result.subscores[0].criteria] == [True, True, False]


@pytest.mark.parametrize(
    ("check", "outcome"),
    [
        ({"value": {"a.b": 1, "c": None}}, ("pass", 1)),
        ({"value": {"a.b": True}}, ("fail", 0)),
        ({"value": {"a.b": 1, "gone": None}}, ("fail", 0.5)),
        ({"value": {"a.b": 1, "gone": 1}, "threshold": 0.5}, ("pass", 0.5)),
        ({"value": {"a.b": 1, "gone": 1}, "aggregation": "all_or_nothing"}, ("fail", 0)),
        ({"fields": [{"path": "gone", "value": 1, "required": False}]}, ("fail", 0)),
        (
            {"value": {"c": None}, "fields": [{"path": "x", "value": 1, "required": False}]},
            ("pass", 1),
        ),
    ],
)
def test_field_accuracy_with_inline_values(check, outcome):
    result = grade({"a": {"b": 1}, "c": None}, [{"type": "field-accuracy", **check}])
    assert (result.status, result.score) == outcome


@pytest.mark.parametrize("expected", [None, {"other": 1}])
def test_a_field_with_no_expected_value_is_an_error(expected):
    check = {"type": "not-field-accuracy", "fields": ["a"]}
    assert grade('{"a": 1}', [check], expected_output=expected).status == "error"


def test_xml_entities_are_never_expanded(write):
    address = write("part.xml", "<b/>").as_uri()
    assert status(f'<!DOCTYPE a [<!ENTITY e SYSTEM "{address}">]><a>&e;</a>', "is-xml") == "fail"


def test_deep_markup_is_read():
    deep = "<b>" * 20_000 + "</b>" * 20_000
    assert status(deep, "is-xml", "b.b.b") == status(deep, "is-html") == "pass"


@pytest.mark.parametrize(
    "text",
    [
        *("SELECT", "SELECT a, FROM t", "SELECT * t", "FROM t", "SELECT * FROM t ORDER BY"),
        *("UPDATE t SET a", "INSERT INTO t", "INSERT INTO t (a, b) VALUES (1)", "-- nothing"),
        *("Call me maybe", "Show me the money", "Begin here", "Copy that", "Delete everything"),
    ],
)
def test_broken_sql_and_prose_are_not_sql(text, caplog):
    assert status(text, "is-sql") == "fail"
    assert not caplog.records


@pytest.mark.parametrize(
    ("sql", "outcome"),
    [
        ("SELECT s.id FROM staff s", "pass"),
        ("SELECT * FROM staff", "fail"),
        ("SELECT id FROM staff WHERE id IN (SELECT id FROM pay)", "fail"),
        ("SELECT id FROM staff; DROP TABLE staff", "fail"),
        ("CALL wipe()", "fail"),
        ("SELECT id AS n FROM staff ORDER BY n DESC", "pass"),
        ("SELECT id AS pay FROM staff WHERE pay > 1", "fail"),
    ],
)
def test_sql_allow_lists(sql, outcome):
    rules = {"allowedTables": ["select::null::staff"], "allowedColumns": ["select::staff::id"]}
    assert status(sql, "is-sql", rules) == outcome


@pytest.mark.parametrize(
    ("other", "outcome"),
    [
        ("\nDELETE FROM pay", "fail"),
        ("mysql\nDELETE FROM pay", "fail"),
        ("sql\nDELETE FROM pay WHERE id = <your id>", "fail"),
        ("\n| 1 |", "pass"),
        *[(f"sql\n{part}", "pass") for part in ("WHERE a = 'call me'", "COUNT(*)", "-- drop x")],
        ("sql\nJOIN users u ON u.id = id", "pass"),
        ("sql\nWHERE id IN (SELECT id FROM pay)", "fail"),
        ("sql\n/* next */ DELETE FROM pay WHERE id = <id>", "fail"),
        ("\nDELETE FROM pay WHERE id = <id>", "fail"),
        ("\nSelect the rows that you want, and then save them.", "pass"),
    ],
)
def test_every_block_of_sql_keeps_to_the_allow_list(other, outcome):
    output = f"```sql\nSELECT id FROM staff\n```\nThen:\n```{other}\n```"
    assert status(output, "contains-sql", {"allowedTables": ["select::null::staff"]}) == outcome


def test_a_placeholder_in_an_object_cannot_make_a_negated_check_pass():
    check = {"type": "not-equals", "value": {"city": "{{ city }}"}}
    with pytest.raises(SuiteError, match="is not filled in inside an object"):
        grade('{"city": "Oslo"}', [check], vars={"city": "Oslo"})


@pytest.mark.parametrize(
    ("sql", "rules"),
    [
        ("SELECT * INTO kept FROM users", {"allowedTables": ["select::(.*)::(.*)"]}),
        ("DROP SCHEMA public CASCADE", {"allowedTables": ["select::null::users"]}),
        ("DROP TABLE users", {"allowedColumns": ["select::users::name"]}),
    ],
)
def test_no_write_gets_past_rules_that_allow_only_reading(sql, rules):
    row = grade(sql, [{"type": "is-sql", "value": {"databaseType": "PostgreSQL", **rules}}])
    assert row.status == "fail"
    assert "is not allowed" in row.subscores[0].reason


@pytest.mark.parametrize(
    ("sql", "status"),
    [
        ("WITH a AS (SELECT 1 FROM users), b AS (SELECT 1 FROM a) SELECT 1 FROM b", "pass"),
        ("WITH RECURSIVE a AS (SELECT 1 FROM users UNION SELECT 1 FROM a) SELECT 1 FROM a", "pass"),
        ("WITH pay AS (SELECT 1 FROM pay) SELECT 1 FROM pay", "fail"),
        ("WITH a AS (SELECT 1 FROM pay), pay AS (SELECT 1) SELECT 1 FROM a", "fail"),
        ("SELECT 1 FROM (WITH pay AS (SELECT 1) SELECT 1 FROM pay) x, pay", "fail"),
        ("WITH pay AS (SELECT 1) SELECT 1 FROM hr.pay", "fail"),
        ("WITH pay AS (SELECT 1) DELETE FROM pay", "fail"),
    ],
)
def test_the_name_of_a_cte_is_no_table_and_hides_none(sql, status):
    rules = {"databaseType": "PostgreSQL", "allowedTables": ["select::null::users"]}
    assert grade(sql, [{"type": "is-sql", "value": rules}]).status == status


@pytest.mark.parametrize("kind", [make_dataclass("Order", ["a"]), create_model("Order", a=str)])
def test_the_fields_of_an_object_are_read_like_those_of_a_mapping(kind):
    assert status(kind(a="x"), "field-accuracy", {"a": "x"}) == "pass"
    assert status(kind(a="x"), "not-field-accuracy", {"a": "x"}) == "fail"
