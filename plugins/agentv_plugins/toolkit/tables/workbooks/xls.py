"""Excel's older `.xls`."""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import xlrd
from xlrd.compdoc import CompDocError

from agentv_plugins.toolkit.tables.headers import Rows
from agentv_plugins.toolkit.tables.workbooks import formats
from agentv_plugins.toolkit.tables.workbooks.sheets import Sheet, failed, merged_down

DAMAGE = (xlrd.XLRDError, CompDocError, struct.error, IndexError, AssertionError)

_FIRST_CUSTOM = 50


@contextmanager
def open_sheets(path: Path) -> Iterator[list[Sheet]]:
    with xlrd.open_workbook(path, logfile=io.StringIO(), formatting_info=True) as book:
        codes = [_code(book, style.format_key) for style in book.xf_list]
        yield [
            Sheet(sheet.name, bool(sheet.visibility), partial(_rows, sheet, codes))
            for sheet in book.sheets()
        ]


def _code(book: Any, number: int) -> str:
    own = book.format_map.get(number)
    is_money = number in (5, 6, 7, 8, 41, 42, 43, 44)  # the file has these in its own currency
    is_own = own and own.format_str and (number >= _FIRST_CUSTOM or is_money)
    return str(own.format_str) if is_own else formats.built_in(number)


def _rows(sheet: Any, codes: list[str]) -> Rows:
    def text(cell: Any) -> str:
        code = codes[cell.xf_index]
        if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
            return formats.shown_number(cell.value, code, from_1904=bool(sheet.book.datemode))
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return "TRUE" if cell.value else "FALSE"
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return failed(xlrd.error_text_from_code.get(cell.value, "#N/A"))
        return formats.shown_text(cell.value, code)

    rows = enumerate(([text(cell) for cell in row] for row in sheet.get_rows()), 1)
    return merged_down(rows, [(top + 1, end, left) for top, end, left, _ in sheet.merged_cells])
