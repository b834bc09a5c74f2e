import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentv_core import AgentVError, Run, open_run


def part(kind, value, passed, reason="why", *, metadata=None, **assertion):
    return {
        "pass": passed,
        "score": float(passed),
        "reason": reason,
        "metadata": metadata,
        "assertion": {"type": kind, "value": value, **assertion},
    }


def result(*parts, variables=None, **fields):
    passed = all(each["pass"] for each in parts)
    return {
        "promptIdx": 0,
        "provider": {"id": "acme:small", "label": ""},
        "prompt": {"raw": "Name a tree", "label": "ask"},
        "testCase": {"vars": variables or {}, "assert": [each.get("assertion") for each in parts]},
        "response": {"output": "elm"},
        "success": passed,
        "score": float(passed),
        "failureReason": int(not passed),
        "error": None if passed else "why",
        "gradingResult": {"pass": passed, "componentResults": list(parts)},
        **fields,
    }


def lines(*rows):
    Path("out.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return open_run("out.jsonl")


HIT, MISS = part("contains", "elm", True), part("contains", "oak", False)


def test_json_and_jsonl_give_the_same_four_outcomes(write):
    crashed = result(failureReason=2, error="boom", success=False, response=None)
    rows = [result(HIT), result(MISS), crashed, result()]
    document = {"evalId": "e", "results": {"version": 3, "results": rows}}
    read = list(open_run(write("out.json", b"\xef\xbb\xbf" + json.dumps(document).encode())))
    assert read == list(lines(*rows))
    assert [(row.status, row.score, row.error, row.answered) for row in read] == [
        ("pass", 1, None, True),
        ("fail", 0, None, True),
        ("error", None, "boom", False),
        ("unchecked", None, None, True),
    ]


def test_a_sets_members_are_counted_once():
    about = {"assertionSet": {"type": "assert-set", "threshold": 0.5, "metric": "facts"}}
    group = {"pass": True, "score": 0.5, "componentResults": [HIT, MISS], "metadata": about}
    [row] = lines(result(group, HIT, MISS, HIT))
    assert [node.name for node in row.walk()] == ["facts", "contains-1", "contains-2", "contains"]
    assert (row.subscores[0].aggregation, row.subscores[0].threshold) == ("weighted", 0.5)


def test_a_negated_templated_rubric_has_our_shape():
    judged = part("not-model-graded-closedqa", "Names {{ town }}", False, provider="acme:big")
    judged["tokensUsed"] = {"prompt": 30, "completion": 4, "total": 34}
    judged["metadata"] = {"cachedResponse": True}
    [row] = lines(result(judged, variables={"town": "Oslo"}))
    [node] = row.subscores
    assert (node.type, node.judge, node.negated) == ("llm-rubric", "acme:big", True)
    assert (node.passed, node.usage.total, node.cached) == (False, 34, True)
    assert [(c.criterion, c.passed, c.reason) for c in node.criteria] == [
        ("Names Oslo", True, "why")
    ]
    assert node.templates == {"value": "Names {{ town }}"}
    assert node.parameters["value"] == "Names Oslo"


@pytest.mark.parametrize(
    ("reason", "metadata"), [("HTTP 500", {"graderError": True}), ("API call error: reset", None)]
)
def test_a_failed_judge_call_is_an_error(reason, metadata):
    [row] = lines(result(HIT, part("llm-rubric", "Is kind", False, reason, metadata=metadata)))
    assert (row.status, row.score, row.error) == ("error", None, reason)
    assert row.subscores[1].criteria is None


def test_repeats_are_told_from_tests_that_share_a_description():
    rows = [result(HIT, variables={"n": n}) for n in (1, 2, 1)]
    for row in rows:
        row["testCase"]["description"] = "same"
    one, two, again = lines(*rows)
    assert one.test_id == two.test_id == "same"
    assert one.test_key == again.test_key != two.test_key
    assert (one.repeat, two.repeat, again.repeat) == (0, 0, 1)


def test_columns_are_labelled_only_as_far_as_needed():
    def labels(**second):
        run = lines(result(HIT), result(HIT, promptIdx=1, **second))
        return [column.label for column in run.summary.columns]

    assert labels(provider={"id": "acme:big"}) == ["acme:small", "acme:big"]
    assert labels(prompt={"label": "beg"}) == ["acme:small · ask", "acme:small · beg"]
    assert labels() == ["acme:small", "acme:small #2"]


def test_an_unpriced_call_is_not_free():
    [row] = lines(result(HIT, cost=0, response={"output": {"a": 1}, "cached": True}))
    assert (row.cost_usd, row.cached, row.output) == (None, True, '{"a":1}')


def test_unreadable_lines_are_named_and_the_rest_read(write):
    good = json.dumps(result(HIT, response={"output": "cut \ud83d"}))
    text = "\r\n".join(["\ufeff{cut", good, "", "[]", json.dumps(result(HIT, testCase=7)), good])
    run = open_run(write("out.jsonl", text.encode()))
    assert len(list(run)) == 2
    assert [problem.split(":")[1] for problem in run.problems] == ["1", "4", "5"]


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("id"), inner),
    max_leaves=3,
)


@given(st.sampled_from(sorted(result(HIT))), ANYTHING)
def test_a_damaged_row_is_read_or_named(field, value):
    run = lines(result(HIT), {**result(HIT), field: value})
    assert len(list(run)) + len(run.problems) == 2


def test_a_file_that_is_too_old_to_name_its_providers_says_so(write):
    early = {"version": 2, "results": [{"prompt": {"raw": "Hi"}, "vars": {}, "success": True}]}
    run = open_run(write("output.json", json.dumps({"results": early})))
    assert list(run) == []
    assert "names no provider" in run.problems[0]


def test_other_files_are_not_mistaken_for_results(write):
    with pytest.raises(Run.NotResultsError):
        open_run(write("suite.json", '{"prompts": ["Hi"], "providers": ["echo"], "tests": []}'))
    with pytest.raises(AgentVError, match="not valid JSON"):
        list(open_run(write("cut.json", '{"evalId": "e", "results": {')))


@pytest.mark.parametrize(
    ("parts", "fields", "status"),
    [
        ([HIT], {"gradingResult": {"pass": True, "reason": "No assertions"}}, "unchecked"),
        ([HIT], {"error": "boom"}, "error"),
        ([HIT], {"response": {"output": "elm", "error": "boom"}}, "error"),
        ([part("not-llm-rubric", "x", True, "API error: 500")], {}, "error"),
        ([part("python", "x", False, "Python code execution failed: NameError: x")], {}, "error"),
        (
            [part("javascript", "x", False, "Custom function threw error: x is not defined")],
            {},
            "error",
        ),
        ([part("similar", "x", False, "API call error: reset")], {}, "error"),
        ([part("python", "x", False, "Python code execution failed: KeyError: 'a'")], {}, "pass"),
    ],
)
def test_a_success_is_a_pass_only_if_its_checks_did_their_job(parts, fields, status):
    [row] = lines(result(*parts, **{"success": True, "error": None, "failureReason": 0, **fields}))
    assert row.status == status
