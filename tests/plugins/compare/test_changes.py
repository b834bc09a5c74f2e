import json

import pytest

from agentv_core import ToolCall, Usage, evaluate, open_run
from agentv_plugins.compare import compare
from agentv_plugins.regrade import regrade
from support.judged_rows import save
from support.places import ROOT
from support.stored_runs import case as row
from support.stored_runs import store


def repeats(size, **passes):
    return {name: ["yes"] * count + ["no"] * (size - count) for name, count in passes.items()}


def names(changes):
    return sorted(change.test_id for change in changes)


def rubric(text, verdict=None):
    judge = verdict or (
        lambda prompt: json.dumps({"pass": "strictly" not in prompt, "reason": "so"})
    )
    return {"checks": [{"type": "llm-rubric", "value": text}], "judge": judge}


def test_a_flaky_test_is_told_from_a_regression(answering):
    before = answering(repeats(5, up=2, down=4, steady=5, broken=5))
    found = compare(before, answering(repeats(5, up=4, down=2, steady=5, broken=5)))
    assert (names(found.flaky), found.regressed, found.exit_code()) == (["down", "up"], [], 0)
    found = compare(before, answering(repeats(5, up=4, down=2, steady=5, broken=0)))
    assert (names(found.regressed), found.exit_code()) == (["broken"], 1)


def test_a_sharp_drop_need_not_reach_zero(answering):
    found = compare(answering(repeats(10, a=10, b=2)), answering(repeats(10, a=3, b=9)))
    assert (names(found.regressed), names(found.fixed)) == (["a"], ["b"])


def test_small_drops_all_one_way_are_regressions(answering):
    runs = [answering(repeats(3, **dict.fromkeys("abcdefgh", count))) for count in (3, 2)]
    assert len(compare(*runs).regressed) == len(compare(*runs[::-1]).fixed) == 8


def test_a_break_that_luck_may_explain_is_neither_a_regression_nor_a_pass(answering):
    before = answering(repeats(3, a=2, b=1, c=2, d=1, lucky=3))
    found = compare(before, answering(repeats(3, a=1, b=2, c=1, d=2, lucky=0)))
    assert (found.regressed, found.exit_code()) == ([], 3)
    assert "1 test (lucky)" in found.obstacles[0]
    assert "--repeat" in found.obstacles[0]


def test_without_repeats_changes_both_ways_bring_the_advice_to_repeat(answering):
    found = compare(answering({"a": "yes", "b": "no"}), answering({"a": "no", "b": "yes"}))
    assert (names(found.regressed), "--repeat" in found.notes[0]) == (["a"], True)


def test_a_reworded_rubric_is_no_regression_of_the_target(agentv, answering):
    for folder, text in (("a", "Is polite"), ("b", "Is strictly polite")):
        answering({"one": "Hi", "two": "Yo"}, run_dir=folder, **rubric(text))
    done = agentv("compare", "a", "b", "--fail-on-regression")
    assert (done.returncode, "0 regressed, 0 fixed, 2 regraded" in done.stdout) == (1, True)
    assert "the target did not change" in done.stdout
    assert names(compare("b", "a").regraded_up) == ["one", "two"]


def test_a_new_output_under_new_checks_is_a_regression(answering):
    before = answering({"same": "Hi", "other": "Hi"}, **rubric("Is polite"))
    found = compare(
        before, answering({"same": "Hi", "other": "Yo"}, **rubric("Is strictly polite"))
    )
    assert (names(found.regraded_down), names(found.regressed)) == (["same"], ["other"])
    assert "both another output and edited checks" in found.notes[1]


def test_an_edited_script_regrades(write, suite, case):
    path = suite(case("a", check={"type": "python", "value": "file://check.py"}))
    write("check.py", "def get_assert(output, context):\n    return True")
    before = evaluate(path)
    write("check.py", "def get_assert(output, context):\n    return False")
    for after in (evaluate(path), regrade(before)):
        assert names(compare(before, after).regraded_down) == ["a"]


def test_a_judge_that_wavers_on_one_output(answering):
    def run(*verdicts):
        left = [json.dumps({"pass": each, "reason": "so"}) for each in verdicts]
        return answering({"a": ["Hi"] * len(left)}, **rubric("Is polite", lambda _: left.pop()))

    assert names(compare(run(True), run(False)).regraded_down) == ["a"]
    assert names(compare(run(True, True, True), run(True, False, True)).flaky) == ["a"]


@pytest.mark.parametrize("added", [[], [{"type": "contains", "value": "elm"}]])
def test_the_same_output_at_a_higher_cost_is_a_regression(added):
    def run(cost, more):
        checks = [{"type": "cost", "threshold": 1}, *more]
        suite = {"prompts": ["?"], "tests": [{"id": "a", "assert": checks}]}
        return evaluate(suite, target=lambda _: {"output": "elm", "cost": cost})

    (change,) = compare(run(0.5, []), run(2, added)).regressed
    assert change.same_output


def test_long_outputs_are_shown_from_where_they_part(agentv, answering):
    for folder, end in (("a", "yes"), ("b", "\x1b[31m<b>no</b>")):
        answering({"long": f"{'word ' * 200}{end}"}, run_dir=folder)
    done = agentv("compare", "a", "b", "-o", "c.md")
    assert ("word yes\n" in done.stdout, "\x1b" in done.stdout) == (True, False)
    with open("c.md", encoding="utf-8") as file:
        assert "<b>" not in file.read()


def test_every_change_is_counted_though_few_come_with_outputs(answering):
    runs = [
        answering({f"{kind}{n}": said for n in range(3) for kind, said in answers.items()})
        for answers in ({"a": "yes", "b": "yes"}, {"a": "no", "b": "yes!"})
    ]
    found = compare(*runs, limit=2)
    assert [bool(change.outputs) for change in found.regressed] == [True, True, False]
    assert (len(found.reworded), found.reworded_count, found.unchanged) == (2, 3, 3)


def test_a_test_without_a_name_is_shown_with_its_vars():
    tests = [{"vars": {"city": "Oslo"}, "assert": [{"type": "contains", "value": "yes"}]}]
    runs = [
        evaluate({"prompts": [f"{said} {{{{ city }}}}"], "providers": ["echo"], "tests": tests})
        for said in ("yes", "no")
    ]
    assert compare(*runs).regressed[0].title.endswith(" (city=Oslo)")


def test_rows_that_are_gone_keep_the_gate_shut(answering):
    before, after = (answering({"a": "yes", "b": "yes"}, run_dir=name) for name in "ab")
    for run in (before, after):
        run.path.write_text(run.path.read_text().splitlines()[0])
    found = compare("a", "b")
    assert (found.unfinished, found.exit_code(), found.notes[0][:3]) == (True, 3, "a: ")


def test_tool_calls_are_part_of_a_changed_output():
    def stored(name, tool):
        calls = [ToolCall(tool=tool, input={})]
        return store([row("t", "elm", tool_calls=calls)]).folder.rename(name)

    (change,) = compare(stored("a", "search"), stored("b", "guess")).reworded
    assert change.outputs == ("search({})\nelm", "guess({})\nelm")


@pytest.mark.parametrize("folder", sorted((ROOT / "tests/fixtures").glob("**/results.jsonl")))
def test_a_skimmed_row_lacks_only_its_tree(folder):
    run = open_run(folder)
    for (place, skimmed), whole in zip(run.skim(), run, strict=True):
        assert run.row_at(place) == whole
        assert skimmed.model_dump(exclude={"subscores"}) == whole.model_dump(exclude={"subscores"})


def test_changes_are_listed_in_the_order_of_the_suite():
    before, after = (
        save([row(name, said, test_index="abc".index(name)) for name in "cab"], f"{said}.jsonl")
        for said in ("elm", "oak")
    )
    assert [change.test_id for change in compare(before, after).regressed] == ["a", "b", "c"]


@pytest.mark.parametrize("usage", [None, Usage(input=9, output=3)])
def test_a_model_that_fails_a_prompt_that_it_passed_may_be_flaky(usage):
    found = compare(save([row("t", "elm")], "a.jsonl"), save([row("t", "oak", usage=usage)]))
    assert any("--repeat" in note for note in found.notes) == bool(usage)


@pytest.mark.parametrize(("answer", "code"), [("yes", 3), ("Yes, yes please", 0)])
@pytest.mark.parametrize("in_a_set", [False, True])
def test_a_lower_threshold_cannot_hide_a_regression(answering, answer, code, in_a_set):
    checks = [{"type": "contains", "value": word} for word in ("yes", "please")]
    group = {"type": "assert-set", "assert": checks}
    before = answering({"a": "yes please"}, [group] if in_a_set else checks)
    if in_a_set:
        after = answering({"a": answer}, [{**group, "threshold": 0.5}])
    else:
        after = answering({"a": answer}, checks, threshold=0.5)
    assert compare(before, after).exit_code() == code


def test_a_check_is_known_by_its_parameters_when_its_threshold_changes(answering):
    def overlap(value, threshold):
        return {"type": "rouge-n", "value": value, "threshold": threshold}

    strict, loose = overlap("a b", 0.7), overlap("a x", 0.3)
    before = answering({"a": "a b"}, [strict, loose])
    assert compare(before, answering({"a": "a b c"}, [loose, strict])).exit_code() == 0
    after = answering({"a": "a c"}, [loose, overlap("a b", 0.4), overlap("a", 0.1)])
    assert compare(before, after).exit_code() == 3


def test_a_threshold_that_lets_a_field_be_wrong_cannot_hide_a_regression(answering):
    check = {"type": "field-accuracy", "value": {"a": 1, "b": 2}}
    before = answering({"a": '{"a": 1, "b": 2}'}, [check])
    after = answering({"a": '{"a": 1, "b": 3}'}, [{**check, "threshold": 0.5}])
    assert compare(before, after).exit_code() == 3
