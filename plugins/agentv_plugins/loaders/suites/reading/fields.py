"""The columns and nested fields of a row, under their names as people type them."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from agentv_core import Keys, SuiteError
from agentv_plugins.toolkit.files.documents import parse_json
from agentv_plugins.toolkit.tables.headers import plain

ABSENT: Any = object()
"""Stands for a field that a row does not have."""

_DEEPEST_NAMED = 6
_plain = lru_cache(maxsize=4096)(plain)


def is_blank(value: Any) -> bool:
    """Whether a cell or a field is missing, null, NaN, or text with nothing in it."""
    if isinstance(value, float):
        return math.isnan(value)
    return value is ABSENT or value is None or (isinstance(value, str) and not value.strip())


def key_in(row: Mapping[str, Any], name: str) -> str | None:
    """The row's own spelling of a name, whatever its letter case and spacing."""
    if name in row:
        return name
    wanted = _plain(name)
    return next((key for key in row if _plain(str(key)) == wanted), None)


def value_at(row: Mapping[str, Any], path: str) -> Any:
    """The value of a column, or of a field such as `reply.choices[0].text`, or else `ABSENT`."""
    return row[path] if path in row else _descend(row, _steps(path))


@lru_cache(maxsize=1024)
def _steps(path: str) -> list[str]:
    return re.sub(r"\[(-?\d+)\]", r".\1", path).split(".")


def _descend(value: Any, steps: Sequence[str]) -> Any:
    if not steps:
        return value
    if isinstance(value := opened(value), list):
        with suppress(ValueError, IndexError):
            return _descend(value[int(steps[0])], steps[1:])
    if isinstance(value, Mapping):
        for end in range(1, len(steps) + 1):  # a key may have dots of its own
            key = key_in(value, ".".join(steps[:end]))
            if key is not None and (found := _descend(value[key], steps[end:])) is not ABSENT:
                return found
    return ABSENT


def opened(value: Any) -> Any:
    """The data in a cell that holds JSON, or else the value itself."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(SuiteError):
            return parse_json(value, "the cell")
    return value


def paths_in(row: Mapping[str, Any], above: str = "") -> Iterator[str]:
    """The name of each field, at any depth. A list's first item stands for them all."""
    for key, written in row.items():
        yield (path := f"{above}{key}")
        if isinstance(value := opened(written), list) and value:
            path, value = f"{path}[0]", value[0]
        if isinstance(value, Mapping) and above.count(".") < _DEEPEST_NAMED:
            yield from paths_in(value, f"{path}.")


def suggestion(name: str, known: Collection[str]) -> str:
    """The end of a message about a name that is not among those known."""
    spellings = {_plain(each): each for each in sorted(known)}
    inside = [each for each in spellings if each.endswith(f".{_plain(name)}")]
    if near := next(iter(inside), None) or Keys.nearest(_plain(name), spellings, cutoff=0.6):
        return f"; did you mean '{spellings[near]}'?"
    shallowest = sorted(spellings.values(), key=lambda each: each.count("."))[:20]
    return f"; choose from: {', '.join(shallowest)}" if known else ""
