"""The terminal and the reports say the same of a run's cost and of its verdict."""

import csv
import json
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

from agentv_core import Response, SubScore, Usage, open_run
from agentv_plugins.exporters.html.overview import overview
from agentv_plugins.toolkit.commands.figures import show_figures, show_verdict
from agentv_plugins.toolkit.display.spending import costs
from support.stored_runs import case, erred, store


def paid(target, cost, judging, **fields):
    usage = Usage(input=10, output=5)
    judge = SubScore(value=1, judge="judge", cost_usd=judging, usage=usage)
    return case("t", "elm", target=target, cost_usd=cost, usage=usage, subscores=[judge], **fields)


def exported(run, name):
    run.export(name)
    return Path(name).read_text("utf-8")


def test_the_target_is_priced_apart_from_its_judge_and_the_cache(capsys):
    run = store([paid("cheap", 0.0006, 0.05), paid("dear", 0.031, 0.001, cached=True)])
    show_figures(run.summary)
    shown = " ".join(capsys.readouterr().out.split())
    assert "target cost $0.00060 $0.031 judge cost $0.050 $0.0010 spent $0.051 $0.0010" in shown
    assert "target tokens 15 15" in shown
    assert "target cost $0.031, judge cost $0.0010, spent $0.0010" in exported(run, "r.txt")
    assert r"| \$0.00060 | \$0.050 |" in exported(run, "r.md")
    assert ("Target cost", "$0.031") in overview(run, Counter())["targets"][1]["figures"]
    assert ",15,0.05,15" in exported(run, "r.csv")


def test_a_dialogues_other_party_is_priced_and_its_calls_and_context_are_exported(capsys):
    usage = {"input": 7, "output": 2}
    calls = [
        {"provider": "m", "cost_usd": 0.5},
        {"provider": "user", "cost_usd": 0.25, "usage": usage},
    ]
    reply = Response(output="elm", calls=calls, context=["a passage"])
    run = store([case("t", reply, target="m")])
    show_figures(run.summary)
    shown = " ".join(capsys.readouterr().out.split())
    assert "other party tokens 9 target cost $0.50 other party cost $0.25" in shown
    assert "| Other party cost |" in exported(run, "r.md")
    assert "spent $0.75" in overview(run, Counter())["facts"]
    (row,) = csv.DictReader(exported(run, "r.csv").splitlines())
    assert (row["other_cost_usd"], row["context"]) == ("0.25", '["a passage"]')
    assert json.loads(row["calls"])[1]["provider"] == "user"


def test_pass_at_k_says_how_many_tests_it_covers(capsys):
    rows = [case("a", "elm", repeat=n, repeats=2) for n in range(2)]
    assert "pass@2 100% |" in exported(store(rows), "r.md")
    run = store([*rows, case("b", "oak", repeats=2), erred("b", repeat=1, repeats=2)])
    show_figures(run.summary)
    assert "pass@2 100% (1 of 2 tests)" in " ".join(capsys.readouterr().out.split())
    assert "pass@2 100% (1 of 2 tests)" in exported(run, "r.md")
    figures = dict(overview(run, Counter())["targets"][0]["figures"])
    assert figures["pass^2 (all 2 tries)"] == "100% (1 of 2 tests)"


def test_a_partial_cost_says_so():
    rows = [paid("m", 0.5, None), paid("m", None, None, cached=True), erred("e", target="m")]
    totals = store(rows).summary.totals
    figures = costs(totals, totals)
    assert figures["target cost"] == "at least $0.50 (2 of 3 cases)"
    assert figures["judge cost"] == "unknown"


GOOD, BAD, BARE = case("a", "elm", suite="s"), case("b", "oak", suite="s"), case("c", "", [])
GATED = {"suites": [{"name": "s", "min_pass_rate": 0.5}, {"name": "other"}]}


@pytest.mark.parametrize(
    ("rows", "summary", "code", "word", "why"),
    [
        ([GOOD], {}, 0, "Passed", ""),
        ([case("a", "elm", finish_reason="length")], {}, 0, "Passed", "1 answer reached the token"),
        ([BARE], {}, 3, "Nothing checked", "--allow-unchecked"),
        ([GOOD, BARE], {}, 3, "A suite is unchecked", "--allow-unchecked"),
        ([BARE], {"allow_unchecked": True}, 0, "Unchecked, as allowed", "had no checks"),
        ([GOOD], {"state": "interrupted"}, 3, "Incomplete", "was interrupted"),
        ([GOOD, BAD], GATED, 0, "Passed", "in s is 50%, and every target met it"),
        ([GOOD, case("b", "oak", suite="other")], GATED, 1, "Failed", "Tests failed in other"),
        ([GOOD, case("c", "", [], suite="s", target="x")], GATED, 1, "Failed", "x (no verdicts)"),
    ],
)
def test_every_headline_agrees_with_the_exit_status(rows, summary, code, word, why, capsys):
    run = open_run(store(rows, **summary).folder)
    assert run.summary.exit_code == code
    show_verdict(run.summary)
    assert why in capsys.readouterr().out
    for name in ("r.md", "r.txt", "r.xml"):
        text = exported(run, name)
        assert word in text
        assert why in text
    assert overview(run, Counter())["verdict"][1] == word
    junit = ElementTree.parse("r.xml").getroot()
    assert (junit.get("errors") != "0") == (code == 3)
    assert code != 1 or junit.get("failures") != "0"
