"""What the readers of each kind of workbook share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from agentv_core import SuiteError
from agentv_plugins.toolkit.tables.headers import Rows

MAX_CELLS = 50_000_000


@dataclass(frozen=True)
class Sheet:
    name: str
    hidden: bool
    rows: Callable[[], Rows]


class Doubtful(str):
    """A cell that no test may rest on. Its text, if any, will do for a column that none uses."""

    why: str


def doubtful(text: str, why: str) -> Doubtful:
    cell = Doubtful(text)
    cell.why = why
    return cell


def failed(error: str) -> Doubtful:
    return doubtful(error, f"shows the error {error}; correct it, or type it as text: '{error}")


UNSAVED = doubtful(
    "", "has a formula whose result was not saved; recalculate and save it in a spreadsheet program"
)


def address(line: int, column: int) -> str:
    """Such as `B7`, for line 7 and column 1."""
    letters, column = "", column + 1
    while column:
        column, letter = divmod(column - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{line}"


def check_cells(sheet: str, count: int) -> None:
    if count > MAX_CELLS:
        raise SuiteError(f"the sheet '{sheet}' has more than the limit of {MAX_CELLS:,} cells")


def merged_down(rows: Rows, merges: Iterable[tuple[int, int, int]]) -> Rows:
    """Gives a merged cell to each of its rows. A merge is its first line, last line and column."""
    starting: dict[int, list[tuple[int, int]]] = {}
    for first, last, column in merges:
        starting.setdefault(first, []).append((last, column))
    carried: dict[int, tuple[str, int]] = {}
    for line, cells in rows:
        # A row with nothing of its own is only the lower part of the one above.
        for column, (text, last) in carried.items() if any(cells) else ():
            if line <= last:
                cells.extend([""] * (column + 1 - len(cells)))
                cells[column] = text
        for last, column in starting.get(line, ()):
            if column < len(cells):
                carried[column] = (cells[column], last)
        yield line, cells
