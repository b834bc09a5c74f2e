import pytest

from agentv_core import Response, SuiteError, evaluate, grade

FOUND = [{"id": name, "text": "..."} for name in ("x", "a", "a", "b")]


def scored(kind, value=("a", "b"), found=FOUND, **fields):
    value = list(value) if isinstance(value, tuple) else value
    return grade(Response(output="Hi", context=found), [{"type": kind, "value": value, **fields}])


@pytest.mark.parametrize(
    ("kind", "fields", "score"),
    [
        ("recall@k", {"k": 3}, 0.5),
        ("recall_at_k", {"k": 4}, 1),
        ("Recall@1", {}, 0),
        ("not-recall@4", {}, 0),
        ("recall-at-4", {"value": "a, b"}, 1),
        ("recall@4", {"value": '["a", "c"]'}, 0.5),
        ("recall@4", {"found": []}, 0),
        ("recall@4", {"found": ["7", {"metadata": {"source": "b"}}], "value": [7, "b"]}, 1),
        ("MRR", {}, 0.5),
        ("mrr@1", {}, 0),
        ("nDCG", {}, 0.6509),
        ("ndcg@2", {"value": {"a": 1, "b": 3, "x": 0}}, 0.1738),
    ],
)
def test_scores(kind, fields, score):
    row = scored(kind, **fields)
    assert (row.score, row.passed) == (pytest.approx(score, abs=1e-4), score == 1)


def test_a_result_names_each_document():
    (node,) = scored("recall@2", threshold=0.5).subscores
    assert (node.name, node.passed) == ("recall@2", True)
    assert [c.reason for c in node.criteria] == ["at rank 2", "not found"]


@pytest.mark.parametrize("found", [None, [{"text": "No id"}]])
def test_without_ids_there_is_no_verdict(found):
    assert scored("not-mrr", found=found).status == "error"


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("recall@k", {}),
        ("recall@0", {}),
        ("recall@3", {"k": 5}),
        ("mrr", {"value": []}),
        ("mrr", {"value": ""}),
        ("ndcg", {"value": {"a": -1}}),
    ],
)
def test_mistakes(kind, fields):
    with pytest.raises(SuiteError):
        scored(kind, **fields)


def test_ids_keep_their_spelling(write):
    suite = write(
        "EVAL.yaml", "prompts: [Hi]\ntests: [{assert: [{type: recall@2, value: [007, 1.10]}]}]"
    )
    (row,) = evaluate(suite, target=lambda _: {"output": "Hi", "context": ["007", "1.10"]})
    assert row.passed


def test_a_search_that_gave_none_is_not_made_up_for_by_the_var():
    test = {"vars": {"context": "hours"}, "assert": [{"type": "recall@1", "value": ["hours"]}]}
    suite = {"prompts": ["When?"], "tests": [test]}
    [row] = evaluate(suite, target=lambda _: {"output": "At nine.", "context": None})
    assert (row.status, row.score) == ("fail", 0)


@pytest.mark.parametrize("kind", ["not-recall@4", "not-mrr", "not-ndcg"])
def test_a_negated_check_bans_each_document(kind):
    assert not scored(kind, ("b", "c")).passed
    assert scored(kind, ("c", "d")).passed
    assert scored(kind, ("b", "c"), threshold=0.9).passed
    assert scored(kind, found=[{"id": "8f1c", "metadata": {"source": "b"}}]).status == "fail"
    assert scored(kind, "a\nb; c\n", found=["b"]).status == "fail"
    assert scored(kind, found=["[b] The text of a passage"]).status == "error"
    assert scored(kind, "Pay table.pdf", found=["All earn the same."]).status == "error"
    assert scored(kind, found=["退款需要三十天。"]).status == "error"
    titles = ["Return policy.pdf", "How do I return a gift?", "Acme Inc.", "[HR] Leave policy"]
    assert scored(kind, found=titles).status == "pass"


@pytest.mark.parametrize("key", ["contexts", "retrievedContexts", "retrieval_context"])
def test_passages_under_another_tools_name_are_not_replaced_by_the_var(key):
    test = {"vars": {"context": "gold"}, "assert": [{"type": "recall@1", "value": "gold"}]}
    suite = {"prompts": ["Hi"], "tests": [test]}
    [row] = evaluate(suite, target=lambda _: {"output": "Hi", key: ["other"]})
    assert (row.status, row.context) == ("fail", ["other"])
