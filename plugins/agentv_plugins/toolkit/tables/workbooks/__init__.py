"""Workbooks as sheets of text: each cell as a spreadsheet program shows it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

from agentv_core import SuiteError
from agentv_plugins.toolkit.files.references import check_size, shown
from agentv_plugins.toolkit.tables.headers import Rows
from agentv_plugins.toolkit.tables.workbooks.sheets import Sheet

_READERS = {".xlsx": "xlsx", ".xlsm": "xlsx", ".xls": "xls", ".ods": "ods"}


@contextmanager
def open_sheets(path: Path) -> Iterator[list[Sheet]]:
    check_size(path)
    reader = import_module(f"{__name__}.{_READERS[path.suffix.lower()]}")
    with _undamaged(path, reader.DAMAGE), reader.open_sheets(path) as sheets:
        yield [replace(each, rows=partial(_rows, each, path, reader.DAMAGE)) for each in sheets]


def _rows(sheet: Sheet, path: Path, damage: tuple[type[Exception], ...]) -> Rows:
    with _undamaged(path, damage):
        yield from sheet.rows()


@contextmanager
def _undamaged(path: Path, damage: tuple[type[Exception], ...]) -> Iterator[None]:
    try:
        yield
    except SuiteError:
        raise
    except damage as error:
        raise SuiteError(f"cannot read {shown(path)} as a spreadsheet: {error}") from None
