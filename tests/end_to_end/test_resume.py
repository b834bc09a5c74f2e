import random
import resource
import signal
from collections import Counter
from pathlib import Path

import pytest

from agentv_core import evaluate
from support.model_server import Reply, verdict
from support.resuming import RESUME, asked


def saved():
    path = Path("run/results.jsonl")
    return path.read_bytes().count(b"\n") if path.exists() else 0


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_keeps_its_rows_and_has_one_writer(server, suite, start, rows, agentv, how):
    path = suite(10)
    server.script(*[server.default] * 4, Reply(delay=120))
    process = start("--run-dir", "run", "--no-cache", "-j1", until=lambda: len(server.calls) == 5)
    second = agentv("eval", path, "--run-dir", "run", "--resume")
    assert (second.returncode, "another run is writing" in second.text) == (2, True)
    process.send_signal(how)
    assert process.wait(60) == (130 if how == signal.SIGINT else -how)
    assert "Traceback" not in process.stdout.read()
    server.calls.clear()
    assert evaluate(path, **RESUME).passed
    assert asked(server) == [f"w{n}" for n in range(4, 10)]
    assert sorted(row["test_id"] for row in rows()) == [f"w{n}" for n in range(10)]


@pytest.mark.parametrize("lost", [1, 40])
def test_a_torn_last_line_is_run_again(server, suite, rows, lost):
    results = evaluate(suite(3), run_dir="run", jobs=1).path
    results.write_bytes(results.read_bytes()[:-lost])
    server.calls.clear()
    assert evaluate(suite(3), **RESUME).passed
    assert (asked(server), len(rows())) == (["w2"], 3)


def test_a_full_disk_stops_the_run_and_loses_no_row(suite, start, rows, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # or the limit cuts cached modules short
    path = suite(30, providers=["echo"], prompts=["{{ word | upper }}"])
    limit = (resource.RLIMIT_FSIZE, (5000, 5000))
    process = start("--run-dir", "run", preexec_fn=lambda: resource.setrlimit(*limit))
    assert process.wait(60) == 2
    assert "--resume" in process.stdout.read()
    before = Path("run/results.jsonl").read_bytes().rpartition(b"\n")[0]
    assert evaluate(path, **RESUME).passed
    assert before
    assert Path("run/results.jsonl").read_bytes().startswith(before)
    assert len({row["test_id"] for row in rows()}) == len(rows()) == 30


def test_cases_are_matched_by_content(server, suite, rows):
    evaluate(suite(["a", "b", "b", "c", "d"]), run_dir="run", cache=False)
    server.calls.clear()
    assert evaluate(suite(["d", "b", "edited", "b", "b", "a"]), **RESUME).passed
    assert asked(server) == ["b", "edited"]
    assert sorted(row["test_id"] for row in rows()) == ["a", "b", "b", "b", "d", "edited"]


@pytest.mark.parametrize("edit", [{"config": {"temperature": 1}}, {"prompts": ["{{ word }} "]}])
def test_an_edited_provider_or_prompt_runs_again(server, suite, rows, edit):
    evaluate(suite(2), run_dir="run", cache=False)
    evaluate(suite(2, **edit), **RESUME)
    assert (len(server.calls), len(rows())) == (4, 2)


def test_only_the_failures_run_again(server, suite, rows):
    check = [{"type": "regex", "value": "^[A-Z]"}]
    tests = [{"description": "same", "vars": {"word": w}, "assert": check} for w in "abcd"]
    path = suite(0, tests=[*tests, {"assert": check}], defaultTest={"vars": {"word": "e"}})
    answer, server.default = server.default, lambda call: "no" if call.text in "be" else "OK"
    assert evaluate(path, run_dir="run", cache=False).summary.totals.failed == 2
    server.default = answer
    server.calls.clear()
    assert evaluate(path, **RESUME, retry_failures=True).passed
    assert (asked(server), len(rows())) == (["b", "e"], 5)


def test_an_output_whose_judge_failed_is_not_paid_for_twice(server, suite, rows):
    path = suite(3, "Is loud")
    answer = server.default
    server.default = lambda c: (
        Reply(status=500) if "<output" in c.text and "W1" in c.text else answer(c)
    )
    for _ in range(2):
        assert evaluate(path, **RESUME, retry_errors=True).summary.totals.errors == 1
    server.default = answer
    assert evaluate(path, **RESUME, retry_errors=True).passed
    assert (asked(server), len(rows())) == (["w0", "w1", "w2"], 3)


def test_a_run_folder_is_never_overwritten(suite, agentv, rows):
    evaluate(suite(2), run_dir="run")
    done = agentv("eval", suite(1), "--run-dir", "run")
    assert (done.returncode, "--resume" in done.text, len(rows())) == (2, True, 2)


@pytest.mark.parametrize(("seed", "cache"), [(1, "--cache"), (2, "--no-cache")])
def test_killed_at_random_against_a_bad_server(server, suite, start, rows, seed, cache):
    chance = random.Random(seed)
    faults = [
        Reply(status=429, headers={"Retry-After": "0.01"}),
        Reply(status=500),
        Reply(delay=120),
        Reply(raw=b"<html>\xff"),
        Reply(raw={"choices": []}),
    ]
    nonsense = ["Fine by me.", Reply('{"pass": true, "rea', finish="length"), {"pass": "perhaps"}]

    def answer(call):
        judging = call.model == "judge"
        if chance.random() < 0.25:
            return chance.choice(faults + nonsense if judging else faults)
        return (
            verdict(call, passed="7\n</output" not in call.text) if judging else call.text.upper()
        )

    server.default = answer
    path = suite(60, "Has no seven", config={"timeout_ms": 500, "maxRetries": 2})
    for how in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGTERM):
        goal = len(server.calls) + chance.randint(5, 50)
        flags = ("--run-dir", "run", "--retry-errors", cache, "--repeat", "2")
        process = start(*flags, until=lambda goal=goal: len(server.calls) >= goal)
        process.send_signal(how)
        assert "Traceback" not in process.communicate(timeout=60)[0]
    assert 0 < saved() < 120
    options = {**RESUME, "cache": cache == "--cache", "retry_errors": True, "repeat": 2}
    assert any(not evaluate(path, **options).summary.totals.errors for _ in range(20))
    assert Counter((r["test_id"], r["repeat"], r["output"], r["status"]) for r in rows()) == {
        (f"w{n}", repeat, f"W{n}", "fail" if n % 10 == 7 else "pass"): 1
        for n in range(60)
        for repeat in range(2)
    }
