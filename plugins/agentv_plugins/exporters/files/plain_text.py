"""Plain text."""

from __future__ import annotations

from pathlib import Path

from agentv_core import Exporter, Run, clip, redact
from agentv_plugins.toolkit.display import spending, wording
from agentv_plugins.toolkit.display.reporting import headline, remarks, replacing, title
from agentv_plugins.toolkit.display.shortfalls import shortfalls
from agentv_plugins.toolkit.labels.correction import corrected_rates


class PlainText(Exporter):
    """Every case with its output, then the figures."""

    def export(self, run: Run, path: Path) -> None:
        summary = run.summary
        with replacing(path) as file:

            def write(*lines: str) -> None:
                file.write(wording.printable(redact("\n".join(lines))) + "\n")

            for row in run.rows():
                name = clip(f"{wording.case_name(row)} [{wording.column(row)}]", 300)
                reasons = (f"    {reason}" for reason in shortfalls(row))
                output = (f"    | {line}" for line in redact(row.output).splitlines())
                write(f"{row.status.upper()} {name}", *reasons, *output, "")
            outcomes = wording.outcomes(summary.totals)
            write(f"{title(run)}: {outcomes} — {headline(run)[1]}", *remarks(run))
            for column in summary.columns:
                figures = {
                    "pass rate": wording.rate(column),
                    "mean score": wording.mean(column.score, column.cases),
                    **spending.costs(column, summary.totals),
                }
                said = ", ".join(f"{name} {text}" for name, text in figures.items() if text)
                write(f"{column.label}: {said}")
            for rate in corrected_rates(run):
                write(rate.sentence)
