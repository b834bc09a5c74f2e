"""Puts the page together: its markup, style, script and data in one file."""

from __future__ import annotations

import json
from base64 import b64encode
from contextlib import suppress
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from agentv_core import AgentVError, Exporter, Run, redact
from agentv_plugins.exporters.html.baseline import Baseline
from agentv_plugins.exporters.html.cases import Cases, stored_rows
from agentv_plugins.exporters.html.charts import costs, trend
from agentv_plugins.exporters.html.findings import Findings
from agentv_plugins.exporters.html.overview import overview
from agentv_plugins.toolkit.display.reporting import replacing

_SCRIPTS = (
    *("dom", "store", "address", "text", "markdown", "diff", "overview", "charts", "tree", "chat"),
    *("versus", "detail", "matrix", "findings", "labels", "labelling", "main"),
)
_SIGNATURE = b'<meta name="generator" content="agentv">'
_MOST_COMPARED = 20_000
"""Larger runs take long to compare, so that must be asked for."""


class Html(Exporter):
    """A page that needs no server and can reach no network."""

    def export(self, run: Run, path: Path) -> None:
        style = _asset("report.css")
        script = "\n".join(['"use strict";', *(_asset(f"{name}.js") for name in _SCRIPTS)])
        parts = {"style_hash": _hash(style), "script_hash": _hash(script)}
        page = Template(_asset("report.html")).substitute(parts, style=style, script=script)
        before, _, after = page.partition("<!-- data -->")
        earlier = _earlier(run)
        baseline = _baseline(run, earlier)
        cases = Cases(run, baseline)
        with replacing(path) as file, Findings(run) as findings:
            file.write(before)
            for pack, index in cases.packs(findings.sampling(stored_rows(run))):
                rows = b64encode(pack).decode()
                file.write(f'<script class="rows" type="application/gzip">{rows}</script>')
                file.write(f'<script type="application/json">{_json(index)}</script>\n')
            data = {
                **findings.section(),
                **overview(run, cases.splits),
                **cases.names(),
                "baseline": baseline and baseline.card(),
                "trend": trend(run, earlier),
                "costs": costs(run.summary.columns),
            }
            file.write(f'<script type="application/json" id="data">{_json(redact(data))}</script>')
            file.write(after)


def _earlier(run: Run) -> list[Run]:
    """The suite's earlier runs. Another project's run has none here, whatever its suite's name."""
    with suppress(AgentVError, OSError):  # a fault in an old run must not cost this one its report
        if any(run.path.samefile(known.path) for known in Run.history()):
            return run.earlier()
    return []


def _baseline(run: Run, earlier: list[Run]) -> Baseline | None:
    """A report is shared, so it holds another run's answers only if that run was named."""
    if run.baseline is not None:
        return Baseline(run.baseline, run, answers=True)
    last = next((each for each in earlier if each.saved_summary.state == "complete"), None)
    if last is not None and run.summary.totals.cases:
        with suppress(AgentVError, OSError):
            if max(run.summary.totals.cases, last.saved_summary.totals.cases) <= _MOST_COMPARED:
                return Baseline(last, run, answers=False)
    return None


def _json(data: Any) -> str:
    """With no `<` in it, nothing in the data can end its element."""
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return _SIGNATURE in file.read(1000)


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text("utf-8")


def _hash(text: str) -> str:
    return f"sha256-{b64encode(sha256(text.encode()).digest()).decode()}"
