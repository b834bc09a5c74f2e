import json

import pytest

from agentv_core import AgentVError
from agentv_plugins.compare import compare, pass_rates

ABOUT = {f"t{n}": {"topic": "tax" if n < 8 else "law", "page": n // 4} for n in range(16)}


def passing(*numbers):
    return {f"t{n}": "yes" if n in numbers else "no" for n in range(16)}


def test_pass_rates_by_group(agentv, answering):
    run = answering(passing(*range(10)), about=ABOUT, run_dir="run")
    rates = pass_rates(run, group_by="topic")
    assert [(r.group, r.passed, r.graded) for r in rates] == [
        (None, 10, 16),
        ("law", 2, 8),
        ("tax", 8, 8),
    ]
    assert rates[0].interval == pytest.approx(run.summary.columns[0].interval)
    assert "2 of 8" in agentv("stats", "--by", "topic").stdout
    whole, *_ = json.loads(agentv("stats", "--cluster-by", "page", "--json").stdout)["pass_rates"]
    assert whole["clusters"] == 4


def test_clusters_that_agree_within_themselves_count_once(answering):
    (rate,) = pass_rates(answering(passing(*range(8)), about=ABOUT), cluster_by="page")
    assert (rate.standard_error, rate.unclustered_standard_error) == (0.25, 0.125)


def test_a_drop_in_one_cluster_may_be_chance(agentv, answering):
    runs = [answering(passing(*range(n)), about=ABOUT, run_dir=str(n)) for n in (16, 8)]
    gate = {"fail_on_regression": False, "fail_on_drop": True}
    assert compare(*runs).exit_code(**gate) == 1
    found = compare(*runs, cluster_by="topic", group_by="topic")
    assert (found.exit_code(**gate), found.differences[0].detectable) == (0, 1)
    assert [(each.group, each.difference) for each in found.groups] == [("law", -1), ("tax", 0)]
    assert "can detect a change of 50 points" in agentv("compare", "16", "16").stdout


def test_lists_blanks_and_vars_as_groups(answering):
    about = {"a": {"tags": ["x", "y"]}, "b": {"tags": "x"}, "c": {"tags": ""}}
    run = answering(dict.fromkeys("abcd", "yes"), about=about)
    assert [(r.group, r.graded) for r in pass_rates(run, group_by="tags")[1:]] == [
        ("x", 2),
        ("y", 1),
        ("(none)", 2),
    ]
    assert pass_rates(run, cluster_by="name")[0].clusters == 4


def test_a_key_that_no_test_has_is_refused(answering):
    run = answering(passing(), about=ABOUT)
    with pytest.raises(AgentVError, match=r"'topics'.*'topic'"):
        compare(run, run, cluster_by="topics")


@pytest.mark.parametrize("key", ["Sub Topic", "sub_topic", "metadata.sub-topic"])
def test_a_category_is_one_group_however_it_is_typed(answering, key):
    typed = {"a": "billing ", "b": "Billing", "c": "BILLING", "d": 1, "e": "1.0", "f": " "}
    about = {name: {"Sub Topic": topic} for name, topic in typed.items()}
    run = answering(dict.fromkeys(typed, "yes"), about=about)
    whole, *groups = pass_rates(run, group_by=key, cluster_by=key)
    assert [(r.group, r.graded) for r in groups] == [("1", 2), ("BILLING", 3), ("(none)", 1)]
    assert whole.clusters == 3
