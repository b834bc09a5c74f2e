"""The analyzer's section of the page."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self
from zlib import crc32

from agentv_core import Finding, Run, analyze, explain
from agentv_plugins.exporters.html.cases import Stored
from agentv_plugins.toolkit.display import spending
from agentv_plugins.toolkit.files.documents import dump_yaml

_MOST = 100
_MOST_TESTS = 12
_MOST_CASES = 20_000
_SAMPLE = 5_000
"""The analyzer takes far longer than the rest of the page, so a larger run gives it a sample."""


class Findings:
    def __init__(self, run: Run) -> None:
        self._run, self._cases, self._sampled = run, run.summary.totals.cases, 0

    def __enter__(self) -> Self:
        self._folder = TemporaryDirectory(prefix="agentv-")
        self._sample = Path(self._folder.name, "sample.jsonl")
        return self

    def __exit__(self, *_: object) -> None:
        self._folder.cleanup()

    def sampling(self, rows: Iterable[Stored]) -> Iterator[Stored]:
        """Passes the rows on. Of a large run it keeps some tests, each with all of its cases."""
        one_in = ceil(self._cases / _SAMPLE) if self._cases > _MOST_CASES else 0
        with self._sample.open("wb") as sample:
            for row, line in rows:
                if one_in and crc32(row.test_id.encode()) % one_in == 0:
                    sample.write(line + b"\n")
                    self._sampled += 1
                yield row, line

    def section(self) -> dict[str, Any]:
        try:
            found = analyze(self._sample if self._sampled else self._run).findings
        except Exception as error:  # anyone's rule may be at fault, and the results still matter
            cause = f"The analyzer could not run: {explain(error)}"
            return {"findings": [], "findingCount": 0, "findingsNote": cause}
        more = len(found) - _MOST
        note = f"{more:,} more are left out; agentv analyze lists them all." if more > 0 else None
        scope = (
            f"These findings and their figures cover a sample: {self._sampled:,} of "
            f"{self._cases:,} cases. Run agentv analyze to cover them all."
        )
        return {
            "findings": [_shown(finding) for finding in found[:_MOST]],
            "findingCount": len(found),
            "findingsScope": scope if self._sampled else None,
            "findingsNote": note if found else "The analyzer found nothing to change.",
        }


def _shown(finding: Finding) -> dict[str, Any]:
    replay, suggestion = finding.replay, finding.suggestion
    return {
        "kind": finding.kind,
        "subject": finding.criterion or finding.evaluator or ", ".join(finding.test_ids[:3]),
        "evaluator": finding.evaluator,
        "place": ":".join(str(part) for part in (finding.file, finding.line) if part),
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
