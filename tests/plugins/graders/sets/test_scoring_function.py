import pytest

from agentv_core import SuiteError, evaluate

MET = {"type": "contains", "value": "yes", "metric": "met"}
MISSED = {"type": "contains", "value": "no", "metric": "missed"}
PASSES = "return {'pass': True, 'score': 1}"


@pytest.fixture
def scored(suite, write):
    def scored(body, *checks, file="s.py", **options):
        write("s.py", f"def func(scores, context):\n    {body}")
        test = {"vars": {"say": "yes"}, "assert": list(checks)}
        suite(test, defaultTest={"assertScoringFunction": f"file://{file}", "threshold": 0.9})
        [row] = evaluate("EVAL.yaml", **options)
        return row

    return scored


def test_the_function_decides_whatever_the_threshold(scored):
    said = "[scores, context['threshold'], [c['pass'] for c in context['componentResults']]]"
    row = scored(f"return {{'pass': True, 'score': 0.25, 'reason': str({said})}}", MET, MISSED)
    assert (row.status, row.score, row.named_scores) == ("pass", 0.25, {"met": 1, "missed": 0})
    assert row.subscores[0].reason == "[{'met': 1.0, 'missed': 0.0}, 0.9, [True, False]]"
    assert scored("return {'pass': False, 'score': 1}", MET, threshold=0).status == "fail"


def test_it_sees_a_scripts_own_keys_and_a_sets_members(scored):
    script = {"type": "javascript", "value": "({pass: false, metadata: {severity: 'high'}})"}
    said = "[a['metadata'], b['namedScores'], [c['pass'] for c in b['componentResults']]]"
    body = "a, b, *_ = context['componentResults']; "
    body += f"return {{'pass': False, 'score': 0, 'reason': str({said})}}"
    row = scored(body, script, {"type": "assert-set", "assert": [MISSED]})
    assert row.subscores[0].reason == "[{'severity': 'high'}, {'missed': 0.0}, [False]]"


def test_in_javascript(scored, write):
    write("s.js", "module.exports = (scores) => ({pass: scores.met > 0, score: 0.5, reason: ''})")
    assert scored("pass", MET, MISSED, file="s.js").status == "pass"


@pytest.mark.parametrize(
    ("body", "checks", "status"),
    [
        ("return scores['typo']", [MET], "error"),
        ("return True", [MET], "error"),
        ("return {'pass': 'false', 'score': 1}", [MET], "error"),
        ("return {'pass': True, 'score': float('nan')}", [MET], "error"),
        (PASSES, [MET, {"type": "python", "value": "undefined_name"}], "error"),
        (PASSES, [MET, {"type": "python", "value": "json.loads(output)"}], "fail"),
        (PASSES, [{**MISSED, "required": True}], "fail"),
        (PASSES, [], "unchecked"),
    ],
)
def test_doubt_is_never_a_pass(scored, body, checks, status):
    assert scored(body, *checks).status == status


def test_a_missing_function_is_a_mistake(scored):
    with pytest.raises(SuiteError, match=r"EVAL.yaml:\d+: .*no function named 'other'"):
        scored(PASSES, MET, file="s.py:other")


def test_resuming_notices_an_edit(scored):
    assert scored(PASSES, MET).passed
    assert not scored("return {'pass': False, 'score': 0.0}", MET, resume=True).passed
