"""`--economy`: shared calls, skipped checks, and the same statuses."""

import json
import random
import re
import zlib

import pytest

from agentv_core import Grader, Scope, Suite, Test, evaluate, open_run
from agentv_plugins.analyzer.diagnosis.marks import marks
from agentv_plugins.analyzer.flaky import Votes
from agentv_plugins.analyzer.pooling import Pools
from agentv_plugins.regrade.api import regrade
from support.model_server import verdict

HOLDS = {"type": "contains", "value": "Oslo"}
FAILS = {"type": "contains", "value": "Bergen"}


def rubric(text, **more):
    return {"type": "llm-rubric", "value": text, **more}


class Judge:
    """Says the same of a criterion however it is asked: "good" passes, and a digit is its score."""

    def __init__(self):
        self.asked = []

    def __call__(self, prompt):
        text = re.search(r"(?s)<(rubric-\w+)>\n(.*)\n</\1>", json.loads(prompt)[-1]["content"])[2]
        self.asked.append(text)
        lines = re.findall(r"(?m)^(c\d+): (.*)", text)
        return {label: self.on(line) for label, line in lines} or self.on(text)

    def on(self, line):
        passed = "good" in line
        tenths = int(digit[0]) if (digit := re.search(r"\d", line)) else 10 * passed
        entry = {"reason": line, "pass": passed}
        return entry | ({"rating": tenths} if "rating" in line else {"score": tenths / 10})


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def judge():
    return Judge()


def suite_of(checks, threshold=None, **more):
    test = Test(id="t", output="Oslo", checks=Scope().graders(checks), threshold=threshold)
    return Suite(tests=[test], **more)


def row_of(checks, judge, threshold=None):
    (row,) = evaluate(suite_of(checks, threshold), judge=judge, economy=True, cache=False)
    return row


def test_a_cases_rubrics_go_in_one_call_that_is_billed_once(server):
    checks = [
        rubric("Is short"),
        {"type": "assert-set", "assert": [rubric(["Is kind", "Is true"])]},
        {"type": "model-graded-closedqa", "value": "Names a town"},
        {"type": "g-eval", "value": "Is clear"},
    ]
    run = evaluate(suite_of(checks), judge=server.provider(), economy=True)
    (row,), (call,) = run, server.calls
    assert row.passed
    assert len(re.findall(r"(?m)^c\d: ", call.text)) == 5
    assert [bool(node.batched) for node in row.walk() if node.judge].count(False) == 1
    spend = run.summary.totals.judge_spend
    assert (spend.calls, spend.usage.input) == (1, 100)


def test_rubrics_on_other_evidence_or_with_the_outputs_words_are_asked_apart(judge):
    checks = [
        rubric("good a"),
        rubric("good b"),
        rubric("good c", transform="output.toLowerCase()"),
        rubric("good {{ output }}"),
    ]
    suite = Suite(tests=[Test(output="Oslo", checks=Scope(variables={}).graders(checks))])
    evaluate(suite, judge=judge, economy=True)
    assert sorted(judge.asked) == ["c1: good a\nc2: good b", "good Oslo", "good c"]


def test_a_rubric_that_the_reply_leaves_out_is_an_error(server):
    server.default = {"c1": {"reason": "Yes.", "pass": True, "score": 1}}
    row = row_of([rubric("Is short"), rubric("Is kind", negate=True)], server.provider())
    assert row.status == "error"
    assert row.subscores[0].passed
    assert "leaves out the criterion 'Is kind'" in row.subscores[1].error


def test_one_verdict_on_a_whole_batch_is_no_verdict(server):
    server.default = {"reason": "Yes.", "pass": True, "score": 1}
    row = row_of([rubric("Is short"), rubric("Is kind")], server.provider())
    assert all(node.error for node in row.subscores)


def test_no_judge_is_asked_once_a_plain_check_has_failed(judge):
    suite = suite_of([HOLDS, FAILS, rubric("good", metric="tone")])
    run = evaluate(suite, judge=judge, economy=True)
    (row,) = open_run(run.folder)
    assert judge.asked == []
    assert (row.status, row.score, row.skipped, row.named_scores) == ("fail", 0.5, 1, {})
    assert [node.skipped for node in row.subscores] == [None, None, True]
    assert run.summary.totals.skipped == 1


@pytest.mark.parametrize(
    ("checks", "threshold", "status", "calls"),
    [
        ([HOLDS, rubric("bad")], 0.5, "pass", 0),
        ([FAILS, rubric("good")], 0.5, "pass", 1),
        ([FAILS, rubric("good")], 0.6, "fail", 0),
        ([HOLDS, rubric("bad", required=True)], 0.5, "fail", 1),
        ([{**FAILS, "weight": 0}, rubric("good")], None, "pass", 1),
        ([rubric("bad")], 0, "pass", 1),
        ([{"type": "assert-set", "aggregator": "any", "assert": [HOLDS, "bad"]}], None, "pass", 0),
        ([{"type": "not-assert-set", "assert": [FAILS, "good"]}], None, "pass", 0),
        ([FAILS, rubric("good", transform="undefinedName")], None, "error", 0),
        ([FAILS, {"type": "llm-rubric"}], None, "error", 0),
        ([rubric("good", votes=5)], None, "pass", 3),
        ([rubric("bad", votes=4)], None, "fail", 2),
        ([rubric("good", votes=5)], 0.8, "pass", 4),
        ([rubric("good", votes=3), rubric("good too", votes=3)], None, "pass", 2),
    ],
)
def test_the_judge_is_asked_only_while_the_verdict_is_open(judge, checks, threshold, status, calls):
    assert (row_of(checks, judge, threshold).status, len(judge.asked)) == (status, calls)


def test_a_penalty_whose_script_threw_is_not_skipped_into_a_pass(judge):
    members = [{"type": "javascript", "value": "JSON.parse(output)"}, rubric("bad")]
    penalty = {"type": "assert-set", "aggregator": "any", "assert": members, "weight": -1}
    assert row_of([HOLDS, penalty], judge).status == "fail"


def test_votes_go_on_while_they_disagree(server):
    server.script(verdict, lambda call: verdict(call, False), verdict)
    (node,) = row_of([rubric("Is kind", votes=3)], server.provider()).subscores
    assert [vote.passed for vote in node.children] == [True, False, True]


def test_a_plugins_judged_check_is_skipped_too(judge):
    class Own(Grader):
        judged = True

        async def compute_score(self, ctx):
            return await ctx.ask("Well?") == "yes"

    assert row_of([FAILS, Own()], judge).skipped == 1


def test_nothing_is_skipped_where_metrics_are_derived(judge):
    checks = [FAILS, rubric("good", metric="a"), rubric("bad", metric="b")]
    suite = suite_of(checks, derive=lambda sums: {"mean": sums["a"] / sums["__count"]})
    run = evaluate(suite, judge=judge, economy=True)
    assert (run.summary.columns[0].derived, len(judge.asked)) == ({"mean": 1}, 1)


def test_resuming_keeps_the_economy_unless_told_not_to(judge):
    suite = suite_of([FAILS, rubric("good")])
    evaluate(suite, judge=judge, economy=True)
    assert [row.skipped for row in evaluate(suite, judge=judge, resume=True)] == [1]
    (row,) = evaluate(suite, judge=judge, resume=True, economy=False)
    assert (row.skipped, row.score, judge.asked) == (None, 0.5, ["good"])


def test_regrading_from_rows_asks_what_was_skipped(judge):
    inner = {"type": "assert-set", "assert": [HOLDS, rubric("good")], "weight": 3}
    run = evaluate(suite_of([FAILS, inner]), judge=judge, economy=True)
    (again,) = regrade(run, judge=judge, economy=True, threshold=0.75)
    assert (again.status, again.skipped, judge.asked) == ("pass", None, ["good"])


def test_the_command_shows_what_it_skipped_and_both_prices(agentv, server, tmp_path):
    judge = server.provider("openai:chat:gpt-4o", apiKey="none")
    tests = [{"vars": {"town": town}} for town in ("Oslo", "Bergen")]
    checks = [HOLDS, rubric("Is short"), rubric("Is kind"), rubric("Is true")]
    suite = {"prompts": ["{{town}}"], "providers": ["echo"], "tests": tests}
    suite["defaultTest"] = {"options": {"provider": judge}, "assert": checks}
    (file := tmp_path / "EVAL.yaml").write_text(json.dumps(suite))
    said = agentv("eval", file, "--dry-run").stdout
    assert re.search(r"at most 8 calls .*\$.*\nWith --economy, at most 4 calls. Cost: \$", said)
    assert "Skipped: 3 judged checks" in agentv("eval", file, "--economy").stdout
    assert len(server.calls) == 1
    suite["defaultTest"]["assert"] = [rubric("Is new")]
    file.write_text(json.dumps(suite))
    assert "--economy" not in agentv("eval", file, "--dry-run").stdout


@pytest.fixture
def thrifty(judge, tmp_path):
    """A run in which the judge passes all that it is asked, and is spared some checks and votes."""
    checks = [HOLDS, rubric("good and short", name="short"), rubric("good and kind", votes=3)]
    tests = [
        Test(id=f"{town}-{n}", output=f"{town} {n}", checks=Scope().graders(checks))
        for town in ("Oslo", "Bergen")
        for n in range(10)
    ]
    return evaluate(Suite(tests=tests), judge=judge, economy=True, run_dir=tmp_path / "run")


def test_the_analyzer_takes_nothing_skipped_for_a_failure(thrifty):
    pools, split = Pools(), Votes({})
    for row in thrifty:
        pools.add_row(row)
        split.see_row(row)
        assert all(node.passed or node.type == "contains" for _, node, _ in marks(row.subscores))
    assert [[run.passed for run in pool.runs] for pool in pools.all] == [[True] * 10] * 2
    assert list(split.findings([])) == []


@pytest.mark.parametrize("name", ["out.md", "out.csv", "out.junit.xml", "out.json"])
def test_reports_say_what_was_skipped(agentv, thrifty, tmp_path, name):
    agentv("report", thrifty.folder, "-o", tmp_path / name)
    assert "skipped: 4 judged checks" in (text := (tmp_path / name).read_text()) or (
        name == "out.json" and re.search(r'"skipped": ?4', text)
    )


def test_show_marks_the_skipped_checks_and_votes(agentv, thrifty):
    said = agentv("show", thrifty.folder, "--test-id", "Bergen-1").stdout
    assert "skipped short: good and short" in said


def test_a_label_on_a_skipped_check_is_not_held_against_the_judge(agentv, thrifty, tmp_path):
    lines = [f"{row.test_id},short,pass" for row in thrifty]
    (labels := tmp_path / "labels.csv").write_text("\n".join(["test_id,check,label", *lines]))
    said = agentv("calibrate", thrifty.folder, "--labels", labels, "--json").stdout
    assert [(c["labelled"], c["agreement"]) for c in json.loads(said)["checks"]] == [(10, 1)]


def test_dask_workers_skip_the_same_checks(server):
    suite = {
        "prompts": ["{{town}}"],
        "defaultTest": {"assert": [HOLDS, rubric("Is short"), rubric("Is kind")]},
        "tests": [{"vars": {"town": town}} for town in ("Oslo", "Bergen")],
    }
    run = evaluate(suite, target="echo", judge=server.provider(), economy=True, executor="dask:1")
    assert {row.status: row.skipped for row in run} == {"pass": None, "fail": 2}
    assert (run.summary.totals.skipped, len(server.calls)) == (2, 1)


def random_check(rng, depth, judges, scorer):
    quality = rng.choice(["good", "bad"]) + rng.choice(["", " 3", " 6", " 9"])
    kind = rng.choice(["plain", "rubric", "rubric", "list", *["set", "set"] * (depth > 0)])
    if kind == "plain":
        throws = {"type": "javascript", "value": "JSON.parse(output)"}
        check = dict(rng.choices([HOLDS, FAILS, throws], [10, 6, 1])[0])
    elif kind == "set":
        count = rng.randint(1, 3)
        members = [random_check(rng, depth - 1, judges, scorer) for _ in range(count)]
        how = rng.choice(["weighted", "weighted", "any", "all", "majority"])
        check = {"type": "assert-set", "aggregator": how, "assert": members}
        if rng.random() < 0.1:
            members[0] |= {"name": "first"}
            aggregator = {"weights": {"first": 3}}
            check = {"type": "composite", "aggregator": aggregator, "assert": members}
        elif rng.random() < 0.03:
            check = {"type": "scoring-function", "function": scorer, "assert": members}
    else:
        check = rubric(quality if kind == "rubric" else [quality, rng.choice(["good", "bad"])])
        check |= rng.choice([{}, {}, {"votes": 3}, {"provider": rng.choices(judges, k=4)}])
    if kind != "plain" and rng.random() < 0.4:
        check[rng.choice(["threshold", "min_score"])] = rng.choice([0, 0.3, 0.5, 0.8, 1])
    weight = rng.choice([1, 1, 1, 2, 5, 0, -1])
    required = bool(weight) and rng.random() < 0.1
    return check | {"weight": weight, "negate": rng.random() < 0.2, "required": required}


def test_every_status_is_the_same_with_a_consistent_judge(judge, tmp_path):
    class Contrary(Judge):
        def on(self, line):
            return super().on("good" if zlib.crc32(line.encode()) % 2 else "bad")

    (tmp_path / "scorer.js").write_text(
        "module.exports = (_, c) => "
        "({pass: c.componentResults.filter((r) => r.pass).length % 2 == 1, score: 0.4})"
    )
    rng, scope = random.Random(18), Scope()
    judges = [scope.target(judge), scope.target(Contrary())]
    tests = []
    for number in range(400):
        checks = [
            random_check(rng, 2, judges, "file://scorer.js") for _ in range(rng.randint(1, 3))
        ]
        threshold = rng.choice([None, None, 0, 0.3, 0.5, 0.8])
        tests.append(
            Test(id=str(number), output="Oslo", checks=scope.graders(checks), threshold=threshold)
        )
    full = {row.test_id: row for row in evaluate(Suite(tests=tests), judge=judge)}
    calls = len(judge.asked)
    lean = {row.test_id: row for row in evaluate(Suite(tests=tests), judge=judge, economy=True)}
    assert {row.status for row in full.values()} == {"pass", "fail"}
    assert len(judge.asked) - calls < calls / 2
    assert sum(bool(row.skipped) for row in lean.values()) > 100
    for name, row in lean.items():
        assert row.status == full[name].status, name
        assert row.skipped or row.score == pytest.approx(full[name].score), name
        for node, whole in zip(row.walk(), full[name].walk(), strict=True):
            assert node.skipped or node.passed == whole.passed, name


def random_conversation(rng):
    def checks(fewest):
        pool = [HOLDS, HOLDS, FAILS, rubric("good"), rubric("good 6"), rubric("bad", votes=3)]
        return [
            {**rng.choice(pool), "weight": rng.choice([1, 1, 3]), "required": rng.random() < 0.1}
            for _ in range(rng.randint(fewest, 2))
        ]

    test = {
        "turns": [{"input": f"Question {n}", "assert": checks(1)} for n in range(3)],
        "assert": checks(0),
        "aggregation": rng.choice(["mean", "mean", "min", "max"]),
        "on_turn_failure": rng.choice(["continue", "continue", "stop"]),
    }
    return test | rng.choice([{}, {"threshold": 0.3}, {"threshold": 0.5}, {"threshold": 0.8}])


def test_every_conversation_has_the_same_status_too(judge):
    rng = random.Random(18)
    suite = {"tests": [{"id": str(n), **random_conversation(rng)} for n in range(100)]}
    full, lean = (
        evaluate(suite, target=lambda _: "Oslo", judge=judge, economy=economy, cache=False)
        for economy in (False, True)
    )
    assert {row.test_id: row.status for row in lean} == {row.test_id: row.status for row in full}
    assert {row.status for row in full} == {"pass", "fail"}
    assert lean.summary.totals.skipped > 50
