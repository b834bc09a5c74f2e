"""The analyzer's section of the page."""

from __future__ import annotations

from typing import Any

from agentv_core import Finding, Run, analyze, explain
from agentv_plugins.toolkit.display import spending
from agentv_plugins.toolkit.files.documents import dump_yaml

_MOST = 100
_MOST_TESTS = 12


def findings(run: Run) -> dict[str, Any]:
    try:
        found = analyze(run).findings
    except Exception as error:  # anyone's rule may be at fault, and the results still matter
        cause = f"The analyzer could not run: {explain(error)}"
        return {"findings": [], "findingCount": 0, "findingsNote": cause}
    more = len(found) - _MOST
    note = f"{more:,} more are left out; agentv analyze lists them all." if more > 0 else None
    return {
        "findings": [_shown(finding) for finding in found[:_MOST]],
        "findingCount": len(found),
        "findingsNote": note if found else "The analyzer found nothing to change.",
    }


def _shown(finding: Finding) -> dict[str, Any]:
    replay, suggestion = finding.replay, finding.suggestion
    return {
        "kind": finding.kind,
        "subject": finding.criterion or finding.evaluator or ", ".join(finding.test_ids[:3]),
        "evaluator": finding.evaluator,
        "evidence": finding.evidence,
        "advice": finding.advice,
        "tests": finding.test_ids[:_MOST_TESTS],
        "testCount": len(finding.test_ids),
        "replay": replay
        and replay.total
        and f"Agrees with the judge on {replay.agree:,} of {replay.total:,} stored outputs",
        "savings": spending.saved_by(finding),
        "yaml": suggestion and dump_yaml(suggestion),
        "exhibits": [case.model_dump() for case in finding.cases],
    }
