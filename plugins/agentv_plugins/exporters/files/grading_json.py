"""The `grading.json` that skill-creator's aggregator and viewer read."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from agentv_core import EvaluationResult, Exporter, Run, redact
from agentv_plugins.toolkit.display.expectations import expectations, timing
from agentv_plugins.toolkit.display.reporting import remarks, replacing
from agentv_plugins.toolkit.display.shortfalls import shortfalls
from agentv_plugins.toolkit.display.wording import case_name, column, counted, unfinished

_MOST_NOTES = 50


class GradingJson(Exporter):
    """The format describes one configuration, so each target of a run has a file of its own."""

    def export(self, run: Run, path: Path) -> None:
        if len(run.summary.columns) < 2:
            _write(run, run.rows(), run.summary.totals.cases, path)
            return
        listed = []
        for number, (label, cases) in enumerate(Counter(map(column, run.rows())).items(), 1):
            name = re.sub(r"\W+", "-", redact(label), flags=re.ASCII)[:60].strip("-")
            own = path.with_name(f"{path.name[: -len('grading.json')]}{number}-{name}.grading.json")
            run.require_not_input(own)
            rows = (row for row in run.rows() if column(row) == label)
            listed.append({"name": label, "file": own.name, **_write(run, rows, cases, own)})
        with replacing(path) as file:
            file.write(json.dumps(redact({"configurations": listed}), indent=2) + "\n")


def _write(run: Run, rows: Iterable[EvaluationResult], cases: int, path: Path) -> dict[str, Any]:
    """Gives all but the expectations. The format has no errors, so those are notes."""
    verdicts: Counter[bool] = Counter()
    errors, notes = 0, []
    tokens: int | None = None
    duration_ms: float | None = None
    with replacing(path) as file:

        def add(text: str, passed: bool, evidence: str) -> None:
            file.write(",\n    " if verdicts else "\n    ")
            file.write(json.dumps(redact({"text": text, "passed": passed, "evidence": evidence})))
            verdicts[passed] += 1

        file.write('{\n  "expectations": [')
        for row in rows:
            if row.status == "error":
                errors += 1
                if errors <= _MOST_NOTES:
                    notes.append(f"No verdict for {case_name(row)}: {shortfalls(row)[0]}")
                continue
            if row.usage:
                tokens = (tokens or 0) + row.usage.total
            if row.duration_ms is not None:
                duration_ms = (duration_ms or 0) + row.duration_ms
            label = f"[{case_name(row)}] " if cases > 1 else ""
            for text, passed, evidence in expectations(row):
                add(label + text, passed, evidence)
        if why := unfinished(run.summary):
            add("The run is whole", False, why)
        if errors > _MOST_NOTES:
            notes.append(f"No verdict for {counted(errors - _MOST_NOTES, 'more case')}")
        total = verdicts.total()
        rest = {
            "summary": {
                "passed": verdicts[True],
                "failed": verdicts[False],
                "total": total,
                "pass_rate": verdicts[True] / total if total else None,
                "errors": errors,
            },
            "timing": timing(tokens, duration_ms),
            "user_notes_summary": {"needs_review": [*remarks(run), *notes]},
        }
        file.write(f"\n  ],{json.dumps(redact(rest), indent=2).removeprefix('{')}\n")
    return rest
