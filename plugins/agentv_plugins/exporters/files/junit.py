"""JUnit XML, which CI systems show as test results."""

from __future__ import annotations

import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from html import escape
from pathlib import Path
from tempfile import TemporaryFile

from agentv_core import EvaluationResult, Exporter, Run, redact
from agentv_plugins.toolkit.display.reporting import caveats, headline, remarks, replacing, title
from agentv_plugins.toolkit.display.shortfalls import shortfalls
from agentv_plugins.toolkit.display.wording import case_name, column, printable
from agentv_plugins.toolkit.labels.correction import corrected_rates

_LONGEST_OUTPUT = 20_000
_TAGS = {"fail": "failure", "error": "error"}


class JUnit(Exporter):
    """A case is a `testcase`, in a class named after its suite and target."""

    def export(self, run: Run, path: Path) -> None:
        counts: Counter[str] = Counter()
        seconds = 0.0
        # The counts come first in the file, but are known only after the last row.
        with (
            TemporaryFile("w+", encoding="utf-8", newline="") as cases,
            closing(_Names()) as names,
            replacing(path) as file,
        ):
            for row in run.rows():
                counts[row.status] += 1
                seconds += (own := 0 if row.cached else (row.duration_ms or 0) / 1000)
                group = ".".join(filter(None, (row.suite, column(row))))
                name = names.unique(group, case_name(row))
                cases.write(_testcase(group, name, own, _outcome(row)))
            status, verdict = headline(run)
            notes = " ".join(remarks(run))
            # What no case shows would otherwise leave the run green.
            if caveats(run) or (status in _TAGS and not counts[status]):
                counts[status] += 1
                name = "The run is whole" if status == "error" else "The run passes its gates"
                problem = _problem(_TAGS[status], [notes or verdict])
                cases.write(_testcase("agentv", name, 0, problem))
            figures = (
                f'name="{_attribute(title(run))}" tests="{counts.total()}" '
                f'failures="{counts["fail"]}" errors="{counts["error"]}" '
                f'skipped="{counts["unchecked"]}" time="{run.summary.duration_s or seconds:.3f}"'
            )
            file.write('<?xml version="1.0" encoding="UTF-8"?>\n')
            file.write(f"<testsuites {figures}>\n  <testsuite {figures}>\n")
            said = [("verdict", f"{verdict}. {notes}".strip())]
            said += [("corrected", rate.sentence) for rate in corrected_rates(run)]
            listed = (f'<property name="{name}" value="{_attribute(v)}"/>' for name, v in said)
            file.write(f"    <properties>{''.join(listed)}</properties>\n")
            cases.seek(0)
            shutil.copyfileobj(cases, file)
            file.write("  </testsuite>\n</testsuites>\n")


class _Names:
    """Some viewers keep only one of two cases with the same name, which could hide a failure."""

    def __init__(self) -> None:
        self._seen = sqlite3.connect("")  # a temporary file, so that memory stays flat
        self._seen.execute("CREATE TABLE names (mark INTEGER PRIMARY KEY, uses INTEGER)")

    def unique(self, group: str, name: str) -> str:
        mark = hash((group, name))
        found = self._seen.execute("SELECT uses FROM names WHERE mark = ?", (mark,)).fetchone()
        uses = found[0] + 1 if found else 1
        self._seen.execute("REPLACE INTO names VALUES (?, ?)", (mark, uses))
        return f"{name} #{uses}" if found else name

    def close(self) -> None:
        self._seen.close()


def _text(text: str) -> str:
    return escape(printable(redact(text)), quote=False)


def _attribute(text: str) -> str:
    return _text(text).replace('"', "&quot;")


def _testcase(group: str, name: str, seconds: float, inside: str) -> str:
    start = f'<testcase classname="{_attribute(group)}" name="{_attribute(name)}"'
    rest = f">\n      {inside}\n    </testcase>" if inside else "/>"
    return f'    {start} time="{seconds:.3f}"{rest}\n'


def _problem(tag: str, lines: list[str]) -> str:
    body = _text("\n".join(lines))
    return f'<{tag} message="{_attribute(lines[0])}">{body}</{tag}>'


def _outcome(row: EvaluationResult) -> str:
    if row.status == "pass":
        return ""
    if row.status == "unchecked":
        return '<skipped message="the test has no checks"/>'
    lines = shortfalls(row)
    # Not in `system-out`, where CI systems take `[[ATTACHMENT|path]]` as an order.
    if row.answered:
        output = redact(row.output)
        cut = "…" if len(output) > _LONGEST_OUTPUT else ""
        lines += ["", "Output:", output[:_LONGEST_OUTPUT] + cut]
    return _problem(_TAGS[row.status], lines)
