"""Lines and tables for a terminal. Whatever they hold is shown as text, without secrets."""

from __future__ import annotations

import re
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

import click

from agentv_core import redact
from agentv_plugins.toolkit.display.wording import printable

STATUS_COLOURS = {"pass": "green", "fail": "red", "error": "yellow", "unchecked": "yellow"}


def say(text: str = "", colour: str | None = None, *, bold: bool = False) -> None:
    click.secho(printable(redact(text)), fg=colour, bold=bold or None)


def say_wrapped(text: str = "", colour: str | None = None, *, bold: bool = False) -> None:
    """Prose that a terminal breaks between words, under its indent. A log keeps whole lines."""
    if sys.stdout.isatty():
        indent = " " * (len(text) - len(text.lstrip()))
        text = textwrap.fill(
            redact(text),  # first, since a secret that is cut in two is no longer recognised
            shutil.get_terminal_size().columns,
            subsequent_indent=indent and f"{indent}  ",
            break_long_words=False,
            break_on_hyphens=False,
        )
    say(text, colour, bold=bold)


def warn(message: str) -> None:
    click.echo(f"{click.style('warning:', 'yellow')} {printable(redact(message))}", err=True)


def _width(text: str) -> int:
    if text.replace("–", "-").isascii():  # every summary has that dash, in its intervals
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _width(text))


def _wrapped(line: str, width: int) -> list[str]:
    if _width(line := line.expandtabs(4)) <= width:
        return [line]
    margin = re.split(r"[^ |]", line, maxsplit=1)[0][: width // 2]
    # textwrap counts characters, so a wide one gets a filler, from which a break may part it.
    filled = line if line.isascii() else "".join("\0" * (_width(c) - 1) + c for c in line)
    pieces = textwrap.wrap(
        filled,
        width - (filled != line),
        subsequent_indent=margin if "|" in margin else f"{margin}  ",
        break_on_hyphens=False,
    )
    return [piece.replace("\0", "") for piece in pieces]


def side_by_side(columns: Sequence[Sequence[str]], width: int) -> Iterator[str]:
    """Columns of printable lines, each wrapped to `width` and set beside the others."""
    wrapped = ([part for line in lines for part in _wrapped(line, width)] for lines in columns)
    for parts in zip_longest(*wrapped, fillvalue=""):
        yield " │ ".join(_padded(part, width) for part in parts).rstrip()


def table(rows: Sequence[Sequence[str]]) -> None:
    """Aligned columns under the first row, which is the heading."""
    cells = [[printable(redact(cell)) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for index, row in enumerate(cells):
        say("   ".join(map(_padded, row, widths)).rstrip(), bold=index == 0)
