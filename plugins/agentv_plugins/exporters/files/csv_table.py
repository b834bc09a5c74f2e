"""CSV for spreadsheets."""

from __future__ import annotations

import csv
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agentv_core import EvaluationResult, Run, redact, to_json, to_text
from agentv_plugins.exporters.files.guarded import GuardedExporter
from agentv_plugins.toolkit.display.reporting import marked_rows, replacing
from agentv_plugins.toolkit.display.shortfalls import shortfalls, skips

_FIELDS = ("suite", "test_id", "target", "prompt_label", "repeat", "status", "score")
_DETAILS = ("output", "error", "prompt", "expected_output", "cost_usd", "duration_ms", "cached")
_MOST_NAMES = 100
"""Beyond this, names share one JSON column: with a name for each row, the file would be square."""

_FORMULA = re.compile(r"[\t\r\n]|[\s\x00-\x1f\ufeff]*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"-[0-9]+(?:\.[0-9]+)?")


class Csv(GuardedExporter):
    """One row for each case, with a column for each named score and each var."""

    def export(self, run: Run, path: Path) -> None:
        scores, variables = _names(run)
        with replacing(path) as file:
            file.write("\ufeff")  # without it, Excel does not read the file as UTF-8
            table = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
            header = [*_FIELDS, "reasons", *_DETAILS, "tokens", "judge_cost_usd", "judge_tokens"]
            header += ["other_cost_usd", "other_tokens", "context", "calls"]
            header += _headings("named_scores", scores) + _headings("vars", variables)
            table.writerow(map(_cell, header))
            for row in marked_rows(run):
                table.writerow(map(_cell, _values(row, scores, variables)))


def _names(run: Run) -> tuple[list[str] | None, list[str] | None]:
    scores: dict[str, None] = {}
    variables: dict[str, None] = {}
    for row in run.rows():
        for names, own in ((scores, row.named_scores), (variables, row.vars)):
            if len(names) <= _MOST_NAMES:
                names.update(dict.fromkeys(own))
    return (
        sorted(scores) if len(scores) <= _MOST_NAMES else None,
        list(variables) if len(variables) <= _MOST_NAMES else None,
    )


def _headings(group: str, names: list[str] | None) -> list[str]:
    return [group] if names is None else [f"{group}.{name}" for name in names]


def _spread(values: Mapping[str, Any], names: list[str] | None) -> list[Any]:
    return [to_json(values)] if names is None else [values.get(name) for name in names]


def _values(row: EvaluationResult, scores: list[str] | None, names: list[str] | None) -> list[Any]:
    return [
        *(getattr(row, field) for field in _FIELDS),
        "\n".join(shortfalls(row) or skips(row)),
        *(getattr(row, field) for field in _DETAILS),
        row.usage and row.usage.total,
        *_billed(row, "judge"),
        *_billed(row, "other"),
        row.context,
        row.calls and [call.model_dump(exclude_none=True) for call in row.calls],
        *_spread(row.named_scores, scores),
        *_spread(row.vars, names),
    ]


def _billed(row: EvaluationResult, role: str) -> tuple[float | None, int | None]:
    """The cost of the calls in one role, unless a part of it is unknown, and their tokens."""
    calls = [call for its_role, _, call in row.billed() if its_role == role]
    costs = [call.cost_usd for call in calls if call.cost_usd is not None]
    tokens = [call.usage.total for call in calls if call.usage]
    return sum(costs) if costs and len(costs) == len(calls) else None, sum(tokens) or None


def _cell(value: Any) -> Any:
    if value is None or type(value) in (int, float):
        return value
    text = redact(to_text(value))
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
