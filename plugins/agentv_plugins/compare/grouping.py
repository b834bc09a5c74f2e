"""Sorts tests into groups and clusters by their metadata."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from agentv_core import AgentVError, Keys, to_text
from agentv_plugins.toolkit.comparing.run_index import Cell, RunIndex
from agentv_plugins.toolkit.tables.categories import category

T = TypeVar("T")

_NO_GROUP = "(none)"


@dataclass(frozen=True)
class Grouping:
    """The metadata keys to break figures down by, and to cluster tests by."""

    group_by: str | None = None
    cluster_by: str | None = None

    @property
    def keys(self) -> list[str]:
        return [key for key in (self.group_by, self.cluster_by) if key is not None]

    def require_keys(self, index: RunIndex) -> None:
        """A key that no test has is a slip, and would give figures that look independent."""
        for key in self.keys:
            if all(_value(cell, key) is None for cell in index.cells()):
                rows = (row.vars | (row.metadata or {}) for _, row in index.run.skim())
                known = sorted({name for row in rows for name in row} - {key})
                advice = Keys.unknown("key", key, known) if known else "give the tests `metadata`"
                raise AgentVError(
                    f"no test of {index.run.path} has '{key}' in its metadata or vars: {advice}"
                )

    def cluster(self, cell: Cell) -> str | None:
        """The cluster of a test. With `None`, it stands alone."""
        value = None if self.cluster_by is None else _value(cell, self.cluster_by)
        return None if value is None else category(to_text(value).strip())

    def split(self, items: Iterable[T], cell: Callable[[T], Cell]) -> list[tuple[str, list[T]]]:
        """The groups in order of name. A test whose value is a list is in each group of it."""
        if self.group_by is None:
            return []
        groups = defaultdict(list)
        spellings: dict[str, str] = {}
        for item in items:
            value = _value(cell(item), self.group_by)
            values: Sequence[Any] = value if isinstance(value, list) else [value]
            names = [_NO_GROUP] if value is None else [to_text(each).strip() for each in values]
            for word, name in {category(name): name for name in names}.items():
                groups[word].append(item)
                spellings[word] = min(name, spellings.get(word, name))
        named = ((spellings[word], group) for word, group in groups.items())
        return sorted(named, key=lambda group: (group[0] == _NO_GROUP, group[0]))


def _value(cell: Cell, key: str) -> Any:
    """A blank cell of a table is no value."""
    value = cell.metadata and cell.metadata[key]
    return None if value == [] or (isinstance(value, str) and not value.strip()) else value
