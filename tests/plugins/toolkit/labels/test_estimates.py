import json
import random
from pathlib import Path
from statistics import covariance, fmean, variance

import pytest

from agentv_core import SubScore, open_run
from agentv_plugins.toolkit.labels.correction import corrected_rates, with_labels
from agentv_plugins.toolkit.labels.matching import Labels
from agentv_plugins.toolkit.labels.shares import Share, prediction_powered
from support.judged_rows import judged, row, save
from support.labelled_runs import draw, labels_for, run_of, shuffled_pairs

LABELS, VERDICTS = shuffled_pairs(tp=70, fn=10, fp=40, tn=80)


def estimate(sample, everything):
    judged = Share(fmean(verdict for _, verdict in everything), len(everything))
    return prediction_powered([(*pair, 1) for pair in sample], judged)


def corrected(source, labels):
    return corrected_rates(with_labels(open_run(source), Labels.read(labels)))


@pytest.mark.parametrize("seed", range(5))
def test_the_estimate_is_that_of_the_published_formula(seed):
    pairs = draw(random.Random(seed), 500, 0.4, 0.8, 0.7)
    (y, f), rest = zip(*pairs[:60], strict=True), [verdict for _, verdict in pairs[60:]]
    power = covariance(y, f) / ((1 + len(y) / len(rest)) * variance(f))
    expected = power * fmean(rest) + fmean(y) - power * fmean(f)
    assert estimate(pairs[:60], pairs)[0] == pytest.approx(expected)


@pytest.mark.parametrize("judge", [(0.88, 0.9), (0.98, 0.97), (0.97, 0.3), (0.5, 0.5), (1, 0)])
@pytest.mark.parametrize("rate", [0.02, 0.2, 0.5, 0.97])
def test_thirty_labels_cover_the_true_rate(rate, judge):
    rng, covered = random.Random(1), 0
    for _ in range(1000):
        pairs = draw(rng, 150, rate, *judge)
        value, low, high = estimate(pairs[:30], pairs)
        assert 0 <= low <= value + 1e-9 <= high + 2e-9 <= 1 + 2e-9
        covered += low <= rate <= high
    assert covered >= 930


def test_a_good_judge_narrows_the_interval():
    """The counts are DevAI's (arXiv:2410.10934), where 100 labels alone give a width of 0.185."""
    pairs, rng = list(zip(*shuffled_pairs(351, 50, 64, 633), strict=True)), random.Random(0)
    found = [estimate(rng.sample(pairs, 100), pairs) for _ in range(300)]
    assert fmean(high - low for _, low, high in found) == pytest.approx(0.126, abs=0.005)
    assert fmean(abs(value - 401 / 1098) for value, _, _ in found) < 0.028


def test_repeats_of_a_test_do_not_narrow_the_interval():
    def with_repeats(count):
        rows, labels = [], []
        for n, verdict in enumerate(VERDICTS):
            for repeat in range(count):
                rows.append(row(f"t{n}", f"{repeat}", judged("Right", verdict), repeat=repeat))
                labels += [{"test_id": f"t{n}", "repeat": repeat, "label": LABELS[n]}] * (n % 5 < 1)
        (found,) = corrected(save(rows), labels)
        return found.value, found.low, found.high

    assert with_repeats(4) == pytest.approx(with_repeats(1))


def test_each_target_has_its_own_rate():
    rows = [
        row(f"t{n}", f"{target} {n}", judged("Right", True), target=target)
        for target in ("good", "bad", "unlabelled")
        for n in range(20)
    ]
    labels = labels_for([True] * 20, target="good") + labels_for([True, False] * 10, target="bad")
    found = corrected(save(rows), labels)
    assert [(c.target, c.judged, c.value) for c in found] == [("good", 1, 1), ("bad", 1, 0.5)]


@pytest.mark.parametrize(
    ("chosen", "why"),
    [
        (lambda n: not VERDICTS[n], "the judge passed 0% of their cases, but 55% of all"),
        (lambda n: not LABELS[n], "the judge passed 33.3% of their cases"),
        (lambda n: LABELS[n] != VERDICTS[n] and n % 3 == 0, "every one of them disagrees"),
        (lambda n: n < 40, "towards the start of the run"),
    ],
)
def test_labels_that_are_plainly_not_random_are_called_so(chosen, why):
    labels = [label for n, label in enumerate(labels_for(LABELS)) if chosen(n)]
    (found,) = corrected(run_of(VERDICTS), labels)
    assert "not a random sample" in found.caveat
    assert why in found.caveat


def test_random_samples_are_seldom_doubted():
    source, rng = run_of(VERDICTS), random.Random(0)
    found = [corrected(source, rng.sample(labels_for(LABELS), 30))[0] for _ in range(50)]
    assert sum(bool(each.caveat) for each in found) <= 1


def test_the_labels_that_outlive_a_change_of_outputs_are_doubted():
    labels = [
        {**label, "output": f"answer {n}" if n % 2 else "an older answer"}
        for n, label in enumerate(labels_for(LABELS))
    ]
    (found,) = corrected(run_of(VERDICTS), labels[::5])
    assert "those of 20 tests could not be used" in found.caveat


def test_a_checks_label_counts_only_where_it_settles_the_case():
    plain = [SubScore(name="plain", value=value) for value in (0, 1)]
    skipped = SubScore(name="other", value=0, skipped=True)
    rows = [
        row("t0", "x", judged("Right", False), plain[1]),
        row("t1", "x", judged("Right", True), plain[0]),
        row("t2", "x", judged("Right", False), judged("Kind", True, name="other")),
        row("t3", "x", judged("Right", False), skipped),
    ]
    (found,) = corrected(save(rows), labels_for([True] * 4, check="llm-rubric"))
    assert (found.labelled, found.value) == (2, 0.5)
    assert "those of 2 tests could not be used" in found.caveat


def test_the_terminal_and_the_reports_give_it(agentv, suite, case, write):
    suite(*(case(f"t{n}", f"yes {n}") for n in range(20)))
    write("labels.csv", "test_id,label\n" + "".join(f"t{n},{n % 4 > 0}\n" for n in range(20)))
    files = ["r.md", "r.json", "r.yaml", "r.txt", "r.junit.xml"]
    done = agentv("eval", "--labels", "labels.csv", *(f"-o{name}" for name in files))
    assert done.returncode == 0, done.text
    for text in (done.stdout, agentv("report", "--labels", "labels.csv").stdout):
        assert "75% (" in text
    assert "corrected pass rate" in agentv("regrade", "--labels", "labels.csv").stdout
    for name in files:
        assert "corrected" in Path(name).read_text("utf-8").lower(), name
    (rate,) = json.loads(Path("r.json").read_text("utf-8"))["corrected"]
    assert rate["low"] < rate["value"] == 0.75 < rate["high"] < rate["judged"] == 1

    for command in ("report", "eval"):
        assert agentv(command, "--labels", "labels.csv", "-o", "labels.csv").returncode == 2
    assert Path("labels.csv").read_text().startswith("test_id,label\n")


def test_a_column_of_the_tests_needs_no_flag_and_a_bad_one_leaves_the_verdicts(agentv, suite, case):
    suite(*(case(f"t{n}", f"yes {n}", metadata={"human_label": n > 0}) for n in range(4)))
    assert "75% (" in agentv("eval").stdout
    suite(case("t", metadata={"human_label": "cat"}))
    done = agentv("eval", "-o", "r.md")
    assert (done.returncode, done.stderr.count("labels are not used")) == (0, 1)


def test_another_tools_results_are_corrected_and_reported_whole(agentv, write):
    check = {"pass": True, "score": 1, "assertion": {"type": "is-json"}}
    results = [
        {
            "success": True,
            "score": 1,
            "provider": {"id": "echo"},
            "testCase": {"description": f"t{n}", "assert": [{"type": "is-json"}]},
            "response": {"output": f"answer {n}"},
            "gradingResult": {"pass": True, "score": 1, "componentResults": [check]},
        }
        for n in range(4)
    ]
    write("other.json", json.dumps({"evalId": "e", "results": {"version": 3, "results": results}}))
    write("labels.csv", "test_id,label\nt0,pass\nt1,fail\n")
    done = agentv("report", "other.json", "--labels", "labels.csv", "-or.json", "-or.html")
    assert done.returncode == 0, done.text
    report = json.loads(Path("r.json").read_text("utf-8"))
    assert (len(report["results"]), report["corrected"][0]["value"]) == (4, 0.5)


@pytest.mark.parametrize("kept", [True, False])
def test_labels_of_one_sort_alone_are_no_random_sample(kept):
    labels = [each for each, label in zip(labels_for(LABELS), LABELS, strict=True) if label == kept]
    (rate,) = corrected(run_of([n % 2 == 0 for n in range(200)]), labels)
    assert f"every one says {'pass' if kept else 'fail'}" in rate.caveat
