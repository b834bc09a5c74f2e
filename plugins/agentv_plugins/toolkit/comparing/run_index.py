"""One run, boiled down to what a comparison needs. The rest is read back when it is wanted."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from agentv_core import AgentVError, EvaluationResult, Run, clip
from agentv_plugins.toolkit.display.reporting import caveats
from agentv_plugins.toolkit.display.wording import shortfalls

_SAMPLED_PROMPTS = 100


class Column(NamedTuple):
    """A target with one prompt, in one suite."""

    suite: str
    target: str
    prompt: str

    @property
    def label(self) -> str:
        """The target and the prompt, as `Totals.label` has them."""
        return f"{self.target} · {self.prompt}" if self.prompt else self.target


@dataclass(slots=True, eq=False)
class Cell:
    """One test in one column, with all of its repeats."""

    run: Run
    test_id: str
    column: Column
    prompt: int
    """A hash of what was asked."""
    planned: int
    metadata: Mapping[str, Any] | None
    """The part of the test's metadata that the index was asked to keep."""
    places: tuple[int, ...] = ()
    outputs: tuple[int, ...] = ()
    """A hash of each answer that the target gave."""
    passed: int = 0
    graded: int = 0
    errors: int = 0

    @property
    def rate(self) -> float:
        """The share of its verdicts that are passes."""
        return self.passed / self.graded

    @property
    def open(self) -> int:
        """The repeats that erred or never ran."""
        return self.errors + max(0, self.planned - len(self.places))

    @property
    def outcome(self) -> str:
        """Its status, or for several repeats, such words as `3 of 5 passed`."""
        if self.graded + self.errors > 1:
            erred = f", {self.errors} erred" if self.errors else ""
            return f"{self.passed} of {self.graded} passed{erred}"
        if self.graded:
            return "pass" if self.passed else "fail"
        return "error" if self.errors else "unchecked"

    def rows(self) -> Iterator[EvaluationResult]:
        """Its rows, read back from the run."""
        return map(self.run.row_at, self.places)

    def why(self) -> str:
        """The first reason that a repeat failed or erred, if one did."""
        if self.passed == self.graded and not self.errors:
            return ""
        return clip(next(line for row in self.rows() for line in shortfalls(row)), 200)


@dataclass(slots=True, eq=False)
class Test:
    """One test of a run, with its cell in each column."""

    suite: str
    name: str
    """Its id, unless that was derived from its content."""
    key: int | None
    vars: int | None
    cells: tuple[Cell, ...] = ()
    _checks: frozenset[int] | None = None

    @property
    def inputs(self) -> Hashable:
        """Its vars, or its prompts if it has none."""
        return frozenset(cell.prompt for cell in self.cells) if self.vars is None else self.vars

    @property
    def checks(self) -> frozenset[int]:
        """A hash of the words of each check."""
        if self._checks is None:
            graded = (row for cell in self.cells for row in cell.rows() if row.subscores)
            nodes = (node for row in islice(graded, 1) for node in row.walk())
            self._checks = frozenset(hash((node.type, node.description)) for node in nodes)
        return self._checks

    def cell(self, column: Column) -> Cell | None:
        """Its cell in this column, if it ran there."""
        for cell in self.cells:
            if cell.column is column:
                return cell
        return None


class RunIndex:
    """The tests of a run. `labels` keeps only those columns, and `keys` keeps that metadata."""

    def __init__(
        self, run: Run, labels: Sequence[str] | None = None, keys: Sequence[str] = ()
    ) -> None:
        self.run, self._keys = run, keys
        self.columns: dict[tuple[str, str, str], Column] = {}
        self._tests: dict[int, Test] = {}
        self._templates: dict[Column, set[str]] = {}
        for place, row in run.skim():
            if (column := self.columns.get(where := _where(row))) is None:
                if labels is not None and Column(*where).label not in labels:
                    continue
                column = self.columns[where] = Column(*where)
            self._add(place, row, column)
        if not self._tests:
            raise AgentVError(f"{run.path} has no usable rows")
        self.tests = list(self._tests.values())
        self.caveats = caveats(run)
        """Why these may not be all the cases that the run should have had."""

    def _add(self, place: int, row: EvaluationResult, column: Column) -> None:
        key, given = _identify(row)
        if (test := self._tests.get(key)) is None:
            name, content = row.test_id if row.is_named else "", hash(row.test_key) or None
            test = self._tests[key] = Test(column.suite, name, content, given)
        if (cell := test.cell(column)) is None:
            kept = {k: (row.metadata or {}).get(k) for k in self._keys} if self._keys else None
            asked = hash(row.prompt or "")
            cell = Cell(self.run, row.test_id, column, asked, row.repeats or 1, kept)
            test.cells += (cell,)
        cell.places += (place,)
        if row.answered:
            cell.outputs += (hash(row.output_hash),)
        status = row.status
        cell.passed += status == "pass"
        cell.graded += status in ("pass", "fail")
        cell.errors += status == "error"

    def cells(self) -> Iterator[Cell]:
        """Every cell, test by test."""
        return (cell for test in self.tests for cell in test.cells)

    def cell_of(self, row: EvaluationResult) -> Cell | None:
        """The cell that holds one of the run's rows."""
        test, column = self._tests.get(_identify(row)[0]), self.columns.get(_where(row))
        return test.cell(column) if test and column else None

    def template(self, column: Column) -> set[str]:
        """The words that a column's prompts share, which are those of its template."""
        if column not in self._templates:
            cells = islice((c for c in self.cells() if c.column is column), _SAMPLED_PROMPTS)
            words = (set(re.findall(r"\w+", next(cell.rows()).prompt or "")) for cell in cells)
            self._templates[column] = set.intersection(*words)
        return self._templates[column]


def _where(row: EvaluationResult) -> tuple[str, str, str]:
    return row.suite, row.target, row.prompt_label


def _identify(row: EvaluationResult) -> tuple[int, int | None]:
    """A hash of the row's test, and one of its vars if it has any."""
    given = hash(repr(sorted(row.vars.items()))) if row.vars else None
    return hash((row.suite, row.test_id, row.test_key, given)), given
