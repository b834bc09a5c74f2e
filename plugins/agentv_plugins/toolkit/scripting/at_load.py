"""Users' code that runs while a suite is read, and the files that its `config` names."""

from __future__ import annotations

import csv
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from io import StringIO
from pathlib import Path
from typing import Any

from agentv_core import NoVerdictError, SuiteError, conceal, run_sync
from agentv_plugins.toolkit.files.documents import read_document
from agentv_plugins.toolkit.files.references import DOCUMENTS, Reference, is_reference, read_text

LOAD_TIME_LIMIT = 600
_may_call = ContextVar("may_call", default=True)


@contextmanager
def without_code() -> Iterator[None]:
    """Within it, a suite that needs a user's function in order to be read is a `SuiteError`."""
    token = _may_call.set(False)
    try:
        yield
    finally:
        _may_call.reset(token)


def may_run_code() -> bool:
    """False within `without_code`."""
    return _may_call.get()


def call_at_load(
    reference: Reference, default: str, args: list[Any], env: Mapping[str, str]
) -> Any:
    """Call a user's function that helps to make the suite, so that its failure is a mistake."""
    from agentv_plugins.toolkit.scripting.user_code import call_file

    if not may_run_code():
        raise SuiteError("it cannot be read without running its code")
    try:
        return run_sync(
            call_file(reference.require(), default, args, timeout=LOAD_TIME_LIMIT, env=env)
        )
    except NoVerdictError as error:
        raise SuiteError(str(error)) from None


def provider_config(config: Any, base_dir: Path, env: Mapping[str, str]) -> Any:
    """A Python provider's `config` with its files read. Other kinds, as a database, stay names."""

    def load(file: Reference, written: str) -> Any:
        if file.is_code:
            return call_at_load(file, "get_config", [], env)
        is_read = file.suffix in (*DOCUMENTS, ".txt", ".md", "") and not file.path.is_dir()
        return _content(file) if is_read else written

    return _with_files(config, base_dir, load)


def generator_config(config: Any, base_dir: Path) -> Any:
    """A test generator's `config` with its files read. A CSV of one column is a plain list."""

    def load(file: Reference, written: str) -> Any:
        if file.suffix != ".csv":
            return written if file.is_code or file.path.is_dir() else _content(file)
        rows = list(csv.DictReader(StringIO(read_text(file.path))))
        return [next(iter(row.values())) for row in rows] if rows and len(rows[0]) == 1 else rows

    return _with_files(config, base_dir, load)


def _content(file: Reference) -> Any:
    return read_document(file.path) if file.suffix in DOCUMENTS else read_text(file.path)


def _with_files(value: Any, base_dir: Path, load: Callable[[Reference, str], Any]) -> Any:
    def under(key: Any, item: Any) -> Any:
        try:
            if not is_reference(item):
                return _with_files(item, base_dir, load)
            loaded = load(Reference.parse(item, base_dir), item)
        except SuiteError as error:
            raise error.under(key) from None
        conceal({str(key): loaded.strip() if isinstance(loaded, str) else loaded})
        return loaded

    if isinstance(value, Mapping):
        return {key: under(key, item) for key, item in value.items()}
    return [under(*each) for each in enumerate(value)] if isinstance(value, list) else value
