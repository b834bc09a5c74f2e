"""`--model`. The model and the judges are scripts, and every text is model-written."""

import json
import re
from pathlib import Path

import pytest

from agentv_core import AgentVError, analyze, evaluate, grade
from support.judged_rows import found, graded, save
from support.model_server import ModelServer

VOWEL = "Its initial is a vowel"
CAPITAL = {"type": "regex", "value": "^[AEIOU]"}
ANY_CASE = {"type": "regex", "value": "(?i)^[aeiou]"}
NEAR = ["Oat", "oat", "Yam", "Boat"]

JUDGE = """
    import re

    def judge(prompt, options, context):
        asked = context["messages"][-1]["content"]
        parts = dict(re.findall(r"(?s)<(rubric|output)-\\w+>\\n(.*?)\\n</", asked))
        rubric, output = parts["rubric"], parts["output"]
        holds = "vowel" not in rubric or output[0] in "aeiouAEIOU"
        holds &= "fruit" not in rubric or output in ("Apple", "Pear", "apricot")
        return {"output": {"reason": "", "pass": holds}}
"""


@pytest.fixture
def grader(write):
    write("judge.py", JUDGE)
    return "file://judge.py:judge"


def says(**review):
    return lambda prompt: json.dumps({"checks": [], "near_misses": NEAR, **review})


def vowels():
    return graded(VOWEL, ["Apple", "Egg"], ["Pear"])


@pytest.mark.parametrize(
    ("proposal", "stands"),
    [
        (ANY_CASE, True),
        (CAPITAL, False),  # it fits the stored outputs, but not a near miss
        ({"type": "icontains", "value": "oat"}, False),
        ({"type": "regex", "value": "("}, False),
        ({"type": "python", "value": "open('ran', 'w') and output[0] in 'AEOo'"}, False),
        ({"type": "assert-set", "assert": [{"type": "script", "command": "touch ran"}]}, False),
        ({**ANY_CASE, "transform": "output"}, False),
        ({"type": "regex", "value": "file://pattern.txt"}, False),
        ({"type": "regex", "value": "{{ '^[AEOo]' }}"}, False),
        ({"type": "llm-rubric", "value": "Starts with a vowel"}, False),
    ],
)
def test_a_proposal_must_be_plain_and_agree_with_the_judge(write, grader, proposal, stands):
    write("pattern.txt", "^[AEOo]")
    findings = found(vowels(), "upgrade", model=says(checks=[proposal]), grader=grader)
    assert [finding.suggestion for finding in findings] == [[proposal]] * stands
    assert not Path("ran").exists()


@pytest.mark.parametrize("near", [[], ["Oat"] * 3 + ["Yam"], ["Oat", "Elm", "Ash", "Yam"]])
def test_too_few_near_misses_or_one_sided_ones_prove_nothing(grader, near):
    model = says(checks=[ANY_CASE], near_misses=near)
    assert found(vowels(), "upgrade", model=model, grader=grader) == []


def test_a_role_does_not_stop_a_proposal_that_the_fixed_rules_would_make(write):
    write(
        "judge.py",
        JUDGE.replace('"vowel" not in rubric or output[0] in "aeiouAEIOU"', '"a_b" in output'),
    )
    rows = graded("Names a_b as the entry point", ["Use a_b"], ["Use c"])
    check = {"type": "contains", "value": "a_b"}
    model = says(checks=[check], near_misses=["a_b", "`a_b`", "ab", "a b"])
    [finding] = found(rows, "upgrade", model=model, grader="file://judge.py:judge")
    assert finding.suggestion == [check]


@pytest.mark.parametrize("more", ["when asked", "(not Y)", "and it calls os.exit"])
def test_agreement_is_not_enough_if_words_go_unchecked(grader, more):
    rows = graded(f"{VOWEL} {more}", ["Apple", "Egg"], ["Pear"])
    assert found(rows, "upgrade", model=says(checks=[ANY_CASE]), grader=grader) == []


@pytest.mark.parametrize(
    ("rest", "stands"), [("It names a fruit", True), ("fruit", False), ("It names a food", False)]
)
def test_the_parts_of_a_split_must_together_give_the_verdict(grader, rest, stands):
    rows = graded("Is a fruit whose initial is a vowel", ["Apple"], ["Pear", "Egg"])
    model = says(checks=[ANY_CASE], rest=rest, near_misses=["apricot", "Oat", "Pear", "Yam"])
    splits = found(rows, "split", model=model, grader=grader)
    assert len(splits) == stands
    for split in splits:
        outputs = ("Apple", "Pear", "Egg")
        verdicts = [grade(text, split.suggestion, judge=grader).passed for text in outputs]
        assert verdicts == [True, False, False]


@pytest.mark.parametrize(
    ("rewrite", "kept"), [("The toast names the bride", True), ("Uses no slang or blame", False)]
)
def test_a_rewording_keeps_its_subject(grader, rewrite, kept):
    rows = graded("The toast is delightful", ["Cheers"], [])
    [weak] = found(rows, "weak", model=says(weak="vague", rewrite=[rewrite]), grader=grader)
    assert weak.suggestion == ([{"type": "llm-rubric", "value": rewrite}] if kept else None)


@pytest.mark.parametrize("negate", [False, True])
@pytest.mark.parametrize("value", [VOWEL, "Its initial is a {{ kind }}"])
def test_the_judge_is_the_suites_and_never_the_result_files(write, grader, negate, value):
    check = {"type": "llm-rubric", "value": value, "provider": grader, "negate": negate}
    tests = [{"vars": {"w": word, "kind": "vowel"}, "assert": [check]} for word in ("Egg", "Pear")]
    suite = {"prompts": ["{{ w }}"], "providers": ["echo"], "tests": tests}
    run, model = evaluate(write("EVAL.yaml", json.dumps(suite))), says(checks=[ANY_CASE])
    with pytest.raises(AgentVError, match="--suite"):
        analyze(run, model=model)
    for done in (analyze(run, model=model, suite="EVAL.yaml"), analyze("EVAL.yaml", model=model)):
        [upgrade] = [finding for finding in done.findings if finding.kind == "upgrade"]
        assert grade("egg", upgrade.suggestion).passed != negate


def test_a_line_of_a_list_is_ruled_on_as_that_line(write):
    def judge(prompt):
        asked = json.loads(prompt)[-1]["content"]
        output = re.search(r"<output-\w+>\n(.*)", asked)[1]
        verdicts = {"c1": False, "c2": output[0] in "aeiouAEIOU"}
        return json.dumps({key: {"reason": "", "pass": ok} for key, ok in verdicts.items()})

    check = {"type": "llm-rubric", "value": ["Rhymes with cat", VOWEL]}
    suite = {"prompts": ["Egg"], "providers": ["echo"], "tests": [{"assert": [check]}]}
    done = analyze(
        write("EVAL.yaml", json.dumps(suite)), model=says(checks=[ANY_CASE]), grader=judge
    )
    assert [f.criterion for f in done.findings if f.kind == "upgrade"] == [VOWEL]


def test_a_model_that_fails_is_reported(grader):
    def model(prompt):
        return "No." if VOWEL in prompt else '{"checks": []}'

    with pytest.raises(AgentVError, match="no criterion could be reviewed"):
        analyze(save(vowels()), model=model, grader=grader)
    rows = vowels() + graded("Rhymes with cat", ["Hat"], [])
    [warning] = analyze(save(rows), model=model, grader=grader).warnings
    assert warning.startswith("1 of 2 criteria could not be reviewed")


def test_the_cost_comes_first_and_replies_are_cached(agentv, grader):
    command = ("analyze", save(vowels()), "--json", "--model", "openai:gpt-4o", "--grader", grader)
    with ModelServer() as server:
        server.script({"checks": [ANY_CASE], "near_misses": NEAR})
        url = server.provider()["config"]["apiBaseUrl"]
        env = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "mock"}
        planned = agentv(*command, "--dry-run", env=env)
        assert "1 call to openai:gpt-4o (about $" in planned.stderr
        assert server.calls == []
        first, second = agentv(*command, env=env), agentv(*command, env=env)
        assert len(server.calls) == 1
    assert "1 from the cache" in second.stderr
    assert first.stdout == second.stdout
    assert [f["pattern"] for f in json.loads(first.stdout)["findings"]] == ["model"]


def test_a_split_keeps_the_checks_own_judge(write, grader):
    value = "Is a fruit whose initial is a vowel"
    check = {"type": "llm-rubric", "value": value, "provider": grader, "votes": 3}
    suite = {"prompts": ["Apple"], "providers": ["echo"], "tests": [{"assert": [check]}]}
    near = ["apricot", "Oat", "Pear", "Yam"]
    model = says(checks=[ANY_CASE], rest="It names a fruit", near_misses=near)
    findings = analyze(write("EVAL.yaml", json.dumps(suite)), model=model).findings
    [split] = [finding for finding in findings if finding.kind == "split"]
    assert split.suggestion[0]["assert"][-1]["votes"] == 3
    assert [grade(text, split.suggestion).passed for text in ("Apple", "Egg")] == [True, False]
