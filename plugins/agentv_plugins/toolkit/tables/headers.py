"""Finds the header of a table, which may have a title above it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

Rows = Iterator[tuple[int, list[str]]]
"""The line and the cells of each row."""

SEARCHED = 30
"""How many rows may stand above the header."""


def plain(name: str) -> str:
    """A column's name, whatever its letter case and spacing."""
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


def is_special(name: str) -> bool:
    """It starts with two underscores, and is not data such as `__init__`."""
    return re.fullmatch(r"__[A-Za-z](?:(?!__).)*|__(?i:config):.*", name.strip()) is not None


def filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def find_header(rows: list[list[str]], spellings: Collection[str]) -> tuple[int, int]:
    """The header's index, and how many of its cells are names that we know."""
    known = [sum(is_special(cell) or plain(cell) in spellings for cell in row) for row in rows]
    widths = [filled(row) for row in rows]
    if any(known):
        first = next(index for index, count in enumerate(known) if count)
        # A title may happen to be a var's name, but then it is alone above a wider header.
        index = known.index(max(known)) if widths[first] == 1 and max(known) > 1 else first
    else:
        index = next((i for i, width in enumerate(widths) if width > 1), 0)
        # In a table of one column, a row with a separator in it is no header.
        if sum(len(row) > 1 for row in rows[index + 1 :]) * 2 <= len(rows) - index - 1:
            index = 0
    return index, known[index]
