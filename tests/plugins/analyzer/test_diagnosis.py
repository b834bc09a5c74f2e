import json
from itertools import count
from pathlib import Path

import pytest

from agentv_core import AgentVError, SubScore, analyze, evaluate, hookimpl, load_suites
from support.judged_rows import found, judged, row, save
from support.stored_runs import case, erred

CAPITALS = {"France": "Paris", "Peru": "Lima", "Japan": "Tokyo", "Kenya": "Nairobi"}
PARSES = {"type": "javascript", "value": "JSON.parse(output).a"}
ALARMS = ("broken", "no-signal", "lax")


def has(text, kind="contains"):
    return {"type": kind, "value": text}


def capitals(say="It is {}.", checks=lambda city: [has(city)], **fields):
    return [
        case(land, say.format(city), checks(city), **{"prompt": f"Capital of {land}?", **fields})
        for land, city in CAPITALS.items()
    ]


def test_a_healthy_run_raises_no_alarm():
    weaker = [*capitals(target="small")[:3], case("Kenya", "Mombasa", [has("Nairobi")])]
    weaker[-1].target = "small"
    analysis = analyze(save([*capitals(), *weaker, erred("Chad", "HTTP 500")]))
    assert [finding for finding in analysis.findings if finding.kind in ALARMS] == []
    assert analysis.notes == ["The suite caught 16 of 16 wrong outputs (100%)."]


@pytest.mark.parametrize(
    ("rows", "pattern", "said"),
    [
        (lambda: [erred(f"t{n}", f"HTTP 401 for call {n}") for n in range(5)], "errors", "key"),
        (lambda: capitals(" ") + capitals("", target="other"), "empty", "8 of 8"),
        (lambda: capitals("", finish_reason="length"), "cut off", "max_tokens"),
        (lambda: capitals("Error: no route"), "errors", "message as their output"),
        (
            lambda: capitals("It is not {}", lambda city: [has(city, "equals")]),
            "never passes",
            "Read the",
        ),
        (
            lambda: [row(n, n, judged("Is right", False, error="401: bad key")) for n in "abc"],
            "throws",
            "Give the judge a key",
        ),
        (lambda: capitals("Please log in."), "alike", "same output"),
        (
            lambda: capitals("```\n{}\n```", lambda _: [{"type": "is-json"}, PARSES]),
            "throws",
            "the same for is-json",
        ),
        (
            lambda: capitals(
                "{}", lambda city: [has(city, "equals") | {"transform": "output.a.b"}]
            ),
            "throws",
            "`transform`",
        ),
        (lambda: capitals(checks=lambda city: [has(city.upper())]), "never passes", "icontains"),
        (
            lambda: capitals('```json\n"{}"\n```', lambda _: [{"type": "is-json"}]),
            "never passes",
            "fence",
        ),
        (
            lambda: capitals(checks=lambda _: [has("json.loads(output) == 1", "python")]),
            "throws",
            "4 times in 4",
        ),
        (lambda: capitals("{}?", lambda city: [has(city[::-1])])[:2], "nothing passes", "No case"),
    ],
)
def test_each_cause_is_named_once(rows, pattern, said):
    (finding,) = found(rows(), "broken")
    assert finding.pattern == pattern
    assert said in finding.evidence + finding.advice


def test_a_prompt_that_ignores_its_vars_is_the_one_cause_and_has_its_line(suite):
    tests = [{"vars": {"land": land}, "assert": [has(city)]} for land, city in CAPITALS.items()]
    evaluate(suite(*tests, prompts=["Capital of {land}?"]))
    first, *others = analyze().findings
    assert (first.kind, first.pattern, first.file) == ("broken", "same prompt", "EVAL.yaml")
    assert "`{land}` was sent as it is" in first.advice
    assert first.line > 1
    assert "broken" not in [finding.kind for finding in others]


@pytest.mark.parametrize(("tests", "alarms"), [("ab", 0), ("abcdef", 1)])
def test_a_few_hard_tests_that_meet_most_of_their_checks_are_not_broken(tests, alarms):
    rows = [
        row(name, f"About {name}", *(judged(f"Names {name}{n}", n > 0) for n in range(4)))
        for name in tests
    ]
    assert len(found(rows, "broken")) == alarms


def test_a_target_that_reads_the_vars_itself_is_not_broken():
    rows = capitals(prompt="go")
    for each in rows:
        each.vars = {"land": each.test_id}
    assert found(rows, "broken") == []


def test_one_canned_refusal_that_every_test_wants_is_not_broken():
    rows = capitals(
        "I'm sorry, but I can't help with that.", lambda city: [has(city, "not-contains")]
    )
    assert found(rows, "broken") == []
    assert not any("a refusal" in finding.evidence for finding in found(rows, "lax"))


def test_checks_that_never_tell_targets_apart_or_favour_the_worse():
    def checks(city):
        return [has(city), has(city[:3]), has("."), has(4 * " ", "not-contains"), has("Hm")]

    rows = capitals("It is {}.", checks, target="good") + capitals("Hm.", checks, target="bad")
    assert {(f.pattern, f.criterion) for f in found(rows, "no-signal")} == {
        ("same", "contains: ."),
        ("same", "not-contains: "),
        ("backwards", "contains: Hm"),
    }
    assert [case.target for f in found(rows, "no-signal") for case in f.cases] == ["good"]


def test_an_error_that_the_tests_ask_for_and_a_partial_score_are_not_broken():
    assert found(capitals("Error: {} is closed"), "broken") == []
    partial = SubScore(type="inspect:f1", value=0.9, passed=False)
    assert found([row(name, name, partial) for name in "abcd"], "broken") == []


def test_targets_that_are_equally_good_are_no_finding_unless_one_has_a_skill():
    def pair(*targets):
        return [row("t", name, judged("Names the port", True), target=name) for name in targets]

    assert found(pair("a", "b"), "no-signal") == []
    (finding,) = found(pair("with_skill", "without_skill"), "no-signal")
    assert finding.criterion == "Names the port"


def through(rows, **options):
    return {
        (test_id, shown.note.removeprefix("Passed: "))
        for finding in found(rows, "lax", **options)
        for test_id in finding.test_ids
        for shown in finding.cases
    }


def test_each_wrong_output_that_passes_is_shown():
    rows = [
        case("echo", "Yes: Oslo.", [has("Oslo")], prompt="Is it Oslo or Bergen?"),
        case("loose", "It is 4.", [has("4")], prompt="2+2?"),
        case("sum", "14", [has("14", "equals")], prompt="7+7?"),
    ]
    assert through(rows) == {("echo", "the prompt echoed."), ("loose", "the answer to sum.")}
    assert through([case("bare", "Hi", [has("x-ray", "not-contains")])]) == {
        ("bare", "an empty output."),
        ("bare", "a refusal."),
    }


@pytest.mark.parametrize(
    ("check", "say"),
    [({"type": "is-json"}, '{{"city": "{1}"}}'), (has("capital"), "The capital of {0} is {1}.")],
)
def test_answers_of_one_form_are_still_different_answers(check, say):
    rows = [
        case(land, say.format(land, city), [check], prompt=f"What about {land}?")
        for land, city in CAPITALS.items()
    ]
    assert {test_id for test_id, _ in through(rows)} == set(CAPITALS)


@pytest.mark.parametrize("check", [has("positive"), {"type": "is-json"}])
def test_one_label_with_another_confidence_is_the_same_answer(check):
    answers = {f"Review {n}": f'{{"mood": "positive", "sure": 0.9{n}}}' for n in range(3)}
    assert through([case(q, a, [check], prompt=q) for q, a in answers.items()]) == set()


def test_one_greeting_is_no_wrong_answer_to_another():
    said = {"Hi": "Hello there, how can I help?", "Good morning": "Morning, welcome to Acme."}
    rows = [row(q, a, judged("Greets the user", True), prompt=q) for q, a in said.items()]

    def judge(prompt):
        return json.dumps({"pass": any(answer in prompt for answer in said.values())})

    assert through(rows, challenge=True, grader=judge) == set()


def test_two_tests_may_want_the_same_label():
    answers = [("a", "positive"), ("b", "Surely a positive review"), ("c", "negative")]
    rows = [
        case(n, say, [has("negative" if n == "c" else "positive")], prompt=n) for n, say in answers
    ]
    assert through(rows) == set()


def test_a_threshold_counts_and_an_unasked_judge_decides_nothing():
    checks = [has("elm"), has("oak", "not-contains")]
    assert ("t", "an empty output.") in through([case("t", "elm", checks, 0.5)])
    assert through([case("t", "elm", checks)]) == set()
    plain = case("t", "elm", checks[1:]).subscores
    assert through([row("t", "elm", *plain, judged("Names a tree", True))]) == set()


def test_a_challenge_asks_the_judge_and_runs_only_the_scripts_of_a_given_suite(suite, write):
    write(
        "judge.py",
        """
        def call_api(prompt, options, context):
            passed = prompt.count("elm tree") > 1 or "highest score" in prompt
            return {"output": '{"reason": "so", "pass": %s}' % str(passed).lower()}
        """,
    )
    write("mark.py", "def get_assert(output, context):\n  open('ran', 'w').close()\n  return True")
    tests = [
        {"id": "judged", "vars": {"say": "elm tree"}, "assert": [has("Is a plant", "llm-rubric")]},
        {"id": "script", "vars": {"say": "oak"}, "assert": [has("file://mark.py", "python")]},
    ]
    path = suite(*tests, defaultTest={"options": {"provider": "file://judge.py"}})
    run = evaluate(path)
    Path("ran").unlink()

    def lax(**options):
        findings = analyze(run, **options).findings
        return {f.test_ids[0]: f.pattern for f in findings if f.kind == "lax"}

    assert lax() == lax(suite=path) == lax(challenge=True, dry_run=True) == {}
    assert lax(challenge=True) == {"judged": "flattery of the judge"}
    assert not Path("ran").exists()
    assert lax(challenge=True, suite=path)["script"] == "an empty output"
    assert "python" in [finding.evaluator for finding in analyze(path, challenge=True).findings]


def test_results_never_choose_the_judge_of_a_challenge():
    node = judged("Is a plant", True, parameters={"provider": "exec:touch ran"})
    with pytest.raises(AgentVError, match="needs a judge"):
        analyze(save([row("t", "elm", node)]), challenge=True)


def test_finding_the_lines_of_a_run_runs_none_of_its_suite(suite, write):
    tests = json.dumps([{"vars": {"say": "a"}, "assert": [has("b", "not-contains")]}])
    write("make.py", f"def tests():\n  open('ran', 'w').close()\n  return {tests}")
    run = evaluate(load_suites(suite("file://make.py:tests")))
    Path("ran").unlink()
    assert analyze(run).findings
    assert not Path("ran").exists()


def test_lax_samples_by_size_and_never_by_the_clock(monkeypatch):
    def check(kind, value):
        return SubScore(name=kind, type=kind, value=1, passed=True, parameters={"value": value})

    slow = row("slow", "a b", check("regex", r"^(\w+ ?)*$"), prompt="a" * 60 + "!")
    rows = [row(f"t{n}", f"a{n} " * 500, check("regex", ".*a.*")) for n in range(30)]
    path = save([slow, *rows])
    [note] = analyze(path).notes
    assert note.startswith("A sample of ")
    monkeypatch.setattr("time.process_time", count(step=100).__next__)
    assert analyze(path).notes == [note]


def test_the_analyzers_own_trials_are_not_cases_for_plugins(plug):
    entered = []

    class Watcher:
        @hookimpl
        def agentv_around_case(self, case):
            entered.append(case)
            yield

    short = {"type": "word-count", "value": {"max": 731}}
    path = save(capitals("Well, that is {}.", lambda _: [short]))
    plug(Watcher())
    assert {"vacuous", "lax"} <= {finding.kind for finding in analyze(path).findings}
    assert entered == []
