"""The base class of result loaders, and the one for agentv's own `results.jsonl`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import from_json

from agentv_core.common.errors import AgentVError
from agentv_core.model.results import EvaluationResult
from agentv_core.model.summary import Summary
from agentv_core.storage.history import RESULTS, SUMMARY
from agentv_core.storage.migration import read_row

Complain = Callable[[str], None]
T = TypeVar("T")

_BUFFER = 1 << 17
"""Bytes. The default holds only two or three rows."""


class ResultLoader(ABC):
    """Reads another tool's results. It must never run anything that they name."""

    @abstractmethod
    def claims(self, path: Path) -> bool:
        """Whether this file or folder is of its kind, judging by the start of it."""

    @abstractmethod
    def rows(self, path: Path, complain: Complain) -> Iterator[EvaluationResult]:
        """The rows. `complain` is told the place and cause of each one that is unreadable."""

    def summary(self, path: Path) -> Summary | None:
        """What the file says of the run as a whole, such as its state and gates, if anything."""
        return None

    @staticmethod
    def lines(path: Path) -> Iterator[tuple[int, bytes]]:
        """The number and content of each line of a JSONL file that is not blank."""
        with path.open("rb", _BUFFER) as lines:
            for number, line in enumerate(lines, 1):
                if content := stripped(line):
                    yield number, content

    @staticmethod
    def own_row(source: bytes | dict[str, Any]) -> EvaluationResult:
        """One of agentv's own rows, of any format. Raises `ValueError` for anything else."""
        return read_row(source)


class OwnFormat(ResultLoader):
    def claims(self, path: Path) -> bool:
        if path.is_dir():
            return False
        for _, line in islice(self.lines(path), 20):
            try:
                row = from_json(line)
            except ValueError:
                continue
            return isinstance(row, dict) and {"format_version", "status"} <= row.keys()
        return path.name == RESULTS

    def summary(self, path: Path) -> Summary | None:
        if path.name != RESULTS or not (stored := path.with_name(SUMMARY)).is_file():
            return None
        try:
            return Summary.model_validate_json(stored.read_bytes())
        except ValidationError:
            return Summary(run_id=path.parent.name, state="interrupted")

    def rows(self, path: Path, complain: Complain) -> Iterator[EvaluationResult]:
        return (row for _, row in placed_rows(path, complain, read_row))


def placed_rows(
    path: Path, complain: Complain, read: Callable[[bytes], T]
) -> Iterator[tuple[int, T]]:
    """Each row of a file in our own format, after the offset of its line."""
    offset = 0
    with path.open("rb", _BUFFER) as lines:
        for number, line in enumerate(lines, 1):
            try:
                if content := stripped(line):
                    yield offset, read(content)
            except ValidationError as error:
                first = error.errors()[0]
                field = ".".join(map(str, first["loc"]))
                complain(f"{path}:{number}: {field + ': ' if field else ''}{first['msg']}")
            except ValueError as error:
                complain(f"{path}:{number}: Invalid JSON: {error}")
            except AgentVError as error:
                raise AgentVError(f"{path}: {error}") from None
            offset += len(line)


def stripped(line: bytes) -> bytes:
    return line.removeprefix(b"\xef\xbb\xbf").strip()
