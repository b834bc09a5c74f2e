"""The sentences and warnings that the conformance cases do not reach, in both dialects."""

import pytest

from agentv_plugins.skills import transpile

NOT = "It is not the case that:"
OPAQUE, DROPPED = "cannot judge", "were dropped"

CASES = [
    ("{type: field-accuracy, value: {a: 1}}", ["Fields a match expected values"], OPAQUE),
    ("{type: contains, value: 2.0}", ["Output contains '2.0'"], None),
    ("{type: not_contains_any, value: [a, 1]}", ["Output contains none of: 'a', '1'"], None),
    (
        "{type: not-icontains-all, value: [a, B]}",
        ["Output does not contain (case-insensitive) all of: 'a', 'B'"],
        None,
    ),
    ("{type: not-contains, value: a, negate: true}", ["Output contains 'a'"], None),
    (
        "{type: not-regex, value: a, flags: im}",
        ["Output does not match regex: a (flags: im)"],
        None,
    ),
    ("{type: equals, value: {b: 1, a: [2.0]}}", ['Output exactly equals: {"b":1,"a":[2]}'], None),
    ("{type: is-json, value: {type: object}}", ["Output is valid JSON"], OPAQUE),
    ("{type: cost, budget: 0.00001}", ["Cost under $0.00001"], None),
    ("{type: not-latency, threshold: 2500.0}", [f"{NOT} Response time under 2500ms"], None),
    ("{type: tool-trajectory, mode: subset, expected: []}", ["Agent called no tools"], None),
    (
        "{type: 'trajectory:step-count', value: {min: 0, type: tool}}",
        ['Agent took at least 0 steps matching {"type":"tool"}'],
        None,
    ),
    ("{type: my_check, value: {a: 1}}", ['my-check assertion: {"a":1}'], OPAQUE),
    ("{type: my-check, command: [a, b]}", ["Script check `a b` passes"], OPAQUE),
    ("{type: not-my-check, criteria: ' Is nice '}", [f"{NOT} Is nice"], OPAQUE),
    ("{type: 'file://own.py:short'}", ["Output is short"], None),
    ("{type: 'file://own.py:mute'}", ["file://own.py:mute assertion"], OPAQUE),
    ("{type: llm-grader, negate: true}", [], None),
    ("{type: llm-grader, prompt: {command: [bun, p.ts]}}", [], OPAQUE),
    ("{type: llm_judge, prompt: ' Rate {{output}} '}", ["Rate {{output}}"], OPAQUE),
    ("{type: not-llm-rubric, value: [A, B]}", [f"{NOT} (A) and (B)"], None),
    ("{type: rubrics, criteria: [{outcome: T, required: true}]}", ["T"], DROPPED),
    ("{type: rubrics, criteria: [{score_ranges: {0: bad, 10: top, 5: ok}}]}", ["top"], None),
    (
        "{type: assert-set, assert: [{type: not-skill-used, value: [a, b]}]}",
        ["Agent did not use the skill 'a'", "Agent did not use the skill 'b'"],
        None,
    ),
    (
        "{type: assert-set, threshold: 0, assert: [A, {type: rubric, value: [B, C], weight: 2.0}]}",
        ["Weighted score of these checks is at least 0: (A); (B) and (C) [weight 2]"],
        DROPPED,
    ),
]


@pytest.mark.parametrize(
    "suite", ["tests: [{input: q, assertions: [%s]}]", "prompts: [q]\ntests: [{assert: [%s]}]"]
)
@pytest.mark.parametrize(("check", "sentences", "warning"), CASES)
def test_sentence_and_warning(write, suite, check, sentences, warning):
    write("own.py", "def short(output):\n    'Output is short'\ndef mute(output): ...")
    warnings = []
    files = transpile(write("EVAL.yaml", suite % check), warn=warnings.append)
    assert files["evals.json"]["evals"][0]["assertions"] == sentences
    assert [warning in said for said in warnings] == [True] * bool(warning)
