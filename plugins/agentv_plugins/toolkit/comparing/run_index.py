"""One run, boiled down to what a comparison needs. The rest is read back when it is wanted."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from operator import attrgetter
from struct import Struct
from typing import Any, NamedTuple

from agentv_core import AgentVError, EvaluationResult, Run, Totals, clip
from agentv_plugins.toolkit.display.reporting import caveats
from agentv_plugins.toolkit.display.shortfalls import shortfalls
from agentv_plugins.toolkit.display.wording import unfinished
from agentv_plugins.toolkit.tables.headers import plain

_SAMPLED_PROMPTS = 100
_REPEAT = Struct("qq")
_NO_ANSWER = -1


class Column(NamedTuple):
    """A target with one prompt, in one suite."""

    suite: str
    target: str
    prompt: str

    @property
    def label(self) -> str:
        """The target and the prompt, as `Totals.label` has them."""
        return Totals.label_of(self.target, self.prompt)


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
    """The part of the test's metadata and vars that the index was asked to keep."""
    key: int | None = None
    """A hash of the test's content."""
    _repeats: bytes = b""
    """The place and the answer's hash of each. As tuples they would take thrice the memory."""
    passed: int = 0
    graded: int = 0
    errors: int = 0

    @property
    def size(self) -> int:
        """The number of its rows."""
        return len(self._repeats) // _REPEAT.size

    @property
    def outputs(self) -> set[int]:
        """A hash of each answer that the target gave."""
        return {each for _, each in _REPEAT.iter_unpack(self._repeats) if each != _NO_ANSWER}

    @property
    def rate(self) -> float:
        """The share of its verdicts that are passes."""
        return self.passed / self.graded

    @property
    def open(self) -> int:
        """The repeats that erred or never ran."""
        return self.errors + max(0, self.planned - self.size)

    @property
    def outcome(self) -> str:
        """Its status, or for several repeats, such words as `3 of 5 passed`."""
        if self.graded + self.errors > 1:
            erred = f", {self.errors} erred" if self.errors else ""
            return f"{self.passed} of {self.graded} passed{erred}"
        if self.graded:
            return "pass" if self.passed else "fail"
        return "error" if self.errors else "unchecked"

    def add(self, place: int, row: EvaluationResult) -> None:
        """Count in the row of one more repeat."""
        self._repeats += _REPEAT.pack(place, code(row.output_hash) if row.answered else _NO_ANSWER)
        status = row.status
        self.passed += status == "pass"
        self.graded += status in ("pass", "fail")
        self.errors += status == "error"

    def rows(self) -> Iterator[EvaluationResult]:
        """Its rows, read back from the run."""
        return (self.run.row_at(place) for place, _ in _REPEAT.iter_unpack(self._repeats))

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
    place: int
    """Where it stands in its suite."""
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
    """The tests of a run. `labels` keeps only those columns, and `keys` those metadata or vars."""

    def __init__(
        self, run: Run, labels: Sequence[str] | None = None, keys: Sequence[str] = ()
    ) -> None:
        self.run, self._keys = run, keys
        self.columns: dict[tuple[str, str, str], Column] = {}
        tests: dict[int, Test] = {}
        self._templates: dict[Column, set[str]] = {}
        count = 0
        for place, row in run.skim():
            count += 1
            if (column := self.columns.get(where := _where(row))) is None:
                if labels is not None and Column(*where).label not in labels:
                    continue
                column = self.columns[where] = Column(*where)
            self._cell(tests, row, column).add(place, row)
        if not tests:
            raise AgentVError(f"{run.path} has no usable rows")
        self.tests = sorted(tests.values(), key=attrgetter("suite", "place"))
        saved = run.saved_summary  # checking an older format's `summary` would take another walk
        is_whole = not (run.problems or unfinished(saved)) and saved.totals.cases == count
        self.caveats = [] if is_whole else caveats(run)
        """Why these may not be all the cases that the run should have had."""

    def _cell(self, tests: dict[int, Test], row: EvaluationResult, column: Column) -> Cell:
        _, _, content, given = identity = _identity(row)
        if (test := tests.get(key := code(identity))) is None:
            name = row.test_id if row.is_named else ""
            test = tests[key] = Test(column.suite, name, content, given, row.test_index or 0)
        if (cell := test.cell(column)) is None:
            kept = self._kept(row) if self._keys else None
            asked = code(row.prompt or "")
            cell = Cell(self.run, row.test_id, column, asked, row.repeats or 1, kept, content)
            test.cells += (cell,)
        return cell

    def _kept(self, row: EvaluationResult) -> dict[str, Any]:
        known = row.vars | (row.metadata or {})
        loose = {plain(name): value for name, value in known.items()}
        loose |= {f"metadata.{plain(name)}": value for name, value in (row.metadata or {}).items()}
        return {key: known.get(key, loose.get(plain(key))) for key in self._keys}

    def cells(self) -> Iterator[Cell]:
        """Every cell, test by test."""
        return (cell for test in self.tests for cell in test.cells)

    def cell_of(self, row: EvaluationResult) -> Cell | None:
        """The cell that holds one of the run's rows."""
        test, column = self._by_identity.get(code(_identity(row))), self.columns.get(_where(row))
        return test.cell(column) if test and column else None

    @cached_property
    def _by_identity(self) -> dict[int, Test]:
        return {code((t.suite, t.cells[0].test_id, t.key, t.vars)): t for t in self.tests}

    def template(self, column: Column) -> set[str]:
        """The words that a column's prompts share, which are those of its template."""
        if column not in self._templates:
            cells = islice((c for c in self.cells() if c.column is column), _SAMPLED_PROMPTS)
            words = (set(re.findall(r"\w+", next(cell.rows()).prompt or "")) for cell in cells)
            self._templates[column] = set.intersection(*words)
        return self._templates[column]


def _where(row: EvaluationResult) -> tuple[str, str, str]:
    return row.suite, row.target, row.prompt_label


def _identity(row: EvaluationResult) -> tuple[str, str, int | None, int | None]:
    """The test's suite and id, and hashes of its content and its vars where it has them."""
    variables = sorted(row.vars.items())
    if row.test_id.isdigit():  # a row's number is one of its vars, and changes with its place
        variables = [each for each in variables if str(each[1]) != row.test_id]
    given = code(repr(variables)) if variables else None
    return row.suite, row.test_id, code(row.test_key) or None, given


def code(value: Hashable) -> int:
    """A hash of 60 bits, which Python stores in a third less memory than one of 64."""
    return hash(value) & (2**60 - 1)
