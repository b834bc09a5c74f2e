"""Finds the header of a table, and gives each row under it by the names of its columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path

from agentv_core import Keys, SuiteError, registry
from agentv_plugins.toolkit.files.references import SPREADSHEETS, PlacedError, reading, shown
from agentv_plugins.toolkit.tables.delimited import delimited_rows
from agentv_plugins.toolkit.tables.headers import (
    SEARCHED,
    Rows,
    filled,
    find_header,
    is_special,
    plain,
)
from agentv_plugins.toolkit.tables.workbooks import open_sheets
from agentv_plugins.toolkit.tables.workbooks.sheets import Doubtful, Sheet, address

DELIMITED = (".csv", ".tsv")
"""The endings of files whose cells are separated by a character."""
SHORT_NAMES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
"""The types of check that a cell may name by a shorter word."""
_OPENS_A_CHECK = re.compile(r"(?:not-)?([a-z][a-z-]*)(?::|\([\d.]+\))")
_OF_TESTS = re.compile(r"(?i)(?:question|query|expected|assert(?:ion)?)s?\d*|expected[ _-]?\w+")
_OF_NOTES = re.compile(
    r"(?i)(?<![a-z])(?:cover|notes?|read.?me|about|instructions?|legend|summary|overview|glossary"
    r"|contents|(?:\A|(?:project|change|version|revision).?)(?:info\w*|history|log|changes))"
    r"(?: sheet| page)?[\W\d_]*\Z"
)
"""The names of sheets that describe the tests."""
_LIKE_A_TABLE = 3
"""Full rows, the header included."""

Named = Iterator[tuple[int, dict[str, str]]]
"""The line and cells of each row that is not empty."""


def read_table(path: Path, wanted: Collection[str]) -> Named:
    """The rows of a CSV or TSV file.

    `wanted` holds the names that the suite uses. They mark the header, and give a column its
    spelling when only letter case or spacing differs.
    """
    with reading(path):
        rows = delimited_rows(path, {plain(name) for name in wanted})
        yield from _Table(shown(path), rows, wanted).rows()


def read_tables(
    path: Path,
    wanted: Collection[str],
    sheet: str,
    is_used: Callable[[str], bool],
) -> Iterator[tuple[Path, Named]]:
    """The rows of a file, or of each sheet of tests in it, with the name to report them by."""
    if path.suffix.lower() not in SPREADSHEETS:
        yield path, read_table(path, wanted)
        return
    with reading(path), open_sheets(path) as sheets:
        shows = [each for each in sheets if not each.hidden] or sheets
        tables = {
            each.name: table
            for each in ([_sheet_named(sheet, sheets)] if sheet else shows)
            if (table := _Table(f"{shown(path)}#{each.name}", each.rows(), wanted)).names
        }
        for name in _sheets_of_tests(path, tables):
            place = Path(f"{path}#{name}") if len(sheets) > 1 else path
            yield place, tables[name].rows(is_used)


def _sheet_named(name: str, sheets: list[Sheet]) -> Sheet:
    exact = {sheet.name: sheet for sheet in sheets}
    numbered = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
    known = {sheet.name.lower(): sheet for sheet in sheets} | numbered | exact
    if not (found := known.get(name) or known.get(name.lower())):
        raise SuiteError(Keys.unknown("sheet", name, exact))
    return found


def _sheets_of_tests(path: Path, tables: Mapping[str, _Table]) -> list[str]:
    """Those with a column that the suite uses, or that look like them. A cover is neither."""
    marked = [table for table in tables.values() if table.known]
    columns = {
        name: frozenset(table.wanted.intersection(table.names))
        for name, table in tables.items()
        if table.known
        or (marked and table.has_rows and any(map(_OF_TESTS.fullmatch, table.names)))
        or (not _OF_NOTES.search(name) and any(map(table.is_as_wide_as, marked)))
    } or {name: frozenset(map(plain, t.names)) for name, t in tables.items() if t.has_rows}
    if len(set(columns.values())) > 1:
        first = next(iter(columns))
        other = next(name for name in columns if columns[name] != columns[first])
        raise SuiteError(
            f"the sheets '{first}' and '{other}' of {shown(path)} have different columns; "
            f"name each sheet that holds tests, as in {path.name}#{first}"
        )
    return list(columns)


class _Table:
    def __init__(self, place: str, rows: Rows, wanted: Collection[str]) -> None:
        self.place, self.wanted = place, frozenset(wanted)
        self._rest = (row for row in rows if any(map(_has_content, row[1])))
        self._top = list(islice(self._rest, SEARCHED))
        spellings = {plain(name): name for name in sorted(wanted)}
        top = [cells for _, cells in self._top] or [[]]
        self._start, self.known = find_header(top, spellings)
        self.has_rows = len(top) > self._start + 1
        header = [" ".join(cell.split()) for cell in top[self._start]]
        written = set(header)
        self.names = [
            name if name in self.wanted or spelt in written else spelt
            for name in header
            for spelt in [name if name.startswith("__") else spellings.get(plain(name), name)]
        ]

    def is_as_wide_as(self, tests: _Table) -> bool:
        """Whether it may be more of those tests, under other headings or under none."""
        widths = [filled(cells) for _, cells in self._top[self._start :]]
        return sum(width >= filled(tests.names) > 1 for width in widths) >= _LIKE_A_TABLE

    def _distinct_names(self, line: int) -> list[str]:
        """Several columns of checks may have one name. A number after it tells them apart."""
        seen: Counter[str] = Counter()
        names = []
        for name in self.names:
            if name and seen[name] and not name.lower().startswith("__expected"):
                raise PlacedError(
                    f"{self.place}:{line}: two columns are named '{name}'; rename one"
                )
            names.append(f"{name}:{seen[name]}" if name and seen[name] else name)
            seen[name] += 1
        return names

    def _refuse_lost_rows(self) -> None:
        """What stands above the header is left out, so it must be a title and not tests."""
        line, header = self._top[self._start]
        above = [at for at, cells in self._top[: self._start] if filled(cells) >= filled(header)]
        if len(above) > 1 and self.known < filled(header):
            raise PlacedError(
                f"{self.place}:{above[0]}: is this the header, or is line {line}? "
                "Remove what stands above the header, or name the columns as the suite does"
            )

    def rows(self, is_used: Callable[[str], bool] | None = None) -> Named:
        """With `is_used`, cells come from a workbook, and those that matter must be certain."""
        if not self._top:
            return
        self._refuse_lost_rows()
        line, header = self._top[self._start]
        if is_used:
            self._settle(line, header, lambda _: True)
        names = self._distinct_names(line)
        width = max(index for index, name in enumerate(names) if name) + 1
        fenced = self._start > 0 and self._top[self._start - 1][1][0].startswith("```")
        for line, cells in chain(self._top[self._start + 1 :], self._rest):
            # The header again, from joining two files; or the end of a block pasted from a chat.
            if (width > 1 and cells == header) or (fenced and cells == ["```"]):
                continue
            if is_used and Doubtful in map(type, cells):
                self._settle(line, cells, is_used)
            if extra := next((cell for cell in cells[width:] if cell.strip()), None):
                hint = "" if is_used else "; a value with the separator in it needs quotes"
                raise PlacedError(
                    f"{self.place}:{line}: '{extra[:40]}' lies beyond the last named column{hint}"
                )
            if len(cells) < width and not is_used:
                self._refuse_shifted(line, cells)
            padded = chain(cells, [""] * width)
            yield line, {name: cell for name, cell in zip(names, padded, strict=False) if name}

    def _refuse_shifted(self, line: int, cells: list[str]) -> None:
        """A row that lacks a cell in its middle has its check in the column of a var."""
        name, *lacking = self.names[len(cells) - 1 :]
        kind = _OPENS_A_CHECK.match(cells[-1].strip())
        is_check = kind and (kind[1] in SHORT_NAMES or registry.has("graders", kind[1]))
        lacks_checks = any(each.lower().startswith("__expected") for each in lacking)
        if is_check and lacks_checks and name[:2] != "__":
            raise PlacedError(
                f"{self.place}:{line}: the row is short, which puts '{cells[-1][:40]}' under "
                f"'{name}'; add a separator for each empty cell"
            )

    def _settle(self, line: int, cells: list[str], is_used: Callable[[str], bool]) -> None:
        for column, (cell, name) in enumerate(zip(cells, self.names, strict=False)):
            if isinstance(cell, Doubtful):
                if not cell or is_special(name) or is_used(name):
                    at = address(line, column)
                    raise PlacedError(f"{self.place}:{line}: the cell {at} {cell.why}")
                cells[column] = str(cell)


def _has_content(cell: str) -> bool:
    return bool(cell.strip()) or isinstance(cell, Doubtful)
