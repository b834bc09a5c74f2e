"""Where tests come from: the suite itself, files of several kinds, folders and generators."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agentv_core import Keys, Loader, SuiteError
from agentv_plugins.loaders.suites.reading.origin import Origin, is_yaml
from agentv_plugins.loaders.suites.reading.pointers import Pointers
from agentv_plugins.loaders.suites.vocabulary import ALIASES
from agentv_plugins.toolkit.data.values import listed
from agentv_plugins.toolkit.files.documents import json_lines, read_document
from agentv_plugins.toolkit.files.references import (
    DOCUMENTS,
    SPREADSHEETS,
    Reference,
    expand,
    read_text,
    reading,
    shown,
    split_reference,
    without_scheme,
)
from agentv_plugins.toolkit.scripting.at_load import call_at_load, generator_config

if TYPE_CHECKING:
    from agentv_plugins.loaders.suites.datasets.records import Columns

Written = Iterator[tuple[Any, Origin]]
MAX_NESTING = 8
_LINES = (".jsonl", ".ndjson")
_CASE_FILES = ("case.yaml", "case.yml", "case.json")


@dataclass(eq=False, repr=False)
class Sources:
    """Line-based files are read anew on each walk. Others are parsed, or called, once."""

    base_dir: Path
    env: Mapping[str, str]
    wanted: Callable[[], Collection[str]]
    """The names of the vars that the suite uses."""
    pointers: Pointers
    """The suite's. A bare list of tests points from there, as the suite's own tests do."""
    _kept: dict[str, Any] = field(default_factory=dict)
    _suite: Path | None = None

    def walk(
        self, tests: Any, origin: Origin, base_dir: Path | None = None, depth: int = 0
    ) -> Written:
        """Each test as written, with where it was."""
        if not (depth or origin.is_data):
            self._suite = self._suite or origin.path
        many = isinstance(tests, (list, tuple))
        for index, item in enumerate(tests if many else [tests]):
            here = origin.at(index) if many else origin
            if isinstance(item, list):
                yield from self.walk(item, here, base_dir, depth)
            elif isinstance(item, str) or (isinstance(item, dict) and "path" in item):
                with here.blamed():
                    if depth > MAX_NESTING:
                        raise SuiteError(
                            "test files include each other in a circle; "
                            "remove one of the references"
                        )
                    yield from self._referenced(item, base_dir or self.base_dir, depth + 1)
            elif item is not None:
                yield item, here

    def scenarios(self, written: Any, origin: Origin) -> Written:
        for index, item in enumerate(listed(written)):
            if not isinstance(item, str):
                yield item, origin.at(index)
                continue
            with origin.blamed(index):
                paths = expand(without_scheme(item), self.base_dir)
            for path in paths:
                data = self._document(path)
                for inner, scenario in enumerate(listed(data)):
                    yield scenario, Origin(path, (inner,) if isinstance(data, list) else ())

    def _referenced(self, item: str | dict[str, Any], base_dir: Path, depth: int) -> Written:
        name, function = split_reference(item if isinstance(item, str) else str(item["path"]))
        for key in item if isinstance(item, dict) else ():
            if key not in ("path", "config", "columns", "description"):
                why = "is not read beside 'path'; put it in each test, or in a scenario's 'config'"
                raise SuiteError(why, key)
        if not name:
            raise SuiteError("must be a test or the name of a file, not empty text")
        if "://" in name:
            raise SuiteError(f"agentv does not fetch tests; save {name} beside the suite")
        stem, mark, sheet = name.rpartition("#")
        if not (mark and stem.lower().endswith(SPREADSHEETS)):
            stem, sheet = name, ""
        given = item if isinstance(item, dict) else {}
        columns = _columns(given["columns"]) if "columns" in given else None
        for path in expand(stem, base_dir):
            source, config = Reference(path, function), given.get("config")
            if columns:
                rows = partial(self._rows, source, sheet, config, columns)
                columns.require_in((test["vars"] for test, _ in rows()), shown(path))
                tests = columns.applied(rows())
            else:
                tests = self._in_file(source, sheet, config, depth)
            empty = True
            for test in tests:
                empty = False
                yield test
            if empty:
                raise SuiteError(f"{shown(path)} holds no tests")

    def _in_file(self, source: Reference, sheet: str, config: Any, depth: int) -> Written:
        path = source.path
        if path.is_dir():
            return self._folder(path)
        if source.is_code:
            return self._generated(source, config)
        if source.suffix in _LINES:
            return _lines(path)
        if source.suffix in DOCUMENTS:
            data, origin = self._document(path), Origin(path, is_data=True)
            return self.walk(*_tests_in(data, origin), path.parent, depth)
        return self._table(path, sheet, self.wanted())

    def _rows(self, source: Reference, sheet: str, config: Any, columns: Columns) -> Written:
        """Each row or record of a file, as a test whose vars are its columns or fields."""
        if source.is_code:
            records = self._generated(source, config)
        elif source.suffix in _LINES:
            records = _lines(source.path)
        elif source.suffix in DOCUMENTS:
            origin = Origin(source.path, is_data=True)
            records = columns.records_in(read_document(source.path), origin)
        else:
            yield from self._table(source.path, sheet, columns.spellings(self.wanted()))
            return
        for record, origin in records:
            if not isinstance(record, dict):
                raise origin.blame(SuiteError("a record must be an object with named fields"))
            yield {"vars": record}, origin

    def _document(self, path: Path) -> Any:
        if str(path) not in self._kept:
            data = read_document(path)
            with Origin(path).blamed():
                if isinstance(data, dict):
                    data = Pointers(data, path.parent, is_dataset=not is_yaml(path)).expand(data)
                elif is_yaml(path) and "'$ref'" in repr(data):
                    data = self.pointers.expand(data)
            self._kept[str(path)] = data
        return self._kept[str(path)]

    def _folder(self, folder: Path) -> Written:
        for path in _case_files(folder):
            test = self._document(path)
            if isinstance(test, dict):
                test = {
                    "id": path.parent.relative_to(folder).as_posix()
                    if path.parent != folder
                    else folder.name,
                    **test,
                }
                if "input" not in test and (prompt := path.with_name("PROMPT.md")).is_file():
                    test["input"] = read_text(prompt)
                if "workspace" not in test and (template := path.with_name("workspace")).is_dir():
                    test["workspace"] = {"template": str(template)}
            yield test, Origin(path, is_data=True)

    def _generated(self, source: Reference, config: Any) -> Written:
        if (key := f"{source} {config}") not in self._kept:
            try:
                args = [] if config is None else [generator_config(config, self.base_dir)]
            except SuiteError as error:
                raise error.under("config") from None
            self._kept[key] = call_at_load(source, "generate_tests", args, self.env)
        if not isinstance(tests := self._kept[key], list):
            raise SuiteError(f"{source} must return a list of tests")
        return ((test, Origin(source.path, (index,), 0, True)) for index, test in enumerate(tests))

    def _table(self, path: Path, sheet: str, names: Collection[str]) -> Written:
        from agentv_plugins.loaders.suites.datasets.columns import table_as_tests
        from agentv_plugins.loaders.suites.datasets.mentions import Mentions
        from agentv_plugins.toolkit.tables.rows import DELIMITED, read_tables

        if path.suffix.lower() not in DELIMITED + SPREADSHEETS:
            kinds = "YAML, JSON, JSONL, CSV, XLSX, Python or JavaScript"
            raise SuiteError(f"cannot read tests from {shown(path)}; use {kinds}")
        mentions = Mentions({*names, "expected_output"}, self._suite, self.base_dir)
        for place, rows in read_tables(path, names, sheet, mentions):
            yield from Loader.read_ahead(table_as_tests(place, rows, mentions))


def _columns(written: Any) -> Columns:
    from agentv_plugins.loaders.suites.datasets.records import Columns

    try:
        return Columns(written)
    except SuiteError as error:
        raise error.under("columns") from None


def _case_files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The cases at any depth. A case's workspace holds files for the target, and no cases."""
    if (real := folder.resolve()) in above:
        return
    with reading(folder):
        entries = sorted(folder.iterdir())
    yield from (cases := [path for path in entries if path.name.lower() in _CASE_FILES])
    for path in entries:
        is_left_out = path.name in (".git", ".agentv", "node_modules") or (
            cases and path.name == "workspace"
        )
        if not is_left_out and path.is_dir():
            yield from _case_files(path, (*above, real))


def _tests_in(data: Any, origin: Origin) -> tuple[Any, Origin]:
    """What a file holds under `tests`, or else all of it."""
    keys = data if isinstance(data, dict) else ()
    written = {ALIASES.get(Keys.snake(key), Keys.snake(key)): key for key in keys}
    if "tests" not in written:
        return data, origin
    for name in ("default_test", "assert", "scenarios"):
        if name in written and data[written[name]]:
            why = "is not read in a file of tests, so it would never run; move it to the suite"
            raise origin.blame(SuiteError(why, written[name]))
    return data[written["tests"]], origin.at(written["tests"])


def _lines(path: Path) -> Written:
    lines = json_lines(path)
    return Loader.read_ahead((test, Origin(path, (), number, True)) for number, test in lines)
