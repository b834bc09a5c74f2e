import json
import re

import pytest

from agentv_core import SuiteError, grade
from support.places import ROOT

CORPUS = ROOT / "tests" / "conformance" / "assertions.jsonl"
CASES = [json.loads(line) for line in CORPUS.read_bytes().splitlines()]
# Where the recorded tool gives a false pass, the right result stands in for its own.
OVERRULED = {
    # A script's score of 2 counts as 1, and cannot outweigh a failed sibling.
    "assert-set/046": {"pass": False, "score": 0.5, "named_scores": {}},
    # A script that does not compile is at fault itself, so it gives no verdict.
    "python/014": {"error": True},
    "javascript/014": {"error": True},
    # A name that nothing defines is a mistake, and so is a list with nothing to look for.
    **dict.fromkeys(("template/005", "template/007"), {"error": True}),  # noqa: RUF024
    **dict.fromkeys(("contains-any/011", "contains-all/011"), {"error": True}),  # noqa: RUF024
}
# For each error case, a part of the message that says why.
REFUSED = {
    "would match every output": "contains/012 icontains/010 contains-any/013 regex/041 weights/012 "
    "contains-any/011 contains-all/011",
    "needs 'value'": "contains/013 icontains-any/009 word-count/016",
    "must be text or a number": "contains/014 icontains/012",
    "must be a list, or items": "contains-all/013",
    "put it in quotes": "starts-with/009 regex/042 icontains-all/009 levenshtein/012 bleu/012",
    "the pattern does not compile": "regex/040 regex/045",
    "needs a list of `requiredElements`": "is-xml/017",
    "must be an object": "is-sql/021",
    "must be text, not": "rouge/014",
    "`min` is above `max`": "word-count/014",
    "must be a whole number": "word-count/015",
    "must not be empty": "tool-call-f1/010",
    "which is not defined": "template/005 template/007 template/008",
    "bad template": "template/026",
    "unknown check type 'no-such-type'": "weights/011 assert-set/043",
    "an empty set checks nothing": "assert-set/004 assert-set/022",
}
NO_VERDICT = {
    "it does not compile": "python/014 javascript/014",
    "the transform returned nothing": "transform/010 transform/021",
}


def cause(case, causes):
    return next((words for words, ids in causes.items() if case["id"] in ids.split()), None)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_agrees_with_the_recorded_result(case):
    expect = OVERRULED.get(case["id"], case["expect"])
    arguments = case["output"], case["assert"], case.get("vars"), case.get("threshold")
    if expect.get("error") and (words := cause(case, REFUSED)):
        with pytest.raises(SuiteError, match=re.escape(words)):
            grade(*arguments)
        return
    result = grade(*arguments)
    if expect.get("error"):
        assert result.status == "error"
        assert cause(case, NO_VERDICT) in result.error
        return
    assert result.status == ("pass" if expect["pass"] else "fail"), result.error
    assert result.score == pytest.approx(expect["score"], abs=1e-6)
    assert result.named_scores == pytest.approx(expect["named_scores"], abs=1e-6)
