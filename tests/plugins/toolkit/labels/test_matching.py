import csv
import os
import time
import weakref
from pathlib import Path

import pytest

from agentv_core import AgentVError, evaluate, open_run
from agentv_plugins.toolkit.labels.matching import Labels
from support.judged_rows import judged, row, save


def match(labels, *rows):
    return Labels.read(labels).match(open_run(save(rows)))


def used(matches):
    return [
        (e.case.test_id, e.case.target, e.case.repeat, e.label.passed) for e in matches.labelled
    ]


def case(test_id, output, **fields):
    return row(test_id, output, judged("Is right", True), **fields)


def run_saying(**outputs):
    tests = [{"id": name, "vars": {"name": name}, "assert": [{"type": "is-json"}]} for name in "ab"]
    return evaluate({"prompts": ["{{ name }}"], "tests": tests}, target=lambda name: outputs[name])


def test_a_hash_keeps_a_label_on_its_output_whatever_the_target_is_called():
    old = case("a", "Oslo", target="old")
    labels = [{"test_id": "a", "target": "old", "label": "pass", "output_hash": old.output_hash}]
    assert used(match(labels, case("a", "Oslo", target="new"))) == [("a", "new", 0, True)]
    changed = match(labels, case("a", "Bergen", target="old"))
    assert not changed.labelled
    assert changed.problems == [
        "label 1: the label of 'a' is not used: it is for a different output"
    ]


def test_a_label_follows_its_output_to_another_repeat():
    labels = [{"test_id": "a", "repeat": 0, "label": "pass", "output": "Oslo"}]
    rows = case("a", "Bergen"), case("a", "Oslo", repeat=1), case("a", "Oslo", repeat=2)
    assert used(match(labels, *rows)) == [("a", "bot", 1, True)]


def test_a_file_without_hashes_stays_with_the_outputs_it_was_first_used_on(write):
    path = write("labels.csv", "test_id,label\na,pass\nb,fail\n")
    first = match(path, case("a", "Oslo"), case("b", "Rome"))
    assert len(first.labelled) == 2
    assert "labels.csv.lock now ties" in first.notes[0]

    later = match(path, case("a", "Oslo"), case("b", "Oslo, I think"))
    assert (used(later), later.notes) == ([("a", "bot", 0, True)], [])
    assert "labels.csv:3: the label of 'b' is not used: it is for a different" in later.problems[0]

    Path("labels.csv.lock").unlink()
    assert len(match(path, case("a", "Oslo"), case("b", "Oslo, I think")).labelled) == 2


def test_a_file_that_is_older_than_the_run_belongs_to_the_run_before_it(write):
    first = run_saying(a="Oslo", b="Rome")
    path = write("labels.csv", "test_id,label\na,pass\nb,fail\n")
    os.utime(path, (now := time.time(), now))
    time.sleep(0.002)  # a run's start is kept to the millisecond
    second = run_saying(a="Oslo", b="Oslo")
    found = Labels.read(path).match(second)
    assert [each.case.test_id for each in found.labelled] == ["a"]
    assert first.summary.run_id in found.notes[0]
    assert len(Labels.read(path).match(first).labelled) == 2

    Path("labels.csv.lock").unlink()
    os.utime(path, (now + 60, now + 60))
    assert len(Labels.read(path).match(second).labelled) == 2


def test_the_csv_report_with_a_label_column_is_a_labels_file():
    run_saying(a="=1+1", b='Two\n"lines"').export("out.csv")
    with open("out.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    with open("labels.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([[*rows[0], "Label"], *([*each, "pass"] for each in rows[1:])])
    found = Labels.read("labels.csv").match(run_saying(a="=1+1", b="Other"))
    assert [each.case.test_id for each in found.labelled] == ["a"]
    assert not Path("labels.csv.lock").exists()


def test_no_row_outlives_the_matching_of_its_test():
    run = open_run(save([case(name, "x") for name in "abc"]))
    labels, held = Labels.read([{"test_id": name, "label": "pass"} for name in "abc"]), []
    matches = labels.match(run, see=lambda found: held.extend(weakref.ref(e.row) for e in found))
    assert len(matches.labelled) == 3
    assert [row() for row in held] == [None] * 3


def test_the_prompt_column_may_hold_the_text():
    rows = case("a", "x", prompt="Say\nx"), case("a", "y", prompt="Say y", prompt_label="2")
    (found,) = match([{"test_id": "a", "prompt": "Say x", "label": "ok"}], *rows).labelled
    assert found.case.output_hash == rows[0].output_hash


@pytest.mark.parametrize(
    ("label", "why"),
    [
        ({"test_id": "z"}, "the run has no test with that id"),
        ({"test_id": "two"}, "the test has 2 different outputs; say which by its target"),
        ({"test_id": "a", "target": "bto"}, "its target is 'bto', and the run has bot"),
        ({"test_id": "a", "repeat": 3}, "it has no output in repeat 3"),
        ({"test_id": "a", "check": "tone"}, "it has no check 'tone'; it has llm-rubric"),
        ({"test_id": "down"}, "its case has no output"),
        ({"test_id": "erred"}, "its case reached no verdict"),
        ({"test_id": "twin"}, "several tests have that id"),
        ({"test_id": "saved", "check": "llm-rubric"}, "its check was skipped"),
    ],
)
def test_a_label_that_cannot_be_used_is_named(label, why):
    found = match(
        [{**label, "label": "pass"}],
        case("a", "x"),
        *(case("two", name, target=name) for name in "pq"),
        *(case("twin", "x", suite=name) for name in "pq"),
        case("down", "", status="error", answered=False),
        case("erred", "x", status="error"),
        row("saved", "x", judged("Is right", False, skipped=True)),
    )
    assert all(each.verdict is None for each in found.labelled)
    (problem,) = found.problems
    assert why in problem


def test_labels_that_conflict_are_both_left_out_and_those_that_agree_count_once(write):
    path = write("l.csv", "test_id,label,target\na,pass,\nb,pass,\na,fail,bot\nb,yes,bot\n")
    found = match(path, case("a", "x"), case("b", "y"))
    assert used(found) == [("b", "bot", 0, True)]
    assert found.problems == [
        "l.csv:2: the label of 'a' is not used: it conflicts with l.csv:4",
        "l.csv:4: the label of 'a' is not used: it conflicts with l.csv:2",
    ]


def test_repeats_that_count_from_one_are_refused(write):
    path = write("l.csv", "test_id,repeat,label\na,1,pass\na,2,fail\n")
    with pytest.raises(AgentVError, match=r"l\.csv:3: 'a' has no repeat 2; number the repeats"):
        match(path, *(case("a", f"x{n}", repeat=n, repeats=2) for n in range(2)))
    assert not Path("l.csv.lock").exists()


def test_a_label_follows_a_reworded_check_but_not_to_its_neighbour():
    def with_checks(*ids):
        nodes = [judged(each, True, id=each, name=f"rubric-{n}") for n, each in enumerate(ids)]
        return open_run(save([row("a", "x", *nodes)], f"{''.join(ids)}.jsonl"))

    labels = Labels.read([{"test_id": "a", "check": "old", "label": "pass"}])
    earlier = labels.match(with_checks("old", "other"))
    shown = []
    labels.match(with_checks("new", "other"), earlier, shown.extend)
    assert [each.check.id for each in shown] == ["new"]
    assert not labels.match(with_checks("other", "new"), earlier).labelled
    assert not labels.match(with_checks("new", "other")).labelled


def test_a_column_of_the_tests_is_for_the_output_beside_it_or_else_the_first_one():
    def in_tests(*outputs):
        cells = [{"human_label": "pass", "output": "Oslo"}, {"human_label:llm-rubric": "fail"}]
        rows = [case(n, o, vars=v) for n, o, v in zip("ab", outputs, cells, strict=True)]
        run = open_run(save(rows))
        return [
            each.case.test_id for each in Labels.in_tests(run, "human_label").match(run).labelled
        ]

    assert in_tests("Bergen", "Rome") == ["b"]
    assert in_tests("Oslo", "Milan") == ["a"]


def test_repeats_that_may_count_from_one_are_pointed_out(write):
    path = write("l.csv", "test_id,repeat,label\na,1,pass\n")
    found = match(path, *(case("a", f"x{n}", repeat=n, repeats=2) for n in range(2)))
    assert "No label is for repeat 0" in found.notes[-1]
