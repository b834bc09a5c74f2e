"""`$ref`: a part of the file, or of another, that stands in several places."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from agentv_core import Keys, SuiteError
from agentv_plugins.toolkit.files.documents import pointer_steps, read_document
from agentv_plugins.toolkit.files.references import DOCUMENTS, resolve, without_scheme
from agentv_plugins.toolkit.files.yaml_values import MAX_DEPTH

MAX_VALUES = 5_000_000
_OF_SCHEMAS = ("#", "$defs", "definitions")
_HOLD_SCHEMAS = ("value", "config", "vars", "schema", "parameters", "expected_output")


class _File:
    def __init__(self, data: Any, folder: Path) -> None:
        self.data, self.folder = data, folder


class Pointers:
    def __init__(self, root: Any, base_dir: Path, *, is_dataset: bool = False) -> None:
        """In a dataset, a var or a value that names a file with `$ref` is only data."""
        self.base_dir, self._is_dataset = base_dir, is_dataset
        self.named: set[str] = set()
        """The keys at the top of the file that pointers lead into."""
        self._root = _File(root, base_dir)
        self._files: dict[Path, _File] = {}
        self._done: dict[object, tuple[Any, int, int]] = {}
        self._open: set[object] = set()
        self._size = self._deepest = 0

    def expand(self, value: Any) -> Any:
        """The value with every pointer replaced. A JSON Schema keeps its own."""
        self._size = 0
        return self._walk(value, self._root, 0, in_schema=False)

    def _walk(self, value: Any, file: _File, depth: int, *, in_schema: bool) -> Any:
        self._count(1, depth)
        if not isinstance(value, (dict, list)):
            return value
        expanded = value.copy()
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(item, (dict, list)):
                inside = in_schema or key in _HOLD_SCHEMAS
                try:
                    expanded[key] = self._walk(item, file, depth + 1, in_schema=inside)
                except SuiteError as error:
                    raise error.under(key) from None
        self._size += len(value)
        if isinstance(expanded, list) or not isinstance(pointer := expanded.get("$ref"), str):
            return expanded
        if not self._is_ours(pointer, file, in_schema=in_schema):
            return expanded
        del expanded["$ref"]
        try:
            target = self._follow(pointer, file, depth + 1, in_schema=in_schema)
        except SuiteError as error:
            error.path = ("$ref",)
            raise
        return {**target, **expanded} if expanded and isinstance(target, dict) else target

    def _is_ours(self, pointer: str, file: _File, *, in_schema: bool) -> bool:
        """Whether it is to be followed here, and not by whatever reads a JSON Schema."""
        first = pointer.removeprefix("#/").partition("/")[0]
        if not (in_schema or first in _OF_SCHEMAS):
            return True
        name = without_scheme(pointer).partition("#")[0]
        if name.endswith(DOCUMENTS) and "://" not in name:
            return not self._is_dataset
        if not (isinstance(file.data, dict) and first in file.data):
            return False
        name = pointer.removeprefix(f"#/{first}/").partition("/")[0]
        return not (in_schema and first in _OF_SCHEMAS) or name in (file.data[first] or ())

    def _count(self, values: int, depth: int) -> None:
        self._size += values
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise SuiteError(f"pointers nest deeper than the limit of {MAX_DEPTH} levels")
        if self._size > MAX_VALUES:
            raise SuiteError(f"pointers expand past the limit of {MAX_VALUES:,} values")

    def _follow(self, pointer: str, file: _File, depth: int, *, in_schema: bool) -> Any:
        """Each target is expanded once and shared, but counts in full wherever it is used."""
        if (key := (pointer, file, in_schema)) not in self._done:
            if key in self._open:
                raise SuiteError(f"'{pointer}' leads back to itself")
            self._open.add(key)
            size, deepest, self._deepest = self._size, self._deepest, depth
            try:
                found = self._walk(*self._look_up(pointer, file), depth, in_schema=in_schema)
            finally:
                self._open.remove(key)
            self._done[key] = (found, self._size - size, self._deepest - depth)
            self._size, self._deepest = size, deepest
        found, size, height = self._done[key]
        self._count(size, depth + height)
        return found

    def _look_up(self, pointer: str, file: _File) -> tuple[Any, _File]:
        name, _, trail = without_scheme(pointer).partition("#")
        if "://" in name:
            raise SuiteError(f"'{pointer}' is not fetched; save it beside the suite")
        if name:
            if (path := resolve(name, file.folder).resolve()) not in self._files:
                self._files[path] = _File(read_document(path), path.parent)
            file = self._files[path]
        found, steps = file.data, pointer_steps(trail)
        if file is self._root:
            self.named.update(steps[:1])
        for key in steps:
            if isinstance(found, list) and key.isdecimal() and int(key) < len(found):
                found = {key: found[int(key)]}
            if not isinstance(found, dict) or key not in found:
                names = list(found) if isinstance(found, dict) else []
                raise SuiteError(f"in '{pointer}': {Keys.unknown('name', key, names)}")
            found = found[key]
        return found, file
