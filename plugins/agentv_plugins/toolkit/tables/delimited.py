"""The rows of a CSV or TSV file. A stray quote never makes one row of several."""

from __future__ import annotations

import csv
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from agentv_core import Response
from agentv_plugins.toolkit.files.references import PlacedError, shown
from agentv_plugins.toolkit.tables.headers import SEARCHED, Rows, find_header

_DECLARATION = re.compile(r'"?sep=(.)"?\s*')
_ESCAPED_CELL = re.compile(r'"(?:[^"]*+"")++[^"]*+"')
_FIX = 'put a value that has a quote in quotes, and double its own: "5"" nails"'


def delimited_rows(path: Path, spellings: Collection[str]) -> Rows:
    csv.field_size_limit(Response.MAX_LENGTH)
    table = _Table.of(path, spellings)
    return table.unquoted() if table.delimiter == "\t" and table.is_unquoted() else table.quoted()


def _lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        first = next(file, "")
        if "\0" in first:
            raise PlacedError(f"{shown(path)}:1: this is not UTF-8 text; save the file as UTF-8")
        for line in chain([first], file):
            yield line.replace("\r\n", "\n")


@dataclass
class _Table:
    path: Path
    delimiter: str
    declared: bool
    """The first line is `sep=;` or the like."""
    header: list[str]
    quotes_all: bool
    """Even the header is in quotes, so each quote in the file is meant as one."""

    @classmethod
    def of(cls, path: Path, spellings: Collection[str]) -> _Table:
        top = list(islice(_lines(path), SEARCHED))
        if declared := _DECLARATION.fullmatch(top[0]):
            del top[0]

        def fit(delimiter: str) -> tuple[int, list[str]]:
            # A line at a time as well, since a stray quote in a title would hide the header.
            found = []
            for reader in (
                csv.reader(top, delimiter=delimiter),
                (row for line in top for row in csv.reader([line], delimiter=delimiter)),
            ):
                rows = [row for row in reader if any(row)] or [[]]
                index, known = find_header(rows, spellings)
                found.append((known, rows[index]))
            return max(found, key=lambda each: each[0] > 0)

        usual = "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|"
        fits = {delimiter: fit(delimiter) for delimiter in (declared[1] if declared else usual)}
        delimiter = max(fits, key=lambda each: (fits[each][0], len(fits[each][1])))
        header = fits[delimiter][1]
        quotes_all = bool(header) and any(line.startswith(f'"{header[0]}"') for line in top)
        return cls(path, delimiter, bool(declared), header, quotes_all)

    @property
    def spaced(self) -> bool:
        return len(self.header) > 1 and all(cell[:1] == " " for cell in self.header[1:] if cell)

    def _lines(self) -> Iterator[str]:
        lines = _lines(self.path)
        return chain(["\n"], islice(lines, 1, None)) if self.declared else lines

    def quoted(self) -> Rows:
        """As a spreadsheet writes it."""
        taken: list[str] = []

        def lines() -> Iterator[str]:
            for text in self._lines():
                taken.append(text)
                yield text

        line = 1
        try:
            for cells in csv.reader(
                lines(), delimiter=self.delimiter, skipinitialspace=self.spaced, strict=True
            ):
                if len(taken) > 1 and not self.quotes_all and self._are_rows(taken):
                    raise PlacedError(
                        f"{shown(self.path)}:{line}: a quote joins lines {line} to "
                        f"{line + len(taken) - 1}, which look like rows of their own; {_FIX}. "
                        "If they are one row, put the names in the header in quotes too"
                    )
                yield line, cells
                line += len(taken)
                taken.clear()
        except csv.Error as error:
            cause = "a quote is never closed" if "end of data" in str(error) else error
            raise PlacedError(
                f"{shown(self.path)}:{line}: not valid CSV: {cause}; {_FIX}"
            ) from None

    def _are_rows(self, lines: list[str]) -> bool:
        """Whether the lines of one quoted row each have as many cells as the header."""
        # In prose, a space or the end of the line comes after a comma.
        in_prose = "" if self.delimiter == "\t" or self.spaced else r"(?!\s)"
        separator = re.compile(re.escape(self.delimiter) + in_prose)
        wanted = len(self.header) - 1
        whole = [
            len(separator.findall(line)) == wanted
            or (line.count(self.delimiter) == wanted > 1 and f"{self.delimiter} " not in line)
            for line in lines
            if line.strip()
        ]
        return wanted > 0 and whole[0] and whole[-1] and sum(whole) * 2 > len(whole)

    def unquoted(self) -> Rows:
        """As a program writes it that joins values with tabs: a quote is like any character."""
        return enumerate((line.rstrip("\r\n").split("\t") for line in self._lines()), 1)

    def is_unquoted(self) -> bool:
        """Its quotes make no sense as a spreadsheet's, and each of its lines is a whole row."""
        try:
            for _ in self.quoted():
                pass
        except PlacedError:
            rows = (cells for _, cells in self.unquoted() if any(cells))
            return self.header in rows and all(
                len(cells) == len(self.header) and not any(map(_ESCAPED_CELL.fullmatch, cells))
                for cells in rows
            )
        return False
