"""OpenDocument's `.ods`, which keeps the text that each cell shows beside its value."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, iterparse
from zipfile import BadZipFile, ZipFile

from agentv_plugins.toolkit.tables.workbooks.sheets import (
    UNSAVED,
    Doubtful,
    Sheet,
    check_cells,
    doubtful,
    failed,
    merged_down,
)

DAMAGE = (BadZipFile, zlib.error, KeyError, ParseError, ValueError)

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "style", "table", "text")
)
_ROW, _CELL, _PARAGRAPH = f"{_TABLE}table-row", f"{_TABLE}table-cell", f"{_TEXT}p"
_REPEATS, _SPAN = f"{_TABLE}number-columns-repeated", f"{_TABLE}number-rows-spanned"
_FORMULA, _TYPE = f"{_TABLE}formula", f"{_OFFICE}value-type"
_SPACES = {f"{_TEXT}s": " ", f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}
_ERROR = re.compile(r"#[A-Z/0]+[!?]?|Err:\d+")
_LONGEST_GAP = 32_767


@contextmanager
def open_sheets(path: Path) -> Iterator[list[Sheet]]:
    sheets: list[Sheet] = []
    hiding: set[str | None] = set()
    grid = _Grid(path.name)
    with ZipFile(path) as archive, archive.open("content.xml") as content:
        for _, element in iterparse(content):
            if element.tag == _ROW:
                grid.add(element)
                element.clear()
            elif element.tag == f"{_STYLE}style":
                if any(each.get(f"{_TABLE}display") == "false" for each in element):
                    hiding.add(element.get(f"{_STYLE}name"))
            elif element.tag == f"{_TABLE}table":
                hidden = element.get(f"{_TABLE}style-name") in hiding
                rows = partial(merged_down, iter(grid.rows), grid.merges)
                sheets.append(Sheet(element.attrib[f"{_TABLE}name"], hidden, rows))
                grid = _Grid(path.name)
    yield sheets


class _Grid:
    def __init__(self, name: str) -> None:
        self.rows: list[tuple[int, list[str]]] = []
        self.merges: list[tuple[int, int, int]] = []
        self._name, self._line, self._size = name, 1, 0

    def add(self, row: Element) -> None:
        """Equal cells and rows are stored once, with a count. Empty ones run to the sheet's end."""
        cells: list[str] = []
        column = 0
        for cell in row:
            repeats = int(cell.get(_REPEATS, 1))
            if cell.tag == _CELL and ((text := _shown(cell)) or isinstance(text, Doubtful)):
                check_cells(self._name, column + repeats)
                cells += [""] * (column - len(cells)) + [text] * repeats
                if span := cell.get(_SPAN):
                    self.merges.append((self._line, self._line + int(span) - 1, column))
            column += repeats
        repeats = int(row.get(f"{_TABLE}number-rows-repeated", 1))
        if cells:
            self._size += repeats * len(cells)
            check_cells(self._name, self._size)
            self.rows += [(self._line + step, cells.copy()) for step in range(repeats)]
        self._line += repeats


def _shown(cell: Element) -> str:
    paragraphs = [_text(child) for child in cell if child.tag == _PARAGRAPH]
    text, kind = "\n".join(paragraphs), cell.get(_TYPE)
    if cell.get(_FORMULA):
        if _ERROR.fullmatch(text):
            return failed(text)
        if not paragraphs and kind is None:
            return UNSAVED
    if kind in (None, "string"):
        return text or cell.get(f"{_OFFICE}string-value", "")
    if not paragraphs or text.startswith("###"):
        return doubtful("", "was saved without its text; save the file in a spreadsheet program")
    return text.strip()


def _text(element: Element) -> str:
    if space := _SPACES.get(element.tag):
        return space * min(int(element.get(f"{_TEXT}c", 1)), _LONGEST_GAP)
    return (element.text or "") + "".join(_text(child) + (child.tail or "") for child in element)
