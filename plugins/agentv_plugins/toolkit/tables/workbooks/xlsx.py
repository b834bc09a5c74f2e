"""Excel's `.xlsx` and `.xlsm`. Calamine reads the values, but tells of no formats or formulas."""

from __future__ import annotations

import posixpath
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import chain, pairwise
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineWorkbook, CellError

from agentv_plugins.toolkit.tables.headers import Rows
from agentv_plugins.toolkit.tables.workbooks import formats
from agentv_plugins.toolkit.tables.workbooks.sheets import (
    UNSAVED,
    Sheet,
    check_cells,
    doubtful,
    failed,
    merged_down,
)

DAMAGE = (
    *(CalamineError, BadZipFile, zlib.error, expat.ExpatError, ElementTree.ParseError),
    *(KeyError, ValueError, OverflowError),
)

_FORMULA = re.compile(rb"f(?<=[<:]f)[\s/>]")
_UNFORMATTED = ("general", "@")
_CHUNK = 2**20


@contextmanager
def open_sheets(path: Path) -> Iterator[list[Sheet]]:
    with CalamineWorkbook.from_path(path) as values, ZipFile(path) as archive:
        yield _Book(values, archive).sheets


class _Book:
    def __init__(self, values: CalamineWorkbook, archive: ZipFile) -> None:
        self._values, self._archive = values, archive
        self._names = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
        book = self._xml("xl/workbook.xml")
        self.from_1904 = any(
            each.get("date1904") in ("1", "true") for each in book.iterfind("{*}workbookPr")
        )
        self.is_uncalculated = any(
            each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr")
        )
        """A library wrote it. XlsxWriter then gives each formula the result 0."""
        parts = {
            link.get("Id"): posixpath.normpath(posixpath.join("/xl", link.attrib["Target"]))[1:]
            for link in self._xml("xl/_rels/workbook.xml.rels")
        }
        self.sheets = [
            Sheet(name, sheet.get("state", "visible") != "visible", partial(self._rows, name, part))
            for sheet in book.iterfind("{*}sheets/{*}sheet")
            for name in [sheet.attrib["name"]]
            for part in [parts[link] for key, link in sheet.items() if key.endswith("}id")]
        ]
        self.codes = self._codes() if "xl/styles.xml" in self._names else {}

    def _xml(self, part: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._archive.read(self._names[part]))

    def _codes(self) -> dict[str, str]:
        """The number format of each style that has one."""
        styles = self._xml("xl/styles.xml")
        own = {
            each.get("numFmtId"): each.get("formatCode")
            for each in styles.iterfind("{*}numFmts/{*}numFmt")
        }
        numbers = (style.get("numFmtId", "0") for style in styles.iterfind("{*}cellXfs/{*}xf"))
        codes = (own.get(number) or formats.built_in(int(number)) for number in numbers)
        return {str(at): code for at, code in enumerate(codes) if code.lower() not in _UNFORMATTED}

    def _chunks(self, part: str) -> Iterator[bytes]:
        with self._archive.open(self._names[part.lower()]) as file:
            yield from iter(partial(file.read, _CHUNK), b"")

    def _has_formulas(self, part: str) -> bool:
        chunks = pairwise(chain([b""], self._chunks(part)))
        return any(_FORMULA.search(before[-2:] + chunk) for before, chunk in chunks)

    def _rows(self, name: str, part: str) -> Rows:
        table = self._values.get_sheet_by_name(name, load_merged_cells=True)
        check_cells(name, table.height * table.width)
        scan = _Scan(self)
        if self.codes or self._has_formulas(part):
            scan.read(self._chunks(part))
        margin = [""] * (table.start or (0, 0))[1]

        def rows() -> Rows:
            line = 0
            values: Iterable[Sequence[object]] = (
                table.iter_rows(preserve_errors=True) if table.start else ()
            )
            for line, row in enumerate(values, 1):
                cells = margin + [cell if type(cell) is str else _text(cell) for cell in row]
                yield line, scan.amend(line, cells)
            for later in sorted(at for at in scan.shown if at > line):
                yield later, scan.amend(later, [])

        merges = table.merged_cell_ranges or ()
        return merged_down(rows(), [(top + 1, end + 1, left) for (top, left), (end, _) in merges])


def _text(cell: object) -> str:
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, (int, float)):
        return formats.shown_number(cell, formats.GENERAL)
    return failed(cell.value) if isinstance(cell, CellError) else str(cell)


@lru_cache(maxsize=1024)
def _column(letters: str) -> int:
    return sum((ord(c) - 64) * 26**place for place, c in enumerate(reversed(letters.upper()))) - 1


class _Scan:
    """Goes through a sheet's XML for the cells that are not shown as their value."""

    def __init__(self, book: _Book) -> None:
        self.shown: dict[int, dict[int, str]] = {}
        self._text_codes: dict[int, dict[int, str]] = {}
        self._book = book
        self._line, self._place, self._after = 0, "", 0
        self._cell: dict[str, str] = {}
        self._code: str | None = None
        self._is_formula = False
        self._value: list[str] | None = None
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._start

    def read(self, chunks: Iterator[bytes]) -> None:
        for chunk in chunks:
            self._parser.Parse(chunk)
        self._parser.Parse(b"", True)

    def amend(self, line: int, cells: list[str]) -> list[str]:
        for column, text in self.shown.pop(line, {}).items():
            cells += [""] * (column + 1 - len(cells))
            cells[column] = text
        for column, code in self._text_codes.pop(line, {}).items():
            if column < len(cells):
                cells[column] = formats.shown_text(cells[column], code)
        return cells

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if ":" in tag:
            tag = tag.partition(":")[2]
        if tag == "c":
            self._cell, self._is_formula, self._value = attributes, False, None
            # A cell that does not say where it is comes after the one before.
            place = attributes.get("r")
            self._place, self._after = (place, 0) if place else (self._place, self._after + 1)
            self._code = self._book.codes.get(attributes.get("s", "0"))
            if self._code:
                self._parser.EndElementHandler = self._end
        elif tag == "v" and (self._code or self._is_formula):
            self._value = []
            self._parser.CharacterDataHandler = self._value.append
        elif tag == "f":
            self._is_formula = bool(self._cell)
            self._parser.EndElementHandler = self._end
        elif tag == "row":
            self._line, self._place, self._after = int(attributes.get("r", self._line + 1)), "", 0

    def _end(self, tag: str) -> None:
        self._parser.CharacterDataHandler = None
        if tag != "c" and not tag.endswith(":c"):
            return
        self._parser.EndElementHandler = None
        column = _column(self._place.rstrip("0123456789")) + self._after
        kind, value = self._cell.get("t", "n"), "".join(self._value or ()).strip()
        text: str | None = None
        if self._is_formula and not value and (self._value is None or kind != "str"):
            text = None if kind == "inlineStr" else UNSAVED
        elif self._is_formula and value == "0" and self._book.is_uncalculated:
            text = doubtful(value, UNSAVED.why)
        elif self._code and value and kind in ("n", "d"):
            text = self._formatted(kind, value, self._code)
        elif self._code and "@" in self._code and kind in ("s", "str", "inlineStr"):
            self._text_codes.setdefault(self._line, {})[column] = self._code
        if text is not None:
            self.shown.setdefault(self._line, {})[column] = text

    def _formatted(self, kind: str, value: str, code: str) -> str:
        try:
            if kind == "d":
                return formats.shown_number(formats.serial(value), code)
            return formats.shown_number(float(value), code, from_1904=self._book.from_1904)
        except ValueError:
            return value
