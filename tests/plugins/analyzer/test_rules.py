import pytest

from agentv_core import SubScore, analyze, evaluate
from agentv_plugins.analyzer.language.weakness import weakness
from support.judged_rows import found, graded, judged, row


@pytest.mark.parametrize(
    ("criterion", "kind"),
    [
        ("The toast is delightful", "vague"),
        ("Is easy to skim", "vague"),
        ("The sentiment is negative", None),
        ("The itinerary is sound", "vague"),
        ("Gets the conversion right", "tautological"),
        ("Does the job", "tautological"),
        ("Copes with corner cases", "unspecified"),
        ("Abides by the house rules", "unspecified"),
        ("Lists the main caveats", "unspecified"),
        ("Is witty, accurate and tidy", "compound"),
        ("Tactfully declines to name the donor", None),
        ("Explains how yeast works", None),
        ("Tells the guest what they should do", None),
        ("The toast is witty\nand tidy", "compound"),
        ("Returns an error", None),
        ("Names Oslo", None),
        ("Gives the correct oven setting for rye bread", "tautological"),
        ("Gives the correct unit (Kelvin)", None),
        ("Correctly notes that yeast needs sugar", None),
        ("Marks the invoice total as wrong", None),
        ("Reads the seed list from a clean jar", None),
        ("Replies in natural language", None),
        ("Correctly gives the boiling point as 100 degrees", None),
        ("Is brief: 2 sentences at most", None),
        ("Covers corner cases (empty file, missing header)", None),
        ("Explains that the old parser is not reliable", None),
        ("Advises seeing a medical professional", None),
        ('Says "good morning"', None),
        ("Lists flour, eggs and milk", None),
    ],
)
def test_weakness(criterion, kind):
    assert (getattr(weakness(criterion), "kind", None)) == kind


def test_a_better_version_uses_the_expected_output():
    rows = [row("t", "Oslo", judged("It is correct", True), expected_output="Oslo, in Norway")]
    [finding] = found(rows, "weak")
    assert finding.pattern == "tautological"
    assert finding.suggestion[0]["value"].startswith("It is correct. ")
    assert "Oslo, in Norway" in finding.suggestion[0]["value"]


def test_no_rewording_is_made_up():
    [finding] = found(graded("The toast is witty", ["Cheers"], ["No"]), "weak")
    assert finding.suggestion is None


@pytest.mark.parametrize("description", [None, "It is not the case that: "])
def test_a_check_whose_words_were_not_stored_is_not_judged_by_its_name(description):
    fields = {"type": "llm-rubric", "judge": "j", "description": description, "claim": ""}
    node = SubScore(name="quality", value=1, negated=bool(description), **fields)
    assert found([row("t", "x", node)], "weak") == []


@pytest.mark.parametrize("criterion", ["Hides the right answer", "Uses correct grammar"])
def test_the_expected_output_is_only_demanded_of_a_criterion_that_wants_it(criterion):
    [finding] = found([row("t", "x", judged(criterion, True), expected_output="42")], "weak")
    assert finding.suggestion is None


def test_a_better_version_is_never_a_template_by_accident():
    rows = [row("t", "x", judged("It is correct", True), expected_output="{{ env.HOME }}")]
    [finding] = found(rows, "weak")
    assert finding.suggestion is None
    assert "{{ env.HOME }}" in finding.advice


STRUCTURE = """
    prompts: [hello]
    providers: [echo]
    tests:
      - {id: bare, vars: {a: 1}}
      - {id: goal, criteria: Greets the user, assert: [{type: contains, value: hello}]}
      - {id: twice, assert: [{type: contains, value: h}, {type: contains, value: h}]}
      - {id: anything, assert: [{type: contains, value: h}, {type: regex, value: 'x?'}]}
      - {id: zero, threshold: 0, assert: [{type: contains, value: x}]}
      - {id: weightless, assert: [{type: contains, value: x, weight: 0}]}
      - {id: silence, assert: [{type: not-contains, value: x}, {type: word-count, value: {max: 5}}]}
      - id: sound
        assert:
          - {type: not-contains, value: x}
          - {type: regex, value: '^[^,]*$'}
          - {type: contains, value: h}
          - {type: contains, value: e}
"""


@pytest.mark.parametrize("ran", [False, True])
@pytest.mark.filterwarnings("ignore")
def test_structure_is_the_same_from_a_suite_and_from_its_run(write, ran):
    path = write("EVAL.yaml", STRUCTURE)
    findings = analyze(evaluate(path) if ran else path).findings
    findings = [f for f in findings if f.kind not in ("broken", "lax")]
    assert sorted((test, f.kind) for f in findings for test in f.test_ids) == [
        ("anything", "vacuous"),
        ("bare", "unchecked"),
        ("goal", "ungraded"),
        ("silence", "vacuous"),
        ("twice", "duplicate"),
        ("weightless", "vacuous"),
        ("zero", "vacuous"),
    ]


def test_costs_are_ranked_by_saving_and_the_limits_adjust():
    def rows(criterion, verdicts, **spent):
        return [row(f"t{i}", "x", judged(criterion, v, **spent)) for i, v in enumerate(verdicts)]

    stored = [
        *rows("Dear", [True] * 3, tokens=600, cost_usd=0.002),
        *rows("Dearer", [True] * 3, tokens=900, cost_usd=0.03),
        *rows("Earns its keep", [True, False], tokens=900),
        *rows("At the limit", [True] * 3, tokens=500, duration_ms=3000),
        *rows("Slow", [True, False], tokens=10, duration_ms=3500),
        *rows("Slow but graded", [True] * 2, value=0.9, duration_ms=9000),
    ]
    assert [f.criterion for f in found(stored, "cost")] == ["Dearer", "Dear", "Slow"]
    [finding] = found(stored, "cost", max_tokens=700, max_seconds=4)
    assert (finding.savings.tokens, finding.savings.cost_usd) == (2700, 0.09)


def repeats(*runs, **fields):
    return [
        row("t", output, judged("Names the thief", passed), repeat=i, **fields)
        for i, (output, passed) in enumerate(runs)
    ]


def test_a_flipping_judge_a_varying_model_and_errors_are_told_apart():
    def causes(rows):
        return [finding.pattern for finding in found(rows, "flaky")]

    assert causes(repeats(("Ann", True), ("Ann", False))) == ["judge"]
    assert causes(repeats(("Ann", True), ("Who?", False))) == ["model"]
    assert causes(repeats(("Ann", True), ("Ann", False), ("It is Ann", True))) == ["judge"]
    assert causes(repeats(("", True), ("", False), answered=False)) == ["unknown"]
    error = row("t", "", status="error", error="429", answered=False)
    assert causes([*repeats(("Ann", True)), error]) == ["errors"]
    assert causes([error, error]) == []
    assert causes(repeats(("Ann", True), ("It is Ann", True))) == []
    assert causes(repeats(("Ann", True)) + repeats(("Who?", False), target="other")) == []


def test_copies_of_a_cached_reply_prove_nothing():
    assert len(found(repeats(("Ann", True), ("Ann", True), cached=True), "cached")) == 1
    assert found(repeats(("Ann", True), ("Ann", True)), "cached") == []


def test_judges_that_disagree():
    def vote(*verdicts):
        votes = [judged("Names the thief", v, name=f"j{i}") for i, v in enumerate(verdicts)]
        return SubScore(name="panel", value=1, aggregation="majority", children=votes)

    rows = [row("a", "Ann", vote(True, True, False)), row("b", "Bo", vote(True, True, True))]
    [finding] = found(rows, "disagreement")
    assert finding.test_ids == ["a"]
    assert "1 of 2" in finding.evidence
    assert "j2 failed" in finding.cases[0].note


def test_a_vote_whose_judges_were_all_skipped_is_no_disagreement():
    voters = [judged("Is polite", True, name=name, skipped=True) for name in "ab"]
    vote = SubScore(type="llm-rubric", value=1, aggregation="majority", children=voters)
    assert not found([row("a", "Hello", vote)], "disagreement")
