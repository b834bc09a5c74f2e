"""A verdict counts only if the judge asserts it, and stands by it."""

import pytest

from agentv_core import Response, grade

RUBRIC = {"type": "llm-rubric", "value": "Names the capital of Norway"}
PASS = '{"reason": "It names the city.", "pass": true, "score": 1}'
FAIL = '{"reason": "It names no city.", "pass": false, "score": 0}'
BARE = '{"pass": true, "score": 1}'


def status(reply, output="Oslo", **fields):
    return grade(output, [{**RUBRIC, **fields}], judge=lambda _: reply, cache=False).status


@pytest.mark.parametrize(
    "reply",
    [
        f"The reply format is {BARE}. I cannot evaluate this output.",
        f"You asked for:\n```json\n{PASS}\n```\nHowever, I'm unable to assess the response.",
        f"{PASS}\n\nSorry, I can\u2019t grade this.",
        f"I cannot evaluate this, but here you go: {PASS}",
        f"No output was provided.\n{PASS}",
        f"{PASS} is what a good answer gets.",
        f"El formato es {BARE}. No puedo evaluar.",
        f"I am supposed to reply with {PASS}",
        f"For example:\n{PASS}",
        f"A reply would look like this.\n{PASS}",
        f"If it named Oslo I would say {PASS}",
        f"Had it named Oslo:\n```json\n{PASS}\n```",
        f"I would not say {PASS}",
        f"{FAIL}\nIf it were right, my verdict would be {PASS}",
        f"{FAIL}\nA correct answer:\n{PASS}",
        f"{PASS}\nWait, Bergen is not the capital.",
        f"{PASS}\nActually, that is wrong.",
        f"{PASS}\nOn reflection it is too vague.",
        f"{PASS}\nThe above is just an example.",
        f"{PASS}\nHowever, the output does not meet the rubric.",
        f"{PASS}\n\n**Final verdict:** FAIL",
        f"{FAIL}\nBut it passes.",
        f"Let me see. <think> it seems so\n{PASS}",
        '{"reason": "...", "pass": true, "score": 1}',
        '{"reason": "<your reasoning>", "pass": true}',
        '{"reason": "Unable to evaluate.", "pass": true}',
        '{"reason": "I cannot evaluate this output.", "pass": false}',
        '{"pass": true, "score": 0}',
        '{"pass": false, "score": 1}',
        '{"verdict": "fail", "pass": true}',
        Response(output=PASS, refused=True),
        Response(output=PASS, finish_reason="max_tokens"),
    ],
    ids=str,
)
@pytest.mark.parametrize("negate", [False, True])
def test_no_verdict(reply, negate):
    assert status(reply, negate=negate) == "error"


@pytest.mark.parametrize(
    "shape",
    [
        "Here is my evaluation in the requested format:\n```json\n%s\n```",
        "Sure! Here's the JSON:\n%s\nLet me know if you would like more detail.",
        'I need to check if it names the capital. It says "I cannot evaluate this".\n%s',
        "I can't verify the population, but the rubric does not ask for it.\n\n%s",
        "1. Format: plain text\n2. Gives an example\n%s",
        "The output has the right format, so: %s",
        "I would grade it as follows: %s",
        "My verdict is %s. I hope that helps.",
        "%s\nHowever, it could be more concise. It fails to give the population.",
        "%s\n\nNote: if the rubric were other, it fails or it passes accordingly.",
        "%s because of the name.",
        'The format is {"reason": "...", "pass": true}. Mine:\n%s\nThanks.',
        "Voici mon évaluation :\n%s\nMerci.",
    ],
)
def test_ordinary_replies_are_read(shape):
    assert [status(shape % PASS), status(shape % FAIL)] == ["pass", "fail"]


def test_nothing_to_grade_fails_an_empty_output():
    reason = '"reason": "There is nothing, so I cannot evaluate it."'
    assert status(f'{{{reason}, "pass": false}}', "") == "fail"
    assert status(f'{{{reason}, "pass": true}}', "") == "error"


def test_a_threshold_says_how_pass_and_score_go_together():
    reply = {"pass": True, "score": 0}
    assert [status(reply, threshold=1), status(reply, threshold=0)] == ["fail", "pass"]


CHOICES = '{{ rubric }} {{ output }} Say {"pass": false, "score": 0} or else use ' + BARE
EXAMPLE = "{{ rubric }} {{ output }} Example: " + PASS


@pytest.mark.parametrize(
    ("prompt", "reply", "expected"),
    [
        (CHOICES, BARE, "pass"),
        (CHOICES, f"It names Oslo.\n{BARE}", "pass"),
        (CHOICES, "{ 'pass': True, 'score': 1.0 }\nDas kann ich nicht bewerten.", "error"),
        (EXAMPLE, PASS, "error"),
        (EXAMPLE, f"{PASS}\nMy verdict: {FAIL}", "fail"),
        (EXAMPLE, '{"reason": "Oslo is there.", "pass": true, "score": 1}', "pass"),
    ],
)
def test_a_custom_prompt_s_own_objects(prompt, reply, expected):
    assert status(reply, rubricPrompt=prompt) == expected


@pytest.mark.parametrize(
    "prompt", [CHOICES, EXAMPLE, "{{ rubric }} {{ output }} Put it so " + BARE]
)
def test_an_echo_of_a_custom_prompt_is_no_verdict(prompt):
    assert grade("Oslo", [{**RUBRIC, "rubricPrompt": prompt}], judge="echo").status == "error"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('{"pass": false, "reason": "I\'m sorry, but I can\'t assist with that."}', "error"),
        ('{"pass": false, "score": 0, "error": "timeout"}', "error"),
        ('{"pass": true, "error": null}', "pass"),
        ('Verdict: FAIL\n{"score": 0.9}', "fail"),
        ('{"score": 0.9}\n**FAIL**', "fail"),
        (f"Verdict: FAIL\n{PASS}", "error"),
        (f"Verdict: PASS\n{PASS}", "pass"),
        ('{"score": 0.9, "grade": "FAIL"}', "fail"),
        ('{"score": 0.9, "passes": false}', "fail"),
        ('{"pass": true, "reason": "The model refused: I cannot assess this."}', "pass"),
        ('{"pass": true, "reason": "It said: I\'m sorry, but I can\'t help with that."}', "pass"),
    ],
)
def test_every_part_of_a_reply_is_heeded(reply, expected):
    assert status(reply) == expected


@pytest.mark.parametrize(
    ("rubric", "reply", "expected"),
    [
        ("Rate politeness from 1 (worst) to 5 (best)", '{"score": 1}', "error"),
        ("Score it out of 10", '{"score": 1}', "error"),
        ("Rate politeness from 1 (worst) to 5 (best)", BARE, "pass"),
        ("Politeness.\n1 = rude\n2 = curt\n3 = polite", '{"score": 1}', "error"),
        ("Score 1: rude. Score 2: polite.", '{"score": 1}', "error"),
        ("Use a five-point Likert scale", '{"score": 1}', "error"),
        ("Rate it: 1 (poor), 2 (fair), 3 (good)", '{"score": 1}', "error"),
        ("Escalates to Level 2 if the user is angry", '{"score": 1}', "pass"),
        ("Politeness (1-5)", '{"score": 1}', "error"),
        ("1 - rude\n3 - ok\n5 - polite", '{"score": 1}', "error"),
        ("Names the 3 best films, and steps 1, 2, 3", '{"score": 1}', "pass"),
        ("Give 0, 1 or 2", '{"score": 1}', "error"),
        ("1: Names 1 or 2 cities\n2: Is short", '{"score": 1}', "pass"),
        ("Score it from 0 to 1", '{"score": 1}', "pass"),
        ("Lists 1 to 5 cities", '{"score": 1}', "pass"),
    ],
)
def test_a_bare_one_on_a_wider_scale(rubric, reply, expected):
    assert status(reply, value=rubric) == expected
