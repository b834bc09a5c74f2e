"""The rows as the page holds them: packs to open on demand, each with an index to draw from."""

from __future__ import annotations

import gzip
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic_core import to_json

from agentv_core import EvaluationResult, Run, SubScore, redact
from agentv_plugins.exporters.html.notes import notes

if TYPE_CHECKING:
    from agentv_plugins.exporters.html.baseline import Baseline

T = TypeVar("T")

_PACK_BYTES = 2**17
_PACKS_AHEAD = 8

Stored = tuple[EvaluationResult, bytes]
"""A row and its line."""


def stored_rows(run: Run) -> Iterator[Stored]:
    """The rows. Most of the work is in reading trees, so only those that need a remark are read."""
    return run.lines(lambda row, line: not row.passed or b'"aggregation":"majority"' in line)


class Cases:
    def __init__(self, run: Run, baseline: Baseline | None) -> None:
        self._baseline = baseline
        summary = run.summary
        self.columns = _numbered(
            (redact(c.target), redact(c.prompt_label)) for c in summary.columns
        )
        """The number of each target and prompt label."""
        self.splits: Counter[tuple[str, str]] = Counter()
        """For each of them, the cases on which judges disagreed."""
        self._suites = _numbered(redact(suite.name) for suite in summary.suites)

    def packs(self, rows: Iterable[Stored]) -> Iterator[tuple[bytes, list[Any]]]:
        """Gzipped text with a line for each row and one for its notes, and the index of those."""
        with ThreadPoolExecutor(1) as beside:  # zlib works while the next pack is being filled
            pending = deque[tuple[Future[bytes], list[Any]]]()
            for text, index in self._texts(rows):
                pending.append((beside.submit(gzip.compress, text, 2, mtime=0), index))
                if len(pending) > _PACKS_AHEAD:
                    pack, its_index = pending.popleft()
                    yield pack.result(), its_index
            yield from ((pack.result(), index) for pack, index in pending)

    def _texts(self, rows: Iterable[Stored]) -> Iterator[tuple[bytearray, list[Any]]]:
        pack, index = bytearray(), []
        for row, line in rows:
            index.append(self._entry(row))
            noted = notes(row)
            if self._baseline and (earlier := self._baseline.earlier_row(row)) is not None:
                earlier, its_line = earlier.without_secrets()
                noted["earlier"] = [its_line.decode(), notes(earlier)]
            pack += b"%b\n%b\n" % (line, to_json(noted))
            if len(pack) >= _PACK_BYTES:
                yield pack, index
                pack, index = bytearray(), []
        if pack:
            yield pack, index

    def _entry(self, row: EvaluationResult) -> tuple[Any, ...]:
        """`store.js` reads these fields by their places."""
        column = row.target, row.prompt_label
        if split := bool(row.subscores) and any(map(_is_split, row.walk())):
            self.splits[column] += 1
        return (
            self._suites.setdefault(row.suite, len(self._suites)),
            *(row.test_id, row.test_key, row.test_index),
            self.columns.setdefault(column, len(self.columns)),
            *(row.repeat, row.status, row.score, row.output_hash, int(split)),
            self._baseline and self._baseline.change(row),
        )

    def names(self) -> dict[str, Any]:
        """What the numbers in the index stand for."""
        return {
            "suites": list(self._suites),
            "columns": list(map(list, self.columns)),
            "labels": [" · ".join(filter(None, column)) for column in self.columns],
        }


def _numbered(names: Iterable[T]) -> dict[T, int]:
    return {name: number for number, name in enumerate(dict.fromkeys(names))}


def _is_split(node: SubScore) -> bool:
    """Whether the node is a vote of judges, who disagreed."""
    if node.aggregation != "majority":
        return False
    votes = [vote for vote in node.children or () if vote.error is None and not vote.skipped]
    return len({vote.passed for vote in votes if vote.judge or node.judge}) > 1
