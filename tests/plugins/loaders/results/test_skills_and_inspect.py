import io
import json
import sys

import pytest

from agentv_core import AgentVError, analyze, open_run
from agentv_plugins.loaders.results import json_stream

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile


def grading(*verdicts, key="expectations"):
    items = [{"text": f"Does {n}", "passed": v, "evidence": "seen"} for n, v in enumerate(verdicts)]
    return json.dumps({key: items})


@pytest.mark.parametrize("run", ["", "/run-1"])
def test_an_iteration_has_a_target_for_each_configuration(write, run):
    write("ws/iteration-2/eval-a/with_skill/grading.json", grading(False))
    test = "ws/iteration-10/eval-a"
    write(f"{test}/eval_metadata.json", '{"prompt": "Plan it"}')
    write(f"{test}/with_skill{run}/grading.json", grading(True, True))
    write(f"{test}/with_skill{run}/outputs/plan.md", "A plan")
    write(f"{test}/without_skill{run}/grading.json", grading(True, False, key="assertion_results"))
    for folder in ("ws", "ws/iteration-10", test):
        assert [(r.test_id, r.target, r.score, r.output, r.prompt) for r in open_run(folder)] == [
            ("eval-a", "with_skill", 1, "A plan", "Plan it"),
            ("eval-a", "without_skill", 0.5, "", "Plan it"),
        ]
    assert [(f.kind, f.criterion) for f in analyze("ws").findings] == [("no-signal", "Does 0")]


def test_an_ungraded_expectation_is_no_pass_and_a_bad_file_is_named(write):
    (row,) = open_run(write("one/grading.json", grading(True, None)))
    assert row.status == "error"
    write("it/a/with_skill/grading.json", grading(True))
    write("it/b/with_skill/grading.json", "{")
    run = open_run("it")
    assert len(list(run)) == 1
    assert "b/with_skill/grading.json" in run.problems[0].replace("\\", "/")


def sample(number, value, **more):
    content = [{"type": "reasoning", "reasoning": "hm"}, {"type": "text", "text": "attachment://k"}]
    return {
        "id": number,
        "epoch": 1,
        "input": [{"role": "user", "content": "Capital?"}],
        "target": "Lima",
        "output": {"choices": [{"message": {"content": content}, "stop_reason": "stop"}]},
        "scores": {"match": {"value": value}},
        "attachments": {"k": "Lima"},
        **more,
    }


HEADER = {"version": 2, "status": "success", "eval": {"task": "caps", "model": "m"}}
SAMPLES = [
    sample(1, "C"),
    sample(1, "I", epoch=2),
    sample(2, "P"),
    sample(3, float("nan")),
    sample(4, {"a": True, "b": 1}),
    sample(5, None, scores=None, error={"message": "boom"}),
]


@pytest.mark.parametrize("packing", [None, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD])
def test_both_forms_of_an_inspect_log_give_the_same_rows(write, packing):
    path = write("log.json", json.dumps({**HEADER, "samples": SAMPLES}))
    if packing:
        with zipfile.ZipFile(path := "log.eval", "w", packing) as archive:
            archive.writestr("header.json", json.dumps(HEADER))
            for each in SAMPLES:
                archive.writestr(
                    f"samples/{each['id']}_epoch_{each['epoch']}.json", json.dumps(each)
                )
    rows = list(open_run(path))
    assert [(row.status, row.score, row.repeat) for row in rows] == [
        ("pass", 1, 0),
        ("fail", 0, 1),
        ("fail", 0.5, 0),
        ("error", None, 0),
        ("pass", 1, 0),
        ("error", None, 0),
    ]
    assert {(row.output, row.prompt, row.target) for row in rows} == {("Lima", "Capital?", "m")}


@pytest.mark.parametrize(
    ("status", "more", "passed"),
    [("success", [], True), ("error", [], False), ("success", [{"id": 2}], False)],
)
def test_a_log_that_lacks_samples_opens_no_gate(write, status, more, passed):
    log = {**HEADER, "status": status, "samples": [SAMPLES[0], *more]}
    assert open_run(write("log.json", json.dumps(log))).passed is passed


def test_a_task_that_failed_is_stopped_and_has_no_unreadable_row(write):
    log = {**HEADER, "status": "error", "error": {"message": "x" * 9000}, "samples": SAMPLES}
    run = open_run(write("log.json", json.dumps(log)))
    assert (run.summary.state, run.problems) == ("stopped", [])
    assert len(run.summary.stop_reason) < 400


def test_a_count_or_a_rating_is_no_verdict(write):
    samples = [sample(1, {"right": 0, "steps": 3}), sample(2, {"right": 1, "steps": 0})]
    samples += [sample(3, 1), sample(4, 5)]
    rows = list(open_run(write("log.json", json.dumps({**HEADER, "samples": samples}))))
    verdicts = [(row.status, row.score) for row in rows]
    assert verdicts == [("fail", 0), ("pass", 1), *[("unchecked", None)] * 2]
    assert sorted(rows[0].named_scores.values()) == [0, 3]


def test_a_rounding_error_makes_no_count_of_a_score(write):
    log = {**HEADER, "samples": [sample(1, 1.0000000000000002), sample(2, 0.1)]}
    assert [row.status for row in open_run(write("log.json", json.dumps(log)))] == ["pass", "fail"]


def test_a_task_that_failed_before_any_sample_says_why(write):
    log = {**HEADER, "status": "error", "error": {"message": "boom"}}
    with pytest.raises(AgentVError, match=r"has no samples.*boom"):
        list(open_run(write("log.json", json.dumps(log))))


def test_a_log_that_is_cut_short_is_an_error(write):
    text = json.dumps({**HEADER, "samples": SAMPLES})
    for path in (write("log.json", text[:-40]), write("log.eval", "PK and no more")):
        with pytest.raises(AgentVError, match=r"log\.(json|eval) is not"):
            list(open_run(path))


@pytest.mark.parametrize("chunk", range(1, 12))
def test_a_streamed_object_reads_the_same_wherever_it_is_cut(monkeypatch, chunk):
    monkeypatch.setattr(json_stream, "_CHUNK", chunk)
    text = json.dumps({"a": 12345, "list": [{"b": "]"}, 678, []], "c": None}, indent=1)
    assert list(json_stream.members(io.StringIO(text), "list")) == [
        ("a", 12345),
        *(("list", item) for item in ({"b": "]"}, 678, [])),
        ("c", None),
    ]
