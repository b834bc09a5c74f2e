"""The base of exporters whose formats people also write suites, tests and labels in."""

from __future__ import annotations

import re
from pathlib import Path

from agentv_core import Exporter

_OF_A_REPORT = re.compile(
    r"""format_version|evalId|"test_id"|gradingResult|"results":\s*\{\s*"version":"""
)
_OF_A_SUITE = re.compile(
    r"""\b(?:tests|prompts|providers|evals|vars|assert|assertions)"?:|__expected"""
)
_OF_LABELS = re.compile(r"""(?i)(?!.*format_version).*(?:^|[,;\t{]) ?"?label"?(?:[,;\t:\n]|$)""")
"""The first line of a table or a JSONL file that has a column of people's labels."""


class GuardedExporter(Exporter):
    def would_destroy(self, path: Path) -> bool:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            start = file.read(20_000)
        is_a_suite = _OF_A_SUITE.search(start) and not _OF_A_REPORT.search(start[:300])
        return bool(is_a_suite or (path.suffix != ".json" and _OF_LABELS.match(start)))
