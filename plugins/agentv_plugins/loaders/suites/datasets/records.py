"""A team's own table or log as tests, through the `columns` that the suite gives for it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from agentv_core import Keys, NoVerdictError, SuiteError, to_text
from agentv_plugins.loaders.suites.datasets.logged_replies import logged_reply
from agentv_plugins.loaders.suites.dialects.layers import Recorded
from agentv_plugins.loaders.suites.reading.fields import (
    ABSENT,
    is_blank,
    key_in,
    paths_in,
    suggestion,
    value_at,
)
from agentv_plugins.loaders.suites.reading.origin import Origin
from agentv_plugins.loaders.suites.vocabulary import COLUMNS
from agentv_plugins.toolkit.data.values import is_chat, listed
from agentv_plugins.toolkit.display.wording import counted
from agentv_plugins.toolkit.tables.headers import plain

_GROUPS = ("vars", "metadata")
_ROWS_NAMED = 200
"""A misspelt name is compared with the fields of this many rows."""


def _cells(column: Any) -> dict[str, Any]:
    """By the name of their row, if it could be a whole column."""
    if isinstance(column, list):
        return {str(index): cell for index, cell in enumerate(column)}
    return column if isinstance(column, dict) else {}


def _transposed(
    data: Mapping[str, Any], main: Sequence[str], *, asks: bool
) -> list[dict[str, Any]]:
    """The rows of a table that was saved by columns, as pandas and Ragas do, if it is one.

    `main` are the keys that hold the parts of a test, and it `asks` if one of them is the input.
    """
    columns = {name: _cells(value) for name, value in data.items()}
    if not (main and all(map(columns.get, main))) or all(is_chat(data[name]) for name in main):
        return []
    rows = columns[main[0]].keys()
    odd = next((name for name in main if columns[name].keys() != rows), None)
    if not all(map(str.isdigit, rows)) and (odd or len(main) == 1 or not asks):
        return []
    if odd:
        problem = f"has {counted(len(columns[odd]), 'row')}, and not the same ones as '{main[0]}'"
        raise SuiteError(f"{problem}; give each column a value for every row", odd)
    whole = {name: cells for name, cells in columns.items() if cells.keys() == rows}
    shared = {name: value for name, value in data.items() if not columns[name]}
    return [{**shared, **{name: cells[row] for name, cells in whole.items()}} for row in rows]


class Columns:
    """Which column or field holds each part of a test."""

    def __init__(self, written: Any) -> None:
        self._parts: dict[str, str] = {}
        self._groups: dict[str, dict[str, str]] = {group: {} for group in _GROUPS}
        self._places: dict[str, tuple[str, ...]] = {}
        """The keys under which the suite names each column."""
        self._ids: dict[str, Origin] = {}
        if not isinstance(written, dict):
            raise SuiteError("must say which column holds what, as in `{output: Answer}`")
        for key, value in written.items():
            if (part := Keys.snake(key)) not in COLUMNS.names:
                raise SuiteError(Keys.unknown("part of a test", str(key), COLUMNS.names), key)
            if part not in _GROUPS:
                self._parts[part] = self._name(value, part)
            elif isinstance(value, dict):
                self._groups[part] = {k: self._name(v, part, k) for k, v in value.items()}
            else:
                self._groups[part] = {str(v): self._name(v, part) for v in listed(value)}
        output, expected = (self._parts.get(part) for part in ("output", "expected_output"))
        if output and expected and plain(output) == plain(expected):
            raise SuiteError(
                "is also the 'output', so it would always match; name another column",
                "expected_output",
            )

    def _name(self, written: Any, *keys: str) -> str:
        if is_blank(written) or isinstance(written, (dict, list)):
            raise SuiteError("must be the name of a column or a field", *keys)
        self._places[name := to_text(written)] = keys
        return name

    @property
    def headers(self) -> set[str]:
        """The names that a table's header may have. A field may be in a cell that holds JSON."""
        return {each for name in self._places for each in (name, name.partition(".")[0])}

    def records_in(self, data: Any, origin: Origin) -> Iterator[tuple[Any, Origin]]:
        """Those of a JSON or YAML file, which may wrap them as in `{"data": [...]}`."""
        if isinstance(data, dict) and any(key_in(data, name) for name in self.headers):
            main = [key for name in self._parts.values() if (key := key_in(data, name))]
            with origin.blamed():
                if rows := _transposed(data, main or list(data), asks="input" in self._parts):
                    return ((row, replace(origin)) for row in rows)
        elif isinstance(data, dict):
            lists = [key for key, value in data.items() if value and isinstance(value, list)]
            if len(lists := [key for key in lists if isinstance(data[key][0], dict)]) == 1:
                data, origin = data[lists[0]], origin.at(lists[0])
        return ((record, origin.at(index)) for index, record in enumerate(listed(data)))

    def spellings(self, printed: Collection[str]) -> set[str]:
        """A column takes the spelling of a template before that of `columns`, which fits any."""
        taken = set(map(plain, printed))
        own = {plain(name): name for name in sorted(self.headers) if plain(name) not in taken}
        return {*printed, *own.values()}

    def require_in(self, rows: Iterable[Mapping[str, Any]], file: str) -> None:
        """Raise for a name that no row has. It seldom takes more than the first row to tell."""
        lacking, known = list(self._places), set[str]()
        for count, row in enumerate(rows):
            if not (lacking := [name for name in lacking if value_at(row, name) is ABSENT]):
                return
            if count < _ROWS_NAMED:
                known.update(paths_in(row))
        if known:
            message = f"{file} has no column or field '{lacking[0]}'{suggestion(lacking[0], known)}"
            raise SuiteError(message, "columns", *self._places[lacking[0]])

    def applied(
        self, tests: Iterable[tuple[dict[str, Any], Origin]]
    ) -> Iterator[tuple[dict[str, Any], Origin]]:
        """Each test, whose vars are its whole row, with its parts filled in from that."""
        for written, origin in tests:
            test = self._test(written)
            if "id" in test and (first := self._ids.setdefault(test["id"], origin)) is not origin:
                raise origin.blame(
                    SuiteError(
                        f"the id '{test['id']}' is also that of {first.place()}; "
                        "give each row its own, or map the column to 'description' instead"
                    )
                )
            yield test, origin

    def _test(self, test: dict[str, Any]) -> dict[str, Any]:
        row = test["vars"]
        found = {part: value_at(row, name) for part, name in self._parts.items()}
        test = {**test, "vars": (variables := Recorded(row))}
        for part in ("id", "description"):
            if not is_blank(found.get(part)):
                test[part] = to_text(found[part]).strip()
        if "output" in found:
            name = self._parts["output"]
            variables.pop(key_in(row, name) or name, None)
            variables.has_output = True
            test["provider_output"] = logged_reply(row, name)
        elif "input" in found and is_blank(found["input"]):
            test["provider_output"] = NoVerdictError(
                f"there is nothing to ask: '{self._parts['input']}' is empty in this row"
            )
        if "input" in found and self._parts["input"] != "prompt":
            variables.pop("prompt", None)  # it would be asked in place of the input
        # As vars, these two stay data. As keys of a test, they would be templates.
        for part in found.keys() & ("input", "expected_output"):
            variables.pop(part, None)
        variables |= {
            part: found[part]
            for part in ("input", "expected_output")
            if not is_blank(found.get(part))
        }
        variables |= self._group("vars", row)
        if metadata := self._group("metadata", row):
            test["metadata"] = test.get("metadata", {}) | metadata
        return test

    def _group(self, group: str, row: Mapping[str, Any]) -> dict[str, Any]:
        found = ((key, value_at(row, name)) for key, name in self._groups[group].items())
        return {key: value for key, value in found if value is not ABSENT}
