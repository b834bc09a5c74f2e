"""Where something was written, so that a mistake can be named by file and line."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from agentv_core import SuiteError
from agentv_plugins.loaders.suites.vocabulary import ALIASES
from agentv_plugins.toolkit.files.lines import definition_of, line_of, line_of_key
from agentv_plugins.toolkit.files.references import PlacedError, Reference, is_file, shown


def is_yaml(path: Path) -> bool:
    return str(path).lower().endswith((".yaml", ".yml"))


@dataclass(slots=True, unsafe_hash=True)
class Origin:
    path: Path | None
    keys: tuple[str | int, ...] = ()
    line: int | None = None
    """Known already for a row of a line-based file; 0 for what a function generated."""
    is_data: bool = False
    """It is a file of tests, not the suite itself."""

    @property
    def reads_environment(self) -> bool:
        """People write suites and YAML files of tests. Any other file of tests is a dataset."""
        return not self.is_data or (not self.line and self.path is not None and is_yaml(self.path))

    def at(self, *keys: str | int) -> Origin:
        return Origin(self.path, (*self.keys, *keys), self.line, self.is_data)

    @property
    def parent(self) -> Origin:
        return Origin(self.path, self.keys[:-1], self.line, self.is_data)

    def holds(self, other: Origin) -> bool:
        return self.path == other.path and other.keys[: len(self.keys)] == self.keys

    def place(self, *keys: str | int, of_key: str = "") -> str:
        """The file and line. With `of_key`, the line is that of a key of this name inside it."""
        if self.path is None:
            return "the suite"
        line = self.line
        if line is None and not Reference(self.path).is_code:
            trail = (*self.keys, *keys)
            if of_key:
                line = line_of_key(self.path, trail, of_key, ALIASES)
            else:
                line = line_of(self.path, trail, ALIASES)
        return f"{shown(self.path)}:{line}" if line else shown(self.path)

    def location(self) -> tuple[Path, int] | None:
        """The file and line where it is spelt out. For a workbook, the line is a sheet's row."""
        if self.path is None:
            return None
        if self.line is None and not Reference(self.path).is_code:
            return definition_of(self.path, self.keys, ALIASES)
        return self.file or self.path, self.line or 1

    @property
    def file(self) -> Path | None:
        """Its path, without the name of a workbook's sheet."""
        book, mark, _sheet = str(self.path).rpartition("#")
        return Path(book) if self.path and mark and not is_file(self.path) else self.path

    def blame(self, error: SuiteError, note: str = "") -> PlacedError:
        if isinstance(error, PlacedError):
            return error
        trail = SuiteError(error.message, *self.keys, *error.path)
        return PlacedError(f"{self.place(*error.path)}: {trail}{note}")

    @contextmanager
    def blamed(self, *keys: str | int) -> Iterator[None]:
        try:
            yield
        except SuiteError as error:
            raise self.at(*keys).blame(error) from None
