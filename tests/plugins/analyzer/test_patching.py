import json
import subprocess
from pathlib import Path

import pytest

from agentv_core import AgentVError, analyze, evaluate
from support.judged_rows import found, graded, judged, row, save

SAYS = 'Contains the word "refund"'
JUDGE = """
    import json

    def call_api(prompt, options, context):
        return {"output": json.dumps({"reason": "so", "pass": "A refund" in prompt})}
"""
SUITE = """\
\ufeff# Süpport 🙂
prompts: ["{{ say }}"]
providers: [echo]
tests:
  - vars: {say: A refund is due.}
  - vars: {say: No luck?}
defaultTest:
  options: {provider: "file://judge.py"}
  assert:
%s"""


def patched(write, name, text):
    write("judge.py", JUDGE)
    write(name, text.encode())
    before = evaluate(name)
    analysis = analyze(before, diff=True)
    assert Path(name).read_bytes() == text.encode()
    if analysis.diff:
        subprocess.run(["git", "apply"], input=analysis.diff.encode(), check=True)
    verdicts = [{each.test_id: each.status for each in run} for run in (before, evaluate(name))]
    assert verdicts[0] == verdicts[1]
    return Path(name).read_bytes().decode(), analysis


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            f"    - type: llm-rubric  # policy\n      # why\n      value: {SAYS}  # legal\n"
            "      threshold: 0.5\n      weight: 2  # dear\n\n# end\n",
            "    - type: TYPE  # policy\n      # why\n      value: VALUE  # legal\n"
            "      weight: 2  # dear\n\n# end\n",
        ),
        (
            f"    - metric: m\n      value: >\n        {SAYS}\n\n      type: not-llm-rubric",
            "    - metric: m\n      type: not-TYPE\n\n      value: VALUE",
        ),
        (
            f"    - {{type: llm-rubric, value: '{SAYS}', metric: m}}  # kept\n",
            "    - {type: TYPE, value: FLOW, metric: m}  # kept\n",
        ),
        (f"    - {SAYS}  # kept\n", "    - {type: TYPE, value: FLOW}  # kept\n"),
    ],
)
def test_git_takes_the_patch_and_only_the_check_changes(write, old, new, newline):
    text, analysis = patched(write, "my suite.yaml", (SUITE % old).replace("\n", newline))
    (upgrade,) = [finding for finding in analysis.findings if finding.kind == "upgrade"]
    assert (upgrade.file, upgrade.line) == ("my suite.yaml", 10)
    (check,) = upgrade.suggestion
    value = check["value"]
    new = new.replace("TYPE", check["type"].removeprefix("not-")).replace("VALUE", value)
    new = new.replace("FLOW", value if value.isalpha() else json.dumps(value))
    assert text == (SUITE % new).replace("\n", newline)


def test_a_json_suite_stays_json(write):
    check = {"type": "llm-rubric", "value": SAYS, "provider": "file://judge.py"}
    tests = [{"vars": {"say": say}, "assert": [check]} for say in ("A refund.", "No.")]
    suite = {"prompts": ["{{ say }}"], "providers": ["echo"], "tests": tests}
    text, _ = patched(write, "suite.json", json.dumps(suite, indent="\t"))
    assert json.loads(text)["prompts"] == suite["prompts"]
    assert "llm-rubric" not in text


def test_a_check_that_another_builds_on_is_left_out_by_name(write):
    old = f"    - &base\n      type: llm-rubric\n      value: {SAYS}\n"
    old += "    - {<<: *base, value: Is kind}\n"
    text, analysis = patched(write, "EVAL.yaml", SUITE % old)
    assert text == SUITE % old
    assert "anchor" in analysis.warnings[0]


@pytest.mark.parametrize(
    ("more", "said"),
    [("      min_score: 0\n", "pass mark"), ("    - {type: max-score}\n", "ranks the outputs")],
)
def test_a_check_whose_swap_would_change_a_verdict_is_left_out(write, more, said):
    suite = SUITE.replace('["{{ say }}"]', '["{{ say }}", "So: {{ say }}"]')
    suite %= f"    - type: llm-rubric\n      value: {SAYS}\n{more}"
    text, analysis = patched(write, "EVAL.yaml", suite)
    assert text == suite
    assert said in analysis.warnings[0]


def test_only_what_replay_proves_is_patched(write):
    analysis = analyze(write("EVAL.yaml", SUITE % f"    - {SAYS}\n"), diff=True)
    assert analysis.diff == ""
    assert "replay does not prove it" in analysis.warnings[0]
    with pytest.raises(AgentVError, match="--suite"):
        analyze(save(graded(SAYS, ["A refund"], ["No"])), diff=True)


def test_under_negation_a_case_says_who_passed_it():
    said = [("refund", True), ("a refund", True), ("no", False), ("nay", False), ("never", True)]
    rows = [row(say, say, judged(SAYS, holds, negated=True)) for say, holds in said]
    (finding,) = found(rows, "upgrade")
    assert rows[-1].status == "fail"
    assert finding.cases[0].note.startswith("The check passed it")
    assert "the judge failed it" in finding.cases[0].note
