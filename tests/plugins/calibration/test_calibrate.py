import json
import random
from pathlib import Path

import pytest

from agentv_core import AgentVError, SubScore, aggregate, conceal, evaluate
from agentv_plugins.calibration import calibrate, labelled
from agentv_plugins.regrade import regrade
from support.judged_rows import judged, row, save
from support.labelled_runs import labels_for, run_of, shuffled_pairs

GOOD = shuffled_pairs(tp=28, fn=2, fp=2, tn=28)
POOR = shuffled_pairs(tp=20, fn=5, fp=10, tn=15)


def labels_file(labels, name="labels.jsonl"):
    Path(name).write_text("\n".join(map(json.dumps, labels)))
    return name


def test_the_figures_of_a_published_confusion_matrix(agentv):
    """The counts are those of Agent-as-a-Judge on DevAI (arXiv:2410.10934)."""
    labels, verdicts = shuffled_pairs(351, 50, 64, 633)
    done = agentv(
        "calibrate", run_of(verdicts), "--labels", labels_file(labels_for(labels)), "--json"
    )
    assert done.returncode == 0, done.text
    found = json.loads(done.stdout)
    expected = {"labelled": 1098, "agreement": 0.896, "kappa": 0.778, "tpr": 0.875, "tnr": 0.908}
    for part in (found["overall"], *found["checks"], *found["judges"]):
        assert {name: round(part[name], 3) for name in expected} == expected
        assert part["confusion"] == {"tp": 351, "fn": 50, "fp": 64, "tn": 633}
        assert part["intervals"]["kappa"] == pytest.approx([0.738, 0.815], abs=0.002)
        assert (part["standing"], part["more_labels"]) == ("good", 0)
    assert (len(found["checks"]), len(found["judges"]), len(found["disagreements"])) == (1, 1, 114)
    assert found["corrected"][0]["value"] == pytest.approx(401 / 1098)


def test_the_terminal_sets_the_reason_beside_the_note_as_plain_text(agentv):
    labels = labels_for([True, False, False], note="wrong \x1b[2J city")
    labels.append({"test_id": "gone", "label": "pass"})
    done = agentv("calibrate", run_of([True, True, False]), "--labels", labels_file(labels))
    assert done.returncode == 0
    assert "verdict: pass — reason 1\n    label:   fail — wrong \\x1b[2J city" in done.stdout
    assert "labels.jsonl:4: the label of 'gone' is not used" in done.stderr


def test_a_secret_in_a_note_is_masked():
    conceal("sk-made-up-4f9a8b7c6d5e")
    found = calibrate(run_of([True]), labels_for([False], note="sk-made-up-4f9a8b7c6d5e"))
    assert b"4f9a8b7c6d5e" not in found.to_json()


def test_it_says_how_many_more_labels_are_needed(agentv):
    labels, verdicts = shuffled_pairs(18, 2, 3, 17)
    arguments = run_of(verdicts), labels_file(labels_for(labels))
    more = calibrate(*arguments).overall.more_labels
    assert 20 < more < 100
    assert (
        f"About {more} more labels"
        in agentv("calibrate", arguments[0], "--labels", arguments[1]).stdout
    )


def test_a_failing_plain_check_does_the_judge_no_credit():
    rows = [
        row(f"t{n}", "x", judged("Right", True), SubScore(name="plain", value=n % 2))
        for n in range(20)
    ]
    found = calibrate(save(rows), labels_for([n % 2 for n in range(20)]))
    assert found.overall.kappa == 1
    assert [(part.labelled, part.kappa) for part in found.checks + found.judges] == [(10, None)] * 2


@pytest.mark.parametrize(
    ("wrong", "said"), [(0, "little until some outputs are labelled fail"), (2, "a kappa of 0.00")]
)
def test_a_good_overall_kappa_does_not_speak_for_a_judge_that_passes_all(agentv, wrong, said):
    rows = [
        row(f"t{n}", "x", judged("Right", True), SubScore(name="plain", value=n % 2))
        for n in range(80)
    ]
    labels = labels_file(labels_for([n % 2 and n > 2 * wrong for n in range(80)]))
    text = " ".join(agentv("calibrate", save(rows), "--labels", labels).stdout.split())
    overall, alone = text.split("Those of “llm-rubric” alone")
    assert "That is good" in overall
    assert said in alone


@pytest.mark.parametrize(("wrong", "code"), [(0, 3), (4, 1)])
def test_plain_checks_do_not_open_the_gate_for_a_judge_that_passes_all(wrong, code):
    """Each test has a rubric of its own, so no check has enough labels to be gated alone."""
    rows = [
        row(f"t{n}", "x", judged(f"Right {n}", True), SubScore(name="plain", value=n % 2))
        for n in range(80)
    ]
    labels = labels_for([n % 2 and n > 2 * wrong for n in range(80)])
    found = calibrate(save(rows), labels, min_kappa=0.6)
    assert (found.overall.kappa > 0.8, found.judged.labelled, found.exit_code) == (True, 40, code)


def test_labels_for_another_run_name_the_run_that_was_read():
    found = calibrate(run_of([True]), [{"test_id": "other", "label": "pass"}])
    assert found.exit_code == 3
    assert "in results.jsonl. If the labels are for another run" in found.obstacles[0]


def test_each_check_is_measured_by_its_own_labels_and_a_bad_one_shuts_the_gate():
    truth = [n % 2 == 0 for n in range(100)]
    rows = [
        row(f"t{n}", "x", judged("Right", said, name="facts"), judged("Kind", True, name="tone"))
        for n, said in enumerate(truth)
    ]
    labels = labels_for(truth, check="facts") + labels_for(truth[:10], check="Tone")
    found = calibrate(save(rows), labels, min_kappa=0.8)
    assert [(c.name, c.labelled, c.kappa) for c in found.checks] == [
        ("facts", 100, 1),
        ("tone", 10, 0),
    ]
    assert found.overall.kappa > 0.8
    assert found.shortfalls == ["The kappa of tone is 0.000 on 10 labels, below the gate of 0.8."]
    assert not found

    whole = calibrate(save(rows), labels_for(truth))
    assert (whole.checks, whole.judges[0].kappa) == ([], 1)
    assert "name it in a `check` column" in whole.notes[0]


def test_a_line_of_a_rubric_can_be_labelled():
    def judge(prompt):
        return {"c1": {"pass": True}, "c2": {"pass": False, "reason": "Rude."}}

    test = {"id": "t0", "assert": ["Is right", "Is kind"]}
    run = evaluate({"prompts": ["Hi"], "tests": [test]}, target="echo", judge=judge)
    (found,) = calibrate(run, labels_for([True], check="is kind")).disagreements
    assert (found.check, found.verdict, found.reason) == ("Is kind", "fail", "Rude.")


@pytest.mark.parametrize("negated", [False, True])
def test_each_judge_of_a_panel_is_measured(negated):
    def panel(n):
        said = {"wise": n % 2 == 0, "kind": True, "contrary": n % 2 == 1}
        votes = [
            judged("Right", vote).model_copy(update={"judge": name, "cost_usd": len(name) / 100})
            for name, vote in [*said.items()] * 2
        ]
        if n == 0:
            votes[1].error = "timed out"
        node = aggregate("majority", votes)
        return node.model_copy(update={"type": "llm-rubric", "negated": negated})

    rows = [row(f"t{n}", "x", panel(n)) for n in range(20)]
    rows[0].status = "error"
    found = calibrate(save(rows), labels_for([n % 2 == negated for n in range(20)]))
    assert [(j.name, j.labelled, j.no_verdict, j.kappa) for j in found.judges] == [
        ("wise", 20, 0, 1),
        ("kind", 19, 1, 0),
        ("contrary", 20, 0, -1),
    ]
    assert found.judges[0].cost_per_case_usd == pytest.approx(0.08)
    assert found.cheapest == "wise"


@pytest.mark.parametrize(
    ("verdict", "favours"),
    [
        (lambda label, size, luck: label or size > 150, "long"),
        (lambda label, size, luck: label and size < 250, "short"),
        (lambda label, size, luck: label != (luck < 0.2), None),
    ],
)
def test_length_bias_is_what_goes_beyond_peoples_own_liking_for_length(verdict, favours):
    rng = random.Random(0)
    labels = [rng.random() < 0.5 for _ in range(80)]
    sizes = [rng.randrange(200) + 150 * label + 1 for label in labels]
    rows = [
        row(f"t{n}", "x" * size, judged("Right", verdict(label, size, rng.random())))
        for n, (label, size) in enumerate(zip(labels, sizes, strict=True))
    ]
    bias = calibrate(save(rows), labels_for(labels)).judges[0].length_bias
    assert bias.favours == favours
    assert bias.longer.people > bias.shorter.people


@pytest.mark.parametrize(
    ("pairs", "code", "said"),
    [
        (GOOD, 0, "Kappa reaches the gate of 0.6"),
        (POOR, 1, "The overall kappa is 0.400 on 50 labels, below the gate of 0.6"),
        (shuffled_pairs(30, 0, 0, 0), 3, "needs labels of both pass and fail"),
        (shuffled_pairs(2, 0, 0, 2), 3, "The gate needs 10 labels, and has 4"),
    ],
)
def test_the_gate(agentv, pairs, code, said):
    arguments = ["calibrate", run_of(pairs[1]), "--labels", labels_file(labels_for(pairs[0]))]
    done = agentv(*arguments, "--min-kappa", "0.6")
    assert (done.returncode, said in done.stdout) == (code, True), done.text
    assert calibrate(arguments[1], arguments[3]).passed


def test_a_judge_that_errs_on_the_hard_cases_does_not_open_the_gate():
    rows = [row(f"t{n}", "x", judged("Right", n % 2 == 0)) for n in range(20)]
    rows.append(row("t20", "x", judged("Right", False, error="no JSON"), status="error"))
    found = calibrate(save(rows), labels_for([n % 2 == 0 for n in range(21)]), min_kappa=0.6)
    assert (found.overall.kappa, found.overall.no_verdict, found.exit_code) == (1, 1, 3)


def test_labels_that_all_miss_give_no_figure_and_no_success(agentv):
    labels = labels_file(labels_for([True, False], output="something else"))
    done = agentv("calibrate", run_of([True, False]), "--labels", labels, "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["overall"]["kappa"], found["corrected"]) == (3, None, [])
    assert len(found["problems"]) == 2


def test_mistakes_in_the_request():
    source = run_of([True])
    with pytest.raises(AgentVError, match="no test has a label in 'human_label'"):
        calibrate(source)
    with pytest.raises(AgentVError, match="has no labels"):
        calibrate(source, labels_for([""]))
    with pytest.raises(AgentVError, match="either in a file or in a column"):
        calibrate(source, labels_for([True]), column="mine")
    with pytest.raises(AgentVError, match="min_kappa must be from 0 to 1"):
        calibrate(source, labels_for([True]), min_kappa=float("nan"))


def test_any_column_of_a_table_of_tests(agentv, write):
    write(
        "tests.csv",
        "say,Expert,__expected\nyes,ok,contains:yes\nno,ok,contains:yes\nnay,,contains:yes\n",
    )
    write("EVAL.yaml", "{prompts: ['{{ say }}'], providers: [echo], tests: 'file://tests.csv'}")
    agentv("eval")
    found = json.loads(agentv("calibrate", "--column", "Expert", "--json").stdout)
    assert found["overall"]["confusion"] == {"tp": 1, "fn": 1, "fp": 0, "tn": 0}


def test_two_runs_tell_whether_a_reworded_rubric_agrees_better():
    def suite(rubric):
        tests = [
            {"id": f"t{n}", "vars": {"say": f"{['good', 'bad'][n % 2]} {n}"}} for n in range(30)
        ]
        checks = [{"type": "llm-rubric", "value": rubric}]
        return {"prompts": ["{{ say }}"], "defaultTest": {"assert": checks}, "tests": tests}

    def judge(prompt):
        return {"pass": "Is anything" in prompt or "bad " not in prompt}

    first = evaluate(suite("Is anything"), target="echo", judge=judge)
    second = regrade(first, suite("Is right"), judge=judge)
    old_id = next(iter(first)).subscores[0].id
    for check in ("", old_id):
        labels = labels_for([n % 2 == 0 for n in range(30)], check=check)
        changes = calibrate(second, labels, baseline=first).changes
        assert [each.name for each in changes] == ["overall", "llm-rubric: Is right"]
        for each in changes:
            assert (each.kappa_before, each.kappa_after, each.verdict) == (0, 1, "better")
            assert (each.now_right, each.now_wrong) == (15, 0)
    assert "give `agentv calibrate` the earlier run too" in calibrate(second, labels).problems[0]
    labels = labels_for([n % 2 == 0 for n in range(30)])
    assert calibrate(first, labels, baseline=second).changes[0].verdict == "worse"


def test_one_verdict_more_is_no_proof_and_other_outputs_are_no_comparison(agentv):
    labels, verdicts = POOR
    wrong = next(n for n, label in enumerate(labels) if label != verdicts[n])
    first, path = run_of(verdicts, "a.jsonl"), labels_file(labels_for(labels))
    second = run_of([said != (n == wrong) for n, said in enumerate(verdicts)], "b.jsonl")
    assert "do not show that either" in agentv("calibrate", first, second, "--labels", path).stdout
    done = agentv("calibrate", first, run_of(labels, output="new {n}"), "--labels", path)
    assert (done.returncode, "No label fits both runs" in done.stdout) == (3, True)


def test_a_labelled_run_exports_the_corrected_rate():
    labelled(run_of(POOR[1]), labels_for(POOR[0])).export("report.md")
    assert "| bot | 60% | 50% (" in Path("report.md").read_text("utf-8")


def test_a_judge_that_likes_length_just_as_much_as_people_do_has_no_bias():
    rng, sizes = random.Random(0), [n % 100 + 1 for n in range(2000)]
    rows = [
        row(f"t{n}", "x" * size, judged("Right", rng.random() < size / 100))
        for n, size in enumerate(sizes)
    ]
    labels = labels_for([rng.random() < size / 100 for size in sizes])
    bias = calibrate(save(rows), labels).overall.length_bias
    assert (bias.z > 2, bias.favours) == (True, None)


def test_judges_of_different_checks_are_no_alternatives():
    def by(name, said):
        return judged("Right", said, name=name, cost_usd=0.01).model_copy(update={"judge": name})

    truth = [n % 2 == 0 for n in range(20)]
    rows = [row(f"t{n}", "x", by("a", said), by("b", said)) for n, said in enumerate(truth)]
    found = calibrate(save(rows), labels_for(truth, check="a") + labels_for(truth, check="b"))
    assert ([judge.kappa for judge in found.judges], found.cheapest) == ([1, 1], None)


def test_labels_of_one_kind_do_not_condemn_a_judge():
    found = calibrate(run_of([n > 0 for n in range(200)]), labels_for([True] * 200)).overall
    assert (found.kappa, found.tnr, found.standing) == (0, None, "unsettled")


def test_a_vote_that_economy_skipped_is_no_verdict():
    def agreeing(prompt):
        return {"pass": True}

    def spare(prompt):
        return {"pass": False}

    check = {"type": "llm-rubric", "value": "Is right", "provider": [agreeing, agreeing, spare]}
    suite = {"prompts": ["Hi"], "tests": [{"id": "t0", "assert": [check]}]}
    found = calibrate(evaluate(suite, target="echo", economy=True), labels_for([True]))
    assert [(judge.name, judge.agreement) for judge in found.judges] == [("agreeing", 1)]
    assert "Regrade without it" in found.notes[0]


def test_a_label_does_not_move_to_the_output_of_a_resumed_run(suite, case):
    suite(case("a", "old"), case("b", "same"))
    evaluate(run_dir="run")
    file = labels_file([{"test_id": name, "label": "pass"} for name in "ab"])
    suite(case("a", "new"), case("b", "same"))
    found = calibrate(evaluate(run_dir="run", resume=True), file)
    assert found.overall.labelled == 1
    assert "'a' is not used: the run was resumed after" in found.problems[0]


def test_a_sheets_labels_stay_with_its_answers_when_a_target_answers_instead(write):
    write("review.csv", "id,q,answer,human_label\na,One?,yes,pass\nb,Two?,no,fail\n")

    def suite(**more):
        tests = [{"path": "review.csv", "columns": {"id": "id", "input": "q", **more}}]
        return {"tests": tests, "assert": [{"type": "contains", "value": "yes"}]}

    assert calibrate(evaluate(suite(output="answer"))).overall.labelled == 2
    found = calibrate(evaluate(suite(), target=lambda _: "yes"))
    assert found.overall.labelled == 1
    assert "'b' is not used: it is for a different output" in found.problems[0]


def test_a_few_labels_that_still_fit_do_not_open_the_gate():
    truth = [n % 2 == 0 for n in range(40)]
    labels = labels_for(truth, output="something else")
    labels[:12] = labels_for(truth[:12])
    found = calibrate(run_of(truth), labels, min_kappa=0.6)
    assert (found.overall.kappa, found.exit_code) == (1, 3)


def test_the_gate_is_not_met_while_a_labelled_check_was_skipped():
    def judge(prompt):
        return {"pass": "good" in prompt}

    checks = [
        {"type": "contains", "value": "!"},
        {"type": "llm-rubric", "value": "Kind", "name": "k"},
    ]
    says = [*["good!", "bad!"] * 6, "good"]
    tests = [{"id": f"t{n}", "input": say, "assert": checks} for n, say in enumerate(says)]
    run = evaluate({"tests": tests}, target="echo", judge=judge, economy=True)
    labels = labels_for([say == "good!" for say in says], check="k")
    [obstacle] = calibrate(run, labels, min_kappa=0.6).obstacles
    assert "--no-economy" in obstacle
