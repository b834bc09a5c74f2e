"""What became of each test since an earlier run, as `agentv compare` has it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from agentv_core import EvaluationResult, Run
from agentv_plugins.exporters.html.charts import described
from agentv_plugins.toolkit.comparing.changes import Pair, paired
from agentv_plugins.toolkit.comparing.run_index import Cell, RunIndex
from agentv_plugins.toolkit.display.wording import counted, percent

_HINT = "To read its answers beside these, make the report with --baseline {}."


class Baseline:
    """With `answers`, the earlier run's own rows go into the page where they differ."""

    def __init__(self, earlier: Run, run: Run, *, answers: bool) -> None:
        self._before, self._after = RunIndex(earlier), RunIndex(run)
        self._pairs = {pair.after: pair for pair in paired(self._before, self._after)}
        self._answers = answers
        self._rows = lru_cache(maxsize=64)(lambda cell: list(cell.rows()))

    def _pair(self, row: EvaluationResult) -> Pair | None:
        cell = self._after.cell_of(row)
        return self._pairs.get(cell) if cell else None

    def change(self, row: EvaluationResult) -> dict[str, Any] | None:
        """How the row's test differs on its target, if it does."""
        if (pair := self._pair(row)) is None:
            return {"kind": "added"} if self._after.cell_of(row) else None
        if not _differs(pair):
            return None
        return {"kind": _kind(pair), "was": pair.before.outcome, "newOutput": pair.output_changed}

    def earlier_row(self, row: EvaluationResult) -> EvaluationResult | None:
        """Among the earlier repeats, one that shows the change."""
        if not (self._answers and (pair := self._pair(row)) and _differs(pair)):
            return None
        moved = _kind(pair) != "unchanged"
        rows: list[EvaluationResult] = self._rows(pair.before)
        return max(
            rows, key=lambda old: (moved and old.status != row.status, old.repeat == row.repeat)
        )

    def card(self) -> dict[str, Any]:
        """Each column's pass rate then and now, over the tests that have verdicts in both runs."""
        columns: dict[tuple[str, str], list[Pair | None]] = defaultdict(list)
        for cell in self._after.cells():
            columns[cell.column.target, cell.column.prompt].append(self._pairs.get(cell))
        run, kept = self._before.run, {pair.before for pair in self._pairs.values()}
        caveats = [f"The baseline: {caveat}" for caveat in self._before.caveats]
        if gone := sum(any(c not in kept for c in test.cells) for test in self._before.tests):
            caveats.append(
                f"This run lacks cases of {counted(gone, 'test')} that the baseline has."
            )
        order = [(totals.target, totals.prompt_label) for totals in self._after.run.summary.columns]
        return {
            **described(run.summary),
            "columns": [_column(n, columns[key]) for n, key in enumerate(order) if key in columns],
            "caveats": caveats,
            "hint": None if self._answers else _HINT.format(run.folder.name),
        }


def _kind(pair: Pair) -> str:
    """A test that lacked a verdict before as well is no news."""
    if pair.kind != "no_verdict":
        return pair.kind
    if pair.before.graded:
        return "ungraded"
    return "graded" if pair.after.graded else "unchanged"


def _differs(pair: Pair) -> bool:
    return _kind(pair) != "unchanged" or pair.output_changed


def _column(number: int, cells: Sequence[Pair | None]) -> dict[str, Any]:
    pairs = [pair for pair in cells if pair]
    graded = [pair for pair in pairs if pair.kind != "no_verdict"]
    return {
        "column": number,
        "label": pairs[0].label if pairs else None,
        "tests": len(graded),
        "before": _rate([pair.before for pair in graded]),
        "after": _rate([pair.after for pair in graded]),
        "counts": Counter(_kind(pair) if pair else "added" for pair in cells),
    }


def _rate(cells: Sequence[Cell]) -> dict[str, Any] | None:
    if not cells:
        return None
    rate = sum(cell.rate for cell in cells) / len(cells)
    return {"rate": rate, "text": percent(rate)}
