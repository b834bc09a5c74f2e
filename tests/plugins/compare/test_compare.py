import json
from pathlib import Path

import pytest

from agentv_core import evaluate
from agentv_plugins.compare import compare
from support.stored_runs import case as row
from support.stored_runs import erred, store


@pytest.fixture
def two_runs(agentv, suite):
    def two_runs(before, after, **root):
        for name, tests in (("a", before), ("b", after)):
            suite(*tests, **root)
            agentv("eval", "--run-dir", name)
        return json.loads(agentv("compare", "a", "b", "--json").stdout)

    return two_runs


def names(changes):
    return [change["test_id"] for change in changes]


def test_cases_pair_by_content_whatever_their_order(agentv, case, two_runs):
    found = two_runs(
        [case("same"), case("|worse"), case("better", "no"), case("gone")],
        [case("new", "yes?"), case("better"), case("|worse", "no"), case("same")],
    )
    listed = [names(found[key]) for key in ("regressed", "fixed", "only_before", "only_after")]
    assert listed == [["|worse"], ["better"], ["gone"], ["new"]]
    (difference,) = found["differences"]
    assert (difference["tests"], difference["difference"]) == (3, 0)
    assert difference["interval"][0] < -0.5
    gates = [[], ["--fail-on-regression"], ["--fail-on-drop"]]
    assert [agentv("compare", "a", "b", "-o", "c.md", *gate).returncode for gate in gates] == [
        0,
        1,
        3,
    ]
    assert r"- \|worse: pass → fail" in Path("c.md").read_text("utf-8")


def test_a_drop_beyond_chance(agentv, case, two_runs):
    two_runs(
        [case(f"t{n}") for n in range(30)],
        [case(f"t{n}", "yes" if n % 2 else "no") for n in range(30)],
    )
    done = agentv("compare", "a", "b", "--fail-on-drop")
    assert (done.returncode, "worse" in done.stdout) == (1, True)


def test_an_error_is_no_regression_but_keeps_the_gate_shut(agentv, case, two_runs):
    found = two_runs(
        [case("a"), case("b")],
        [case("a"), case("b", check={"type": "finish-reason", "value": "stop"})],
    )
    assert (found["regressed"], names(found["no_verdict"])) == ([], ["b"])
    assert agentv("compare", "a", "b", "--fail-on-regression").returncode == 3


def test_two_targets_of_one_run(agentv, suite, case):
    suite(case("a"), providers=["echo", {"id": "mock", "config": {"response": "no"}}])
    agentv("eval", "--run-dir", "run")
    assert (
        "1 regressed"
        in agentv("compare", "run", "run", "--target-a", "echo", "--target-b", "mock").stdout
    )
    assert agentv("compare", "run", "run", "--target-a", "ecoh").returncode == 2


def test_another_tools_results(agentv, suite, case, write):
    suite(case("greets", "no"))
    agentv("eval", "--run-dir", "run")
    row = {
        "testIdx": 0,
        "promptIdx": 0,
        "provider": {"id": "gpt"},
        "vars": {"say": "no"},
        "success": True,
    }
    check = {"pass": True, "score": 1, "assertion": {"type": "contains", "value": "n"}}
    row |= {
        "testCase": {"description": "greets"},
        "response": {"output": "no"},
        "score": 1,
        "failureReason": 0,
    }
    write(
        "old.jsonl",
        json.dumps(
            {**row, "gradingResult": {"pass": True, "score": 1, "componentResults": [check]}}
        ),
    )
    assert "greets: pass → fail" in agentv("compare", "old.jsonl", "run").stdout


def test_an_id_that_starts_like_a_derived_one_is_still_a_name(agentv, suite, case):
    for folder, say in (("a", "yes"), ("b", "no")):
        suite(case("test-login", say), case("other"), case(f"only-{folder}", folder))
        agentv("eval", "--run-dir", folder)
    done = agentv("compare", "a", "b", "--fail-on-regression")
    assert done.returncode == 1
    assert "1 regressed, 0 fixed, 1 unchanged, 2 not compared" in done.stdout
    assert agentv("compare", "a", "b", "-o", "a/summary.json").returncode == 2


YES = [{"type": "contains", "value": "yes"}]
TESTS = [{"vars": {"n": n}, "assert": YES} for n in range(3)]
TWO = [{"id": "echo", "label": "x"}, {"id": "echo", "label": "y"}]
LONG = "You are a careful assistant who answers briefly. "


def run(**suite):
    return evaluate({"prompts": ["yes {{n}}"], "providers": ["echo"], "tests": TESTS, **suite})


def labelled(**prompts):
    return [{"label": label, "raw": raw} for label, raw in prompts.items()]


@pytest.mark.parametrize(
    ("before", "after", "regressed"),
    [
        (["yes {{n}}"], ["no {{n}}"], 3),
        (["yes {{n}}", "never {{n}}"], ["never {{n}}", "no {{n}}"], 3),
        (["French yes {{n}}", "German {{n}}"], ["In German yes {{n}}", "In French {{n}}"], 3),
        ([LONG + "yes {{n}}", LONG + "no {{n}}"], [LONG + "no {{n}}", LONG + "yes {{n}}"], 0),
        (["yes {{n}}"], ["no {{n}}", "yes {{n}}"], 0),
        (labelled(a="yes {{n}}", b="no {{n}}"), labelled(d="no {{n}}", c="yes {{n}}"), 0),
        (labelled(a="yes {{n}}", b="no {{n}}"), labelled(a="no {{n}}", b="yes {{n}}"), 3),
    ],
)
def test_edited_prompts_are_paired(before, after, regressed):
    found = compare(run(prompts=before, providers=TWO), run(prompts=after, providers=TWO[::-1]))
    assert (len(found.regressed), found.obstacles) == (2 * regressed, [])
    assert (found.exit_code(), bool(found)) == (int(regressed > 0), not regressed)


@pytest.mark.parametrize(
    "tests",
    [[{"assert": YES}], [{"assert": YES}, {"assert": YES * 2 + [{"type": "regex", "value": "s"}]}]],
)
def test_tests_without_vars_or_ids_outlive_an_edited_prompt(tests):
    found = compare(*(run(prompts=[text, "yes!"], tests=tests) for text in ("yes", "no")))
    assert (len(found.regressed), found.obstacles) == (len(tests), [])


def test_edited_checks_and_descriptions_unpair_nothing():
    stricter = [{**test, "assert": [{"type": "contains", "value": "0"}]} for test in TESTS]
    found = compare(run(), run(tests=stricter))
    assert (len(found.regraded_down), found.unchanged, found.obstacles) == (2, 1, [])
    assert compare(run(), run(tests=[{**t, "description": str(t["vars"])} for t in TESTS]))


def test_new_tests_and_targets_are_no_regression():
    more = [*TESTS, {"vars": {"n": 9}, "assert": [{"type": "contains", "value": "never"}]}]
    assert compare(run(), run(tests=more, providers=["echo", *TWO]))


@pytest.mark.parametrize(
    ("later", "advice"),
    [
        ({"tests": TESTS[1:]}, "could not be found"),
        ({"tests": [{"vars": {"n": 0}}, *TESTS[1:]]}, "had no checks"),
        ({"providers": TWO[:1]}, "no match for y"),
        ({"prompts": ["yes {{n}}"]}, "no match for x · yes! {{n}}"),
        ({"providers": [TWO[0], {**TWO[1], "label": "v"}, {**TWO[1], "label": "w"}]}, "--target-b"),
    ],
)
def test_no_gate_opens_on_what_was_not_compared(later, advice):
    earlier = {"providers": TWO, "prompts": ["yes {{n}}", "yes! {{n}}"]}
    found = compare(run(**earlier), run(**earlier | later))
    assert found.exit_code() == found.exit_code(fail_on_regression=False, fail_on_drop=True) == 3
    assert advice in " ".join(found.obstacles)


def stored(name, *rows, **summary):
    return store(rows, **summary).folder.rename(name)


def test_a_missing_suite_is_not_replaced_by_one_with_the_same_ids():
    first, second = (row("t", "elm", suite=name, vars={"of": name}) for name in "xy")
    found = compare(stored("a", first, second), stored("b", first))
    assert (found.exit_code(), "nothing of y" in found.obstacles[0]) == (3, True)


@pytest.mark.parametrize(("output", "code"), [("elm", 0), ("oak", 3)])
def test_a_gap_in_the_earlier_run_matters_only_if_it_could_hide_a_regression(output, code):
    later = stored("b", row("one", "elm"), row("two", output))
    assert compare(stored("a", row("one", "elm"), erred("two")), later).exit_code() == code
    assert compare(stored("c", row("one", "elm"), state="interrupted"), later).exit_code() == code


def test_runs_that_checked_nothing_do_not_pass():
    assert compare(*(stored(name, row("t", "elm", [])) for name in "ab")).exit_code() == 3


def test_the_comparison_replaces_no_file_of_the_suite(agentv, write):
    cases = write("cases.json", json.dumps(TESTS))
    write("EVAL.yaml", "prompts: ['yes {{n}}']\nproviders: [echo]\ntests: [cases.json]")
    agentv("eval", "--run-dir", "a")
    assert agentv("compare", "a", "a", "-o", cases).returncode == 2
    assert json.loads(cases.read_text()) == TESTS


@pytest.mark.parametrize(
    ("later", "code"),
    [
        ("1,new,yes,yes\n2,refund,no,yes\n3,parcel,no,yes", 1),
        ("1,parcel,no,yes\n2,new,yes,yes", 3),
        ("1,refund,no,\n2,parcel,no,yes", 3),
        ("1,new,no,yes\n2,refund,yes,yes\n3,parcel,no,yes", 0),
    ],
)
def test_no_edit_of_a_sheet_hides_a_regression(agentv, write, later, code):
    checks = [
        {"type": "regex", "value": "."},
        {"type": "equals", "value": "{{ want }}", "when": "want"},
    ]
    tests = {"path": "t.csv", "columns": {"id": "No", "output": "said"}}
    for name, rows in (("a", "1,refund,yes,yes\n2,parcel,no,yes"), ("b", later)):
        write("t.csv", f"No,topic,said,want\n{rows}")
        evaluate({"tests": [tests], "defaultTest": {"assert": checks}}, run_dir=name)
    assert agentv("compare", "a", "b", "--fail-on-regression").returncode == code
